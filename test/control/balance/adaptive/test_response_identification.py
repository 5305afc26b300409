"""The identifier, on linear systems that SciPy simulates in open loop."""

import numpy as np
import pytest
from scipy import signal

from irl_control.control.balance.adaptive import identification
from irl_control.control.balance.adaptive.command_history import (
    CommandHistory,
    push_command,
    restart_history,
)
from irl_control.control.balance.adaptive.kinematics import KinematicsState
from irl_control.control.balance.adaptive.model import RobotModel
from irl_control.control.balance.adaptive.response_update import update_response
from irl_control.jit import jit
from irl_control.records import create_dtype

DT, LEVER_ARM = 0.002, 0.2  # s, m


@jit
def identify_model(model, state, history, kinematics, commands, tilts, rates, rim_speeds):
    restart_history(history, (0.0, 0.0, 0.0, 0.0))
    identification.seed_identification(state, model, (0.0, 0.0), True)
    for index in range(1, len(commands)):
        push_command(history, (commands[index - 1], 0.0, 0.0, 0.0), DT)
        kinematics.acceleration = (rates[index] - rates[index - 1]) / DT
        kinematics.gyro_rate = rates[index]
        kinematics.rim_speed = 0.5 * (rim_speeds[index] + rim_speeds[index - 1])
        identification.update_regressions(
            state, model, history, kinematics, tilts[index], 0.0, 1.0, DT
        )
        if state.has_moved:
            update_response(state, model, (0.0, 1.0), LEVER_ARM, 1.0, DT)


@pytest.mark.parametrize("inertia", [0.001, 0.005, 0.02])
@pytest.mark.parametrize("back_emf", [0.0, 0.8])
@pytest.mark.parametrize(("mode_frequency", "delay"), [(0.0, 0.006), (0.0, 0.03), (70.0, 0.012)])
def test_the_response_is_identified_from_a_wrong_prior(inertia, back_emf, mode_frequency, delay):
    generator = np.random.default_rng(0)
    commands = np.repeat(generator.choice([-1.0, 1.0], 150), 10) * (0.05 + 20.0 * inertia)
    times = DT * np.arange(len(commands))
    delayed = np.concatenate([np.zeros(round(delay / DT)), commands])[: len(commands)]
    # Without gravity, so that the open loop is stable.
    rigid = [inertia, back_emf * LEVER_ARM]
    mode = [mode_frequency**-2, 0.1 / mode_frequency, 1.0] if mode_frequency else [1.0]
    rigid_rates, rates, tilts = (
        signal.lsim(([-1.0], denominator), delayed, times, interp=False)[1]
        for denominator in (rigid, np.polymul(rigid, mode), [*np.polymul(rigid, mode), 0.0])
    )
    model, state, history, kinematics = (
        np.zeros(1, create_dtype(record_type))[0]
        for record_type in (
            RobotModel, identification.IdentificationState, CommandHistory, KinematicsState,
        )
    )  # fmt: skip
    model["inertia"], model["gravity"], model["delay"] = 0.005, 0.3, 0.02
    model["lean_acceleration"], model["uncertainty"] = 7.0, 1.0
    rates = rates + generator.normal(0.0, 0.002, len(rates))
    identify_model(
        model, state, history, kinematics, commands, tilts, rates, -LEVER_ARM * rigid_rates
    )
    # With back-EMF the inertia is a time constant, which trades against the delay's 2 ms step.
    assert model["inertia"] == pytest.approx(inertia, rel=0.2, abs=DT * back_emf * LEVER_ARM)
    assert model["back_emf"] == pytest.approx(back_emf, abs=0.12)
    assert model["delay"] == pytest.approx(delay, rel=0.25)  # the candidates are 26 % apart
    frequency = model["mode_compliance"] and model["mode_compliance"] ** -0.5
    assert frequency == pytest.approx(mode_frequency, rel=0.1)
