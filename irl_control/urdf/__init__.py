"""Reads a balancer from a URDF or xacro file, for any backend."""
