"""Self-tuning controllers for fixed-wing aircraft and wheeled inverted pendulums."""
