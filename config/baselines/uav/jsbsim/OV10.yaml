# Baseline gains for "OV10", from `irl-control tune`.
/**/attitude_controller:
  ros__parameters:
    pid.attitude_gain: [1.211, 0.4203, 17.23]
    pid.rate_gain: [22.28, 12.03, 0.03446]
    pid.integral_gain: [242.9, 156.8, 0.3233]
    pid.derivative_gain: [0.007327, 0.1039, 0.0001332]
    pid.feed_forward: [0.389, 0.4628, 0.007059]
    pid.filter_bandwidth: 1.19
