# Skywalker X8, a 3.4 kg flying wing with elevons and no rudder. Wind tunnel data of Gryte et al.
# (github.com/krisgry/x8), as simulated by PyFly 0.1.2 (github.com/eivindeb/pyfly, x8_param.mat).
# - The inertia is the source's, although no rigid body has it: its principal moments are 0.10, 0.17
#   and 2.0 kg m^2. Its large Jxz makes an aileron yaw the aircraft as much as it rolls it.
# - PyFly multiplies the source's pitch damping, -1.301, by the span. Here it refers to the chord.
# - The propeller gives PyFly's thrust at cruise with full throttle.
# Assumed: the airspeeds, and a symmetric surface limit in place of -30 to 35 deg.
# Omitted: the propeller's torque, drag from sideslip and elevator, the rotation of the forces by the
# sideslip, and the stall's effect on drag and pitching moment. SI units and radians, FRD axes.
mass: 3.364
inertia: [1.229, 0.1702, 0.8808, 0.9343]
wing_area: 0.75
span: 2.1
chord: 0.35714
mixer: elevon
surface_limit_deg: 30.0
cruise_airspeed: 18.0
airspeed_envelope: [14.0, 25.0]
air_density: 1.225
stall: {angle: 0.267, sharpness: 50.0}
propeller: {area: 0.10179, exit_speed: 37.42, efficiency: 0.1675}
drag: {parasitic: 0.0102, oswald: 0.9935, elevator: 0.0}
lift: {zero: 0.08674, alpha: 4.0203, pitch_rate: 3.87, elevator: 0.2781}
pitch: {zero: 0.018, alpha: -0.2524, pitch_rate: -7.651, elevator: -0.2292}
side: {sideslip: -0.2239, roll_rate: -0.1374, yaw_rate: 0.08387, aileron: 0.04328, rudder: 0.0}
roll: {sideslip: -0.0849, roll_rate: -0.4042, yaw_rate: 0.05552, aileron: 0.1202, rudder: 0.0}
yaw: {sideslip: 0.0283, roll_rate: 0.004366, yaw_rate: -0.072, aileron: -0.00339, rudder: 0.0}
