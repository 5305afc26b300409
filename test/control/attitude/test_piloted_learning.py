"""Learning the aircraft while a pilot flies it, through the controller's public interface."""

import copy
import math
import runpy

import numpy as np
import pytest
from support import piloting
from support.flying import Flight
from support.paths import REAL_FLIGHT_PATH, ROOT

from irl_control.control import status
from irl_control.control.attitude.airframe import compute_inverse_effectiveness
from irl_control.control.attitude.controller import AttitudeController
from irl_control.errors import ParameterError, WeightsError
from irl_control.formats.weights_file import describe_weights, read_weights, write_weights
from irl_control.signals import AircraftMeasurement, AircraftReference

NAME = "airframe.control_effectiveness"
CONDITIONS = {"rate": 100.0, "delay": 0.03, "turbulence": "light"}
LEVEL = AircraftReference(0.0, 0.0, 0.0)


class PilotedFlight:
    """`factors` scale the true effectiveness for a given airframe. None gives no airframe."""

    def __init__(self, vehicle="ultra_stick", factors=None, overrides=None, **conditions):
        self.plant = piloting.create_test_plant(vehicle, **CONDITIONS | conditions)
        self.truth = piloting.compute_true_derivatives(self.plant.vehicle)
        self.parameters = piloting.get_required_parameters(self.plant) | (overrides or {})
        if factors is not None:
            self.parameters[NAME] = np.diag(np.diag(self.truth) * factors).ravel().tolist()
        self.controller = AttitudeController(self.parameters)

    def fly(self, duration, axes=(0, 1, 2), is_stabilized=False, signs=(1, 1, 1)):
        pilot = piloting.Pilot(self.plant, axes, is_stabilized)
        self.ready_time = piloting.fly_piloted(
            self.plant, pilot, [self.controller], duration, signs
        )
        return self

    @property
    def effectiveness(self):
        return self.controller.get_weights()["derivatives"][:, :3].copy()

    def copy(self):
        other = copy.copy(self)
        other.plant, other.controller = copy.copy(self.plant), copy.copy(self.controller)
        other.plant.record, other.controller.record = (
            each.record.copy() for each in (self.plant, self.controller)
        )
        return other


@pytest.fixture(scope="module")
def learned_flight():
    return PilotedFlight().fly(20.0)


def test_the_effectiveness_delay_and_lag_are_learned_without_an_airframe(learned_flight):
    weights, truth = learned_flight.controller.get_weights(), learned_flight.truth
    assert learned_flight.ready_time < 16.0  # the third doublet of the elevator
    assert learned_flight.controller.get_readiness().describe() == "ready"
    assert np.diag(learned_flight.effectiveness) == pytest.approx(np.diag(truth), rel=0.15)
    assert weights["servo"][:2].sum() == pytest.approx(0.03 + 0.03, abs=0.01)
    assert weights["delay_deviation"] > 0.0  # the link's delay is still to be found


def test_cross_terms_are_learned():
    vehicle = piloting.AircraftPlant.load_vehicle("ultra_stick")
    flight = PilotedFlight(vehicle | {"roll.rudder": 0.05, "yaw.aileron": -0.06}).fly(20.0)
    for index in ((0, 2), (2, 0)):
        assert flight.effectiveness[index] == pytest.approx(flight.truth[index], rel=0.3)
    expected = compute_inverse_effectiveness(
        flight.controller.values | {NAME: flight.effectiveness.ravel()}
    )
    assert np.allclose(flight.controller.record["flight"]["inverse_effectiveness"][0], expected)


def test_the_estimate_is_unbiased_under_an_autopilot_in_turbulence():
    flight = PilotedFlight("aerosonde", turbulence="moderate").fly(60.0, is_stabilized=True)
    assert np.diag(flight.effectiveness) == pytest.approx(np.diag(flight.truth), rel=0.15)


def test_a_handover_tracks_better_than_a_cold_start_with_the_true_effectiveness(learned_flight):
    learned, cold = learned_flight.copy(), learned_flight.copy()
    cold.controller = PilotedFlight(factors=1.0).controller
    error = piloting.measure_handover_error(learned.plant, learned.controller)
    assert error < piloting.measure_handover_error(cold.plant, cold.controller) < 3.0
    assert not learned.controller.status & (status.HANDBACK_MASK | status.ROLLED_BACK)


def test_a_handover_starts_from_the_applied_surfaces(learned_flight):
    flight, applied = learned_flight.copy(), (0.2, -0.15, 0.12)
    measurement = flight.plant.sense()._replace(
        orientation_frd_to_ned=(1, 0, 0, 0), rates_frd=(0, 0, 0), applied_surfaces=applied
    )
    flight.controller.step(measurement, LEVEL, 0.01)
    flight.controller.set_pilot_override(False)
    assert flight.controller.step(measurement, LEVEL, 0.01)[:3] == pytest.approx(
        applied, abs=0.05
    )  # the test signal moves the aileron


