# Baseline gains for "T37", from `irl-control tune`.
/**/attitude_controller:
  ros__parameters:
    pid.attitude_gain: [1.387, 0.3967, 49.45]
    pid.rate_gain: [13.77, 10.14, 0.01547]
    pid.integral_gain: [138.6, 209.8, 0.6782]
    pid.derivative_gain: [0.1045, 0.2864, 0.0007476]
    pid.feed_forward: [0.173, 2.76, 0.01368]
    pid.filter_bandwidth: 1.248
