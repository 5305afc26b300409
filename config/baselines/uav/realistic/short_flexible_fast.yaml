# First-pass gains for "short_flexible_fast", scaled from those tuned for a medium latency.
/**/attitude_controller:
  ros__parameters:
    pid.attitude_gain: [7.258, 4.355, 4.355]
    pid.rate_gain: [17.42, 8.71, 8.71]
    pid.integral_gain: [16.86, 46.36, 25.29]
    pid.derivative_gain: [0.12, 0.05, 0.07]
    pid.feed_forward: [4.0, 3.0, 0.1]
    pid.surface_feed_forward: [1.6, 1.8, 2.2]
    pid.gyro_bandwidth: 250.0
    pid.filter_bandwidth: 50.0
