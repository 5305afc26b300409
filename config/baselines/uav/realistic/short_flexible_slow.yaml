# Baseline gains for "short_flexible_slow", from `irl-control tune`.
/**/attitude_controller:
  ros__parameters:
    pid.attitude_gain: [7.005, 3.896, 3.203]
    pid.rate_gain: [12.38, 8.519, 7.617]
    pid.integral_gain: [4.316, 10.23, 9.818]
    pid.derivative_gain: [0.1396, 0.06451, 0.03581]
    pid.feed_forward: [1.109, 2.218, 0.03665]
    pid.surface_feed_forward: [1.557, 2.172, 0.9711]
    pid.gyro_bandwidth: 366.4
    pid.filter_bandwidth: 36.56
