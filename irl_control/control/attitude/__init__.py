"""Attitude control of a fixed-wing aircraft: the two IRL laws, the baselines and the failsafes."""
