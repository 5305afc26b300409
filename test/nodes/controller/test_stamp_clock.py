"""Time steps from stamps, against the true times at which the samples were taken."""

import itertools
import math

import numpy as np
import pytest

from irl_control.nodes.controller.stamp_clock import FIRST_DT, LockstepClock, StampClock

NANOSECONDS_PER_MILLISECOND = 1_000_000
EPOCH = 1_800_000_000 * 10**9
# Cyclone DDS reports no sequence numbers.
with_and_without_sequence_numbers = pytest.mark.parametrize("has_sequence_numbers", [True, False])


def create_stream(times, offsets=0.0, rng=None, first_number=1):
    """Return (arrival, stamp, sequence number, true time) of samples on a clock with `offsets`."""
    latencies = 0.002 + (rng.uniform(0.0, 0.0003, len(times)) if rng else 0.0)
    arrivals = np.maximum.accumulate(times + latencies)
    stamps = [EPOCH + round(1e9 * stamp) for stamp in times + offsets]
    return list(zip(arrivals, stamps, itertools.count(first_number), times))


def run_clock(stream, has_sequence_numbers=True):
    """Return the columns true time, dt, restarted and in conflict."""
    clock, rows = StampClock(), []
    for arrival, stamp, number, time in stream:
        dt, restarted = clock.advance(stamp, arrival, number if has_sequence_numbers else None)
        rows.append((time, dt, restarted, clock.has_conflict(arrival)))
    return np.array(rows).T


def assert_true_time_steps(stream, has_sequence_numbers, max_skipped_count, tolerance=1e-6):
    times, dt, restarted, conflict = run_clock(stream, has_sequence_numbers)
    assert not restarted.any() and not conflict.any()
    is_skipped = dt == 0.0
    assert is_skipped.sum() <= max_skipped_count and not (is_skipped[1:] & is_skipped[:-1]).any()
    assert dt[~is_skipped][1:] == pytest.approx(np.diff(times[~is_skipped]), abs=tolerance)


def advance_clock(clock, *milliseconds):
    return [
        clock.advance(stamp * NANOSECONDS_PER_MILLISECOND, 0.004 * index, index + 1)
        for index, stamp in enumerate(milliseconds)
    ][1:]


def test_repeated_and_late_stamps_are_skipped():
    steps = advance_clock(StampClock(), 0, 4, 4, 2, 12)
    assert steps == [(0.004, False), (0.0, False), (0.0, False), (0.008, False)]


@pytest.mark.parametrize("jump", [-900, -4, 900])
def test_in_lockstep_a_jump_in_time_restarts_the_stream(jump):
    steps = advance_clock(LockstepClock(), 1000, 1000 + jump, 1000 + jump, 1004 + jump)
    assert steps == [(FIRST_DT, True), (0.0, False), (0.004, False)]


