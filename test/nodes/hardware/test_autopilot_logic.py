"""The aircraft adapters' state: the autopilot's mode, handovers and land detection."""

import math
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from irl_control.control.attitude.controller import AttitudeController
from irl_control.launching.names import HANDBACK_FRAME, STANDBY_FRAME
from irl_control.nodes.hardware import conversions
from irl_control.nodes.hardware.autopilot_state import AutopilotState, Px4ModeTracker
from irl_control.nodes.hardware.command_relay import CommandRelay
from irl_control.nodes.hardware.land_detector import LandDetector
from irl_control.nodes.hardware.pilot_inputs import Px4PilotInputs, RosflightPilotInputs
from irl_control.plants.aircraft.plant import AircraftPlant

OVERRIDDEN, OFFBOARD = AutopilotState((False,) * 4, True), AutopilotState((True,) * 4, False)
PILOT_INPUTS = (0.05, 0.25, -0.1, 0.8)
SATURATED_INPUTS = (1.0, -1.0, 1.0, 1.0)


def test_px4_mode_survives_lost_messages_and_then_expires():
    tracker = Px4ModeTracker()
    assert tracker.get_state(0.0) is None
    tracker.update_mode(0.0, 1_000_000, is_offboard=True, is_armed=True)
    assert tracker.get_state(1.05) == OFFBOARD
    assert tracker.get_state(1.5) is None


def test_a_late_px4_message_cannot_take_control_from_the_pilot():
    tracker = Px4ModeTracker()
    tracker.update_mode(0.0, 9_000_000, is_offboard=False, is_armed=True)
    tracker.update_mode(0.01, 8_900_000, is_offboard=True, is_armed=True)
    assert tracker.get_state(0.02) == OVERRIDDEN
    tracker.update_mode(0.1, 9_100_000, is_offboard=True, is_armed=True)
    assert tracker.get_state(0.1) == OFFBOARD
    # its clock has stepped back
    tracker.update_mode(0.2, 5_000_000, is_offboard=False, is_armed=True)
    assert tracker.get_state(0.2) == OVERRIDDEN
    tracker.update_mode(2.0, 1_000_000, is_offboard=True, is_armed=False)
    assert tracker.get_state(2.0) == AutopilotState((True,) * 4, True)


def create_standby_relay():
    relay = CommandRelay()
    output = relay.process_command(0.0, STANDBY_FRAME, SATURATED_INPUTS, OVERRIDDEN, PILOT_INPUTS)
    assert output == PILOT_INPUTS
    return relay


@pytest.mark.parametrize("seed", range(10))
def test_a_handover_is_continuous_and_ends_at_the_controllers_command(seed):
    generator = np.random.default_rng(seed)
    inputs = (*generator.uniform(-1.0, 1.0, 3), generator.uniform(0.01, 1.0))
    relay = create_standby_relay()
    output = relay.process_command(0.01, STANDBY_FRAME, SATURATED_INPUTS, OFFBOARD, PILOT_INPUTS)
    assert output is None
    times = np.arange(0.02, 4.0, 0.01)
    outputs = [relay.process_command(time, "", inputs, OFFBOARD, PILOT_INPUTS) for time in times]
    assert outputs[0] == pytest.approx(PILOT_INPUTS) and outputs[-1] == inputs
    assert np.abs(np.diff(outputs, axis=0)).max() < 0.011


def test_an_axis_that_the_pilot_releases_early_is_continuous_at_both_handovers():
    relay, roll_only = create_standby_relay(), AutopilotState((True, False, False, False), True)
    output = relay.process_command(0.1, STANDBY_FRAME, SATURATED_INPUTS, roll_only, PILOT_INPUTS)
    assert output == pytest.approx(PILOT_INPUTS)
    output = relay.process_command(5.0, STANDBY_FRAME, (0.3, 1, 1, 1), roll_only, PILOT_INPUTS)
    assert output[0] == 0.3
    output = relay.process_command(5.01, "", (0.0, 0.0, 0.0, 0.5), OFFBOARD, PILOT_INPUTS)
    assert output == pytest.approx((0.3, *PILOT_INPUTS[1:]))


def test_the_pilots_throttle_never_delays_a_closed_throttle():
    relay = create_standby_relay()
    throttles = [
        relay.process_command(0.01 * index, "", (0.0, 0.0, 0.0, throttle), OFFBOARD, PILOT_INPUTS)[
            3
        ]
        for index, throttle in enumerate((0.5, 0.0, 0.1), 1)
    ]
    assert throttles == pytest.approx([0.8, 0.0, 0.1])


def test_a_bench_command_is_relayed_unchanged():
    relay, inputs = CommandRelay(), (0.4, 0.0, 0.0, 0.1)
    relay.process_command(0.0, "", inputs, OVERRIDDEN, PILOT_INPUTS)
    assert relay.process_command(0.01, "", inputs, OFFBOARD, PILOT_INPUTS) == inputs


