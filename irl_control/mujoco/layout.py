"""The order of the sensors, actuators and bodies that `model.py` creates and `substep.py` uses."""

# Indices into `MjData.sensordata`. A `LinkState` has 13 values, and each wheel's centre has its
# position and its velocity.
TRUNK_SENSORS = 0
IMU_VELOCITY_SENSORS = 13
WHEEL_CENTER_SENSORS = 16
WHEEL_ANGLE_SENSORS = 28
WHEEL_SPEED_SENSORS = 30

FIRST_SERVO_ACTUATOR = 2  # after the left and the right wheel's

# s. MuJoCo needs at least two steps, and gives a critically damped constraint this time constant.
CONSTRAINT_TIME_CONSTANT = 0.004
