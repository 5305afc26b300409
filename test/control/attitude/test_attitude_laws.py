"""Tracking and learning of the attitude laws, in closed loop with the built-in aircraft."""

import numpy as np
import pytest
from scipy.linalg import solve_continuous_are
from support.flying import PAPER_LAW, Flight
from support.vehicles import AIRCRAFT_NAMES

from irl_control.bench.aircraft.score import compute_oscillation
from irl_control.control.attitude.adaptive import policy_iteration
from irl_control.control.attitude.controller import ABLATIONS, AttitudeController
from irl_control.jit import jit
from irl_control.learning.features import QuadraticFeatures


@pytest.mark.parametrize("vehicle", ["aerosonde", "aerosonde_2012"])
def test_the_papers_flight_settles_from_zero_weights(vehicle):
    flight = Flight(PAPER_LAW, "paper", vehicle)
    assert flight.get_weight_vector().shape == (27,) and not flight.get_weight_vector().any()
    flight.run(15)
    assert not flight.plant.is_lost and flight.rollback_count == 0
    assert np.less(flight.plant.get_score()["settled_error_deg"], (1, 2, 3)).all()


def test_the_papers_flight_fails_without_the_stabilizing_term():
    flight = Flight(PAPER_LAW | {"paper.stabilizing_term": False}, "paper")
    flight.run(15)
    assert flight.plant.is_lost or max(flight.plant.get_score()["settled_error_deg"]) > 10


@jit
def iterate_roll_policy(records, dynamics, bandwidth):
    record = records[0]
    state, weights = record.self_tuning.policy_iteration, record.weights.critic[0]
    for _ in range(30):
        policy_iteration.run_policy_iteration(
            state, weights, dynamics, bandwidth, np.zeros(6), record.settings, 1.0
        )


@pytest.mark.parametrize("dynamics", [(0.0, 0.0), (-20.0, 0.0), (-5.0, -100.0)])
@pytest.mark.parametrize("bandwidth", [8.0, 40.0])
def test_the_default_critic_solves_the_riccati_equation_of_its_model(dynamics, bandwidth):
    controller, frequency = Flight({}).controller, policy_iteration.UNIT_FREQUENCY
    iterate_roll_policy(controller.record, dynamics, bandwidth)
    damping, stiffness = dynamics
    drift = np.array([[0, 1, 0], [0, 0, 1], [0, stiffness / frequency**2, damping / frequency]])
    drift -= 0.5 * controller.values["critic.discount"] / frequency * np.eye(3)
    scale, rate_weight = bandwidth / frequency, controller.values["critic.rate_weight"]
    cost = np.diag([scale**6, rate_weight * scale**4, 0])
    expected = QuadraticFeatures(3).compute_weights(
        solve_continuous_are(drift, [[0], [0], [1]], cost, 1)
    )
    assert controller.get_weights()["critic"][0] == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize("vehicle", AIRCRAFT_NAMES)
@pytest.mark.parametrize(("lag", "delay", "rate"), [(0.015, 0.004, 400.0), (0.06, 0.02, 100.0)])
def test_the_default_law_identifies_the_servos_and_has_no_limit_cycle(vehicle, lag, delay, rate):
    conditions = {"rate": rate, "delay": delay, "servo.lag": lag}
    flight = Flight({}, vehicle=vehicle, **conditions)
    flight.run(36)
    learned_lag, learned_delay, _ = flight.controller.get_weights()["servo"]
    assert learned_lag + learned_delay == pytest.approx(lag + delay, rel=0.3)
    assert flight.measure_rms_error() < 0.3 and flight.rollback_count == 0
    still_air_flight = Flight({}, {}, vehicle, **conditions)
    still_air_flight.controller.load_weights(flight.controller.get_weights())
    assert compute_oscillation(still_air_flight.run(8), rate) < 0.5


