# Baseline gains for "long_rigid_fast", from `irl-control tune`.
/**/attitude_controller:
  ros__parameters:
    pid.attitude_gain: [3.44, 1.877, 2.943]
    pid.rate_gain: [12.18, 5.207, 3.367]
    pid.integral_gain: [4.273, 15.09, 2.894]
    pid.derivative_gain: [0.1909, 0.01493, 0.1743]
    pid.feed_forward: [1.012, 5.571, 0.06406]
    pid.surface_feed_forward: [1.85, 1.719, 0.9814]
    pid.gyro_bandwidth: 432.4
    pid.filter_bandwidth: 59.32
