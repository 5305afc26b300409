# Every parameter of uav_attitude.launch.py, at its default. Copy this file, and give the copy
# as params_file. A line that is commented out shows a value that would otherwise come from the
# vehicle, the profile, the scenario or a launch argument. "live" marks what `ros2 param set` can
# change while running. docs/generate.py writes this file.

/**/attitude_controller:
  ros__parameters:

    # The self-tuning design, or the paper's law. (default, paper)
    # profile: "default"

    # False freezes everything that is learned. (live)
    learning.enabled: true

    # Scales every learning rate. (0 to 1000000; live)
    learning.rate: 1.0

    # Time without a usable sample after which the safe output is sent. (0.005 to 1 s; live)
    failsafe.sensor_timeout: 0.25

    # Jx, Jy, Jz and Jxz, in FRD axes. (-1000000000 to 1000000000 kg m^2)
    # airframe.inertia: [0.8244, 1.135, 1.759, 0.1204]

    # Reference wing area. (0.001 to 1000 m^2)
    # airframe.wing_area: 0.55

    # Wing span. (0.05 to 100 m)
    # airframe.span: 2.8956

    # Mean aerodynamic chord. (0.01 to 30 m)
    # airframe.chord: 0.18994

    # Maximum deflection of each surface from neutral. (0.01 to 1.6 rad; live)
    # airframe.surface_limit: 0.5235987755982988

    # Nominal airspeed, at which the gains and the model are defined. (1 to 350 m/s)
    # airframe.cruise_airspeed: 25.0

    # Row-major 3x3: roll, pitch and yaw moment coefficient per rad of aileron, elevator and rudder,
    # in FRD axes. The signs must be correct. Without a rudder, its column is zero. (-100 to 100
    # 1/rad)
    # airframe.control_derivatives: [0.17, 0.0, 0.0024, 0.0, -0.99, 0.0, -0.011, 0.0, -0.069]

    # Row-major 3x3: roll, pitch and yaw acceleration per rad of aileron, elevator and rudder at
    # cruise, in FRD axes. It stands in for `airframe.inertia`, `.wing_area`, `.span`, `.chord` and
    # `.control_derivatives`. All zeros is unset. (-100000 to 100000 1/s^2)
    # airframe.control_effectiveness: [0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0]

    # The arrangement of the surfaces. Elevons share `airframe.surface_limit` between aileron and
    # elevator, and a V-tail between elevator and rudder. `rudder_elevator` has no aileron, and
    # banks with the rudder. (conventional, elevon, v_tail, rudder_elevator)
    # airframe.mixer: "conventional"

    # The learning law, a baseline, or your own class. (irl, pid, indi, module:Class; live)
    # controller: "irl"

    # `coordinated` turns without sideslip and ignores the yaw setpoint; `hold` tracks it.
    # (coordinated, hold; live)
    # yaw_mode: "coordinated"

    # Bandwidth of the critically damped third-order setpoint filter. (0.1 to 50 rad/s; live)
    reference_bandwidth: 5.0

    # Limit on the magnitude of the roll setpoint. (0 to 1.5 rad; live)
    max_roll: 1.25

    # Limit on the magnitude of the pitch setpoint. (0 to 1.4 rad; live)
    max_pitch: 0.9

    # Limit on the rate that is commanded to reduce an attitude error. The paper's law has no such
    # limit. (0.05 to 20 rad/s; live)
    max_rate: 2.0

    # Pitch that is held, with wings level, while the setpoint is stale. (-0.5 to 0.5 rad; live)
    failsafe.pitch: 0.0

    # Airspeed that the throttle holds; 0 selects `airframe.cruise_airspeed`. (0 to 350 m/s; live)
    airspeed.setpoint: 0.0

    # Throttle per airspeed error, with the error as a fraction of the cruise airspeed. (0 to 100;
    # live)
    airspeed.gain: 2.0

    # Throttle per integral of the airspeed error, with the error as a fraction of the cruise
    # airspeed. (0 to 100 1/s; live)
    airspeed.integral_gain: 1.0

    # Initial estimate of the throttle for level flight at cruise. It is corrected from the pitot,
    # so set it if there is none. (0 to 1; live)
    airspeed.trim_throttle: 0.45

    # Fraction of the cruise airspeed below which the pitot indicates no flight. The throttle closes
    # only if other evidence agrees. With 0 the aircraft always counts as airborne. (0 to 0.9; live)
    airspeed.ground_ratio: 0.35

    # Air density that converts dynamic pressure to airspeed. (0.1 to 2 kg/m^3)
    # airspeed.air_density: 1.225

    # Test signal added to the setpoint. A step is high for half of each period; a doublet is high
    # for a quarter and low for a quarter; a chirp sweeps once in each period. (none, step, doublet,
    # chirp; live)
    generator.waveform: "none"

    # Time after which the signal repeats. (0.1 to 1000 s; live)
    generator.period: 8.0

    # First and last frequency of the chirp. (0.01 to 50 Hz; live)
    generator.frequencies: [0.2, 2.0]

    # The setpoint that the test signal is added to. (roll, pitch, yaw; live)
    generator.axis: "roll"

    # Amplitude of the test signal. (-1.5 to 1.5 rad; live)
    generator.amplitude: 0.1

    # On divergence or sustained oscillation, lower the bandwidth and identify the vehicle again.
    # The paper profile restores the last stable weights. (live)
    supervisor.enabled: true

    # Smallest peak-to-peak swing that counts as oscillation, in units of the command's limit. (0.01
    # to 2; live)
    supervisor.swing: 0.4

    # Time without instability after which weights are trusted. (0.1 to 600 s; live)
    supervisor.probation: 2.0

    # Identify the control, damping and stability derivatives, and the residues of structural modes.
    # (live)
    learning.airframe: true

    # Identify the delay, and the servos' lag and backlash. (live)
    learning.servo: true

    # Find structural modes and vibration, and notch them. (live)
    learning.modes: true

    # Estimate the gust intensity and the gyro's noise, which set the observer's gains. (live)
    learning.noise: true

    # Adjust the bandwidth, and retrain the critic by its Bellman equation. (live)
    learning.bellman: true

    # Correct the critic by its Bellman error on measured intervals. It is off because it does not
    # lower the error. (live)
    learning.experience: false

    # Surface rate, in rad/s, that costs as much as one rad of error in roll, pitch and yaw. Higher
    # values give smaller errors and more surface activity, as far as the margins allow. (0.1 to
    # 10000 1/s; live)
    critic.error_weight: [600.0, 800.0, 4.0]

    # Cost of rate errors relative to angle errors. Higher values give less overshoot. (0 to 100;
    # live)
    critic.rate_weight: 0.6

    # RMS surface rate at which the error weights are about halved. Lower values reduce servo motion
    # in turbulence. (0.01 to 100 rad/s; live)
    critic.activity: 0.55

    # Discount rate of future costs. (0 to 1 1/s; live)
    critic.discount: 0.1

    # Maximum commanded surface rate: the bound of the critic's policy. From 30 ms of delay on, 0.6
    # of it is used. (0.2 to 100 rad/s; live)
    critic.surface_rate: 5.0

    # The bandwidth is limited to this over the loop's latency. Lower values leave more margin for
    # unmodelled dynamics. (0.05 to 3 rad; live)
    critic.phase_lag: 1.6

    # The bandwidth is lowered until the identified loop has this gain margin. (1.05 to 20; live)
    critic.gain_margin: 1.5

    # The bandwidth is lowered until the identified loop has this delay margin, plus a tenth of the
    # delay for its jitter. (0.0005 to 0.5 s; live)
    critic.delay_margin: 0.005

    # The required margins grow by this many standard deviations of the model. (0 to 20; live)
    critic.caution: 1.6

    # The default law's limit on the lift over the weight. The negative limit is half of it. (1.2 to
    # 20; live)
    max_load_factor: 4.0

    # The default law raises the nose to stay below this airspeed; 0 selects twice
    # `airframe.cruise_airspeed`. (0 to 700 m/s; live)
    max_airspeed: 0.0

    # Stall speed in level flight. The default law asks for no more lift than that allows; 0 selects
    # 0.55 x `airframe.cruise_airspeed`. (0 to 350 m/s; live)
    stall_airspeed: 0.0

    # Optional starting value of the delay from a motion, through its sample, to the servo; 0 is
    # unknown. (0 to 0.16 s)
    model.delay: 0.0

    # Optional starting value of the servos' time constant; 0 is unknown. (0 to 0.2 s)
    model.servo_lag: 0.0

    # The measured attitude is followed at least up to this frequency. Above it, it is trusted as
    # far as it agrees with the gyro. (0 to 100 rad/s; live)
    model.attitude_bandwidth: 0.0

    # Forgetting time constant of the identified model, counted during manoeuvres. (0.1 to 1000000
    # s; live)
    model.memory: 100.0

    # Desired rate per attitude error. (0 to 100 1/s; live)
    paper.attitude_gain: [8.0, 10.0, 12.0]

    # Cost of each squared rate error in rad/s: Q1. (0 to 1000000; live)
    paper.error_weight: [10.0, 10.0, 50.0]

    # Cost of each squared deflection in degrees: R. (1e-06 to 1000000; live)
    paper.input_weight: [1.0, 1.0, 1.0]

    # Discount rate of future costs: gamma. (0 to 100 1/s; live)
    paper.discount: 0.1

    # Reinforcement interval T. (1 to 16 periods; live)
    paper.interval: 1

    # Learning rate alpha, which learning.rate multiplies. (0 to 10000; live)
    paper.rate: 16.1

    # Exponent of the Bellman error in the variable gain: q2. (0 to 4; live)
    paper.bellman_exponent: 0.1

    # Exponent of the Lyapunov rate in the variable gain: k2. (0 to 4; live)
    paper.stabilizing_exponent: 0.01

    # Each element of K1. (-100 to 100; live)
    paper.regressor_gain: 0.0

    # Each diagonal element of K2. (0 to 100; live)
    paper.leak: 0.001

    # Enable the update law's first term, the gradient descent on the Bellman error. (live)
    paper.bellman_term: true

    # Enable the update law's second term, which acts while the state grows. (live)
    paper.stabilizing_term: true

    # Enable the update law's terms in K1 and K2. (live)
    paper.robust_term: true

    # Enable the update law's integral of M. (live)
    paper.saturation_term: true

    # Enable the update law's exponents q2 and k2. (live)
    paper.variable_gain: true

    # Scale of the dither signal that is added to each surface. (0 to 0.5 rad; live)
    paper.dither: 0.03490658503988659

    # Exponential decay rate of the dither signal. (0 to 100 1/s; live)
    paper.dither_decay: 0.009

    # Desired rate per attitude error. The yaw gain applies only with `yaw_mode: hold`. (0 to 10000
    # 1/s; live)
    # pid.attitude_gain: [5.7, 2.019, 0.4259]

    # Angular acceleration per rate error. (0 to 10000 1/s; live)
    # pid.rate_gain: [38.83, 22.91, 14.92]

    # Angular acceleration per integral of the rate error. (0 to 10000 1/s^2; live)
    # pid.integral_gain: [1964.0, 617.4, 15.15]

    # Feedback gain on the measured angular acceleration. (0 to 10000; live)
    # pid.derivative_gain: [1.65, 0.7171, 0.009598]

    # Angular acceleration per desired rate at 25 m/s. It scales with the airspeed. (0 to 10000 1/s;
    # live)
    # pid.feed_forward: [21.29, 16.04, 0.1436]

    # Deflection per desired rate x span / (2 airspeed). It adds to `pid.feed_forward`, and carries
    # over between airframes of different sizes. (0 to 100 rad; live)
    # pid.surface_feed_forward: [0.0, 0.0, 0.0]

    # Bandwidth of a second-order Butterworth low pass on the rate loop's gyro, against vibration
    # and structural modes; 0 is no filter. (0 to 10000 rad/s; live)
    # pid.gyro_bandwidth: 0.0

    # Bandwidth of the low pass on the derivative term. (1 to 10000 rad/s; live)
    # pid.filter_bandwidth: 63.24

    # Desired rate per attitude error. The yaw gain applies only with `yaw_mode: hold`. (0 to 10000
    # 1/s; live)
    # indi.attitude_gain: [9.417, 7.406, 0.3417]

    # Angular acceleration per rate error. (0 to 10000 1/s; live)
    # indi.rate_gain: [49.5, 21.49, 7.582]

    # Feedback gain on the measured angular acceleration; textbook INDI has 1. (0 to 10000; live)
    # indi.acceleration_gain: [1.242, 1.016, 0.4437]

    # Feed-forward gain on the reference's angular acceleration. (0 to 10000; live)
    # indi.acceleration_feed_forward: [2.16, 1.644, 1.241]

    # Feed-forward gain on the reference's angular jerk. (0 to 10000 s; live)
    # indi.jerk_feed_forward: [0.04694, 0.02296, 0.0008739]

    # Bandwidth of the second-order low pass on the gyro and the servo model. (1 to 10000 rad/s;
    # live)
    # indi.filter_bandwidth: 106.2

    # Time constant of the servo model. (0.001 to 1 s; live)
    # indi.servo_lag: 0.02176

    # Delay of the servo model. (0 to 0.08 s; live)
    # indi.servo_delay: 0.00764

    # A shipped vehicle or a vehicle file. It supplies the defaults of `airframe.*` or `robot.*`,
    # and the baselines' tuned gains. The default applies only in a simulation. For the simulator's
    # `jsbsim` backend, a JSBSim model; for `mujoco`, also a URDF.
    # vehicle: "aerosonde"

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

    # Name of the airspeed topic.
    topics.airspeed: "diff_pressure"

    # Name of the setpoint topic.
    topics.setpoint: "attitude_setpoint"

    # Age of the last setpoint at which the wings are levelled. (0.005 to 3600 s; live)
    failsafe.setpoint_timeout: 1.5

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

    # Age at which an airspeed sample counts as absent. (0.005 to 3600 s; live)
    failsafe.airspeed_timeout: 0.5

    # Name of the pilot override topic.
    topics.pilot_override: "pilot_override"

    # Name of the landed topic.
    topics.landed: "landed"

    # Name of the applied surfaces topic.
    topics.applied_surfaces: "applied_surfaces"

/**/simulator:
  ros__parameters:

    # The simulator that integrates the motion. (gazebo, builtin, jsbsim)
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