@pytest.mark.parametrize("end_cause", ["handback", "unknown mode", "timeout"])
def test_the_autopilot_is_left_at_the_trim_after_a_saturated_second(end_cause):
    relay, trim = create_standby_relay(), (0.0, 0.3, 0.0)
    for index in range(1, 1100):
        inputs = (*trim, 0.6) if index < 1000 else SATURATED_INPUTS
        relay.process_command(0.01 * index, "", inputs, OFFBOARD, PILOT_INPUTS)
        assert relay.take_release_inputs(0.01 * index) is None
    now = 11.0 if end_cause == "handback" else 11.2
    if end_cause != "timeout":
        frame_id, state = (HANDBACK_FRAME, OFFBOARD) if end_cause == "handback" else ("", None)
        assert relay.process_command(now, frame_id, (0.0,) * 4, state, PILOT_INPUTS) is None
    releases = [relay.take_release_inputs(now) for _ in range(10)]
    assert releases[0][:3] == pytest.approx(trim, abs=0.06) and releases[0][3] == 0.0
    assert releases[-1] is None
    assert relay.get_trim_estimate() == releases[0][:3]


def test_no_trim_is_learned_on_the_ground_and_none_is_sent_to_a_pilot():
    relay = create_standby_relay()
    for index in range(1000):
        relay.process_command(0.01 * index, "", (1.0, 1.0, 1.0, 0.0), OFFBOARD, PILOT_INPUTS)
    assert relay.get_trim_estimate() is None
    relay.process_command(10.0, "", SATURATED_INPUTS, OVERRIDDEN, PILOT_INPUTS)
    assert relay.take_release_inputs(11.0) is None


def fly_handover(law, has_pilot_inputs):
    """Return the peak pitch error, rad, after a handover in trimmed level flight."""
    vehicle = AircraftPlant.load_vehicle("aerosonde")
    scenario = AircraftPlant.load_scenario("default").with_conditions({"turbulence": "none"})
    plant = AircraftPlant(vehicle, replace(scenario, events=()))
    values = AircraftPlant.get_controller_parameters(vehicle)
    controller = AttitudeController(values | {"controller": law})
    gains = conversions.compute_surface_gains(values | {"surfaces.travel": (0.0, 0.0, 0.0)})
    trim, level_pitch = plant.record["trim"][0].copy(), plant.get_truth()["pitch"]
    pilot_inputs = (*(trim[:3] * gains * has_pilot_inputs), trim[3])
    relay, peak_error = CommandRelay(), 0.0
    while plant.time < 6.0:
        is_overridden = plant.time < 1.0
        controller.set_pilot_override(is_overridden)
        setpoint = plant.get_setpoint()._replace(roll=0.0, pitch=level_pitch)
        command = controller.step(plant.sense(), setpoint, 1.0 / plant.rate)
        frame_id, state = (STANDBY_FRAME, OVERRIDDEN) if is_overridden else ("", OFFBOARD)
        inputs = conversions.compute_autopilot_inputs(command, gains)
        output = relay.process_command(plant.time, frame_id, inputs, state, pilot_inputs)
        plant.step(trim if is_overridden else np.divide(output, (*gains, 1.0)))
        peak_error = max(peak_error, abs(plant.get_truth()["pitch"] - level_pitch))
    return peak_error


@pytest.mark.parametrize("law", ["irl", "pid", "indi"])
def test_starting_from_the_pilots_inputs_keeps_the_pitch(law):
    error_from_pilot, error_from_neutral = fly_handover(law, True), fly_handover(law, False)
    print(
        f"{law}: {math.degrees(error_from_pilot):.2f} deg, "
        f"and {math.degrees(error_from_neutral):.2f} from neutral"
    )
    assert error_from_pilot < 0.5 * error_from_neutral


def create_px4_mode(is_manual, has_rate_control, has_climb_control):
    return SimpleNamespace(
        flag_control_manual_enabled=is_manual,
        flag_control_rates_enabled=has_rate_control,
        flag_control_climb_rate_enabled=has_climb_control,
    )


def test_px4_pilot_inputs_come_from_the_best_source_that_has_not_expired():
    pilot = Px4PilotInputs([0.0, 0.1, 0.0])
    pilot.update_throttle(0.0, SimpleNamespace(selected_airspeed_index=1, throttle_filtered=0.9))
    np.testing.assert_equal(pilot.estimate_inputs(0.0, None), [0.0, 0.1, 0.0, math.nan])
    pilot.update_throttle(0.0, SimpleNamespace(airspeed_source=1, throttle_filtered=0.4))
    pilot.update_sticks(0.0, SimpleNamespace(valid=True, roll=0.2, pitch=-0.3, yaw=0, throttle=0.5))
    for mode, expected in (
        (create_px4_mode(True, True, True), [0.0, 0.1, 0.0, 0.4]),  # altitude mode
        (create_px4_mode(True, True, False), [0.0, 0.1, 0.0, 0.75]),  # stabilized
        (create_px4_mode(True, False, False), [0.2, 0.4, 0.0, 0.75]),  # manual
    ):
        pilot.update_mode(mode)
        assert pilot.estimate_inputs(0.1, None) == pytest.approx(expected)
    assert pilot.estimate_inputs(0.1, (0.0, 0.3, 0.0))[:3] == [0.0, 0.3, 0.0]
    pilot.update_torque(0.1, SimpleNamespace(xyz=np.float32([0.5, 0.25, 0.0])))
    assert pilot.estimate_inputs(0.1, (0.0, 0.3, 0.0))[:3] == [0.5, 0.25, 0.0]
    np.testing.assert_equal(pilot.estimate_inputs(2.0, None), [0.0, 0.1, 0.0, math.nan])


