# Baseline gains for "short_rigid_slow", from `irl-control tune`.
/**/attitude_controller:
  ros__parameters:
    pid.attitude_gain: [8.118, 3.666, 3.166]
    pid.rate_gain: [15.8, 9.524, 6.154]
    pid.integral_gain: [5.872, 20.14, 15.6]
    pid.derivative_gain: [0.312, 0.04578, 0.04855]
    pid.feed_forward: [1.668, 2.444, 0.08013]
    pid.surface_feed_forward: [1.251, 2.629, 0.9785]
    pid.gyro_bandwidth: 365.5
    pid.filter_bandwidth: 26.31
