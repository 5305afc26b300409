# Baseline gains for "skywalker_x8", from `irl-control tune`.
/**/attitude_controller:
  ros__parameters:
    pid.attitude_gain: [12.32, 0.9337, 0.5781]
    pid.rate_gain: [40.17, 26.32, 6.292]
    pid.integral_gain: [552.4, 424.5, 9.716]
    pid.derivative_gain: [1.29, 0.1633, 0.1213]
    pid.feed_forward: [42.03, 26.03, 0.6516]
    pid.filter_bandwidth: 86.29
    indi.attitude_gain: [8.6, 8.9, 3.0]
    indi.rate_gain: [45.0, 23.0, 6.3]
    indi.acceleration_gain: [0.82, 1.02, 0.46]
    indi.acceleration_feed_forward: [1.98, 1.8, 0.77]
    indi.jerk_feed_forward: [0.059, 0.045, 0.01]
    indi.filter_bandwidth: 123.0
    indi.servo_lag: 0.03
    indi.servo_delay: 0.008
