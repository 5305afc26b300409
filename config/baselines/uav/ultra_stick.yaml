# Baseline gains for "ultra_stick", from `irl-control tune`.
/**/attitude_controller:
  ros__parameters:
    pid.attitude_gain: [6.854, 8.274, 15.96]
    pid.rate_gain: [63.94, 61.82, 12.47]
    pid.integral_gain: [2208.0, 1247.0, 3.385]
    pid.derivative_gain: [1.876, 1.347, 0.1852]
    pid.feed_forward: [21.24, 12.25, 0.121]
    pid.filter_bandwidth: 261.7
    indi.attitude_gain: [16.65, 14.82, 2.924]
    indi.rate_gain: [57.77, 58.88, 9.085]
    indi.acceleration_gain: [1.706, 1.648, 0.1709]
    indi.acceleration_feed_forward: [2.534, 2.814, 0.2389]
    indi.jerk_feed_forward: [0.04699, 0.01733, 0.01656]
    indi.filter_bandwidth: 283.1
    indi.servo_lag: 0.04411
    indi.servo_delay: 0.005791
