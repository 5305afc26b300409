# Baseline gains for "upkie", from `irl-control tune`.
/**/balance_controller:
  ros__parameters:
    pid.tilt_p: 7.545
    pid.tilt_i: 2.641
    pid.tilt_d: 1.057
    pid.position_p: 0.4992
    pid.position_i: 0.1712
    pid.position_d: 0.3335
    pid.feedforward: 0.0687
    pid.max_lean: 0.2274
    pid.speed_filter: 222.6
    pid.output_filter: 1398.0
    lqr.instability: 86.01
    lqr.effectiveness: 31.61
    lqr.pivot_height: 0.1491
    lqr.lean_acceleration: 2.647
    lqr.costs: [0.3037, 1.29, 0.04861, 0.7731, 0.01276]
    lqr.feedforward: 0.1756
    lqr.max_lean: 0.2684
    lqr.speed_filter: 143.9
    lqr.output_filter: 160.1
