"""The adapters' conversions. The expected values follow from each stack's own source."""

import math
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from support.paths import ROOT

from irl_control.errors import MissingDependencyError, ParameterError
from irl_control.launching.hardware_parameters import create_hardware_tables, require_messages
from irl_control.launching.plan import create_plan
from irl_control.nodes.hardware import conversions
from irl_control.nodes.hardware.autopilot_state import decode_rosflight_status
from irl_control.nodes.hardware.command_relay import CommandRelay
from irl_control.nodes.hardware.pilot_inputs import RosflightPilotInputs
from irl_control.plants.aircraft.plant import AircraftPlant
from irl_control.signals import AircraftCommand
from irl_control.vehicles.registry import get_vehicle_spec, get_vehicle_specs

EXAMPLE_DIRECTORY = ROOT / "config" / "hardware"


def create_airframe_parameters(vehicle="aerosonde", travel=(0.0, 0.0, 0.0)):
    values = AircraftPlant.get_controller_parameters(AircraftPlant.load_vehicle(vehicle))
    return values | {"surfaces.travel": travel}


@pytest.mark.parametrize("vehicle", ["aerosonde", "aerosonde_2012", "ultra_stick"])
@pytest.mark.parametrize("axis", range(3))
def test_an_input_has_the_sign_of_the_rate_that_its_surface_causes(vehicle, axis):
    scenario = AircraftPlant.load_scenario("default").with_conditions({"turbulence": "none"})
    plant = AircraftPlant(AircraftPlant.load_vehicle(vehicle), scenario)
    deflection = 0.1 * np.eye(4)[axis]
    for _ in range(20):
        plant.step(plant.record["trim"][0] + deflection)
    gains = conversions.compute_surface_gains(create_airframe_parameters(vehicle))
    inputs = conversions.compute_autopilot_inputs(AircraftCommand(*deflection), gains)
    assert inputs[axis] * plant.record["rates_frd"][0][axis] > 0.0
    assert np.count_nonzero(inputs) == 1


def test_inputs_are_fractions_of_the_travel_and_stay_in_range():
    limit = math.radians(30.0)
    command = AircraftCommand(0.5 * limit, 0.1, 0.2, 0.4)
    gains = conversions.compute_surface_gains(create_airframe_parameters(travel=(0.0, 0.4, -0.8)))
    assert conversions.compute_autopilot_inputs(command, gains) == pytest.approx(
        (0.5, -0.25, 0.25, 0.4)
    )
    saturated = AircraftCommand(9.0, 9.0, 9.0, -0.1)
    assert conversions.compute_autopilot_inputs(saturated, gains) == (1.0, -1.0, 1.0, 0.0)


def test_a_lower_surface_limit_does_not_raise_the_gain_once_the_travel_is_set():
    values = create_airframe_parameters(travel=(0.5, 0.5, 0.5))
    reduced_limit = values | {"airframe.surface_limit": 0.1}
    assert conversions.compute_surface_gains(reduced_limit) == conversions.compute_surface_gains(
        values
    )


def test_values_are_selected_by_name_and_only_if_all_are_finite():
    efforts = {"left": 1.0, "right": 2.0, "neck": math.nan}
    assert conversions.select_finite_values(efforts, ["right", "left"]) == [2.0, 1.0]
    assert conversions.select_finite_values(efforts, ["left", "neck"]) is None
    assert conversions.select_finite_values(efforts, ["left", "tail"]) is None


def test_a_forward_controller_must_take_the_efforts_of_only_the_wheels():
    conversions.check_forward_controller(["r", "l"], "effort", ["l", "r"], "torque")
    with pytest.raises(ParameterError, match="not 'velocity'"):
        conversions.check_forward_controller(["l", "r"], "velocity", ["l", "r"], "torque")
    with pytest.raises(ParameterError, match="robot.left_wheel"):
        conversions.check_forward_controller(["l", "r", "hip"], "effort", ["l", "r"], "torque")


@pytest.mark.parametrize(
    ("drive", "expected_names"),
    [("torque", ["effort"]), ("voltage", ["effort", "pwm"]), ("velocity", ["velocity"])],
)
def test_a_forward_controllers_interface_must_suit_the_drive(drive, expected_names):
    for name in ("effort", "pwm", "velocity", "position", ""):
        if name in expected_names:
            conversions.check_forward_controller(["l", "r"], name, ["l", "r"], drive)
        else:
            with pytest.raises(ParameterError, match=f"robot.drive = {drive}.* not '{name}'"):
                conversions.check_forward_controller(["l", "r"], name, ["l", "r"], drive)


def test_px4_topics_carry_the_message_version_unless_it_is_zero():
    assert (
        conversions.format_px4_topic("fmu", "out/vehicle_odometry", 0) == "fmu/out/vehicle_odometry"
    )
    assert conversions.format_px4_topic("/a/fmu", "out/wind", 1) == "/a/fmu/out/wind_v1"


def test_px4_firmware_of_another_version_is_detected():
    unversioned, version_1 = "/fmu/out/airspeed", "/fmu/out/airspeed_v1"
    topics = [unversioned, version_1, "/fmu/out/airspeed_validated", "/other/fmu/out/airspeed_v2"]
    assert conversions.list_other_px4_versions(unversioned, topics) == [version_1]
    assert conversions.list_other_px4_versions(version_1, topics) == [unversioned]


