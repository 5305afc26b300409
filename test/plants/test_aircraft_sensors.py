"""The aircraft's sensors against SciPy's responses, finite differences and closed forms."""

import math

import numpy as np
import pytest
from scipy import signal
from scipy.spatial.transform import Rotation
from support.vehicles import NOISELESS_IMU, create_doublet_law, create_test_plant, get_trim_command

NOISELESS = NOISELESS_IMU | {"imu.accelerometer_noise": 0, "pitot_noise": 0}
MEASURED_NAMES = ("measured_orientation", "gyro", "pressure", "accelerometer")
TRUE_NAMES = ("orientation", "rates_frd", "velocity_ned", "airspeed", "surfaces")


def record_flight(conditions, duration, law=get_trim_command, name="ultra_stick"):
    """Return the samples and the true state at each period from time 0, as arrays by name."""
    plant, rows = create_test_plant(name, NOISELESS | conditions), []
    for _ in range(round(duration * plant.rate)):
        truth = [plant.record[field][0].copy() for field in TRUE_NAMES]
        rows.append((plant.time, *plant.sense()[:4], *truth))
        plant.step(law(plant))
    return dict(zip(("time", *MEASURED_NAMES, *TRUE_NAMES), map(np.array, zip(*rows))))


def to_rotation(quaternions):
    return Rotation.from_quat(quaternions, scalar_first=True)


def compute_attitude_errors(flight):
    """Return the rotation from the true to the measured attitude, in body axes, rad."""
    measured = to_rotation(flight["measured_orientation"])
    return (to_rotation(flight["orientation"]).inv() * measured).as_rotvec()


def create_sine_law(axis, frequency, amplitude=0.01):
    def compute_command(plant):
        deflection = amplitude * math.sin(math.tau * frequency * plant.time)
        return get_trim_command(plant, deflection * np.eye(4)[axis])

    return compute_command