@pytest.mark.parametrize("vehicle", AIRCRAFT_NAMES)
def test_the_default_law_identifies_a_loss_of_half_the_effectiveness(vehicle):
    flights = [Flight({}, vehicle=vehicle) for _ in range(2)]
    for flight in flights:
        flight.run(24)
        flight.plant.change_conditions({"fault.effectiveness": [0.5, 0.5, 1.0]})
    learning, frozen = flights
    frozen.controller.set_parameters({"learning.enabled": False})
    initial_effectiveness = learning.controller.get_signals()["roll_effectiveness"]
    for flight in flights:
        flight.run(24)
    assert learning.controller.get_signals()["roll_effectiveness"] < 0.75 * initial_effectiveness
    assert learning.measure_rms_error() < frozen.measure_rms_error()


@pytest.mark.parametrize(
    ("ablation", "expected_constant_weights"),
    [
        ("no airframe learning", {"derivatives"}),
        ("no servo learning", {"servo", "delay_deviation"}),
        ("no noise learning", {"gusts", "gyro_noise"}),
        ("no Bellman update", {"critic", "bandwidth"}),
    ],
)
def test_each_ablation_freezes_only_its_own_weights(ablation, expected_constant_weights):
    flight = Flight(ABLATIONS[ablation])
    initial = {name: view.copy() for name, view in flight.controller.get_weights().items()}
    flight.run(5)
    final = flight.controller.get_weights()
    constant_weights = {name for name in initial if (final[name] == initial[name]).all()}
    # This aircraft has no modes, and no pilot has flown it.
    assert constant_weights - {"modes", "nominal_effectiveness"} == expected_constant_weights


def test_a_warm_start_needs_no_learning():
    slow_servos = {"servo.lag": 0.055, "delay": 0.018}
    trained, warm_started, cold_started = (
        Flight({"learning.enabled": is_enabled}, **slow_servos)
        for is_enabled in (True, False, False)
    )
    trained.run(36)
    warm_started.controller.load_weights(trained.controller.get_weights())
    assert warm_started.measure_rms_error(24) < 0.7 * cold_started.measure_rms_error(24)


@pytest.mark.parametrize("law", ["irl", "pid", "indi"])
def test_turns_are_coordinated_and_airspeed_is_held(law):
    flight = Flight({"controller": law}, {"setpoint_deg": [30, 3, 0]})
    flight.run(25)
    truth = flight.plant.get_truth()
    assert np.degrees([truth["roll"], truth["pitch"]]) == pytest.approx([30, 3], abs=0.3)
    assert abs(np.degrees(truth["sideslip"])) < 1.5
    indicated_airspeed = truth["airspeed"] * np.sqrt(flight.plant.vehicle["air_density"] / 1.225)
    assert indicated_airspeed == pytest.approx(25, abs=0.05)


def test_a_heading_is_held():
    flight = Flight({"yaw_mode": "hold"}, {"setpoint_deg": [0, 3, -5]})
    flight.run(10)
    assert np.degrees(flight.plant.get_truth()["yaw"]) == pytest.approx(-5, abs=0.3)


def test_an_aircraft_without_a_rudder_tracks_its_setpoint():
    flight = Flight({})
    derivatives = np.reshape(flight.controller.values["airframe.control_derivatives"], (3, 3))
    parameter_overrides = {
        "airframe.control_derivatives": (derivatives * [1, 1, 0]).ravel().tolist()
    }
    flight.controller = AttitudeController(flight.controller.values | parameter_overrides)
    assert np.abs(flight.run(12)["command"][:, 2]).max() < 1e-6
    assert flight.measure_rms_error() < 0.3


def test_turbulence_causes_no_rollback():
    for seed, vehicle in enumerate(AIRCRAFT_NAMES * 2):
        flight = Flight({}, vehicle=vehicle, seed=seed, turbulence="moderate")
        flight.run(12)  # the cold start, whose bandwidth is low by design
        assert flight.measure_rms_error(120) < 0.3 and flight.rollback_count == 0
