# Baseline gains for "long_rigid_slow", from `irl-control tune`.
/**/attitude_controller:
  ros__parameters:
    pid.attitude_gain: [3.002, 2.07, 1.545]
    pid.rate_gain: [9.218, 4.588, 1.894]
    pid.integral_gain: [4.021, 9.063, 2.979]
    pid.derivative_gain: [0.1601, 0.03619, 0.1409]
    pid.feed_forward: [3.097, 3.756, 0.04654]
    pid.surface_feed_forward: [1.858, 1.653, 0.8224]
    pid.gyro_bandwidth: 241.3
    pid.filter_bandwidth: 77.31
