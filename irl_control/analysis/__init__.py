"""Bag reading, metrics, reports and replay. None of it needs ROS."""
