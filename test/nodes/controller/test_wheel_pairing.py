"""Pairing wheel and IMU samples by time, against the true times at which they were measured."""

import math

import numpy as np
import pytest
from support.balancing import Robot

from irl_control.nodes.controller.clock_offset import ClockOffsetEstimator
from irl_control.nodes.controller.wheel_buffer import WheelBuffer

EPOCH = 1_800_000_000 * 10**9  # ns
PERIOD, BURST_PERIOD, TIMEOUT = 0.005, 0.016, 0.03  # s
TIMES = 0.0017 + PERIOD * np.arange(1200)


def convert_to_stamp(time):
    return EPOCH + round(1e9 * time)


def deliver_singly(times, latency=0.0004):
    return times + latency + np.random.default_rng(0).uniform(0.0, 0.0002, len(times))


def deliver_in_bursts(times):
    """Return arrival times that are 0.2 ms apart within a burst."""
    burst_times = BURST_PERIOD * np.ceil(times / BURST_PERIOD)
    ranks = np.arange(len(times)) - np.searchsorted(burst_times, burst_times)
    return burst_times + 0.0007 + 0.0002 * ranks


def pair_samples(imu, wheel):
    """Each stream is (true times, stamps in s, arrival times).

    Returns for each step after the first second: the true age of its wheel sample, the reported
    age, and the true age of the newest wheel sample.
    """
    events = sorted(
        (arrival, is_imu, time, convert_to_stamp(stamp))
        for is_imu, stream in enumerate((wheel, imu))
        for time, stamp, arrival in zip(*stream)
    )
    buffer, imu_clock = WheelBuffer("wheel", 1.0), ClockOffsetEstimator()
    rows, newest_time = [], math.nan
    for arrival, is_imu, time, stamp in events:
        if is_imu:
            imu_clock.add_sample(stamp, arrival)
            (wheel_time, _), age = buffer.take_sample(stamp, PERIOD, TIMEOUT, imu_clock)
            if time > 1.0:
                rows.append((time - wheel_time, age, time - newest_time))
        else:
            buffer.put_received(stamp, arrival, (time, 0.0))
            newest_time = time
    return np.array(rows).T


BURSTY_IMU = TIMES, TIMES, deliver_in_bursts(TIMES)
STEADY_IMU = TIMES, TIMES, deliver_singly(TIMES, 0.0007)
CLOCKS = {
    "shared": lambda times: times,
    "20 ms ahead": lambda times: times + 0.02,
    "20 ms behind": lambda times: times - 0.02,
    "time since boot": lambda times: times - 1.8e9 + 12.3,
    "100 ppm fast": lambda times: 7.0 + 1.0001 * times,
    "0.3 % slow": lambda times: 7.0 + 0.997 * times,
}
each_clock = pytest.mark.parametrize("clock", CLOCKS.values(), ids=CLOCKS)


@each_clock
def test_each_sample_of_a_burst_gets_the_wheel_sample_of_its_own_time(clock):
    true_ages, ages, newest_ages = pair_samples(
        BURSTY_IMU, (TIMES, clock(TIMES), deliver_singly(TIMES))
    )
    assert newest_ages.min() == pytest.approx(-0.015)
    assert not true_ages.any()
    assert np.abs(ages).max() <= (0.0 if clock is CLOCKS["shared"] else 0.0025)


@each_clock
@pytest.mark.parametrize("imu", [BURSTY_IMU, STEADY_IMU], ids=["bursty", "steady"])
def test_slow_joint_states_are_held_with_their_age(clock, imu):
    times = 0.003 + 0.02 * np.arange(300)
    true_ages, ages, _ = pair_samples(imu, (times, clock(times), deliver_singly(times)))
    assert true_ages.min() > -0.0025 and true_ages.max() < 0.02
    assert ages == pytest.approx(true_ages, abs=1e-9 if clock is CLOCKS["shared"] else 0.0025)


def test_late_joint_states_report_their_age():
    true_ages, ages, newest_ages = pair_samples(STEADY_IMU, BURSTY_IMU)
    assert true_ages.max() > 0.01 and (true_ages == newest_ages).all()
    assert ages == pytest.approx(true_ages, abs=1e-9)


def test_equal_stamps_are_paired_although_each_imu_burst_follows_the_wheels():
    imu = TIMES, TIMES, BURSTY_IMU[2] + 0.006
    true_ages, ages, newest_ages = pair_samples(imu, BURSTY_IMU)
    assert newest_ages.min() < -0.01 and not true_ages.any() and not ages.any()


