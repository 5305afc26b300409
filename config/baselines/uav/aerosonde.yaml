# Baseline gains for "aerosonde", from `irl-control tune`.
/**/attitude_controller:
  ros__parameters:
    pid.attitude_gain: [5.7, 2.019, 0.4259]
    pid.rate_gain: [38.83, 22.91, 14.92]
    pid.integral_gain: [1964.0, 617.4, 15.15]
    pid.derivative_gain: [1.65, 0.7171, 0.009598]
    pid.feed_forward: [21.29, 16.04, 0.1436]
    pid.filter_bandwidth: 63.24
    indi.attitude_gain: [9.417, 7.406, 0.3417]
    indi.rate_gain: [49.5, 21.49, 7.582]
    indi.acceleration_gain: [1.242, 1.016, 0.4437]
    indi.acceleration_feed_forward: [2.16, 1.644, 1.241]
    indi.jerk_feed_forward: [0.04694, 0.02296, 0.0008739]
    indi.filter_bandwidth: 106.2
    indi.servo_lag: 0.02176
    indi.servo_delay: 0.00764
