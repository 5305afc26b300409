"""Converts the flight log of an autopilot into a `Run`."""
