# Baseline gains for "upkie_straight", from `irl-control tune` for the PID.
# The LQR's parameters are a least-squares fit of its five feedback gains to that PID's.
/**/balance_controller:
  ros__parameters:
    pid.tilt_p: 2.595
    pid.tilt_i: 1.5
    pid.tilt_d: 0.3446
    pid.position_p: 0.2612
    pid.position_i: 0.2018
    pid.position_d: 0.2192
    pid.max_lean: 0.2673
    pid.speed_filter: 67.18
    pid.output_filter: 227.2
    pid.feedforward: 0.04597
    lqr.instability: 90.73
    lqr.effectiveness: 123.1
    lqr.pivot_height: 0.2475
    lqr.lean_acceleration: 9.082
    lqr.costs: [0.2508, 0.003975, 0.03104, 0.2057, 0.002983]
    lqr.max_lean: 0.2673
    lqr.speed_filter: 67.18
    lqr.output_filter: 227.2
    lqr.feedforward: 0.4175
