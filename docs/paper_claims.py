"""Tests the paper's three claims for update law (25), and prints the figures of docs/irl.md.

Usage: ./run python docs/paper_claims.py

Gains are tuned on `TUNING_SEEDS`, and every figure is measured on `SEEDS`.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import product
from typing import Any

import numpy as np
from reference_plants import (
    DT,
    PLANTS,
    Plant,
    Trial,
    advance_state,
    compute_cost_ratio,
    compute_optimal_weights,
    create_critic,
    create_dither,
    is_stabilizing,
    run_trial,
    sample_destabilizing_weights,
)
from scipy.stats import quantile_test
from tabulate import tabulate

from irl_control.bench.loop import run_closed_loop
from irl_control.control.attitude.controller import AttitudeController
from irl_control.errors import ParameterError
from irl_control.learning.critic import UpdateLaw
from irl_control.plants.aircraft.plant import AircraftPlant

SEEDS, TUNING_SEEDS = range(10), (100, 101)
# The paper's α, q₂ and k₂. It gives no K₂. That biases W towards 0, so it is negligible here.
PAPER_LAW = UpdateLaw(rate=16.1, bellman_exponent=0.1, stabilizing_exponent=0.01, leak=1e-9)
INTERVALS = (1, 100)  # T, in samples; the first is the paper's
RESIDUALS = ("weight_error", "bellman_error", "state_norm")
MAX_SETTLED_ERROR = 5.0  # degrees, the norm over three axes in a successful flight


def replace_law(trial: Trial, **changes: Any) -> Trial:
    """Return `trial` with `changes` to the fields of its `law`."""
    return replace(trial, law=replace(trial.law, **changes))


def measure_residuals(trial: Trial, residual: str, seeds: Iterable[int] = SEEDS) -> np.ndarray:
    """Return the field `residual` of the `Result` for each seed."""
    return np.array([getattr(run_trial(replace(trial, seed=seed)), residual) for seed in seeds])


def find_best_gain(compute_loss: Callable[[float], float], max_exponent: int = 6) -> float:
    """Return the gain from 0.001 to 10^`max_exponent` with the least loss, to 1/8 of a decade."""
    compute_log_loss = cache(lambda exponent: compute_loss(10.0**exponent))
    best: float = min(range(-3, max_exponent + 1), key=compute_log_loss)
    for step in (0.5, 0.25, 0.125):
        best = min(best, max(best - step, -3), min(best + step, max_exponent), key=compute_log_loss)
    return 10.0**best


def tune_gain(trial: Trial, residual: str, name: str = "rate") -> Trial:
    """Return `trial` with the value of its law's field `name` that minimises `residual`."""

    def compute_loss(gain: float) -> float:
        return measure_residuals(replace_law(trial, **{name: gain}), residual, TUNING_SEEDS).mean()

    return replace_law(trial, **{name: find_best_gain(compute_loss)})


def format_ratios(numerators: np.ndarray, denominators: np.ndarray) -> str:
    """Return the median paired ratio and its 95 % confidence interval. Two divergences count 1."""
    ratios = np.divide(
        numerators, denominators, out=np.ones(len(numerators)), where=numerators != denominators
    )
    low, high = quantile_test(ratios).confidence_interval(0.95)
    return f"{np.median(ratios):.3g} [{low:.3g}, {high:.3g}]"


