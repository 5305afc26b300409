# Every parameter of wip_balance.launch.py, at its default. Copy this file, and give the copy
# as params_file. A line that is commented out shows a value that would otherwise come from the
# vehicle, the profile, the scenario or a launch argument. "live" marks what `ros2 param set` can
# change while running. docs/generate.py writes this file.

/**/balance_controller:
  ros__parameters:

    # The self-tuning design, or the paper's law. (default, paper)
    # profile: "default"

    # False freezes everything that is learned. (live)
    learning.enabled: true

    # Scales every learning rate. (0 to 1000000; live)
    learning.rate: 1.0

    # Time without a usable sample after which the safe output is sent. (0.005 to 1 s; live)
    failsafe.sensor_timeout: 0.06

    # The learning law, a baseline, or your own class. (sorcmac, pid, lqr, module:Class; live)
    # controller: "sorcmac"

    # Rolling radius. (0.005 to 2 m)
    # robot.wheel_radius: 0.05

    # Distance between the wheels. (0.02 to 5 m)
    # robot.wheel_separation: 0.3048

    # What the wheels' command means. (torque, voltage, velocity)
    # robot.drive: "torque"

    # With `robot.drive: torque`, the limit on each wheel's command. No other drive needs it. (0.001
    # to 10000 N m)
    # robot.max_torque: 1.7

    # With `robot.drive: voltage`, the command for full voltage: 1 for a duty cycle, 12 for volts,
    # 255 for counts. (0.001 to 1000000)
    # robot.max_voltage: 1.0

    # With `robot.drive: velocity`, the limit on each wheel's command. 0 is 3 m/s at the rim. (0 to
    # 10000 rad/s)
    # robot.max_wheel_speed: 0.0

    # Limit on the commanded speed. (0 to 20 m/s; live)
    limits.speed: 1.0

    # Limit on the change of speed. (0.01 to 10 m/s^2; live)
    limits.acceleration: 1.0

    # Limit on the commanded turn rate. (0 to 20 rad/s; live)
    limits.turn_rate: 2.0

    # Limit on the change of turn rate. (0.01 to 100 rad/s^2; live)
    limits.turn_acceleration: 4.0

    # Limit on the position error. Beyond it the reference position follows the robot. (0.01 to 100
    # m; live)
    limits.position_error: 1.5

    # Fraction of full torque for an error of turn rate, measured at the wheels. (0 to 100 s/m;
    # live)
    steering.rate_gain: 0.4

    # Fraction of full torque for an error of heading, measured at the wheels. (0 to 1000 1/m; live)
    steering.heading_gain: 2.0

    # Tilt past which the torque is cut. (0.1 to 1.5 rad; live)
    failsafe.fall_angle: 0.8

    # Tilt within which a robot at rest starts again. (0.01 to 0.5 rad; live)
    failsafe.restart_angle: 0.15

    # Time upright and at rest before a restart. (0.05 to 60 s; live)
    failsafe.restart_time: 0.5

    # On divergence or sustained oscillation, lower the bandwidth and identify the vehicle again.
    # The paper profile restores the last stable weights. (live)
    supervisor.enabled: true

    # Smallest peak-to-peak swing that counts as oscillation, in units of the command's limit. (0.01
    # to 2; live)
    supervisor.swing: 0.4

    # Time without instability after which weights are trusted. (0.1 to 600 s; live)
    supervisor.probation: 2.0

    # Test signal added to the setpoint. A step is high for half of each period; a doublet is high
    # for a quarter and low for a quarter; a chirp sweeps once in each period. (none, step, doublet,
    # chirp; live)
    generator.waveform: "none"

    # Time after which the signal repeats. (0.1 to 1000 s; live)
    generator.period: 8.0

    # First and last frequency of the chirp. (0.01 to 50 Hz; live)
    generator.frequencies: [0.2, 2.0]

    # The setpoint that gets the test signal. (speed, turn_rate; live)
    generator.axis: "speed"

    # Amplitude of the test signal, in m/s or rad/s. (-20 to 20; live)
    generator.amplitude: 0.2

    # Learn the tilt's response, the delay and the mode. (live)
    model.learn_response: true

    # Learn how tilt moves the robot, and the backlash. (live)
    model.learn_geometry: true

    # Fractions of the optimal step, for a period of 5 ms: weights, centres, widths and recurrent
    # gains. (0 to 1.9; live)
    network.shares: [1.0, 0.0, 0.0, 0.0]

    # Feed the output back into the inputs.
    network.recurrence: false

    # Weight of the tilt rate in the error. (0 to 1000 s; live)
    paper.lead_time: 0.259

    # Weight of the position error. (0 to 1000 rad/m; live)
    paper.position_gain: 0.566

    # Weight of the speed error. (0 to 1000 rad s/m; live)
    paper.speed_gain: 0.427

    # Weight of the position error's integral. (0 to 1000 rad/(m s); live)
    paper.integral_gain: 0.222

    # Limit on the sum of those three. (0.01 to 1.5 rad; live)
    paper.max_lean: 0.4

    # The error (rad) and its rate (rad/s) at the outermost fields. (0.001 to 10000; live)
    paper.input_scales: [0.18, 11.7]

    # Scale of the error in the learning law. (0 to 1000 1/rad; live)
    paper.error_gain: 0.498

    # Fractions of the optimal Lyapunov rate: weights, centres, widths and recurrent gains. (0 to
    # 1.9; live)
    paper.shares: [0.512, 0.002, 0.002, 0.002]

    # Cap on each rate, for a step of 5 ms. (0 to 1000; live)
    paper.max_rate: 3.57

    # Dead zone of the learning law. (0 to 1 rad; live)
    paper.dead_zone: 0.0009

    # Leakage rate of the weights. (0 to 1000 1/s; live)
    paper.leak: 0.0006

    # Further leakage for each unit of mean square chatter. (0 to 100000 1/s; live)
    paper.chatter_leak: 200.0

    # Fraction of full torque for a tilt error. (0 to 10000 1/rad; live)
    # pid.tilt_p: 7.545

    # The same for its integral. (0 to 10000 1/(rad s); live)
    # pid.tilt_i: 2.641

    # The same for the tilt rate. (0 to 10000 s/rad; live)
    # pid.tilt_d: 1.057

    # Lean for a position error. (0 to 10000 rad/m; live)
    # pid.position_p: 0.4992

    # Lean for its integral. (0 to 10000 rad/(m s); live)
    # pid.position_i: 0.1712

    # Lean for a speed error. (0 to 10000 rad s/m; live)
    # pid.position_d: 0.3335

    # Lean for the commanded acceleration. (0 to 1 rad s^2/m; live)
    # pid.feedforward: 0.0687

    # Limit on the lean setpoint. (0.01 to 1.5 rad; live)
    # pid.max_lean: 0.2274

    # Low pass on the speed error. (0.1 to 100000 rad/s; live)
    # pid.speed_filter: 222.6

    # Low pass on the torque. (0.1 to 100000 rad/s; live)
    # pid.output_filter: 1398.0

    # Model: tilt acceleration for each radian of tilt. (0.1 to 10000 1/s^2; live)
    # lqr.instability: 86.01

    # Model: tilt acceleration at full torque. (0.1 to 100000 rad/s^2; live)
    # lqr.effectiveness: 31.61

    # Model: height of the point that torque does not move at first. (0.001 to 10 m; live)
    # lqr.pivot_height: 0.1491

    # Model: steady acceleration for each radian of lean. (0.1 to 100 m/s^2; live)
    # lqr.lean_acceleration: 2.647

    # Costs on the squares of position integral, position, speed, tilt and tilt rate, in SI units.
    # Full torque costs 1. (1e-08 to 1000000; live)
    # lqr.costs: [0.3037, 1.29, 0.04861, 0.7731, 0.01276]

    # Fraction of the model's lean for the commanded acceleration. (0 to 10; live)
    # lqr.feedforward: 0.1756

    # Limit on the lean setpoint. (0.01 to 1.5 rad; live)
    # lqr.max_lean: 0.2684

    # Low pass on the speed error. (0.1 to 100000 rad/s; live)
    # lqr.speed_filter: 143.9

    # Low pass on the torque. (0.1 to 100000 rad/s; live)
    # lqr.output_filter: 160.1

    # A shipped vehicle or a vehicle file. It supplies the defaults of `airframe.*` or `robot.*`,
    # and the baselines' tuned gains. The default applies only in a simulation. For the simulator's
    # `jsbsim` backend, a JSBSim model; for `mujoco`, also a URDF.
    # vehicle: "upkie"

    # Frames of the IMU and the setpoint: FLU/ENU (ros) or FRD/NED (aerospace). (ros, aerospace)
    # frames: "ros"

    # Wait for all samples of a stamp, and for its command. Simulation launches set it.
    # lockstep: false

    # Roll, pitch and yaw of the IMU's axes in the body, in `frames`. (-6.283185307 to 6.283185307
    # rad)
    imu.mounting: [0.0, 0.0, 0.0]

    # Name of the imu topic.
    topics.imu: "imu/data"

    # Name of the commands topic.
    topics.commands: "actuator_commands"

    # Name of the joint states topic.
    topics.joint_states: "joint_states"

    # Name of the setpoint topic.
    topics.setpoint: "cmd_vel"

    # Age of the last `cmd_vel` at which the robot stops. (0.005 to 3600 s; live)
    failsafe.setpoint_timeout: 0.6

    # `cmd_vel` is a TwistStamped; if false, a Twist.
    cmd_vel_stamped: true

    # Discard the driver's orientation, and estimate the tilt as for a raw IMU.
    imu.ignore_orientation: false

    # Joint name of the left wheel.
    robot.left_wheel: "left_wheel"

    # Joint name of the right wheel.
    robot.right_wheel: "right_wheel"

    # The left joint's positive sense rolls backward.
    robot.left_reversed: false

    # The right joint's positive sense rolls backward.
    robot.right_reversed: false

    # Configure and activate at start. Simulation launches set it.
    # autostart: false

    # SCHED_FIFO priority, if the user's limits permit it; the watchdog uses this value plus 1. With
    # 0, or in lockstep, the default scheduler is used. (0 to 98)
    realtime_priority: 40

    # The source whose samples the controller accepts. A launch sets it. With auto, simulated
    # samples are accepted until the first hardware sample arrives. (auto, simulation, hardware)
    # sensor_source: "auto"

    # A weights file to start from.
    weights.initial: ""

    # The file that the save and load services use. (live)
    weights.file: ""

    # Name of the emergency stop topic.
    topics.emergency_stop: "emergency_stop"

    # Age at which a wheel sample counts as absent. (0.005 to 3600 s; live)
    failsafe.wheel_timeout: 0.03

    # Name of the odometry topic.
    topics.odometry: "odom"

    # `frame_id` of the odometry.
    odometry.frame: "odom"

    # `child_frame_id` of the odometry.
    odometry.child_frame: "base_footprint"

/**/simulator:
  ros__parameters:

    # The simulator that integrates the motion. (gazebo, builtin, mujoco)
    # backend: "gazebo"

    # A shipped scenario or a scenario file.
    # scenario: "default"

    # Open Gazebo's window, which follows the vehicle.
    # gui: false

    # Seed of the noise and turbulence. (0 to 4294967295)
    # seed: 0

    # Simulated seconds per wall-clock second. 0 is as fast as possible, and needs lockstep. (0 to
    # 1000; live)
    # real_time_factor: 1.0

/**/recorder:
  ros__parameters:

    # A new or empty directory. By default, one under $ROS_HOME/irl_control/bags.
    # bag: ""

    # Topics to record, in addition to the controller's and the simulator's own. A launch adds the
    # values of `topics.*`, for any kind of vehicle.
    topics: ["imu/data", "diff_pressure", "joint_states", "attitude_setpoint", "cmd_vel", "actuator_commands", "odom", "emergency_stop", "/diagnostics"]

    # With hardware, simulated messages are not recorded. With simulation, the bag begins with the
    # first simulated sample. A launch sets it. (auto, simulation, hardware)
    # sensor_source: "auto"
