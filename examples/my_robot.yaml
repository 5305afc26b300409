# The least that describes a balancing robot: an invented one of 2 kg. docs/vehicles.md says how to
# get each number. The inertias, which only the simulator uses, are estimated.
body:                # all but the wheels
  mass: 1.8          # kg
  com_height: 0.15   # m, from the axle to the centre of mass
wheel:               # one of the two
  mass: 0.1          # kg
  radius: 0.045      # m
  separation: 0.22   # m
motor:               # at one wheel, after the gears
  max_torque: 0.9    # N m
  no_load_speed: 35  # rad/s