def test_px4s_applied_inputs_are_known_in_the_manual_mode_or_from_its_torque_setpoint():
    pilot = Px4PilotInputs([0.0, 0.1, 0.0])
    pilot.update_sticks(0.0, SimpleNamespace(valid=True, roll=0.2, pitch=-0.3, yaw=0, throttle=0.5))
    pilot.update_mode(create_px4_mode(True, False, False))
    assert pilot.get_applied_inputs(0.1) == ("manual_control_setpoint", [0.2, 0.4, 0.0])
    pilot.update_mode(create_px4_mode(True, True, False))  # stabilized
    advice, inputs = pilot.get_applied_inputs(0.1)
    assert inputs is None and "export vehicle_torque_setpoint" in advice
    pilot.update_torque(0.1, SimpleNamespace(xyz=np.float32([0.5, 0.25, 0.0])))
    assert pilot.get_applied_inputs(0.1) == ("vehicle_torque_setpoint", [0.5, 0.25, 0.0])


def test_an_airframe_that_is_yet_to_be_learned_has_conventional_signs():
    values = {"airframe.surface_limit": 0.5, "surfaces.travel": [0.0, 0.25, -0.5]}
    gains = conversions.compute_surface_gains(values | {"airframe.control_derivatives": [0.0] * 9})
    assert conversions.compute_deflections((0.5, 0.5, 2.0), gains) == [0.25, -0.125, 0.5]


def test_rosflight_sticks_are_used_only_with_the_firmwares_channel_mapping():
    pilot = RosflightPilotInputs()
    pilot.update_radio(0.0, SimpleNamespace(values=np.uint16([1700, 1450, 1525, 1500, 0, 0, 0, 0])))
    np.testing.assert_equal(pilot.estimate_inputs(0.0), [0.0, 0.0, 0.0, math.nan])
    pilot.channel_indices = {"RC_X_CHN": 1, "RC_Y_CHN": 2, "RC_Z_CHN": 3, "RC_F_CHN": 0}
    assert pilot.estimate_inputs(0.0) == pytest.approx([-0.1, 0.05, 0.0, 0.7])
    np.testing.assert_equal(pilot.estimate_inputs(2.0), [0.0, 0.0, 0.0, math.nan])


@pytest.mark.parametrize(
    ("is_landed", "is_at_rest", "gnss", "height", "vertical_speed", "expected"),
    [
        pytest.param(True, True, None, 0.0, 0.0, True, id="parked indoors"),
        pytest.param(True, True, (3, 0.1, 0.3), 40.0, 0.0, True, id="parked on a hill"),
        pytest.param(True, False, (3, 1.0, 0.3), 1.5, 0.0, True, id="carried"),
        pytest.param(False, False, (3, 0.1, 0.3), 0.0, 0.0, None, id="parked in a headwind"),
        pytest.param(False, False, (3, 6.0, 0.3), 1.5, 0.0, None, id="carried at a run"),
        pytest.param(False, False, (3, 1.0, 0.3), 60.0, 0.4, None, id="carried up a windy slope"),
        pytest.param(False, False, (3, 12.0, 5.0), 0.0, 0.0, None, id="inaccurate GNSS"),
        pytest.param(False, False, (1, 20.0, 0.0), 0.0, 0.0, None, id="no fix"),
        pytest.param(False, False, (3, 15.0, 0.3), 50.0, 0.0, False, id="flying"),
        pytest.param(True, False, (3, 15.0, 0.3), 50.0, 0.0, None, id="disarmed in flight"),
        pytest.param(True, False, None, 3.0, 0.0, None, id="failed pitot without GNSS"),
        pytest.param(True, True, None, 50.0, -0.6, None, id="failed pitot in a smooth glide"),
        pytest.param(True, False, (3, 1.0, 0.3), 50.0, 0.0, None, id="failed pitot in a hover"),
    ],
)
def test_land_detection(is_landed, is_at_rest, gnss, height, vertical_speed, expected):
    detector = LandDetector()
    detector.update_autopilot_detection(0.0, is_landed=True, is_at_rest=True)
    detector.update_height(0.0, 0.0, 0.0)
    assert detector.detect_landed(0.0) is True
    detector.update_autopilot_detection(60.0, is_landed, is_at_rest)
    detector.update_height(60.0, height, vertical_speed)
    if gnss:
        detector.update_gnss(60.0, *gnss)
    assert detector.detect_landed(60.0) is expected
    assert detector.detect_landed(61.3) is None
