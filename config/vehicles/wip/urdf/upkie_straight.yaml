# Upkie's URDF, from the Python package upkie_description, on compliant legs that are straight.
# The servos' gains are the defaults of Upkie's own simulator. Assumed: the rotors' inertia.
urdf: {file: package://upkie_description/urdf/upkie.urdf}
servo: {stiffness: 20.0, damping: 1.0, rotor_inertia: 0.003}
joints:
  left_hip: {crouched_position: 1.1}
  left_knee: {crouched_position: -2.2}
  right_hip: {crouched_position: -1.1}
  right_knee: {crouched_position: 2.2}
