"""A user's Python class as the law inside each controller's limits and failsafes."""

import math

import numpy as np
import pytest
from support.paths import ROOT

from irl_control.control import status
from irl_control.control.kinds import get_controller_class
from irl_control.errors import ParameterError
from irl_control.plants.closed_loop import iterate_closed_loop
from irl_control.plants.kinds import create_plant, plant_class
from irl_control.vehicles.registry import get_vehicle_spec

each_kind = pytest.mark.parametrize("kind", ["uav", "wip"])


class ScriptedLaw:
    """Returns `result`, or raises it, and logs its inputs."""

    instances = []
    result = None

    def __init__(self, values):
        self.values, self.inputs = values, []
        self.instances.append(self)

    def step(self, measurement, reference, dt):
        self.inputs.append((measurement, reference, dt))
        if isinstance(self.result, Exception):
            raise self.result
        return self.result


class ResettableLaw(ScriptedLaw):
    reset_count = 0

    def reset(self):
        self.reset_count += 1


class Loop:
    def __init__(self, kind, law=f"{__name__}:ScriptedLaw", **parameters):
        self.spec, plant_type = get_vehicle_spec(kind), plant_class(kind)
        vehicle = plant_type.load_vehicle(self.spec.default_vehicle)
        self.plant = create_plant(kind, "builtin", vehicle, plant_type.load_scenario("default"))
        self.parameters = plant_type.get_controller_parameters(vehicle) | parameters
        self.controller = get_controller_class(kind)(self.parameters | {"controller": law})
        self.limit = self.parameters[self.spec.limit_parameter]
        self.small_command = (0.01, -0.02, 0.03, 0.4)[: len(self.spec.command_columns)]
        ScriptedLaw.result = self.small_command

    def step(self, step_count=1, setpoint=None, **changes):
        for _ in range(step_count):
            measurement = self.plant.sense()._replace(**changes)
            command = self.controller.step(
                measurement, setpoint or self.plant.get_setpoint(), 1.0 / self.plant.rate
            )
            self.plant.step(command)
        return command


@pytest.fixture(autouse=True)
def clear_instances():
    ScriptedLaw.instances.clear()


def test_the_example_balances_as_it_does_without_the_failsafes(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "examples")
    from own_controller import Leaner

    loop = Loop("wip", "own_controller:Leaner", stiffness="6")
    bare_law = Leaner(loop.parameters | {"stiffness": 6})
    for measurement, setpoint, command in iterate_closed_loop(loop.plant, loop.controller, 2000):
        expected = bare_law.step(measurement, setpoint, 1.0 / loop.plant.rate)
        assert command == pytest.approx(np.clip(expected, -loop.limit, loop.limit), abs=1e-12)
    assert loop.plant.step_count == 2000 and not loop.plant.is_lost


@each_kind
def test_a_command_within_the_limits_passes_unchanged_and_others_are_limited(kind):
    loop = Loop(kind)
    assert loop.step(3) == pytest.approx(loop.small_command, abs=1e-12)
    ScriptedLaw.result = [1e308] * len(loop.small_command)
    expected = [loop.limit] * 3 + [1.0] if kind == "uav" else [loop.limit] * 2
    assert loop.step() == pytest.approx(expected)


@each_kind
@pytest.mark.parametrize("failure", ["exception", "nan", "none", "length"])
def test_a_failure_latches_the_safe_output_until_a_reset(kind, failure):
    loop = Loop(kind)
    loop.step(3)
    ScriptedLaw.result = {
        "exception": ZeroDivisionError("gain is 0"),
        "nan": (*loop.small_command[:-1], math.nan),
        "none": None,
        "length": (1.0,),
    }[failure]
    for _ in range(2):
        assert not any(loop.step()) and loop.controller.status & status.LAW_FAULT
        ScriptedLaw.result = loop.small_command
    assert "ScriptedLaw" in loop.controller.user_law.error
    loop.controller.reset()
    assert any(loop.step()) and not loop.controller.status & status.LAW_FAULT


@each_kind
def test_the_law_is_not_called_during_a_stop_or_a_sensor_gap_and_then_restarts(kind):
    loop = Loop(kind)
    loop.step(3)
    loop.controller.set_emergency_stop(True)
    assert not any(loop.step(3))
    loop.controller.set_emergency_stop(False)
    loop.step(2)
    rates_field = loop.plant.sense()._fields[1]
    timeout = loop.controller.values["failsafe.sensor_timeout"]
    assert not any(
        loop.step(round(timeout * loop.plant.rate) + 5, **{rates_field: (math.nan,) * 3})
    )
    loop.step()
    assert [len(law.inputs) for law in ScriptedLaw.instances] == [3, 2, 1]


def test_a_law_with_reset_keeps_its_instance():
    loop = Loop("wip", f"{__name__}:ResettableLaw")
    loop.step(2)
    loop.controller.reset()
    loop.step(2)
    assert [(law.reset_count, len(law.inputs)) for law in ScriptedLaw.instances] == [(1, 4)]


@each_kind
def test_a_missing_setpoint_reaches_the_law_as_the_failsafe_setpoint(kind):
    loop = Loop(kind)
    loop.step(setpoint=loop.spec.create_missing_setpoint())
    _, setpoint, dt = ScriptedLaw.instances[0].inputs[0]
    assert setpoint[:2] == (0.0, 0.0) and np.isfinite(setpoint).all()
    assert dt == pytest.approx(1.0 / loop.plant.rate)


def test_the_throttle_stays_closed_on_the_ground():
    loop = Loop("uav")
    assert loop.step(5, landed=1.0, dynamic_pressure=0.0).throttle == 0.0


@each_kind
def test_a_live_switch_reaches_a_baseline_and_returns_but_imports_nothing(kind):
    loop = Loop(kind)
    ScriptedLaw.result = None
    loop.step()
    loop.controller.set_parameters({"controller": "pid"})
    assert any(loop.step(3)) and not loop.controller.status & status.LAW_FAULT
    with pytest.raises(ParameterError, match="set it at start"):
        loop.controller.set_parameters({"controller": f"{__name__}:ResettableLaw"})
    ScriptedLaw.result = loop.small_command
    loop.controller.set_parameters({"controller": f"{__name__}:ScriptedLaw"})
    loop.step()
    assert len(ScriptedLaw.instances[-1].inputs) == 1 and len(ScriptedLaw.instances) == 2


def test_options_reach_the_law_but_a_misspelt_parameter_is_an_error():
    Loop("wip", gains="[1, 2.5]", label="slow")
    values = ScriptedLaw.instances[0].values
    assert (values["gains"], values["label"]) == ([1.0, 2.5], "slow")
    for name in ("failsafe.sensor_timout", "failsafe.anything", "profil", "failsfe.fall_angle"):
        with pytest.raises(ParameterError, match="unknown parameter"):
            Loop("wip", **{name: 1.0})
    with pytest.raises(ParameterError, match="unknown parameter 'gains'"):
        Loop("wip", "pid", gains=1.0)


@pytest.mark.parametrize(
    ("law", "cause"),
    [("absent_module:Law", "cannot import"), ("math:sqrt", "not a class"), ("Law", "module:Class")],
)
def test_a_wrong_import_path_names_the_cause(law, cause):
    with pytest.raises(ParameterError, match=cause):
        Loop("wip", law)