def fit_phasor(flight, values, frequency):
    """Return the complex amplitude of `values` at `frequency` (Hz) in the flight's second half."""
    time, values = flight["time"][len(values) // 2 :], values[len(values) // 2 :]
    phase = math.tau * frequency * time
    basis = np.column_stack([np.cos(phase), -np.sin(phase), np.vander(time, 4)])
    return complex(*np.linalg.lstsq(basis, values)[0][:2])


def compute_butterworth_response(cutoff, frequency):
    return signal.freqs(*signal.butter(2, cutoff, analog=True), [frequency])[1][0]


def test_the_accelerometer_is_the_derivative_of_the_velocity_less_gravity():
    def compute_command(plant):
        return create_doublet_law(0)(plant) + create_doublet_law(1)(plant) - get_trim_command(plant)

    flight = record_flight({"rate": 1000, "wind": [3, 4, 0]}, 2, compute_command)
    acceleration_ned = np.gradient(flight["velocity_ned"], 0.001, axis=0) - (0, 0, 9.81)
    expected = to_rotation(flight["orientation"]).apply(acceleration_ned, inverse=True)
    assert np.ptp(expected[:, 2]) > 10
    assert flight["accelerometer"] == pytest.approx(expected, abs=0.07)


def test_the_accelerometer_has_the_stated_noise_and_can_be_absent():
    noise = record_flight({"imu.accelerometer_noise": 0.5}, 20)["accelerometer"]
    noise -= record_flight({}, 0.004)["accelerometer"]
    assert noise.mean(axis=0) == pytest.approx(0, abs=0.03)
    assert np.cov(noise.T) == pytest.approx(0.25 * np.eye(3), abs=0.02)
    assert np.isnan(record_flight({"imu.accelerometer": False}, 0.1)["accelerometer"]).all()


def test_no_condition_changes_the_gusts_or_the_noise_of_another_sensor():
    conditions = {"turbulence": "light", "imu.gyro_noise_deg_s": 0.3, "pitot_noise": 2}
    expected = record_flight(conditions | {"imu.accelerometer": False}, 1)
    changes = {"jitter": 0.004, "imu.accelerometer_noise": 1, "imu.estimator_gain": 1}
    flight = record_flight(conditions | changes, 1)
    assert (flight["gyro"] == expected["gyro"]).all()
    assert (flight["pressure"] == expected["pressure"]).all()


@pytest.mark.parametrize(("cutoff", "frequency"), [(10, 3), (10, 10), (10, 25), (400, 25)])
def test_the_gyro_filter_is_a_second_order_butterworth(cutoff, frequency):
    conditions = {"rate": 500, "imu.gyro_cutoff_hz": cutoff}
    flight = record_flight(conditions, 2, create_sine_law(0, frequency))
    gyro, rate = (fit_phasor(flight, flight[n][:, 0], frequency) for n in ("gyro", "rates_frd"))
    assert gyro / rate == pytest.approx(compute_butterworth_response(cutoff, frequency), rel=0.01)


@pytest.mark.parametrize("cutoff", [0, 40])
def test_vibration_is_filtered_and_then_aliased(cutoff):
    vibration = {"amplitude_deg_s": 10, "frequency_hz": 118}
    flight = record_flight({"rate": 100, "vibration": vibration, "imu.gyro_cutoff_hz": cutoff}, 1)
    for name, scale in (("gyro", math.radians(10)), ("accelerometer", 1.0)):
        amplitudes = np.abs(np.fft.rfft(flight[name], axis=0))[1:] / 50
        expected = np.zeros((50, 3))
        for frequency, alias in ((118, 18), (236, 36)):
            is_filtered = cutoff and name == "gyro"
            gain = abs(compute_butterworth_response(cutoff, frequency)) if is_filtered else 1
            expected[alias - 1] = scale * gain
        assert amplitudes == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("ratio", [0.0, 0.5, 1.25])
def test_the_vibration_follows_the_throttle(ratio):
    conditions = {"rate": 1000, "throttle.lag": 0, "delay": 0, "vibration.amplitude_deg_s": 10}
    flight = record_flight(conditions, 1, lambda plant: get_trim_command(plant) * (1, 1, 1, ratio))
    vibration = np.degrees(flight["gyro"] - flight["rates_frd"])[:, 0]
    assert vibration[1:].std() == pytest.approx(10 * ratio, rel=0.01, abs=1e-9)
    if ratio:
        assert abs(fit_phasor(flight, vibration, 120 * ratio)) == pytest.approx(
            10 * ratio, rel=0.01
        )


@pytest.mark.parametrize(
    ("axis", "mode_hz", "frequency", "rate", "airspeed", "cutoff"),
    [
        (0, 8, 8, 250, 17, 0),
        (0, 18, 11, 50, 24, 0),
        (1, 18, 30, 400, 14, 25),
        (1, 40, 40, 200, 17, 0),
        (2, 40, 38, 100, 17, 30),
    ],
)
def test_a_mode_has_its_transfer_function(axis, mode_hz, frequency, rate, airspeed, cutoff):
    conditions = {"rate": rate, "airspeed": airspeed, "delay": 0, "imu.gyro_cutoff_hz": cutoff}
    mode = {"frequency_hz": mode_hz * np.eye(3)[axis], "residue": [-0.5, 0.3, 1], "damping": 0.05}
    law = create_sine_law(axis, frequency)
    flight, rigid = (record_flight(conditions | extra, 6, law) for extra in ({"mode": mode}, {}))
    assert (flight["rates_frd"] == rigid["rates_frd"]).all()

    inertia = [[0.07151, 0, -0.013], [0, 0.08636, 0], [-0.013, 0, 0.15364]]
    derivatives = [[0.1646, 0, 0.0115], [0, -0.8488, 0], [0, 0, -0.1811]]
    moments = 0.5 * 1.225 * airspeed**2 * 0.3097 * np.diag([1.27, 0.25, 1.27]) @ derivatives
    gain = mode["residue"][axis] * np.linalg.solve(inertia, moments)[axis, axis]
    omega = math.tau * mode_hz
    angle_system = signal.lti([gain], np.polymul([1, 0.1 * omega, omega**2], [0.03, 1]))
    rate_system = signal.lti(np.polymul(angle_system.num, [1, 0]), angle_system.den)
    if cutoff:
        numerator, denominator = signal.butter(2, math.tau * cutoff, analog=True)
        rate_system = signal.lti(
            np.polymul(rate_system.num, numerator), np.polymul(rate_system.den, denominator)
        )
    for system, values in (
        (rate_system, flight["gyro"] - rigid["gyro"]),
        (angle_system, compute_attitude_errors(flight)),
    ):
        commands = 0.01 * np.sin(math.tau * frequency * flight["time"])
        expected = signal.lsim(system, commands, flight["time"], interp=False)[1]
        assert values[:, axis] == pytest.approx(expected, abs=0.015 * np.abs(expected).max())


@pytest.mark.parametrize("rate", [50, 500])
def test_the_attitude_lag_is_of_first_order(rate):
    flight = record_flight({"rate": rate, "imu.attitude_lag": 0.05}, 4, create_sine_law(0, 3))
    measured, true = (
        fit_phasor(flight, to_rotation(flight[name]).as_euler("xyz")[:, 0], 3)
        for name in ("measured_orientation", "orientation")
    )
    assert measured / true == pytest.approx(1 / (1 + 0.05j * math.tau * 3), rel=0.005)


def test_the_attitude_lag_is_continuous_through_full_rolls():
    flight = record_flight(
        {"imu.attitude_lag": 0.02}, 3, lambda plant: get_trim_command(plant, (0.4, 0, 0, 0))
    )
    assert flight["rates_frd"][:, 0].sum() / 250 > 1.5 * math.tau
    expected = -0.02 * flight["rates_frd"][100:, 0]
    assert compute_attitude_errors(flight)[100:, 0] == pytest.approx(expected, rel=0.03)


def test_the_estimator_has_the_linear_response_of_a_mahony_filter_to_gyro_bias():
    conditions = {"rate": 50, "imu.estimator_gain": 0.5, "imu.gyro_bias_deg_s": [0.5, 0, 0]}
    flight = record_flight(conditions, 30)
    expected = 0.5 * signal.step(([1, 0], [1, 0.5, 0.1 * 0.5**2]), T=flight["time"])[1]
    assert np.degrees(compute_attitude_errors(flight)[:, 0]) == pytest.approx(expected, abs=0.01)


def test_the_estimator_compensates_a_steady_turn_and_errs_in_an_acceleration():
    def hold_turn(plant):
        roll, pitch, _ = plant.record["euler"][0]
        return get_trim_command(plant, (0.5 * (0.5 - roll), 0.5 * (pitch - 0.08), 0, 0))

    conditions = {"rate": 100, "imu.estimator_gain": 1}
    flight = record_flight(conditions, 30, hold_turn)
    true, measured = (
        to_rotation(flight[name][-1]).as_euler("xyz", degrees=True)[:2]
        for name in ("orientation", "measured_orientation")
    )
    assert true[0] > 25
    assert measured == pytest.approx(true, abs=1.5)
    flight = record_flight(conditions, 1, lambda plant: get_trim_command(plant, (0, 0, 0, 1)))
    assert compute_attitude_errors(flight)[-1, 1] > 0.05  # acceleration reads as nose up


def test_a_gap_removes_the_imu_samples_and_nothing_else():
    conditions = {"rate": 100, "imu.estimator_gain": 0.5, "imu.attitude_lag": 0.02}
    gaps = {"imu.gap_duration": 0.05, "imu.gap_period": 0.7}
    flight = record_flight(conditions | gaps, 2, create_doublet_law(0))
    expected = record_flight(conditions, 2, create_doublet_law(0))
    for name in ("measured_orientation", "gyro", "accelerometer"):
        expected[name][[*range(65, 70), *range(135, 140)]] = np.nan
    np.testing.assert_equal(flight, expected)


def test_the_pitot_lags_and_holds_its_samples():
    conditions = {"rate": 100, "pitot_lag": 0.2, "pitot_rate": 8}
    flight = record_flight(conditions, 3, create_doublet_law(1))
    pressure = 0.5 * 1.225 * flight["airspeed"] ** 2
    lagged = pressure[0] + signal.lsim(([1], [0.2, 1]), pressure - pressure[0], flight["time"])[1]
    sample_indices = np.ceil(12.5 * (np.arange(300) // 12.5)).astype(int)
    assert np.ptp(lagged) > 10
    assert flight["pressure"] == pytest.approx(lagged[sample_indices])


@pytest.mark.parametrize("attitude", [(40, -20), (180, 0), (-120, -85), (10, 130)])
def test_an_initial_attitude_keeps_the_trim_velocity_in_body_axes(attitude):
    level = record_flight({}, 0.004)
    flight = record_flight({"initial_attitude_deg": attitude, "wind": [2, -3, 1]}, 0.004)
    level_rotation, rotation = to_rotation(level["orientation"]), to_rotation(flight["orientation"])
    angles = level_rotation.as_euler("xyz", degrees=True) + (*attitude, 0)
    assert rotation.approx_equal(Rotation.from_euler("xyz", angles, degrees=True)).all()
    velocity_frd = rotation.apply(flight["velocity_ned"] - (2, -3, 1), inverse=True)
    assert velocity_frd == pytest.approx(level_rotation.apply(level["velocity_ned"], inverse=True))


def test_an_initial_upset_is_lost_only_when_it_leaves_the_limits_again():
    plant = create_test_plant("ultra_stick", {"initial_attitude_deg": [150, 0]})
    while not plant.is_lost and plant.time < 5:
        plant.step(get_trim_command(plant, (-0.3, 0, 0, 0)))
    assert math.degrees(plant.get_truth()["roll"]) == pytest.approx(-90, abs=2)