def test_a_link_delay_that_the_pilots_flight_does_not_show_is_found_after_the_handover():
    flight = PilotedFlight(delay=0.01).fly(15.0)
    plant = piloting.create_test_plant("ultra_stick", **CONDITIONS | {"delay": 0.06})
    assert piloting.measure_handover_error(plant, flight.controller, 10.0) < 3.0
    assert flight.controller.get_weights()["servo"][:2].sum() == pytest.approx(0.09, abs=0.015)


@pytest.mark.parametrize("phase", range(4))
def test_sticks_at_25_hz_give_the_right_signs_in_calm_air(phase):
    """As from a stock PX4. The held sticks lag the servos' commands, and hide most of the delay."""
    flight = PilotedFlight("aerosonde", turbulence="none", delay=0.0)
    plant, controller, applied = flight.plant, flight.controller, (math.nan,) * 3
    pilot = piloting.Pilot(plant, is_stabilized=True, seed=phase)
    controller.set_pilot_override(True)
    for index in range(1800):
        measurement = plant.sense()
        applied = pilot.command[:3] if index % 4 == phase else applied
        controller.step(measurement._replace(applied_surfaces=applied), LEVEL, 0.01)
        plant.step(pilot.compute_command(measurement))
    assert np.diag(flight.effectiveness) == pytest.approx(np.diag(flight.truth), rel=0.4)


@pytest.mark.parametrize("signs", [(-1, 1, -1), (1, -1, 1)])
def test_the_signs_are_learned(signs):
    flight = PilotedFlight().fly(15.0, signs=signs)
    assert (np.sign(np.diag(flight.effectiveness * flight.truth)) == signs).all()
    assert piloting.measure_handover_error(flight.plant, flight.controller, signs=signs) < 2.0


@pytest.mark.parametrize("factors", [(10.0, 0.1, 3.0), (-1.0, 1.0, 0.0)])
def test_a_poor_airframe_is_replaced_and_the_result_can_be_saved(learned_flight, factors, tmp_path):
    flight = PilotedFlight(factors=factors).fly(20.0)
    assert flight.effectiveness == pytest.approx(learned_flight.effectiveness, abs=1e-6)
    write_weights(describe_weights(flight.controller), tmp_path / "weights.json")
    next_flight = PilotedFlight(factors=factors)
    controller = next_flight.controller
    controller.load_weights(read_weights(controller, tmp_path / "weights.json"))
    assert piloting.measure_handover_error(next_flight.plant, controller) < 2.0
    controller.reset_weights()
    assert next_flight.effectiveness.ravel().tolist() == next_flight.parameters[NAME]
    with pytest.raises(WeightsError, match=f"made for {NAME} = .* but here it is unset"):
        read_weights(learned_flight.controller, tmp_path / "weights.json")


def test_saved_weights_make_the_next_flight_ready_at_once(learned_flight, tmp_path):
    write_weights(describe_weights(learned_flight.controller), tmp_path / "weights.json")
    flight = PilotedFlight()
    flight.controller.load_weights(read_weights(flight.controller, tmp_path / "weights.json"))
    assert flight.controller.get_readiness().is_ready
    assert piloting.measure_handover_error(flight.plant, flight.controller) < 2.0
    flight.controller.reset_weights()
    assert flight.controller.step(flight.plant.sense(), LEVEL, 0.01) == (0, 0, 0, 0)


@pytest.mark.parametrize("entry", [(0, 0), (1, 1), (0, 1)])
def test_an_invalid_nominal_effectiveness_is_refused(learned_flight, entry):
    controller = learned_flight.copy().controller
    weights = copy.deepcopy(controller.get_weights())
    weights["nominal_effectiveness"][entry] = float(entry == (0, 1))
    with pytest.raises(WeightsError, match="nominal_effectiveness"):
        controller.load_weights(weights)
    assert describe_weights(controller) == describe_weights(learned_flight.controller)


@pytest.mark.parametrize(
    ("axes", "is_stabilized", "expected"),
    [
        ((), False, "not ready: move the aileron, elevator, rudder"),
        ((), True, "not ready: move the aileron, elevator, rudder"),
        ((0, 2), False, "not ready: move the elevator"),
        ((0, 1), True, "ready (the rudder is not identified)"),
    ],
)
def test_an_axis_without_input_is_named(axes, is_stabilized, expected):
    flight = PilotedFlight(turbulence="moderate").fly(30.0, axes, is_stabilized)
    assert flight.controller.get_readiness().describe() == expected
    assert not flight.effectiveness[:, 2].any()


