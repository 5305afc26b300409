"""A gap in a recording is no data: no metric, step or finding may depend on one."""

from pathlib import Path

import numpy as np
import pytest
from scipy.signal import lsim
from scipy.spatial.transform import Rotation
from support import bags
from support.paths import REAL_FLIGHT_PATH

from irl_control.analysis.load import load_run
from irl_control.analysis.metrics.spectra import SpectrumAnalyzer
from irl_control.analysis.run import Run
from irl_control.analysis.summary import analyze_run
from irl_control.control import status
from irl_control.vehicles.spec import RATE_COLUMNS

FULL_TIME = bags.create_times(6.0)
TIME = FULL_TIME[(FULL_TIME < 2.995) | (FULL_TIME > 3.995)]  # without 3 to 4 s
SYSTEM = [36.0], [1.0, 6.0, 36.0]  # damping 0.5
OVERSHOOT_PERCENT = 16.3
SURFACE_LIMIT = 0.3  # rad


def create_run(kind, signals, **fields):
    return Run(Path("bag"), "bag", kind, signals, **fields)


def list_kinds(summary):
    return [finding["kind"] for finding in summary["findings"]]


def summarize_bag(tmp_path, messages, **facts):
    return analyze_run(
        load_run(bags.write_mcap(tmp_path / "a.mcap", messages), facts=facts)
    ).summary


def compute_ramp(time):
    return 0.3 * np.clip((time - 3.1) / 0.8, 0.0, 1.0)


def test_a_brief_error_before_a_gap_is_no_loss_of_control(tmp_path):
    roll = 1.1 * np.exp(-(((TIME - 3.0) / 0.3) ** 2))  # over 60° for 0.07 recorded seconds
    assert list_kinds(summarize_bag(tmp_path, bags.create_flight(TIME, roll))) == ["dropout"]


@pytest.mark.parametrize("setpoint_stride", [1, 7])
def test_a_ramp_within_a_gap_is_no_step(tmp_path, setpoint_stride):
    """A slow setpoint has no message yet at the first samples after the gap."""
    messages = bags.create_flight(TIME, compute_ramp(TIME - 0.6), compute_ramp(TIME))
    kept_stamps = set(bags.convert_to_stamps(FULL_TIME[::setpoint_stride]))
    messages = [each for each in messages if "setpoint" not in each[0] or each[1] in kept_stamps]
    run = load_run(bags.write_mcap(tmp_path / "a.mcap", messages))
    assert run.signals["setpoint_roll"] == pytest.approx(compute_ramp(TIME))
    assert analyze_run(run).summary["steps"] == {}


def test_the_rate_of_a_slow_command_skips_the_gap_and_the_samples_that_hold_it(tmp_path):
    kept_stamps = set(bags.convert_to_stamps(FULL_TIME[::5]))
    messages = bags.create_flight(TIME, aileron=0.01 * TIME + 0.2 * (TIME > 3.5))
    messages = [each for each in messages if "commands" not in each[0] or each[1] in kept_stamps]
    aileron = summarize_bag(tmp_path, messages)["actuators"]["aileron"]
    assert aileron["rate_rms"] == pytest.approx(np.degrees(0.01))


def test_a_step_whose_overshoot_is_in_a_gap_is_not_measured(tmp_path):
    setpoint = 0.3 * (FULL_TIME >= 2.4)
    roll = np.interp(TIME, FULL_TIME, lsim(([4.0], [1.0, 1.0, 4.0]), setpoint, FULL_TIME)[1])
    assert (
        summarize_bag(tmp_path, bags.create_flight(TIME, roll, 0.3 * (TIME >= 2.4)))["steps"] == {}
    )


def test_a_robot_does_not_travel_or_fall_again_in_a_gap(tmp_path):
    facts = {"robot.wheel_radius": 0.1}
    messages = bags.create_drive(TIME, 0.0, 10.0 * (np.abs(TIME - 3.5) < 0.7))
    run = load_run(bags.write_mcap(tmp_path / "a.mcap", messages), facts=facts)
    assert run.signals["position"][-1] == pytest.approx(0.4, abs=0.03)
    summary = summarize_bag(tmp_path, bags.create_drive(TIME, np.minimum(TIME, 1.5)))
    assert summary["findings"][0]["text"] == "The robot fell at 1.1 s."


