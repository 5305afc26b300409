# First-pass gains for "medium_flexible_fast", scaled from those tuned for a medium latency.
/**/attitude_controller:
  ros__parameters:
    pid.attitude_gain: [5.0, 3.0, 3.0]
    pid.rate_gain: [12.0, 6.0, 6.0]
    pid.integral_gain: [8.0, 22.0, 12.0]
    pid.derivative_gain: [0.12, 0.05, 0.07]
    pid.feed_forward: [4.0, 3.0, 0.1]
    pid.surface_feed_forward: [1.6, 1.8, 2.2]
    pid.gyro_bandwidth: 250.0
    pid.filter_bandwidth: 50.0
