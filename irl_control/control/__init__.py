"""Attitude and balance controllers. Nothing here has a clock or knows ROS."""
