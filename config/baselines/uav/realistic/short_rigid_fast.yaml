# Baseline gains for "short_rigid_fast", from `irl-control tune`.
/**/attitude_controller:
  ros__parameters:
    pid.attitude_gain: [6.93, 3.759, 1.8]
    pid.rate_gain: [20.72, 9.967, 11.65]
    pid.integral_gain: [9.641, 25.2, 17.91]
    pid.derivative_gain: [0.1488, 0.0645, 0.1665]
    pid.feed_forward: [6.148, 5.42, 0.04249]
    pid.surface_feed_forward: [1.448, 1.652, 1.584]
    pid.gyro_bandwidth: 288.9
    pid.filter_bandwidth: 130.5
