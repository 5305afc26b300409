# Pololu Balboa 32U4, 0.33 kg, with PWM gear motors. From Balboa32U4_MATLAB/param/balboa_param.m of
# github.com/qoopen0815/BalboaRobotics at d98c231b. The motor's values follow from its constants
# there: gear ratio 110.1, 3.382 mN m/A, 3.067 mV s/rad, 2.70 ohm with driver, rotor 1.6e-8 kg m2.
# Assumed: a supply of 7.2 V, the roll and yaw inertia, 12 counts per turn of the rotor, imu_height.
# SI units; wheel and motor values are for one side. The source's dry friction is 5 % of max_torque.
body: {mass: 0.2913, com_height: 0.014264, inertia: [0.00045, 0.0002297, 0.0003]}
wheel: {mass: 0.0197, inertia: 0.000023, radius: 0.04, separation: 0.107}
motor: {drive: voltage, max_torque: 0.993, no_load_speed: 21.3, rotor_inertia: 0.000194}
encoder_counts: 1321
imu_height: 0.04
