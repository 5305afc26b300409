# Baseline gains for "hobby", from `irl-control tune`.
/**/balance_controller:
  ros__parameters:
    pid.tilt_p: 3.578
    pid.tilt_i: 3.026
    pid.tilt_d: 0.3128
    pid.position_p: 1.37
    pid.position_i: 0.7618
    pid.position_d: 0.6335
    pid.feedforward: 0.1024
    pid.max_lean: 0.4169
    pid.speed_filter: 219.8
    pid.output_filter: 17420.0
    lqr.instability: 1.29
    lqr.effectiveness: 117.0
    lqr.pivot_height: 0.004208
    lqr.lean_acceleration: 6.175
    lqr.costs: [3.949, 13.93, 0.2552, 2.73, 0.03607]
    lqr.feedforward: 0.6756
    lqr.max_lean: 0.4492
    lqr.speed_filter: 219.2
    lqr.output_filter: 399.3
