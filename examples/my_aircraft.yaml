# The least that describes an aircraft: an invented 1.4 m trainer. docs/vehicles.md says how to get
# each number. The rest of the aerodynamics, which only the simulator uses, is estimated.
mass: 1.6                         # kg
span: 1.4                         # m
wing_area: 0.32                   # m^2
cruise_airspeed: 15               # m/s
surface_limit_deg: 20
inertia: [0.045, 0.072, 0.11, 0]  # Jx, Jy, Jz, Jxz, kg m^2
# Moment coefficient per rad of each surface. The sign says which way a positive command acts.
roll: {aileron: 0.16}             # positive: rolls right
pitch: {elevator: -0.9}           # negative: pitches down
yaw: {rudder: -0.07}              # negative: yaws left; 0 without a rudder
