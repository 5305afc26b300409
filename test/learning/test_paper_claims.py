"""The findings of docs/paper_claims.py, and the reference solutions on which they depend."""

import sys
from dataclasses import replace

import numpy as np
import pytest
from scipy.integrate import quad
from support.paths import ROOT

sys.path.append(str(ROOT / "docs"))

import paper_claims as claims
import reference_plants as plants
from paper_claims import PAPER_LAW
from reference_plants import DT, FEATURES, PLANTS, Trial, compute_optimal_weights, run_trial

each_plant = pytest.mark.parametrize("plant", PLANTS.values(), ids=PLANTS)


@pytest.mark.parametrize("name", PLANTS)
def test_the_optimal_weights_solve_the_hjb_equation(name):
    plant = PLANTS[name]
    weights, limit = compute_optimal_weights(plant), plant.input_limit
    tolerance = 1e-9 if plant.is_nonlinear else 0.02  # the Riccati equation ignores the limit
    for state in plants.sample_initial_states(0, 20):
        gradient = weights @ FEATURES.jacobian(state)
        slope = plants.compute_input_gain(plant, state[0]) * gradient[1]
        command = -limit * np.tanh(slope / (2.0 * limit))
        cost = state @ state + quad(lambda v: 2.0 * limit * np.arctanh(v / limit), 0, command)[0]
        derivative = np.array(plants.compute_derivative(plant, *state, command))
        value_decrease = plants.DISCOUNT * weights @ FEATURES.values(state) - gradient @ derivative
        assert value_decrease == pytest.approx(cost, rel=tolerance)
        assert name == "pendulum" or state @ derivative < 0.0  # Assumption 5


@each_plant
def test_the_cost_ratio_is_1_only_for_the_optimal_policy(plant):
    weights = compute_optimal_weights(plant)
    assert plants.compute_cost_ratio(plant, weights, weights) == pytest.approx(1.0, abs=0.005)
    for scale in (0.8, 1.5):
        assert plants.compute_cost_ratio(plant, scale * weights, weights) > 1.005
    assert plants.is_stabilizing(plant, weights) and not plants.is_stabilizing(plant, np.zeros(3))


@each_plant
@pytest.mark.parametrize("excitation", ["dither", "resets"])
def test_the_compiled_loop_matches_critic_step(plant, excitation):
    law = replace(PAPER_LAW, regressor_gain=0.01, leak=0.001)
    critic = plants.create_critic(plant, law, interval=20)
    initial_states = plants.sample_initial_states(0, 2)
    for sample, dither in enumerate(plants.create_dither(0, 1500) * (excitation == "dither")):
        if sample == 0 or (excitation == "resets" and sample == plants.RESET_PERIOD):
            state = initial_states[sample // plants.RESET_PERIOD]
            critic.restart()
        state = plants.advance_state(plant, *state, critic.step(state, DT)[0] + dither)
    result = run_trial(Trial(plant, law, interval=20, duration=1.5, excitation=excitation))
    assert result.weights == pytest.approx(critic.weights, rel=1e-9)


def test_the_gain_search_finds_a_minimum_to_an_eighth_of_a_decade():
    best_rate = claims.find_best_gain(lambda rate: abs(np.log10(rate / 40.0)))
    assert abs(np.log10(best_rate / 40.0)) <= 1 / 16


@each_plant
@pytest.mark.parametrize("is_random", [False, True])
def test_the_stabilizing_term_needs_no_stabilizing_initial_weights(plant, is_random):
    assert claims.count_stabilized_runs(plant, PAPER_LAW, is_random) >= 9
    law = replace(PAPER_LAW, stabilizing_term=False)
    assert claims.count_stabilized_runs(plant, law, is_random) <= 1


@each_plant
def test_least_squares_needs_stabilizing_initial_weights(plant):
    weights = compute_optimal_weights(plant)
    assert not plants.is_stabilizing(plant, claims.fit_least_squares(plant, np.zeros(3), 0))
    assert claims.fit_least_squares(plant, 2.0 * weights, 0) == pytest.approx(weights, abs=0.03)


@pytest.mark.parametrize("is_enabled", [True, False])
def test_the_flight_recovers_from_destabilizing_weights_only_with_that_term(is_enabled):
    plant, controller = claims.create_flight({"paper.stabilizing_term": is_enabled})
    controller.load_weights({"critic": claims.sample_flight_weights(0)})
    error = claims.measure_settled_error(plant, controller)
    assert (error < claims.MAX_SETTLED_ERROR) == is_enabled


@each_plant
def test_the_weight_error_grows_with_the_papers_settings(plant):
    trial = Trial(plant, PAPER_LAW)
    weight_error, cost_ratio = claims.measure_optimality(trial, seeds=[0])
    assert weight_error > 0.9 and cost_ratio > 1.3
    assert run_trial(replace(trial, duration=400.0)).weight_error > 1.3 * weight_error


def test_a_tuned_leak_gives_a_nearly_optimal_policy_but_not_the_optimal_weights():
    trial = Trial(PLANTS["linear"], replace(PAPER_LAW, leak=0.056))
    weight_error, cost_ratio = claims.measure_optimality(trial, seeds=[0])
    assert weight_error > 0.4 and cost_ratio < 1.2


@each_plant
def test_the_weights_converge_with_resets_and_without_the_saturation_term(plant):
    law = replace(PAPER_LAW, rate=1000.0, saturation_term=False)
    trial = Trial(plant, law, interval=100, excitation="resets")
    weight_error, cost_ratio = claims.measure_optimality(trial, seeds=[0])
    assert weight_error < 0.1 and cost_ratio < 1.05


@pytest.mark.parametrize("name", PLANTS)
def test_each_addition_to_the_bellman_term_biases_the_weights(name):
    trials = claims.create_bias_trials(PLANTS[name])
    errors = {label: run_trial(trial).weight_error for label, trial in trials.items()}
    assert errors.pop("bellman_term") < 0.005
    # Under Assumption 5 the stabilising term is inactive at the optimal weights.
    assert (errors.pop("+ stabilizing_term") > 0.005) == (name == "pendulum")
    assert min(errors.values()) > 0.05


def test_the_flights_weights_are_not_a_value_function():
    values, weights = claims.record_flight_values({})
    change = claims.record_flight_values({"paper.bellman_term": False})[1] - weights
    assert np.mean(values < 0.0) > 0.05
    assert np.linalg.norm(change) < 0.01 * np.linalg.norm(weights)


@each_plant
def test_the_variable_gain_trades_state_for_weight_error_at_equal_rate(plant):
    trial = Trial(plant, PAPER_LAW)
    variable, constant = run_trial(trial), run_trial(claims.replace_law(trial, variable_gain=False))
    assert 0.97 < variable.weight_error / constant.weight_error < 1.0
    assert 1.0 < variable.state_norm / constant.state_norm < 1.03
    assert variable.bellman_error == pytest.approx(constant.bellman_error, rel=0.02)


def test_the_variable_gain_does_not_lower_the_weight_error_at_the_best_rate():
    trial = Trial(PLANTS["linear"], PAPER_LAW)
    variable, constant = (
        run_trial(claims.tune_gain(claims.replace_law(trial, variable_gain=v), "weight_error"))
        for v in (True, False)
    )
    assert variable.weight_error == pytest.approx(constant.weight_error, rel=0.01)
