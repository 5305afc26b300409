"""Searches for the empirical constants of the default attitude law."""
