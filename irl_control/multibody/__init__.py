"""Couples the balancer's motors, loads and sensors to a multibody engine: Gazebo or MuJoCo."""