def print_table(title: str, headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print `rows` under `title`, with three significant digits."""
    print(f"{title}\n\n{tabulate(rows, headers, floatfmt='.3g')}\n", flush=True)


# The paper's flight.


def create_flight(
    overrides: dict[str, Any], seed: int = 0, turbulence: str = "none"
) -> tuple[AircraftPlant, AttitudeController]:
    """Return Section IV's plant and controller. No supervisor restores the weights."""
    vehicle = AircraftPlant.load_vehicle("aerosonde")
    scenario = AircraftPlant.load_scenario("paper").with_conditions({"turbulence": turbulence})
    parameters = AircraftPlant.get_controller_parameters(vehicle, scenario)
    parameters |= {"profile": "paper", "supervisor.enabled": False} | overrides
    return AircraftPlant(vehicle, scenario, seed), AttitudeController(parameters)


def measure_settled_error(plant: AircraftPlant, controller: AttitudeController) -> float:
    """Fly for 15 s, and return the norm of the settled errors in degrees; inf if lost."""
    run_closed_loop(plant, controller, 15.0)
    return math.inf if plant.is_lost else math.hypot(*plant.get_score()["settled_error_deg"])


def record_flight_values(overrides: dict[str, Any]) -> tuple[np.ndarray, np.ndarray]:
    """Return the value Wᵀϑ every 10 ms of the flight, and the final weights."""
    plant, controller = create_flight(overrides)
    values = []
    for _ in range(1500):
        run_closed_loop(plant, controller, 0.01)
        values.append(controller.get_signals()["value"])
    return np.array(values), controller.get_weights()["critic"].copy()


@cache
def sample_flight_weights(seed: int) -> np.ndarray:
    """Return normal weights, of the learned weights' RMS, that lose the aircraft if held fixed."""
    plant, controller = create_flight({})
    measure_settled_error(plant, controller)
    learned_weights, rng = controller.get_weights()["critic"], np.random.default_rng(seed)
    while True:
        weights = rng.normal(0.0, np.sqrt(np.mean(learned_weights**2)), learned_weights.shape)
        plant, controller = create_flight({"paper.rate": 0.0})
        controller.load_weights({"critic": weights})
        if measure_settled_error(plant, controller) == math.inf:
            return weights


# Claim 1: no stabilising initial policy is needed.


def count_stabilized_runs(plant: Plant, law: UpdateLaw, is_random: bool) -> int:
    """Count the seeds for which the RMS state from 30 to 40 s is below its initial norm, 1."""
    success_count = 0
    for seed in SEEDS:
        weights = sample_destabilizing_weights(plant, seed) if is_random else (0.0, 0.0, 0.0)
        trial = Trial(plant, law, seed, duration=40.0, initial_weights=weights)
        success_count += run_trial(trial).state_norm < 1.0
    return success_count


def fit_least_squares(plant: Plant, initial_weights: Sequence[float], seed: int) -> np.ndarray:
    """Return the result of `Critic.fit`, or `initial_weights` if it fails.

    The data are 2 s of the optimal policy with dither, so only the initial weights can fail it.
    """
    critic = create_critic(plant, interval=20)
    critic.weights = compute_optimal_weights(plant)
    states, inputs = [(1.0, -1.0)], []
    for dither in create_dither(seed, 2000):
        inputs.append(critic.policy(states[-1]) + dither)
        states.append(advance_state(plant, *states[-1], inputs[-1][0]))
    critic.weights = initial_weights
    try:
        critic.fit(states, inputs, DT)
    except ParameterError:
        pass
    return critic.weights


def count_stabilizing_fits(plant: Plant, is_random: bool) -> int:
    """Count the seeds for which least-squares policy iteration finds a stabilising policy."""
    success_count = 0
    for seed in SEEDS:
        weights = sample_destabilizing_weights(plant, seed) if is_random else (0.0, 0.0, 0.0)
        success_count += is_stabilizing(plant, fit_least_squares(plant, weights, seed))
    return success_count


def count_successful_flights(overrides: dict[str, Any], is_random: bool) -> int:
    """Count the seeds of light turbulence for which the flight settles."""
    success_count = 0
    for seed in SEEDS:
        plant, controller = create_flight(overrides, seed, "light")
        if is_random:
            controller.load_weights({"critic": sample_flight_weights(seed)})
        success_count += measure_settled_error(plant, controller) < MAX_SETTLED_ERROR
    return success_count


def report_initial_policy_claim() -> None:
    """Print the success counts from zero and from destabilising weights."""
    variants: list[dict[str, Any]] = [{}, {"rate": 100.0}, {"stabilizing_term": False}]
    starts = {"zero": False, "destabilising": True}
    rows = []
    for (name, plant), (start, is_random) in product(PLANTS.items(), starts.items()):
        laws = [replace(PAPER_LAW, **changes) for changes in variants]
        counts = [count_stabilized_runs(plant, law, is_random) for law in laws]
        rows.append([name, start, *counts, count_stabilizing_fits(plant, is_random)])
    for start, is_random in starts.items():
        overrides = [{f"paper.{key}": value for key, value in v.items()} for v in variants]
        rows.append(["flight", start, *(count_successful_flights(o, is_random) for o in overrides)])
    headers = ("Plant", "Weights", "α = 16.1", "α = 100", "No stabilizing_term", "Least squares")
    print_table(f"1. Stabilised runs of {len(SEEDS)}", headers, rows)


# Claim 2: the weights converge to near their ideal values.


def measure_optimality(trial: Trial, seeds: Sequence[int] = SEEDS) -> tuple[float, float]:
    """Return the medians of the weight error, and of the final policy's cost over the optimum."""
    results = [run_trial(replace(trial, seed=seed)) for seed in seeds]
    optimal_weights = compute_optimal_weights(trial.plant)
    cost_ratios = [compute_cost_ratio(trial.plant, r.weights, optimal_weights) for r in results]
    return float(np.median([r.weight_error for r in results])), float(np.median(cost_ratios))


def tune_rate_and_interval(trial: Trial) -> Trial:
    """Return `trial` with the α and T that minimise the weight error."""
    candidates = [tune_gain(replace(trial, interval=n), "weight_error") for n in INTERVALS]
    return min(candidates, key=lambda c: measure_residuals(c, "weight_error", TUNING_SEEDS).mean())


def create_bias_trials(plant: Plant) -> dict[str, Trial]:
    """Return trials that start at W*: the Bellman term alone, then with one addition each."""
    law = replace(PAPER_LAW, rate=100.0, stabilizing_term=False, saturation_term=False)
    weights = tuple(compute_optimal_weights(plant))
    trial = Trial(plant, law, interval=20, excitation="resets", initial_weights=weights)
    return {
        "bellman_term": trial,
        "+ saturation_term": replace_law(trial, saturation_term=True),
        "+ stabilizing_term": replace_law(trial, stabilizing_term=True),
        "+ K₂ = 0.001": replace_law(trial, leak=0.001),
        "dither for resets": replace(trial, excitation="dither"),
    }


def report_convergence_claim() -> None:
    """Print the distance from the optimum, and the cause of each bias."""
    rows = []
    for name, plant in PLANTS.items():
        dither, resets = Trial(plant, PAPER_LAW), Trial(plant, PAPER_LAW, excitation="resets")
        for label, trial in {
            "dither, paper's": dither,
            "dither, tuned K₂": tune_gain(dither, "weight_error", "leak"),
            "dither, tuned": tune_rate_and_interval(dither),
            "resets, tuned": tune_rate_and_interval(resets),
            "resets, tuned, no saturation_term": tune_rate_and_interval(
                replace_law(resets, saturation_term=False)
            ),
        }.items():
            later_errors = measure_residuals(replace(trial, duration=200.0), "weight_error")
            settings = [name, label, trial.law.rate, trial.interval * DT, trial.law.leak]
            rows.append([*settings, *measure_optimality(trial), np.median(later_errors)])
        optimal_weights = compute_optimal_weights(plant)
        fits = np.array([fit_least_squares(plant, 2.0 * optimal_weights, seed) for seed in SEEDS])
        errors = np.linalg.norm(fits - optimal_weights, axis=1) / np.linalg.norm(optimal_weights)
        cost_ratio = np.median([compute_cost_ratio(plant, fit, optimal_weights) for fit in fits])
        settings = [name, "least squares from 2 W*", None, 0.02, None]
        rows.append([*settings, np.median(errors), cost_ratio])
    headers = ("Plant", "Setting", "α", "T", "K₂", "Weight error", "Cost ratio", "At 200 s")
    print_table("2a. Medians after 100 s from zero weights", headers, rows)

    rows = []
    for name, plant in PLANTS.items():
        trials = create_bias_trials(plant)
        errors = [measure_residuals(trial, "weight_error") for trial in trials.values()]
        rows.append([name, *np.median(errors, axis=1)])
    print_table("2b. Median weight error after 100 s from W*", ("Plant", *trials), rows)

    values, weights = record_flight_values({})
    change = record_flight_values({"paper.bellman_term": False})[1] - weights
    print(
        f"2c. In the paper's flight the value is negative in {np.mean(values < 0.0):.0%} of the"
        " samples, and the weights without bellman_term differ by"
        f" {np.linalg.norm(change) / np.linalg.norm(weights):.2%}.\n"
    )


# Claim 3: the variable gain gives a smaller residual set.


def measure_flight_errors(is_variable: bool, rate: float, seeds: Iterable[int]) -> np.ndarray:
    """Return the settled error for each seed of light turbulence."""
    overrides = {"paper.variable_gain": is_variable, "paper.rate": rate}
    return np.array([measure_settled_error(*create_flight(overrides, s, "light")) for s in seeds])


def compare_gains(trial: Trial, residual: str) -> list[object]:
    """Return the variable gain's `residual` over the constant gain's, at equal and at best α."""
    constant = replace_law(
        trial, variable_gain=False, bellman_exponent=0.0, stabilizing_exponent=0.0
    )  # with zero exponents, all comparisons share the cached runs
    tuned = [tune_gain(trial, residual), tune_gain(constant, residual)]
    measure = partial(measure_residuals, residual=residual)
    return [
        format_ratios(measure(trial), measure(constant)),
        format_ratios(*map(measure, tuned)),
        *(tuned_trial.law.rate for tuned_trial in tuned),
    ]


def report_variable_gain_claim() -> None:
    """Print the paired ratios of the residuals, for the paper's exponents and for larger ones."""
    rows = []
    for (q2, k2), (name, plant) in product([(0.1, 0.01), (0.5, 0.5)], PLANTS.items()):
        trial = Trial(plant, replace(PAPER_LAW, bellman_exponent=q2, stabilizing_exponent=k2))
        rows += [[name, q2, k2, r, *compare_gains(trial, r)] for r in RESIDUALS]
    law = replace(PAPER_LAW, saturation_term=False)  # the setting in which the weights converge
    for name, plant in PLANTS.items():
        trial = Trial(plant, law, interval=20, excitation="resets")
        comparison = compare_gains(trial, "weight_error")
        rows.append([f"{name}, resets", 0.1, 0.01, "weight_error", *comparison])
    flight_rates = [
        find_best_gain(lambda rate, v=v: measure_flight_errors(v, rate, TUNING_SEEDS).mean(), 4)
        for v in (True, False)
    ]
    ratios = [
        format_ratios(*map(partial(measure_flight_errors, seeds=SEEDS), (True, False), rates))
        for rates in ([PAPER_LAW.rate] * 2, flight_rates)
    ]
    rows.append(["flight", 0.1, 0.01, "settled error", *ratios, *flight_rates])
    headers = ("Plant", "q₂", "k₂", "Residual", "α = 16.1", "Best α", "α variable", "α constant")
    print_table("3. Variable over constant gain: median [95 % interval]", headers, rows)


if __name__ == "__main__":
    report_initial_policy_claim()
    report_convergence_claim()
    report_variable_gain_claim()