@with_and_without_sequence_numbers
@pytest.mark.parametrize("rate", [400, 500, 1000])
@pytest.mark.parametrize("signs", [(1,), (-1,), (1, -1)])
def test_rosflight_corrections_leave_every_time_step_true(has_sequence_numbers, rate, signs):
    times = np.arange(3 * rate) / rate
    offsets = np.cumsum(0.0085 * np.resize(signs, 30)).repeat(rate // 10)
    stream = create_stream(times, offsets, np.random.default_rng(rate))
    assert_true_time_steps(
        stream, has_sequence_numbers, max_skipped_count=0 if has_sequence_numbers else 30
    )


@pytest.mark.parametrize("seed", range(20))
def test_random_corrections_and_lost_samples_are_distinguished(seed):
    rng = np.random.default_rng(seed)
    rate = rng.choice([400, 500, 1000])
    times = np.arange(3 * rate) / rate
    steps = rng.choice([-1, 1], 30) * 10 ** rng.uniform(-2.5, 3.5, 30)
    stream = create_stream(times, np.cumsum(steps).repeat(rate // 10), rng)
    is_lost = (rng.random(len(times)) < 0.05) & ((np.arange(len(times)) + 3) % (rate // 10) > 12)
    assert_true_time_steps(
        list(itertools.compress(stream, ~is_lost)), True, 30, tolerance=0.06 / rate
    )


@with_and_without_sequence_numbers
@pytest.mark.parametrize("step", [-1.7e9, -3600.0, -0.9, -0.2, 0.2, 0.9, 3600.0])
def test_a_large_step_does_not_interrupt_a_continuous_stream(has_sequence_numbers, step):
    times = np.arange(500) / 250
    stream = create_stream(times, step * (times > 1.0))
    assert_true_time_steps(
        stream, has_sequence_numbers, max_skipped_count=0 if has_sequence_numbers else 1
    )


@with_and_without_sequence_numbers
@pytest.mark.parametrize("missing_count", [1, 5, 100, 400])
def test_lost_samples_count_as_elapsed_time(has_sequence_numbers, missing_count):
    stream = create_stream(np.arange(1000) / 1000)
    assert_true_time_steps(
        stream[:300] + stream[300 + missing_count :], has_sequence_numbers, max_skipped_count=0
    )


def test_a_sample_lost_in_a_queue_counts_as_elapsed_time():
    stream = create_stream(np.arange(200) / 250)
    stream[100:108] = [(stream[108][0], *sample[1:]) for sample in stream[100:108]]
    del stream[103]
    assert_true_time_steps(stream, True, max_skipped_count=0)


@with_and_without_sequence_numbers
@pytest.mark.parametrize(
    "periods", [(0.008, 0.012), (0.008,) * 4 + (0.012,), (0.001, 0.003, 0.008)]
)
def test_uneven_sampling_keeps_its_own_time_steps(has_sequence_numbers, periods):
    rng = np.random.default_rng(1)
    stream = create_stream(np.cumsum(rng.choice(periods, 2000)), rng=rng)
    assert_true_time_steps(stream, has_sequence_numbers, max_skipped_count=0)


@with_and_without_sequence_numbers
@pytest.mark.parametrize("rate", [100, 200, 500, 1000])
@pytest.mark.parametrize("spacing", [3e-5, 2e-4])
def test_bursts_that_are_stamped_on_arrival_keep_their_time_steps(
    has_sequence_numbers, rate, spacing
):
    """The node takes longer for a sample than the driver does, so each burst queues up."""
    rng, stream, time, arrival = np.random.default_rng(rate), [], -1.0, -1.0
    for index in range(4 * rate):
        burst_time = 0.016 * math.ceil(index / rate / 0.016) + rng.uniform(0.0, 5e-4)
        time = max(burst_time, time + spacing * rng.uniform(0.5, 1.5))
        arrival = max(time + 3e-4, arrival + 5e-4 * rng.uniform(0.5, 2.0))
        stream.append((arrival, EPOCH + round(1e9 * time), index + 1, time))
    times, dt, restarted, conflict = run_clock(stream, has_sequence_numbers)
    assert not restarted.any() and not conflict.any()
    is_settled = times[1:] > 0.1
    assert dt[1:][is_settled] == pytest.approx(np.diff(times)[is_settled], abs=1e-8)


@pytest.mark.parametrize("step", [0.0, -50.0])
def test_an_interruption_restarts_the_stream(step):
    times = np.r_[0:100, 300:400] / 250
    _, dt, restarted, _ = run_clock(create_stream(times, step * (times > 1.0)))
    assert np.flatnonzero(restarted).tolist() == [100] and dt[100] == FIRST_DT


def test_a_looping_bag_restarts_the_stream():
    times = np.arange(600) / 250
    restarted = run_clock(create_stream(times, -0.8 * (np.arange(600) // 200)))[2]
    assert np.flatnonzero(restarted).tolist() == [200, 400]


@with_and_without_sequence_numbers
@pytest.mark.parametrize("seed", range(5))
def test_jitter_loss_reordering_and_a_restarted_driver_are_no_conflict(has_sequence_numbers, seed):
    rng = np.random.default_rng(seed)
    times = (np.arange(5000) + rng.uniform(-0.4, 0.4, 5000)) / 200
    stream = create_stream(times[:2500], rng=rng) + create_stream(times[2510:], 7.0, rng)
    for index in range(50, 4900, 97):
        first, second = stream[index : index + 2]
        stream[index] = second[0], second[1], first[2], second[3]
        stream[index + 1] = second[0], first[1], second[2], first[3]
    _, dt, restarted, conflict = run_clock(
        [s for s in stream if rng.random() > 0.05], has_sequence_numbers
    )
    assert not restarted.any() and not conflict.any()
    assert dt.sum() == pytest.approx(25.0, rel=0.01)


def assert_conflict(rate, offset, start, has_sequence_numbers, is_relayed=False):
    first = create_stream(np.arange(0.0, 16.0, 1 / 200))
    second = create_stream(np.arange(start + 0.0013, 8.0, 1 / rate), offset)
    stream = sorted(first + second)
    if is_relayed:
        stream = [(*sample[:2], index + 1, sample[3]) for index, sample in enumerate(stream)]
    times, dt, restarted, conflict = run_clock(stream, has_sequence_numbers)
    detection_time = start + 0.05 + (8 if is_relayed else 2) / min(rate, 200)
    assert conflict[(times > detection_time) & (times < 8.0)].all() and not restarted.any()
    assert not conflict[(times < start) | (times > 9.1 + 2.5 / rate)].any()
    assert dt[times > 14.0] == pytest.approx(0.005)


@pytest.mark.parametrize("start", [0.0, 1.0])
@pytest.mark.parametrize("rate", [1, 10, 70, 200, 330, 2000])
@pytest.mark.parametrize("offset", [-1.7e9, -0.3, -0.01, -0.001, 0.001, 0.0085, 0.3, 3600.0])
def test_a_second_publisher_is_a_conflict_until_it_ends(rate, offset, start):
    assert_conflict(rate, offset, start, has_sequence_numbers=True)


@pytest.mark.parametrize("is_relayed", [False, True])
@pytest.mark.parametrize("rate", [2, 70, 200, 1000])
@pytest.mark.parametrize("offset", [-1.7e9, -0.3, 0.3, 3600.0])
def test_a_second_clock_is_detected_from_the_stamps_alone(rate, offset, is_relayed):
    """With `is_relayed`, one publisher relays both sensors."""
    assert_conflict(rate, offset, 1.0, has_sequence_numbers=is_relayed, is_relayed=is_relayed)


def test_arbitrary_stamps_give_bounded_time_steps():
    rng, clock = np.random.default_rng(3), StampClock()
    stamps = np.cumsum(rng.choice([-1, 0, 1, 1, 1], 20_000) * 10 ** rng.uniform(0, 10, 20_000))
    for index, stamp in enumerate(stamps):
        dt, _ = clock.advance(int(stamp), 0.002 * index, int(rng.integers(0, 40)))
        assert math.isfinite(dt) and 0.0 <= dt <= 1.0
