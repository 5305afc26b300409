# An aircraft on ROSflight; see docs/hardware.md. Copy this file and enter your aircraft's values.
#   ros2 launch irl_control uav_attitude.launch.py backend:=hardware adapter:=rosflight \
#       params_file:=my_aircraft.yaml
/**:
  ros__parameters:
    frames: aerospace  # also for attitude_setpoint: positive pitch is nose up, yaw is from north
    # With only cruise_airspeed and surface_limit, a pilot's flight supplies the rest: see
    # docs/piloted-learning.md.
    airframe:  # an Aerosonde
      inertia: [0.8244, 1.135, 1.759, 0.1204]  # Jx, Jy, Jz, Jxz, kg m^2
      wing_area: 0.55  # m^2
      span: 2.8956  # m
      chord: 0.18994  # m
      cruise_airspeed: 25.0  # m/s
      surface_limit: 0.52  # rad; the maximum deflection that the controller commands
      # Roll, pitch and yaw coefficient (rows) per rad of aileron, elevator and rudder (columns).
      control_derivatives: [0.17, 0.0, 0.0024,  0.0, -0.99, 0.0,  -0.011, 0.0, -0.069]
    surfaces:
      # rad of aileron, elevator and rudder at a command of 1. Make one negative if that command
      # rolls left, pitches down or yaws left.
      travel: [0.52, 0.52, 0.52]
    topics:
      imu: imu/data
      rosflight_airspeed: airspeed
      rosflight_status: status
      rosflight_command: command
      rosflight_rc_raw: rc_raw
      rosflight_gnss: gnss
      rosflight_param_get: param_get  # a service
