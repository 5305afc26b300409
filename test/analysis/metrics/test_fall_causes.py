"""A fall's advice, on simulated runs that each have one known cause."""

import math
import re

import pytest
from support import bags

from irl_control.analysis.summary import analyze_run

# The words that name each cause in the advice.
KEYWORDS = {
    "saturation": "saturated",
    "oscillation": "oscillated",
    "delay": "delay of about",
    "stale": "went stale|samples are missing",
    "frozen": "imu frozen",
    "reversed": "control reversed",
    "stop": "emergency stop|commands were zero",
    "push": "A push",
    "slip": "slipped",
    "stall": "stall",
}
DRIVE = {"time": 0.5, "setpoint": {"speed": 0.5}}


def create_scenario(*events, **conditions):
    return {"scenario": conditions | {"events": list(events)}}


def set_parameters(step, parameters):
    return {"events": {step: {"event": "parameters", "parameters": parameters}}}


def reverse_commands(start_time, *indices):
    def edit_command(time, command):
        return command._make(
            -x if i in indices and time >= start_time else x for i, x in enumerate(command)
        )

    return {"edit_command": edit_command}


def freeze_imu(start_time):
    held_fields = []

    def edit_sample(time, sample):
        if time < start_time:
            held_fields[:] = sample[:2]
        return sample._make((*held_fields, *sample[2:]))

    return {"edit_sample": edit_sample}


def drop_imu(start_time, end_time):
    def edit_sample(time, sample):
        is_dropped = start_time <= time < end_time
        return (
            sample._make(((math.nan,) * 4, (math.nan,) * 3, *sample[2:])) if is_dropped else sample
        )

    return {"edit_sample": edit_sample}


PID = {"controller": "pid"}
STALL = {"time": 0.5, "setpoint_deg": [20, 45, 0], "throttle": {"fixed": True}}
# The kind, the options of `simulate_run`, the expected cause, and further ones that are true.
CASES = {
    "push": ("wip", create_scenario({"time": 1, "push": 4.0}), "push", ()),
    "ice": ("wip", create_scenario(DRIVE, tyre_friction=0.03), "slip", ()),
    "weak motors": (
        "wip",
        create_scenario(DRIVE, {"time": 1.5, "motor": {"strength": 0.03}}) | PID,
        "saturation",
        (),
    ),
    "robot's delay": (
        "wip",
        create_scenario(delay=0.1),
        "delay",
        ("oscillation",),
    ),
    "reversed motors": (
        "wip",
        create_scenario(start_tilt_deg=3) | reverse_commands(0, 0, 1),
        "reversed",
        (),
    ),
    "frozen IMU": ("wip", create_scenario(DRIVE) | freeze_imu(1.5), "frozen", ()),
    "stale IMU": ("wip", create_scenario(DRIVE) | drop_imu(1.2, 1.6), "stale", ()),
    "emergency stop": (
        "wip",
        create_scenario(DRIVE) | {"events": {300: {"event": "emergency_stop", "stopped": True}}},
        "stop",
        (),
    ),
    "low gain": (
        "wip",
        create_scenario(start_tilt_deg=3)
        | PID
        | {"pid.tilt_p": 0.02, "pid.tilt_i": 0.0, "pid.tilt_d": 0.01},
        None,
        (),
    ),
    "high gain": (
        "wip",
        create_scenario(DRIVE)
        | PID
        | set_parameters(200, {"pid.tilt_d": 0.02, "pid.position_d": 0.0, "pid.tilt_p": 2.0}),
        "oscillation",
        (),
    ),
    "reversed aileron": ("uav", PID | reverse_commands(6, 0), "reversed", ()),
    "aircraft's delay": (
        "uav",
        PID | {"vehicle": "ultra_stick", "conditions": {"delay": 0.2}},
        "delay",
        ("oscillation",),
    ),
    "stall": ("uav", PID | {"vehicle": "ultra_stick"} | create_scenario(STALL), "stall", ()),
    "aileron out of trim": (
        "uav",
        PID | create_scenario({"time": 6, "fault": {"surface_bias_deg": [40, 0, 0]}}),
        "saturation",
        (),
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_the_advice_names_the_cause_and_no_other(tmp_path, name):
    kind, options, expected_cause, other_causes = CASES[name]
    messages = bags.simulate_run(kind, 14, **options)
    for has_trace in (True, False):
        finding = analyze_run(bags.load_simulated_run(tmp_path, messages, has_trace)).findings[0]
        assert finding.kind == "fall"
        causes = {cause for cause, words in KEYWORDS.items() if re.search(words, finding.advice)}
        assert causes - set(other_causes) == {expected_cause} - {None}, finding.advice
        assert bool(finding.advice) == bool(expected_cause)
        if expected_cause == "delay":  # with the actuator's lag of 5 or 30 ms
            delay_ms = int(re.search(r"about (\d+) ms", finding.advice)[1])
            assert delay_ms == pytest.approx(105 if kind == "wip" else 230, rel=0.15)
