"""The IMU monitor on synthetic motion, whose rates come from SciPy's rotations, and on a flight."""

import numpy as np
import pytest
from scipy.signal import butter, lfilter
from scipy.spatial.transform import Rotation
from support.paths import REAL_FLIGHT_PATH

from irl_control.control.status import IMU_FROZEN, IMU_INCONSISTENT, IMU_RATES_IN_DEGREES
from irl_control.estimation.imu_monitor import IMU_MONITOR_DTYPE, check_imu, restart_imu_monitor

DT = 0.005
TIMES = np.arange(0.0, 12.0, DT)
FAULT_START_INDEX = 1000
SEEDS = range(8)


def create_monitor():
    return np.zeros(1, IMU_MONITOR_DTYPE)[0]


def run_monitor(orientations, rates, intervals=DT, monitor=None):
    monitor = create_monitor() if monitor is None else monitor
    rows = zip(orientations.tolist(), rates.tolist(), np.broadcast_to(intervals, len(rates)))
    return np.array([check_imu(monitor, tuple(q), tuple(w), dt) for q, w, dt in rows])


def create_motion(seed, amplitude=0.4, stop_time=np.inf, delay=0.0, axes=(1.0, 1.0, 1.0)):
    """Return orientations delayed by `delay`, and true rates: three sinusoids on each axis."""
    generator = np.random.default_rng(seed)
    frequencies = np.array([0.2, 0.5, 1.2])[:, None] * generator.uniform(0.7, 1.4, (3, 3))
    phases = generator.uniform(0.0, 2.0 * np.pi, (3, 3))
    amplitudes = amplitude * np.array([1.0, 0.6, 0.2])[:, None] * axes

    def compute_attitude(time):
        angles = 2.0 * np.pi * frequencies * np.clip(time, 0.0, stop_time)[:, None, None] + phases
        return Rotation.from_euler("xyz", (amplitudes * np.sin(angles)).sum(axis=1))

    rates = (compute_attitude(TIMES).inv() * compute_attitude(TIMES + 1e-6)).as_rotvec() / 1e-6
    return compute_attitude(TIMES - delay).as_quat(scalar_first=True), rates.round(9)


def rotate_orientations(orientations, body=(0.0, 0.0, 0.0), world=(0.0, 0.0, 0.0)):
    attitude = Rotation.from_quat(orientations, scalar_first=True)
    attitude = Rotation.from_rotvec(world) * attitude * Rotation.from_rotvec(body)
    return attitude.as_quat(scalar_first=True)


def add_noise(orientations, rates, seed, attitude_noise=0.001, gyro_noise=0.005, bias=0.02):
    generator = np.random.default_rng(seed)
    if attitude_noise:
        errors = generator.normal(0.0, attitude_noise, rates.shape)
        orientations = rotate_orientations(orientations, body=errors)
    errors = generator.normal(0.0, gyro_noise, rates.shape) + generator.uniform(-bias, bias, 3)
    return orientations, rates + errors


def resample_with_hold(values, sample_rate):
    """Return `values` as a sensor repeats them that updates at `sample_rate`, Hz."""
    return values[(np.floor(TIMES * sample_rate + 1e-9) / sample_rate / DT + 1e-6).astype(int)]


def freeze_samples(values, start=FAULT_START_INDEX, end=None):
    values = values.copy()
    values[start:end] = values[max(start - 1, 0)]
    return values


