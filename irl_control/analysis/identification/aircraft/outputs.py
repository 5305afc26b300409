"""The vehicle file and the weights of an identified aircraft."""

import math
from typing import Any

import numpy as np

from irl_control.analysis.identification.aircraft import parameters as names
from irl_control.analysis.identification.aircraft.estimation import FittedModel
from irl_control.analysis.identification.aircraft.quantities import AXIS_NAMES, estimate_coefficient
from irl_control.analysis.identification.result import INTERVAL_FACTOR
from irl_control.control.attitude.adaptive import model as law
from irl_control.control.attitude.adaptive.identification import MAX_RESIDUE
from irl_control.control.attitude.adaptive.prior import UNKNOWN_DELAY_DEVIATION, create_prior
from irl_control.control.attitude.controller import AttitudeController
from irl_control.formats.weights_file import describe_weights
from irl_control.mixer import MIXERS
from irl_control.plants.aircraft.plant import AircraftPlant
from irl_control.signals import SURFACE_NAMES

_SIGNIFICANT_DIGITS = 4
# Of the law's prior standard deviation. It keeps a margin for another payload or air density.
_MIN_UNCERTAINTY = 0.25


def select_coefficients(fit: FittedModel, axes: list[int]) -> tuple[np.ndarray, np.ndarray]:
    """Return the coefficients and their standard deviations, by axis and term.

    A coupling term whose interval holds 0 is 0, and so is a surface that is not in `axes`.
    """
    values, deviations = np.transpose(
        [
            [estimate_coefficient(fit, axis, term) for term in range(names.PRESSURE)]
            for axis in range(3)
        ],
        (2, 0, 1),
    )
    is_kept = np.abs(values) > INTERVAL_FACTOR * deviations
    is_kept[:, names.RATES : names.SIDESLIP] |= np.eye(3, dtype=bool)
    is_kept[[names.ROLL, names.YAW], names.SIDESLIP] = is_kept[names.PITCH, names.ALPHA] = True
    is_kept[:, : names.RATES] &= np.isin(range(3), axes)
    return values * is_kept + 0.0, deviations


def create_vehicle_file(
    fit: FittedModel,
    axes: list[int],
    estimates: dict[str, float],
    surface_limit: float,
    delay: float,
) -> dict[str, Any]:
    """Return the keys of docs/vehicles.md. `surface_limit` is in rad, and `delay` in s."""
    coefficients, _ = select_coefficients(fit, axes)
    trim = [
        estimates.get(f"{name}_trim", 0.0) * (axis in axes)
        for axis, name in enumerate(SURFACE_NAMES)
    ]
    content = {
        "cruise_airspeed": fit.record.cruise_airspeed,
        "surface_limit_deg": math.degrees(surface_limit),
        "control_effectiveness": coefficients[:, : names.RATES],
        "damping": coefficients[:, names.RATES : names.SIDESLIP],
        "stiffness": coefficients[range(3), [names.SIDESLIP, names.ALPHA, names.SIDESLIP]],
        "flow_relaxation": fit.values[[names.ALPHA_RELAXATION, names.SIDESLIP_RELAXATION]],
        "trim": np.clip(trim, -0.9 * surface_limit, 0.9 * surface_limit),
        "delay": np.clip(delay, 0.0, law.MAX_DELAY),
        "servo_lag": estimates["servo_lag"],
    }
    if "vibration_frequency" in estimates:
        content["vibration_frequency_hz"] = estimates["vibration_frequency"]
        content["vibration_amplitude_deg_s"] = math.degrees(estimates["vibration_amplitude"])
    residues = np.array([estimates.get(f"{name}_mode_residue", 0.0) for name in AXIS_NAMES])
    if residues.any():
        frequencies = names.get_modes(fit.values)[:, names.MODE_FREQUENCY]
        content["mode_frequency_hz"] = frequencies * (residues != 0.0)
        content["mode_residue"] = np.clip(residues, -MAX_RESIDUE, MAX_RESIDUE)
    return {"mixer": MIXERS[fit.record.mixer]} | {
        key: _round_numbers(value) for key, value in content.items()
    }


def create_weights(
    fit: FittedModel, axes: list[int], content: dict[str, Any], is_delay_final: bool
) -> dict[str, Any]:
    """Return a weights file for the vehicle file `content`. Raises `ParameterError`.

    Unless `is_delay_final`, the law still searches for the delay, from that of `content`.
    """
    parameters = AircraftPlant.get_controller_parameters(AircraftPlant.resolve_vehicle(content))
    controller = AttitudeController(parameters)
    prior, weights = create_prior(controller.values), controller.get_weights()
    coefficients, coefficient_deviations = select_coefficients(fit, axes)
    derivatives, deviations = (
        prior.derivatives["mean"].copy(),
        np.full((3, law.COLUMN_COUNT), np.inf),
    )
    columns = [*range(law.FLOW), law.SIDESLIP, law.ALPHA]
    derivatives[:, columns], deviations[:, columns] = coefficients, coefficient_deviations
    derivatives[:, : law.RATES] = np.reshape(content["control_effectiveness"], (3, 3))
    cruise_alpha = fit.values[names.CRUISE_ALPHA]
    derivatives[:, law.ROLL_INTO_SIDESLIP] = cruise_alpha * derivatives[:, law.SIDESLIP]
    relaxation = np.array(content["flow_relaxation"])[[1, 0, 1]]
    derivatives[:, law.RELAXATION] = relaxation - law.WASHOUT_BANDWIDTH
    servo = (content["servo_lag"], content["delay"], fit.values[names.BACKLASH])
    for name, values, bounds in (
        ("derivatives", derivatives, prior.derivatives),
        ("servo", servo, prior.servo),
    ):
        weights[name][...] = np.clip(values, bounds["lower_bound"], bounds["upper_bound"])
    prior_deviations = np.maximum(prior.derivatives["standard_deviation"], 1e-9)
    uncertainties = np.clip(deviations / prior_deviations, _MIN_UNCERTAINTY, 1.0)
    weights["uncertainty"][: law.DERIVATIVE_COUNT] = uncertainties[
        law.UNKNOWN_AXES, law.UNKNOWN_COLUMNS
    ]
    weights["uncertainty"][law.LAG_INDEX] = 2.0 * _MIN_UNCERTAINTY
    weights["delay_deviation"][...] = 0.0 if is_delay_final else UNKNOWN_DELAY_DEVIATION
    modes = zip(content.get("mode_frequency_hz", ()), content.get("mode_residue", ()))
    rows = [
        (axis, math.tau * hz, residue, 0.0, 0.0) for axis, (hz, residue) in enumerate(modes) if hz
    ]
    weights["modes"][: len(rows)] = np.reshape(rows, (-1, law.MODE_COLUMN_COUNT))
    return describe_weights(controller)


def _round_numbers(value: Any) -> float | list[float]:
    numbers = [float(f"{number:.{_SIGNIFICANT_DIGITS}g}") + 0.0 for number in np.ravel(value)]
    return numbers if np.ndim(value) else numbers[0]
