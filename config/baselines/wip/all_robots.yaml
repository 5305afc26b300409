# Baseline gains for "big", "hobby", "upkie", from `irl-control tune`.
/**/balance_controller:
  ros__parameters:
    pid.tilt_p: 8.674
    pid.tilt_i: 38.1
    pid.tilt_d: 0.7169
    pid.position_p: 0.01254
    pid.position_i: 0.007321
    pid.position_d: 0.117
    pid.feedforward: 0.01891
    pid.max_lean: 0.2632
    pid.speed_filter: 2.021
    pid.output_filter: 1202.0
    lqr.instability: 6.328
    lqr.effectiveness: 28.21
    lqr.pivot_height: 0.06934
    lqr.lean_acceleration: 30.38
    lqr.costs: [0.005204, 0.02958, 0.8208, 0.4476, 0.000351]
    lqr.feedforward: 0.004112
    lqr.max_lean: 0.2774
    lqr.speed_filter: 285.8
    lqr.output_filter: 2003.0