def measure_detection_time(status, expected, start=FAULT_START_INDEX):
    """Check that `expected` is set after `start` and never cleared, and return its delay in s."""
    assert not status[:start].any()
    detection_index = np.argmax(status == expected)
    assert (status[detection_index:] == expected).all()
    return (detection_index - start + 1) * DT


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("amplitude", [0.0, 0.005, 0.4])
@pytest.mark.parametrize("sensor", ["noisy", "filtered", "republished", "quantised"])
def test_freeze_is_detected_within_200_ms_and_clears(seed, amplitude, sensor):
    attitude_noise = 0.001 * (sensor in ("noisy", "republished"))
    orientations, rates = add_noise(*create_motion(seed, amplitude), seed, attitude_noise)
    if sensor == "filtered":
        rates = lfilter(*butter(2, 30.0, fs=1.0 / DT), rates, axis=0)
    elif sensor == "republished":
        orientations = resample_with_hold(orientations, 10.0)
        rates = resample_with_hold(rates, 10.0)
    elif sensor == "quantised":  # 16 bits for ±2000°/s
        orientations, rates = np.round(orientations * 2**14) / 2**14, rates.round(3)
    status = run_monitor(freeze_samples(orientations, end=1400), freeze_samples(rates, end=1400))
    assert measure_detection_time(status[:1400], IMU_FROZEN) <= 0.2
    assert not status[1400:].any()


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("amplitude", [0.01, 0.4])
def test_freeze_of_a_noiseless_imu_in_motion_is_detected(seed, amplitude):
    orientations, rates = create_motion(seed, amplitude)
    assert (
        measure_detection_time(
            run_monitor(freeze_samples(orientations), freeze_samples(rates)), IMU_FROZEN
        )
        <= 0.2
    )


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("start", [0, FAULT_START_INDEX])
@pytest.mark.parametrize("is_noisy", [False, True])
@pytest.mark.parametrize("fault", ["gyro", "zero gyro", "orientation", "identity"])
def test_freeze_of_one_output_is_detected_and_clears(seed, start, is_noisy, fault):
    orientations, rates = create_motion(seed)
    if is_noisy:
        orientations, rates = add_noise(orientations, rates, seed)
    values = rates if "gyro" in fault else orientations
    constants = {"zero gyro": 0.0, "identity": (1.0, 0.0, 0.0, 0.0)}
    values[start:1800] = constants.get(fault, values[start])
    status = run_monitor(orientations, rates)
    assert measure_detection_time(status[:1800], IMU_FROZEN, start) < 1.5
    assert not status[1800:].any()


def test_freeze_from_the_first_sample_is_detected_if_the_rates_are_not_zero():
    orientations, rates = np.tile((1.0, 0, 0, 0), (100, 1)), np.tile((0, 0, 0.2), (100, 1))
    assert measure_detection_time(run_monitor(orientations, rates), IMU_FROZEN, 0) <= 0.2


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("sample_rates", [(10, 10), (10, 200), (200, 10), (13, 50)])
def test_republished_sensor_is_accepted(seed, sample_rates):
    samples = add_noise(*create_motion(seed), seed)
    assert not run_monitor(*map(resample_with_hold, samples, sample_rates)).any()


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("stop_time", [0.0, 5.0, 5.002])
@pytest.mark.parametrize(("bias", "delay"), [(0.0, 0.0), (0.05, 0.0), (0.02, 0.08)])
def test_noiseless_simulation_that_stops_is_accepted(seed, stop_time, bias, delay):
    motion = create_motion(seed, stop_time=stop_time, delay=delay)
    assert not run_monitor(*add_noise(*motion, seed, 0.0, 0.0, bias)).any()


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("stop_time", [0.0, 5.0])
@pytest.mark.parametrize("noise_in_steps", [0.1, 0.3, 0.6])
def test_coarsely_quantised_imu_at_rest_is_accepted(seed, stop_time, noise_in_steps):
    step, mounting = 0.01, Rotation.from_rotvec((0.3, -0.2, 0.5 * seed))
    motion = create_motion(seed, stop_time=stop_time)
    orientations, rates = add_noise(*motion, seed, *[noise_in_steps * step] * 2)
    orientations = rotate_orientations(orientations.round(2), body=mounting.as_rotvec())
    assert not run_monitor(orientations, mounting.inv().apply(rates.round(2))).any()


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(
    "effect",
    [
        "delay",
        "drift",
        "noise",
        "bias",
        "vibration",
        "resets",
        "no yaw",
        "gaps",
        "bursts",
        "outliers",
    ],
)
def test_imperfect_imu_is_accepted(seed, effect):
    generator, intervals = np.random.default_rng(seed), np.full(len(TIMES), DT)
    motion = create_motion(seed, 0.6, delay=0.1 * (effect == "delay"))
    options = {"noise": {"attitude_noise": 0.02}, "bias": {"bias": 0.15}}.get(effect, {})
    orientations, rates = add_noise(*motion, seed, **options)
    if effect == "drift":
        orientations = rotate_orientations(
            orientations, body=np.outer(np.sin(TIMES), (0.1, 0.1, 0))
        )
    elif effect == "vibration":
        rates += 2.0 * np.sin(np.outer(TIMES, generator.uniform(150.0, 600.0, 3)))
    elif effect == "resets":
        yaw = generator.uniform(-3.0, 3.0, 12)[TIMES.astype(int)]
        orientations = rotate_orientations(orientations, world=np.outer(yaw, (0, 0, 1)))
        orientations *= generator.choice((-1.0, 1.0), (len(TIMES), 1))
    elif effect == "no yaw":
        euler = Rotation.from_quat(orientations, scalar_first=True).as_euler("xyz")
        orientations = Rotation.from_euler("xyz", euler * (1, 1, 0)).as_quat(scalar_first=True)
    elif effect == "gaps":
        rates[(TIMES % 0.7 < 0.08) | (TIMES % 3.1 < 0.5)] = np.nan
    elif effect == "bursts":
        intervals = np.where(np.arange(len(TIMES)) % 8, 1e-4, 8 * DT - 7e-4)
    elif effect == "outliers":
        rates[::97] = generator.choice((30.0, -300.0, 1e9, np.inf), rates[::97].shape)
        orientations[::131] = generator.normal(size=orientations[::131].shape)
    assert not run_monitor(orientations, rates, intervals).any()


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(("amplitude", "delay"), [(0.02, 0.0), (0.4, 0.0), (0.4, 0.05)])
def test_rates_in_degrees_are_identified(seed, amplitude, delay):
    motion = create_motion(seed, amplitude, 6.0, delay)
    orientations, rates = add_noise(*motion, seed, bias=0.005)
    status = run_monitor(orientations, np.degrees(rates))
    max_detection_time = 0.3 if amplitude > 0.1 else 1.5
    assert measure_detection_time(status, IMU_RATES_IN_DEGREES, 0) < max_detection_time


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(
    ("order", "signs"),
    [
        ([0, 1, 2], (-1, 1, 1)),
        ([0, 1, 2], (1, -1, 1)),
        ([0, 1, 2], (1, 1, -1)),
        ([0, 1, 2], (1, -1, -1)),
        ([1, 0, 2], (1, 1, 1)),
        ([0, 2, 1], (1, 1, 1)),
    ],
)
def test_wrong_rate_axes_are_inconsistent_without_toggling(seed, order, signs):
    orientations, rates = add_noise(*create_motion(seed, 0.6, 10.0), seed)
    status = run_monitor(orientations, rates[:, order] * signs)
    assert measure_detection_time(status, IMU_INCONSISTENT, 0) < 6.0


