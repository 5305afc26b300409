"""Identifies a two-wheeled balancer from a recording."""
