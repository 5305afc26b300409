"""The realistic suite: random robots, each against state feedback that is tuned for it."""
