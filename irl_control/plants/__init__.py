"""Simulated vehicles: forces, actuators, sensors, wind and scenarios."""
