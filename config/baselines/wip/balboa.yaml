# Baseline gains for "balboa", from `irl-control tune`.
/**/balance_controller:
  ros__parameters:
    pid.tilt_p: 3.103
    pid.tilt_i: 25.54
    pid.tilt_d: 0.02786
    pid.position_p: 0.9201
    pid.position_i: 0.09054
    pid.position_d: 1.135
    pid.feedforward: 0.02875
    pid.max_lean: 0.6639
    pid.speed_filter: 6.906
    pid.output_filter: 18690.0
    lqr.instability: 40.56
    lqr.effectiveness: 4.927
    lqr.pivot_height: 0.002288
    lqr.lean_acceleration: 0.8706
    lqr.costs: [0.3441, 271.9, 0.02608, 14.26, 0.4155]
    lqr.feedforward: 0.01056
    lqr.max_lean: 1.311
    lqr.speed_filter: 1937.0
    lqr.output_filter: 0.7131
