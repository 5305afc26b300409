"""Reads the log files of PX4 and ArduPilot into tables."""
