# A balancer on ros2_control; see docs/hardware.md. Copy this file and enter your robot's values.
#   ros2 launch irl_control wip_balance.launch.py backend:=hardware adapter:=ros2_control \
#       params_file:=my_robot.yaml
/**:
  ros__parameters:
    robot:
      wheel_radius: 0.05  # m
      wheel_separation: 0.3048  # m
      drive: torque  # or voltage, or velocity; it must suit the controller's interface_name
      max_torque: 1.7  # N m for each wheel; only for the torque drive
      # max_voltage: 1.0  # for the voltage drive: the command for full voltage
      # max_wheel_speed: 30.0  # for the velocity drive, rad/s
      left_wheel: left_wheel  # the joints' names in your URDF
      right_wheel: right_wheel
      left_reversed: false  # true if the joint's position decreases as the robot rolls forward
      right_reversed: false
    imu:
      mounting: [0.0, 0.0, 0.0]  # roll, pitch and yaw of the IMU in the body, rad
    topics:
      imu: imu_sensor_broadcaster/imu
      joint_states: joint_states
      efforts: wheel_controller/commands  # for any drive