def create_segments(random, is_stepwise):
    """Return the signals of independent flights, each of which starts at rest."""
    segments = []
    for duration in random.uniform(15.0, 30.0, 4):
        time = bags.create_times(duration)
        if is_stepwise:
            setpoint = 0.2 * ((time % 8.0 >= 4.0) & (time < 8.0 * (duration // 8.0) - 1.0))
        else:
            setpoint = lsim(([64], [1, 16, 64]), random.normal(0, 2, len(time)), time)[1]
        roll = lsim(SYSTEM, setpoint, time)[1]
        aileron = np.clip(0.2 * np.sin(3.0 * time) + 0.11, -SURFACE_LIMIT, SURFACE_LIMIT)
        rate = np.gradient(roll, time) + random.normal(0.0, 0.01, len(time))
        segments.append(
            {"time": time, "setpoint_roll": setpoint, "roll": roll, "rate_x": rate}
            | {"aileron": aileron, "weight_norm": np.ones(len(time))}
        )
    return segments


def join_segments(segments, gaps, offsets, **fields):
    """Return a run with `gaps` (s) between the segments, whose signals are shifted by `offsets`."""
    starts = np.cumsum([0.0, *(each["time"][-1] + gap for each, gap in zip(segments, gaps))])
    shifts = {
        "time": starts,
        "aileron": 0.0 * offsets,
        "weight_norm": 3.0 ** np.arange(4) * offsets.any(),
    }
    signals = {
        name: np.concatenate(
            [each[name] + x for each, x in zip(segments, shifts.get(name, offsets))]
        )
        for name in segments[0]
    }
    return create_run(
        "uav", signals, parameters={"airframe.surface_limit": SURFACE_LIMIT}, **fields
    )


@pytest.mark.parametrize("seed", range(4))
def test_no_metric_depends_on_a_gaps_length_or_on_what_changed_in_it(seed):
    random, is_stepwise = np.random.default_rng(seed), seed % 2 == 0
    segments = create_segments(random, is_stepwise)
    plain_run = join_segments(segments, [0.06] * 3, np.zeros(4))
    run = join_segments(segments, 10 ** random.uniform(-1, 2.5, 3), random.uniform(-0.4, 0.4, 4))
    summary = analyze_run(run).summary

    def concatenate(compute):
        return np.concatenate([compute(segment) for segment in segments])

    error = np.degrees(concatenate(lambda each: each["roll"] - each["setpoint_roll"]))
    rate = np.degrees(concatenate(lambda each: np.diff(each["aileron"]) * bags.SAMPLE_RATE))
    is_saturated = concatenate(lambda each: each["aileron"] >= 0.995 * SURFACE_LIMIT)
    assert summary["recorded_s"] == pytest.approx(sum(each["time"][-1] for each in segments))
    assert summary["loop"]["rate_hz"] == pytest.approx(bags.SAMPLE_RATE)
    assert summary["tracking"]["roll"]["rms_error"] == pytest.approx(np.sqrt(np.mean(error**2)))
    assert summary["actuators"]["aileron"]["rate_rms"] == pytest.approx(np.sqrt(np.mean(rate**2)))
    assert summary["actuators"]["aileron"]["saturated_percent"] == pytest.approx(
        100 * is_saturated.mean()
    )
    steps = summary["steps"]["roll"]
    step_count = np.count_nonzero(concatenate(lambda each: np.diff(each["setpoint_roll"])))
    assert steps["count"] == (step_count if is_stepwise else 0)
    assert steps["overshoot_percent"] == pytest.approx(OVERSHOOT_PERCENT, abs=1.0)
    spectra = [
        SpectrumAnalyzer(each).compute_spectrum(each.signals["rate_x"]) for each in (run, plain_run)
    ]
    assert spectra[0][1] == pytest.approx(spectra[1][1], rel=0.05)
    findings = analyze_run(run).findings
    assert {finding.kind for finding in findings} <= {"saturation", "oscillation", "dropout"}
    gap_times = (run.time[:-1] + 0.5 * np.diff(run.time))[np.diff(run.time) > 0.05]
    for start, end in (span for each in findings if each.kind != "dropout" for span in each.spans):
        assert not ((start < gap_times) & (gap_times < end)).any()


def test_the_spectrum_does_not_interpolate_across_invalid_samples():
    time = bags.create_times(60.0)
    noise = np.random.default_rng(0).normal(0.0, 2.0, len(time))
    noise[time % 20.0 > 10.0] = np.nan
    frequency, density = SpectrumAnalyzer(create_run("", {"time": time})).compute_spectrum(noise)
    assert np.sum(density**2) * frequency[0] == pytest.approx(4.0, rel=0.1)


def test_the_values_that_a_trace_repeats_without_samples_are_no_error():
    is_stale = np.abs(FULL_TIME - 3.0) < 1.0
    signals = {"time": FULL_TIME, "roll": 1.2 * is_stale, "reference_roll": 0.0 * FULL_TIME}
    summary = analyze_run(
        create_run("uav", signals | {"status": status.SENSOR_STALE * is_stale})
    ).summary
    assert summary["tracking"]["roll"]["max_error"] == 0.0 and list_kinds(summary) == ["failsafe"]


def test_an_omitted_part_is_no_dropout_but_a_loss_beside_it_is():
    run = create_run("uav", {"time": TIME}, omitted_spans=[(2.99, 4.0)])
    summary = analyze_run(run).summary
    assert summary["findings"] == [] and summary["loop"]["dropped_percent"] == 0
    assert summary["loop"]["longest_interval_ms"] == pytest.approx(10.0)
    run = create_run("uav", {"time": np.delete(TIME, range(100, 120))}, omitted_spans=[(2.99, 4.0)])
    (finding,) = analyze_run(run).findings
    assert finding.text.startswith("20 samples (4.0%) are missing. The longest gap is 210 ms")


@pytest.mark.parametrize("tick", [0.004, 0.008])
def test_the_uneven_100_hz_of_px4_has_no_finding(tick):
    time = tick * np.floor(np.arange(4173) * 0.01 / tick + 1e-6)
    summary = analyze_run(create_run("uav", {"time": time})).summary
    assert summary["loop"]["rate_hz"] == pytest.approx(100.0, rel=1e-3)
    assert summary["loop"]["dropped_percent"] == 0 and summary["findings"] == []


def test_neither_a_stick_nor_a_late_disturbance_makes_an_overshoot(tmp_path):
    time = bags.create_times(12.0)
    stick = 0.04 * np.floor(np.clip(10.0 * (time - 1.0), 0.0, 4.0))  # 10 Hz
    assert (
        summarize_bag(tmp_path, bags.create_flight(time, np.roll(stick, 3), stick))["steps"] == {}
    )
    setpoint = 0.04 * (time >= 1.0)
    roll = lsim(SYSTEM, setpoint, time)[1] + 0.6 * (np.abs(time - 8.0) < 0.5)
    steps = summarize_bag(tmp_path, bags.create_flight(time, roll, setpoint))["steps"]["roll"]
    assert steps["overshoot_percent"] == pytest.approx(OVERSHOOT_PERCENT, abs=0.3)


@pytest.mark.skipif(not REAL_FLIGHT_PATH.exists(), reason="needs the outside flight data")
@pytest.mark.parametrize("has_hover", [True, False])
def test_the_real_flight_has_only_its_dropouts(has_hover):
    """Its setpoint is a stick's, and its test pulses are no oscillation."""
    with np.load(REAL_FLIGHT_PATH) as data:
        rows = data["fixed_wing_mode"] | has_hover
        rotation = Rotation.from_quat(data["orientation_frd_to_ned"][rows], scalar_first=True)
        signals = {"time": data["time"][rows]}
        signals |= zip(("yaw", "pitch", "roll"), rotation.as_euler("ZYX").T)
        signals |= zip(RATE_COLUMNS, data["rates_frd"][rows].T)
        signals |= zip(bags.SURFACE_NAMES, data["commands"][rows].T)
        signals |= zip(("setpoint_roll", "setpoint_pitch"), data["attitude_setpoint"][rows].T)
    summary = analyze_run(create_run("uav", signals)).summary
    assert list_kinds(summary) == ["dropout"] and "3842 ms" in summary["findings"][0]["text"]
    assert not any(steps["count"] for steps in summary["steps"].values())
    expected_count = summary["duration_s"] / np.median(np.diff(signals["time"]))
    missing_percent = 100.0 * (1.0 - rows.sum() / expected_count)
    assert summary["loop"]["dropped_percent"] == pytest.approx(missing_percent, abs=0.05)