def test_px4_odometry_has_w_first_and_stamps_in_microseconds():
    q, rates = np.float32([0.5, 0.25, -0.75, 0.125]), np.float32([1.0, 2.0, 3.0])
    odometry = SimpleNamespace(timestamp_sample=1_800_000_000_000_123, q=q, angular_velocity=rates)
    stamp, orientation, rates_frd = conversions.read_px4_odometry(odometry)
    assert stamp == 1_800_000_000_000_123_000
    assert (orientation, rates_frd) == ((0.5, 0.25, -0.75, 0.125), (1.0, 2.0, 3.0))
    assert {type(value) for value in orientation + rates_frd} == {float}


def test_calibrated_airspeed_gives_the_pitot_pressure():
    assert conversions.compute_dynamic_pressure(20.0) == pytest.approx(245.0)
    assert conversions.compute_dynamic_pressure(-20.0) == pytest.approx(-245.0)
    assert math.isnan(conversions.compute_dynamic_pressure(math.nan))


@pytest.mark.parametrize("field", ["airspeed_source", "selected_airspeed_index"])
def test_only_airspeed_from_a_sensor_is_a_pitot_reading(field):
    messages = [
        SimpleNamespace(calibrated_airspeed_m_s=20.0, **{field: source}) for source in range(-1, 5)
    ]
    pressures = [conversions.read_px4_pitot_pressure(message) for message in messages]
    np.testing.assert_allclose(pressures, [np.nan, np.nan, 245.0, 245.0, 245.0, np.nan])


def test_px4_gets_its_heartbeat_and_both_setpoints_from_one_command():
    messages = conversions.create_px4_messages(5_000_000, (0.1, 0.2, 0.3, 0.6), is_offboard=True)
    assert messages == {
        "in/offboard_control_mode": {"thrust_and_torque": True},
        "in/vehicle_thrust_setpoint": {"timestamp_sample": 5000, "xyz": [0.6, 0.0, 0.0]},
        "in/vehicle_torque_setpoint": {"timestamp_sample": 5000, "xyz": [0.1, 0.2, 0.3]},
    }


def test_px4_gets_no_setpoints_outside_offboard_mode():
    messages = conversions.create_px4_messages(5_000_000, (0.1, 0.2, 0.3, 0.6), is_offboard=False)
    assert list(messages) == ["in/offboard_control_mode"]


def test_rosflight_takes_throttle_as_forward_force_and_surfaces_as_moments():
    command = conversions.create_rosflight_command((0.1, 0.2, 0.3, 0.6))
    assert command == [0.6, 0, 0, 0.1, 0.2, 0.3, 0, 0, 0, 0]


@pytest.mark.parametrize(
    ("rc_override", "moments"),
    [
        (0x01, [0, 0, 0]),
        (0x04, [0, 0.2, 0.3]),
        (0x08 | 0x100, [0.1, 0, 0]),
        (0x22, [0.1, 0.2, 0.3]),
    ],
)
def test_rosflight_gets_neutral_on_overridden_axes_without_radio_data(rc_override, moments):
    state = decode_rosflight_status(rc_override, is_failsafe=False, is_armed=True)
    pilot_inputs = RosflightPilotInputs().estimate_inputs(0.0)
    inputs = CommandRelay().process_command(0.0, "", (0.1, 0.2, 0.3, 0.6), state, pilot_inputs)
    assert inputs == (*moments, 0.6)


def test_rosflight_overrides_count_on_the_attitude_axes_only():
    def is_overridden(rc_override, **flags):
        return decode_rosflight_status(rc_override, **flags).is_overridden

    throttle_switch, lower_throttle, no_throttle_command = 0x02, 0x20, 0x200
    bits = [1 << index for index in range(10)]
    ignored_bits = [bit for bit in bits if not is_overridden(bit, is_failsafe=False, is_armed=True)]
    assert ignored_bits == [throttle_switch, lower_throttle, no_throttle_command]
    assert not is_overridden(0, is_failsafe=False, is_armed=True)
    assert is_overridden(0, is_failsafe=True, is_armed=True)
    assert is_overridden(0, is_failsafe=False, is_armed=False)


@pytest.mark.parametrize("adapter", ["px4", "rosflight"])
def test_a_missing_message_package_is_reported_with_its_source(adapter, monkeypatch):
    monkeypatch.setitem(sys.modules, f"{adapter}_msgs", None)
    with pytest.raises(MissingDependencyError, match=f"{adapter}_msgs.*github.com"):
        require_messages(adapter)


@pytest.mark.parametrize(
    ("kind", "adapter"),
    [(kind, adapter) for kind, spec in get_vehicle_specs().items() for adapter in spec.adapters],
)
def test_each_example_config_configures_its_nodes(kind, adapter):
    arguments = {"backend": "hardware", "adapter": adapter, "record": False}
    plan = create_plan(kind, arguments | {"params_file": EXAMPLE_DIRECTORY / f"{adapter}.yaml"})
    executable = get_vehicle_spec(kind).adapters[adapter].executable
    values = create_hardware_tables(kind)[executable].resolve(plan.nodes[executable])
    assert (EXAMPLE_DIRECTORY / f"{adapter}.yaml").read_bytes().isascii()
    assert values["topics.commands"] == "actuator_commands"
    assert ("watchdog" in plan.nodes) == (kind == "wip")
