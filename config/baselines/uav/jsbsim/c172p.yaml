# Baseline gains for "c172p", from `irl-control tune`.
/**/attitude_controller:
  ros__parameters:
    pid.attitude_gain: [4.788, 2.944, 27.16]
    pid.rate_gain: [38.99, 29.47, 0.8283]
    pid.integral_gain: [639.5, 412.5, 7.111]
    pid.derivative_gain: [0.7178, 0.2739, 0.002641]
    pid.feed_forward: [3.431, 5.254, 0.2996]
    pid.filter_bandwidth: 80.98
