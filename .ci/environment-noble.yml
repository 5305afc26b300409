# The Python libraries of Ubuntu 24.04 (Noble) after installing ROS 2 Jazzy, colcon and the rosdep
# keys of package.xml. test/project/test_installation.py runs the recipe of docs/install.md on top.
name: irl_control_noble
channels: [conda-forge]
dependencies:
  - python=3.12
  - pip=26.2
  - pip:
      - colcon-bash==0.5.0
      - colcon-metadata==0.2.5
      - colcon-ros==0.5.0
      - coverage==7.4.4
      - Jinja2==3.1.2
      - joblib==1.3.2
      - matplotlib==3.7.3  # the oldest with a Python 3.12 wheel; Ubuntu has 3.6.3
      - numpy==1.26.4
      - packaging==24.0
      - pillow==10.2.0
      - pyparsing==3.1.1
      - pytest==7.4.4
      - pytest-cov==4.1.0
      - PyYAML==6.0.1
      - ruamel.yaml==0.17.21
      - ruamel.yaml.clib==0.2.8
      - scipy==1.11.4
      - setuptools==68.1.2
      - tabulate==0.8.10
      - tqdm==4.66.2
      - transforms3d==0.4.1
      - xacro==2.1.1
      - ros-jazzy-rclpy[fastrtps]==7.1.6
      - ros-jazzy-diagnostic-msgs==5.3.6
      - ros-jazzy-nav-msgs==5.3.6
      - ros-jazzy-sensor-msgs==5.3.6
      - ros-jazzy-std-srvs==5.3.6
