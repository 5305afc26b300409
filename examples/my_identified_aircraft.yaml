# An aircraft without mass or geometry, as `irl-control identify` writes one. The values are those
# of the shipped ultra_stick at cruise, rounded. SI units and radians, FRD axes.
cruise_airspeed: 17
surface_limit_deg: 25
control_effectiveness: [163, 0, -4, 0, -135, 0, 14, 0, -82]
damping: [-16.4, 0, 3.5, 0, -15.8, 0, 0.6, 0, -2.8]
stiffness: [-48, -115, 29]
flow_relaxation: [7.6, 0.8]
trim: [0, -0.08, 0]
delay: 0.03
servo_lag: 0.02
