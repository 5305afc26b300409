# First-pass gains for "long_flexible_slow", scaled from those tuned for a medium latency.
/**/attitude_controller:
  ros__parameters:
    pid.attitude_gain: [3.462, 2.077, 2.077]
    pid.rate_gain: [8.308, 4.154, 4.154]
    pid.integral_gain: [3.834, 10.54, 5.751]
    pid.derivative_gain: [0.12, 0.05, 0.07]
    pid.feed_forward: [4.0, 3.0, 0.1]
    pid.surface_feed_forward: [1.6, 1.8, 2.2]
    pid.gyro_bandwidth: 250.0
    pid.filter_bandwidth: 50.0
