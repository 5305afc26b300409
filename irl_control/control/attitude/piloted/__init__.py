"""Identifies the aircraft while a pilot or an autopilot flies it, with no initial guess."""
