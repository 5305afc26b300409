"""Identifies a fixed-wing aircraft from a `Run`."""
