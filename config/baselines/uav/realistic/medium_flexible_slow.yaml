# Baseline gains for "medium_flexible_slow", from `irl-control tune`.
/**/attitude_controller:
  ros__parameters:
    pid.attitude_gain: [5.66, 3.311, 1.361]
    pid.rate_gain: [10.86, 7.193, 4.568]
    pid.integral_gain: [4.469, 11.44, 9.261]
    pid.derivative_gain: [0.149, 0.1097, 0.05774]
    pid.feed_forward: [3.014, 3.519, 0.06391]
    pid.surface_feed_forward: [1.423, 1.663, 1.092]
    pid.gyro_bandwidth: 239.3
    pid.filter_bandwidth: 64.59
