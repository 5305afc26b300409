# Baseline gains for "upkie_rigid", from `irl-control tune`.
/**/balance_controller:
  ros__parameters:
    pid.tilt_p: 7.313
    pid.tilt_i: 4.018
    pid.tilt_d: 0.9919
    pid.position_p: 0.3833
    pid.position_i: 0.1368
    pid.position_d: 0.3177
    pid.max_lean: 0.2505
    pid.speed_filter: 167.5
    pid.output_filter: 1794.0
    pid.feedforward: 0.04771
    lqr.instability: 86.01
    lqr.effectiveness: 31.61
    lqr.pivot_height: 0.1491
    lqr.lean_acceleration: 2.647
    lqr.costs: [0.3037, 1.29, 0.04861, 0.7731, 0.01276]
    lqr.max_lean: 0.2684
    lqr.speed_filter: 143.9
    lqr.output_filter: 160.1
    lqr.feedforward: 0.1756
