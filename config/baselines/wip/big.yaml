# Baseline gains for "big", from `irl-control tune`.
/**/balance_controller:
  ros__parameters:
    pid.tilt_p: 16.98
    pid.tilt_i: 12.15
    pid.tilt_d: 1.329
    pid.position_p: 0.1786
    pid.position_i: 0.09832
    pid.position_d: 0.2264
    pid.feedforward: 0.07403
    pid.max_lean: 0.2445
    pid.speed_filter: 3.504
    pid.output_filter: 396.1
    lqr.instability: 41.54
    lqr.effectiveness: 10.75
    lqr.pivot_height: 0.1933
    lqr.lean_acceleration: 4.213
    lqr.costs: [0.3665, 0.4424, 0.02672, 0.4466, 0.009257]
    lqr.feedforward: 0.2415
    lqr.max_lean: 0.6147
    lqr.speed_filter: 31.23
    lqr.output_filter: 168.3
