# The default flight with a typical hobby installation: a companion computer behind a serial link,
# analogue servos on 50 Hz PWM, an autopilot's attitude estimate, and a foam wing. All are assumed.
duration: 30.0
repeat: 30.0
rate: 200.0
wind: [-3.0, 2.0, 0.0]
turbulence: light
delay: 0.035
jitter: 0.004
servo:
  {lag: 0.025, pwm_rate: 50.0, quantization_deg: 0.1, dead_band_deg: 0.2, backlash_deg: 0.5}
imu:
  gyro_bias_deg_s: [0.2, -0.15, 0.1]
  gyro_cutoff_hz: 40.0
  attitude_lag: 0.01
  estimator_gain: 0.2
  gap_duration: 0.03
  gap_period: 4.7
vibration: {amplitude_deg_s: 8.0, frequency_hz: 110.0}
mode: {frequency_hz: [16.0, 24.0, 0.0], residue: [-0.3, 0.2, 0.0], damping: 0.04}
pitot_rate: 10.0
pitot_lag: 0.05
events:
  - {time: 0.0, setpoint_deg: [0, 3, 0]}
  - {time: 3.0, setpoint_deg: [30, 3, 0]}
  - {time: 8.0, setpoint_deg: [-30, 3, 0]}
  - {time: 13.0, setpoint_deg: [0, 8, 0]}
  - {time: 17.0, setpoint_deg: [0, -2, 0]}
  - {time: 21.0, setpoint_deg: [20, 5, 0]}
  - {time: 26.0, setpoint_deg: [0, 3, 0]}
