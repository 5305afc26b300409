# Baseline gains for "J3Cub", from `irl-control tune`.
/**/attitude_controller:
  ros__parameters:
    pid.attitude_gain: [5.673, 5.438, 37.62]
    pid.rate_gain: [38.71, 33.21, 2.448]
    pid.integral_gain: [1492.0, 932.9, 21.04]
    pid.derivative_gain: [1.409, 0.8816, 0.01445]
    pid.feed_forward: [10.65, 10.53, 0.4536]
    pid.filter_bandwidth: 87.52
