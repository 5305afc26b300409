"""Balances and drives a wheeled inverted pendulum."""
