# Baseline gains for "long_flexible_fast", from `irl-control tune`.
/**/attitude_controller:
  ros__parameters:
    pid.attitude_gain: [4.179, 1.744, 4.806]
    pid.rate_gain: [11.58, 4.752, 3.14]
    pid.integral_gain: [3.171, 15.6, 2.106]
    pid.derivative_gain: [0.1546, 0.01682, 0.1263]
    pid.feed_forward: [0.8951, 5.744, 0.05104]
    pid.surface_feed_forward: [1.902, 1.905, 0.7448]
    pid.gyro_bandwidth: 319.9
    pid.filter_bandwidth: 51.36
