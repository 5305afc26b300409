"""Hosts gz-sim and applies the forces of `plants` to its models."""
