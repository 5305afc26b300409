# Baseline gains for "medium_rigid_slow", from `irl-control tune`.
/**/attitude_controller:
  ros__parameters:
    pid.attitude_gain: [5.045, 2.792, 3.718]
    pid.rate_gain: [15.83, 6.566, 5.211]
    pid.integral_gain: [9.407, 23.76, 9.268]
    pid.derivative_gain: [0.269, 0.06052, 0.05908]
    pid.feed_forward: [3.126, 2.069, 0.03589]
    pid.surface_feed_forward: [1.63, 2.277, 1.095]
    pid.gyro_bandwidth: 413.9
    pid.filter_bandwidth: 74.82
