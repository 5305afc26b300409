"""The benchmark on JSBSim's aircraft: its task, its targets, and the tuning of its PID."""