def test_a_flying_wing_is_flown_without_a_rudder():
    flight = PilotedFlight("skywalker_x8").fly(25.0, is_stabilized=True)
    assert flight.controller.get_readiness().is_ready and not flight.effectiveness[:, 2].any()
    cold = flight.copy()
    cold.controller = PilotedFlight("skywalker_x8", factors=1.0).controller
    error = piloting.measure_handover_error(flight.plant, flight.controller)
    assert error < piloting.measure_handover_error(cold.plant, cold.controller) < math.inf


def test_a_handover_before_it_is_ready_commands_nothing_and_learning_resumes():
    flight = PilotedFlight().fly(2.0)
    for is_overridden in (True, False):
        flight.controller.set_pilot_override(is_overridden)
        command = flight.controller.step(flight.plant.sense(), AircraftReference(0.5, 0, 0), 0.01)
        assert command == (0, 0, 0, 0)
        assert flight.controller.status & status.HANDBACK_MASK == status.AIRFRAME_UNKNOWN
    assert flight.fly(15.0).controller.get_readiness().is_ready


@pytest.mark.parametrize(
    ("overrides", "signs", "reason"),
    [
        ({}, (1, math.nan, 1), "applied surfaces are unknown"),
        ({}, (math.inf, 1e300, 1), "applied surfaces are unknown"),
        ({"learning.enabled": False}, (1, 1, 1), "switched off"),
        ({"airframe.cruise_airspeed": 60.0}, (1, 1, 1), "waiting for flight"),
    ],
)
def test_what_prevents_learning_is_named(overrides, signs, reason):
    flight = PilotedFlight(factors=0.5, overrides=overrides)
    initial_weights = describe_weights(flight.controller)
    assert reason in flight.fly(10.0, signs=signs).controller.get_readiness().describe()
    assert describe_weights(flight.controller) == initial_weights


def test_a_model_from_the_laws_own_flight_is_kept():
    flight = PilotedFlight(factors=1.0)
    piloting.measure_handover_error(flight.plant, flight.controller, 15.0)
    expected = flight.effectiveness[:2]
    assert np.array_equal(flight.fly(12.0, (0, 1)).effectiveness[:2], expected)
    assert flight.controller.get_state()["piloted.is_determined"] == [[1, 1, 0]]


@pytest.mark.parametrize("law", [{"controller": "pid"}, {"profile": "paper"}])
def test_another_law_needs_an_airframe(law):
    with pytest.raises(ParameterError, match=f"needs {NAME}"):
        PilotedFlight(overrides=law)


def test_guesses_four_times_apart_converge_when_the_law_flies():
    truth = piloting.compute_true_derivatives(piloting.AircraftPlant.load_vehicle("aerosonde"))
    estimates = []
    for factor in (0.5, 2.0):
        flight = Flight({NAME: (factor * truth).ravel().tolist()})
        flight.run(180.0)
        estimates.append(np.diag(flight.controller.get_weights()["derivatives"]))
    assert np.abs(np.log(np.divide(*estimates))).max() < math.log(1.3)


@pytest.mark.skipif(not REAL_FLIGHT_PATH.exists(), reason="needs the Babyshark flight")
def test_guesses_four_times_apart_converge_on_a_real_flight():
    with np.load(REAL_FLIGHT_PATH) as archive:
        is_fixed_wing = archive["fixed_wing_mode"]
        log = {name: archive[name][is_fixed_wing] for name in archive}
    # The thesis' derivatives, times q̄ S l / J at 21 m/s.
    thesis = (
        0.5
        * 1.225
        * 21.0**2
        * 0.6617
        * np.array([0.1236 * 2.5 / 0.7316, -0.6754 * 0.242 / 1.0664, -0.0537 * 2.5 / 1.6917])
    )
    limits = {"airframe.surface_limit": 0.44, "airframe.cruise_airspeed": 21.0}
    controllers = [
        AttitudeController(limits | {NAME: np.diag(k * thesis).ravel()}) for k in (0.5, 2)
    ]
    columns = (
        *(log["orientation_frd_to_ned"], log["rates_frd"], 0.6125 * log["indicated_airspeed"] ** 2),
        *(np.roll(log["commands"][:, :3], 1, axis=0), np.diff(log["time"], prepend=0.0)),
    )
    for controller in controllers:
        controller.set_pilot_override(True)
    for *sample, applied, dt in zip(*(column.tolist() for column in columns)):
        measurement = AircraftMeasurement(*sample, applied_surfaces=applied)
        for controller in controllers:
            controller.step(measurement, LEVEL, dt)
    low, high = (np.diag(controller.get_weights()["derivatives"]) for controller in controllers)
    assert np.abs(np.log([low / high, low / thesis, high / thesis])).max() < math.log(1.3)


def test_the_example_learns_and_takes_over(capsys):
    runpy.run_path(str(ROOT / "examples" / "learn_from_pilot.py"))["main"]()
    output = capsys.readouterr().out
    assert "s  ready\n" in output
    roll_deg = float(output.partition("handover: ")[2].split()[0])
    assert roll_deg == pytest.approx(28.6, abs=1)
