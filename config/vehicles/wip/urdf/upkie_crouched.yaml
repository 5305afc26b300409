# As upkie_straight.yaml, but with the knees bent, where they yield to the robot's weight.
urdf: {file: package://upkie_description/urdf/upkie.urdf}
servo: {stiffness: 20.0, damping: 1.0, rotor_inertia: 0.003}
joints:
  left_hip: {position: 0.8, crouched_position: 1.1}
  left_knee: {position: -1.6, crouched_position: -2.2}
  right_hip: {position: -0.8, crouched_position: -1.1}
  right_knee: {position: 1.6, crouched_position: 2.2}
