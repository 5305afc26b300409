# Baseline gains for "SGS", from `irl-control tune`.
/**/attitude_controller:
  ros__parameters:
    pid.attitude_gain: [1.637, 1.311, 80.98]
    pid.rate_gain: [22.93, 13.75, 0.587]
    pid.integral_gain: [353.8, 186.6, 2.713]
    pid.derivative_gain: [0.2195, 0.1456, 0.0002654]
    pid.feed_forward: [8.955, 1.096, 0.04454]
    pid.filter_bandwidth: 1.931