@pytest.mark.parametrize(
    ("scale", "expected"), [(57.3, IMU_RATES_IN_DEGREES), (-1.0, IMU_INCONSISTENT)]
)
def test_fault_is_latched_until_motion_about_its_axis_agrees(scale, expected):
    monitor = create_monitor()
    orientations, rates = add_noise(*create_motion(0, axes=(1, 0, 0)), 0, bias=0.0)
    assert run_monitor(orientations, rates * (scale, 1, 1), monitor=monitor)[-1] == expected
    for axes in ((0, 0, 0), (0, 1, 0)):
        restart_imu_monitor(monitor)
        samples = add_noise(*create_motion(1, axes=axes), 1)
        assert (run_monitor(*samples, monitor=monitor) == expected).all()
    status = run_monitor(orientations, rates, monitor=monitor)
    assert not status[round(3.0 / DT) :].any()


@pytest.mark.skipif(not REAL_FLIGHT_PATH.exists(), reason="needs the Babyshark flight")
def test_real_flight_is_accepted_and_its_injected_faults_are_identified():
    flight = np.load(REAL_FLIGHT_PATH)
    is_fixed_wing = flight["fixed_wing_mode"]
    orientations = flight["orientation_frd_to_ned"][is_fixed_wing]
    rates = flight["rates_frd"][is_fixed_wing]
    intervals = np.diff(flight["time"][is_fixed_wing], prepend=0.0)
    assert not run_monitor(orientations, rates, intervals).any()
    for start in range(0, len(rates) - 8000, 20000):
        rows = slice(start, start + 8000)
        status = run_monitor(orientations[rows], np.degrees(rates[rows]), intervals[rows])
        assert (status[400:] == IMU_RATES_IN_DEGREES).all()
        status = run_monitor(orientations[rows], -rates[rows], intervals[rows])
        assert status[-1] == IMU_INCONSISTENT
        status = run_monitor(freeze_samples(orientations[rows]), freeze_samples(rates[rows]))
        assert measure_detection_time(status, IMU_FROZEN) <= 0.2
