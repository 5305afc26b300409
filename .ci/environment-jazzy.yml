# The second pair that CI tests: ROS 2 Jazzy and Gazebo Harmonic.
name: irl_control_jazzy
channels: [conda-forge]
dependencies:
  - python=3.11
  - pip=26.2
  - numpy=2.4.6
  - sqlite>=3.45  # an older one overwrites the library that Gazebo needs
  - gz-sim8=8.10.0
  - gz-sim8-python=8.10.0
  - gz-math7-python=7.5.2
  - dartsim-cpp=6.16.7
  - pip:
      - -r ../requirements.txt
      - ros-jazzy-rclpy[fastrtps]==7.1.6
      - ros-jazzy-diagnostic-msgs==5.3.6
      - ros-jazzy-nav-msgs==5.3.6
      - ros-jazzy-sensor-msgs==5.3.6
      - ros-jazzy-std-srvs==5.3.6
