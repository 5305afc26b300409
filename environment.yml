# What ./run builds: ROS 2 Kilted and Gazebo Jetty. Neither has a build for Python 3.15.
name: irl_control
channels: [conda-forge]
dependencies:
  - python=3.14
  - pip=26.2
  - numpy=2.5.5
  - sqlite>=3.45  # an older one overwrites the library that Gazebo needs
  - gz-sim=10.1.0
  - gz-sim-python=10.1.0
  - gz-math-python=9
  - pip:
      - -r requirements.txt
      # A community build of the upstream sources. Run real robots on your distribution's ROS.
      - ros-rclpy[fastrtps]==9.1.2
      - ros-diagnostic-msgs==5.5.1
      - ros-nav-msgs==5.5.1
      - ros-sensor-msgs==5.5.1
      - ros-std-srvs==5.5.1
