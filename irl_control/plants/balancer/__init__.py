"""The wheeled inverted pendulum."""
