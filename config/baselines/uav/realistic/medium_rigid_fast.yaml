# Baseline gains for "medium_rigid_fast", from `irl-control tune`.
/**/attitude_controller:
  ros__parameters:
    pid.attitude_gain: [7.231, 3.342, 1.98]
    pid.rate_gain: [14.99, 7.097, 5.458]
    pid.integral_gain: [6.58, 10.59, 4.335]
    pid.derivative_gain: [0.1782, 0.06772, 0.07751]
    pid.feed_forward: [1.441, 1.362, 0.06522]
    pid.surface_feed_forward: [1.597, 2.158, 0.5197]
    pid.gyro_bandwidth: 308.7
    pid.filter_bandwidth: 37.68
