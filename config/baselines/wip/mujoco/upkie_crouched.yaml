# Baseline gains for "upkie_crouched", from `irl-control tune` for the PID.
# The LQR's parameters are a least-squares fit of its five feedback gains to that PID's.
/**/balance_controller:
  ros__parameters:
    pid.tilt_p: 2.383
    pid.tilt_i: 0.8343
    pid.tilt_d: 0.3282
    pid.position_p: 0.4075
    pid.position_i: 0.1557
    pid.position_d: 0.194
    pid.max_lean: 0.4959
    pid.speed_filter: 59.16
    pid.output_filter: 337.7
    pid.feedforward: 0.03204
    lqr.instability: 48.52
    lqr.effectiveness: 231.8
    lqr.pivot_height: 0.3812
    lqr.lean_acceleration: 20.38
    lqr.costs: [0.1376, 0.598, 0.01899, 0.1804, 0.002904]
    lqr.max_lean: 0.4959
    lqr.speed_filter: 59.16
    lqr.output_filter: 337.7
    lqr.feedforward: 0.6531