ARRIVALS = deliver_in_bursts(TIMES) - 0.0001  # in the IMU's bursts, each just before its sample
UNUSABLE_STAMPS = {
    "wheels stamped on arrival": (BURSTY_IMU, (TIMES, ARRIVALS, ARRIVALS)),
    "both stamped on arrival": ((TIMES, *[BURSTY_IMU[2]] * 2), (TIMES, ARRIVALS, ARRIVALS)),
    "no stamps": (BURSTY_IMU, (TIMES, 0.0 * TIMES, deliver_singly(TIMES))),
    "stamps in ms": (STEADY_IMU, (TIMES, 1000.0 * TIMES, deliver_singly(TIMES))),
    "stamps in ks": (STEADY_IMU, (TIMES, TIMES / 1000.0, deliver_singly(TIMES))),
}


@pytest.mark.parametrize("streams", UNUSABLE_STAMPS.values(), ids=UNUSABLE_STAMPS)
def test_without_usable_stamps_a_step_gets_the_newest_sample(streams):
    true_ages, ages, newest_ages = pair_samples(*streams)
    assert (true_ages == newest_ages).all()
    assert ages.min() >= -0.0025 and ages.max() < BURST_PERIOD


@pytest.mark.parametrize("step", [-3600.0, -0.0085, 0.0085, 3600.0])
@pytest.mark.parametrize("stepped_stream", ["imu", "wheel"])
def test_a_clock_step_is_never_worse_than_the_newest_sample_and_is_absorbed(step, stepped_stream):
    stamps = {"imu": TIMES, "wheel": TIMES, stepped_stream: TIMES + step * (TIMES > 3.0)}
    true_ages, _, newest_ages = pair_samples(
        (TIMES, stamps["imu"], BURSTY_IMU[2]), (TIMES, stamps["wheel"], deliver_singly(TIMES))
    )
    assert np.abs(true_ages).max() <= np.abs(newest_ages).max()
    assert np.abs(true_ages[390:520]).mean() <= np.abs(newest_ages[390:520]).mean()
    assert not true_ages[520:].any()


def test_a_silent_wheel_expires_and_returns():
    times = TIMES[np.abs(TIMES - 3.0) > 0.1]
    true_ages, ages, _ = pair_samples(STEADY_IMU, (times, times, deliver_singly(times)))
    assert np.isnan(true_ages).sum() == 35 and (np.isnan(ages) == np.isnan(true_ages)).all()
    assert np.nanmax(ages) == pytest.approx(TIMEOUT - PERIOD) and not true_ages[-100:].any()


def test_in_lockstep_the_stamps_alone_give_the_age():
    buffer = WheelBuffer("wheel", 1.0)
    buffer.put_stamped(10_000_000, (1.0, 2.0))
    results = [buffer.take_sample(ms * 10**6, PERIOD, TIMEOUT, None) for ms in (10, 15, 20)]
    assert results == [((1.0, 2.0), age) for age in (0.0, 0.005, 0.01)]


def test_a_speed_from_angles_is_not_divided_by_the_gaps_within_a_burst():
    buffer, speeds = WheelBuffer("wheel", 1.0), []
    for time, arrival in zip(TIMES.tolist(), ARRIVALS.tolist()):
        speeds.append(buffer.compute_speed(convert_to_stamp(arrival), 4.0 * time))
        buffer.put_received(convert_to_stamp(arrival), arrival, (4.0 * time, speeds[-1]))
    assert speeds[50:] == pytest.approx([4.0] * len(speeds[50:]), rel=0.1)


@pytest.mark.parametrize("clock_offset", [0.0, 41.3])
def test_the_robot_balances_with_imu_samples_in_bursts(clock_offset):
    """The IMU's samples have true stamps and arrive every 16 ms. Joint states arrive singly."""
    robot = Robot({}, "default", seed=1, delay=0.01)
    plant, imu_clock = robot.plant, ClockOffsetEstimator()
    buffers = WheelBuffer("left", 1.0), WheelBuffer("right", 1.0)
    burst, burst_time, command, tilts = [], 0.0, (0.0, 0.0), []
    while plant.time < 25.0 and not plant.is_lost:
        sample = plant.sense()
        burst.append((convert_to_stamp(plant.time), sample))
        for buffer, *value in zip(buffers, sample.wheel_angles, sample.wheel_speeds):
            buffer.put_received(convert_to_stamp(plant.time + clock_offset), plant.time, value)
        if plant.time >= burst_time - 1e-9:
            burst_time += BURST_PERIOD
            for stamp, sample in burst:
                imu_clock.add_sample(stamp, plant.time)
                values, ages = zip(
                    *(buffer.take_sample(stamp, robot.dt, TIMEOUT, imu_clock) for buffer in buffers)
                )
                angles, speeds = zip(*values)
                sample = sample._replace(
                    wheel_angles=angles, wheel_speeds=speeds, wheel_sample_age=np.mean(ages)
                )
                command = robot.controller.step(sample, plant.get_setpoint(), robot.dt)
            burst.clear()
        plant.step(command)
        if plant.time > 2.0:
            tilts.append(plant.get_truth()["tilt"])
    assert not plant.is_lost and math.degrees(np.abs(tilts).max()) < 12.0
