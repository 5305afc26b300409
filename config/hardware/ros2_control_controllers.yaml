# For ros2_control's controller_manager: the three controllers that ros2_control.yaml expects.
controller_manager:
  ros__parameters:
    update_rate: 200  # Hz; the balance controller steps at this rate
    joint_state_broadcaster:
      type: joint_state_broadcaster/JointStateBroadcaster
    imu_sensor_broadcaster:
      type: imu_sensor_broadcaster/IMUSensorBroadcaster
    wheel_controller:
      type: forward_command_controller/ForwardCommandController

imu_sensor_broadcaster:
  ros__parameters:
    sensor_name: imu  # as in your URDF's <ros2_control> tag
    frame_id: imu_link

wheel_controller:
  ros__parameters:
    joints: [left_wheel, right_wheel]  # in any order: the adapter reads this parameter
    # For robot.drive: velocity, write velocity. For voltage, write the name of your hardware
    # component's command interface, such as effort or pwm.
    interface_name: effort
