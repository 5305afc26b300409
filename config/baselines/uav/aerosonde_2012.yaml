# Baseline gains for "aerosonde_2012", from `irl-control tune`.
/**/attitude_controller:
  ros__parameters:
    pid.attitude_gain: [5.152, 4.118, 0.5014]
    pid.rate_gain: [44.19, 30.17, 17.47]
    pid.integral_gain: [2157.0, 186.1, 54.36]
    pid.derivative_gain: [1.824, 0.1982, 0.004177]
    pid.feed_forward: [8.246, 0.9082, 0.0535]
    pid.filter_bandwidth: 118.4
    indi.attitude_gain: [10.15, 3.418, 7.791]
    indi.rate_gain: [66.7, 44.69, 5.877]
    indi.acceleration_gain: [0.709, 0.7013, 0.8433]
    indi.acceleration_feed_forward: [1.957, 0.9251, 1.242]
    indi.jerk_feed_forward: [0.03388, 0.01364, 0.01245]
    indi.filter_bandwidth: 85.22
    indi.servo_lag: 0.04999
    indi.servo_delay: 0.02493
