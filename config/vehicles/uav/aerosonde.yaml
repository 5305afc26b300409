# Aerosonde, 11 kg, from the supplement to Beard and McLain, "Small Unmanned Aircraft"
# (github.com/byu-magicc/mavsim_public at c08df563), with the propeller model of the 2012 book.
# Assumed: the surface limit and the envelope. SI units and radians, FRD axes.
mass: 11.0
inertia: [0.8244, 1.135, 1.759, 0.1204]
wing_area: 0.55
span: 2.8956
chord: 0.18994
surface_limit_deg: 30.0
cruise_airspeed: 25.0
airspeed_envelope: [20.0, 35.0]
air_density: 1.2682
stall: {angle: 0.47, sharpness: 50.0}
propeller: {area: 0.2027, exit_speed: 80.0, efficiency: 1.0}
drag: {parasitic: 0.043, oswald: 0.9, elevator: 0.0135}
lift: {zero: 0.23, alpha: 5.61, pitch_rate: 7.95, elevator: 0.13}
pitch: {zero: 0.0135, alpha: -2.74, pitch_rate: -38.21, elevator: -0.99}
side: {sideslip: -0.98, roll_rate: 0.0, yaw_rate: 0.0, aileron: 0.075, rudder: 0.19}
roll: {sideslip: -0.13, roll_rate: -0.51, yaw_rate: 0.25, aileron: 0.17, rudder: 0.0024}
yaw: {sideslip: 0.073, roll_rate: 0.069, yaw_rate: -0.095, aileron: -0.011, rudder: -0.069}
