"""Identifies an aircraft from a run in closed loop: estimates, a vehicle file and weights."""

import math

import numpy as np

from irl_control.analysis.identification.aircraft import quantities
from irl_control.analysis.identification.aircraft.estimation import (
    FittedModel,
    convert_to_airspeed,
    fit_model,
)
from irl_control.analysis.identification.aircraft.flight_record import create_flight_record
from irl_control.analysis.identification.aircraft.parameters import (
    CRUISE_ALPHA,
    DELAY,
    LOG_LAG,
    PITCH,
    ROLL,
    YAW,
)
from irl_control.analysis.identification.aircraft.prior import MAX_CRUISE_ALPHA
from irl_control.analysis.identification.aircraft.quantities import (
    AXIS_NAMES,
    MAX_PRIMARY_HALF_WIDTH,
)
from irl_control.analysis.identification.aircraft.samples import (
    FlightSamples,
    read_flight_samples,
)
from irl_control.analysis.identification.aircraft.validation import (
    HORIZON,
    measure_excitation,
    predict_rates,
)
from irl_control.analysis.identification.result import INTERVAL_FACTOR, Identification
from irl_control.analysis.run import Run
from irl_control.errors import ParameterError
from irl_control.mixer import RUDDER_ELEVATOR
from irl_control.signals import SURFACE_NAMES
from irl_control.vehicles.aircraft import AIRCRAFT

# Of a rate's variance, the least that was commanded or is predicted. Level flight in turbulence has
# under 0.15, and a flight with manoeuvres over 0.6.
_MIN_EXCITATION = 0.3
_MIN_R_SQUARED = 0.2  # of the best axis; a flight with manoeuvres has over 0.6 in moderate gusts
_MAX_LATENCY = 0.3  # s of delay and lag, with which nobody could fly a small aircraft
_MAX_PRECISE_HALF_WIDTH = 0.15  # relative; a wider interval gets advice
LINK_DELAY = 0.02  # s, assumed from an autopilot's gyro through a companion computer and back
_MANOEUVRES = (
    "roll the wings quickly from 20° left to 20° right and back",
    "pull and push the nose quickly by 10°",
    "kick the rudder left and right for half a second each, with the wings level",
)


def identify_aircraft(run: Run) -> Identification:
    """Return what `run` determines of its aircraft. Raises `BagError` if it lacks a signal."""
    result = Identification()
    samples = read_flight_samples(run, result.notes)
    fit = fit_model(samples)
    result.predictions = predict_rates(
        create_flight_record(samples, fit.record.period), fit.training_values
    )
    r_squared = [prediction.r_squared for prediction in result.predictions] or [math.nan] * 3
    axes = _select_determined_axes(samples, fit, r_squared, result.advice)
    if axes and (not _is_flyable(fit) or all(value < _MIN_R_SQUARED for value in r_squared)):
        axes = []
        result.advice.append(
            "The rates do not follow the commands, so no model is shown. Check that these "
            "commands moved the surfaces. Fly sharper manoeuvres in calmer air, and if the "
            "autopilot oscillates, fly by hand."
        )
    fit = convert_to_airspeed(fit, samples.cruise_airspeed)
    result.estimates += quantities.list_effectiveness(fit, axes)
    undetermined_titles = []
    for estimate in quantities.list_stability_derivatives(fit, axes):
        if quantities.is_determined(estimate.value, estimate.standard_deviation):
            result.estimates.append(estimate)
        else:
            undetermined_titles.append(estimate.title.lower())
    if undetermined_titles:
        result.notes.append(
            f"The flight does not determine: {', '.join(undetermined_titles)}. A vehicle file "
            "has the values that fit best."
        )
    if axes:
        result.estimates += quantities.list_servo_estimates(samples, fit)
    result.estimates += quantities.list_trim_estimates(samples)
    result.estimates += quantities.list_mode_estimates(fit) if axes else ()
    result.estimates += quantities.list_peak_estimates(samples, fit)
    result.notes += _list_method_notes(samples, fit, bool(result.predictions))

    estimates = {estimate.name: estimate.value for estimate in result.estimates}
    result.summary = {
        "control_effectiveness": [
            estimates.get(f"{axis}_per_{surface}", 0.0 if index in axes else None)
            for axis in AXIS_NAMES
            for index, surface in enumerate(SURFACE_NAMES)
        ],
        "cruise_airspeed": samples.cruise_airspeed,
        "delay_s": max(estimates["delay"], 0.0) if axes else None,
        "servo_lag_s": estimates.get("servo_lag"),
        "fit": r_squared,
    }
    if PITCH in axes and (YAW if samples.mixer == RUDDER_ELEVATOR else ROLL) in axes:
        _add_files(run, samples, fit, axes, result)
    return result


def _is_flyable(fit: FittedModel) -> bool:
    """Return whether such an aircraft could fly. A fit to a limit cycle often could not."""
    latency = fit.values[DELAY] + math.exp(fit.values[LOG_LAG])
    return latency <= _MAX_LATENCY and abs(fit.values[CRUISE_ALPHA]) < 0.99 * MAX_CRUISE_ALPHA


def _select_determined_axes(
    samples: FlightSamples, fit: FittedModel, r_squared: list[float], advice: list[str]
) -> list[int]:
    """Return the axes whose surface has an estimate, and add advice on what to fly."""
    axes, excitations = [], measure_excitation(fit.record, fit.values)
    has_primary_failure = False  # whether roll or pitch was excited, and is still undetermined
    for axis, (name, surface) in enumerate(zip(AXIS_NAMES, SURFACE_NAMES)):
        remedy = f"At cruise and at a safe height, {_MANOEUVRES[axis]}, ten times."
        value, deviation = quantities.estimate_coefficient(fit, axis, axis)
        if axis == YAW and fit.record.mixer != RUDDER_ELEVATOR:  # its equation is coupled to roll's
            is_determined = ROLL in axes and quantities.is_determined(value, deviation)
        else:
            is_determined = quantities.is_determined(value, deviation, MAX_PRIMARY_HALF_WIDTH)
        if axis == ROLL and fit.record.mixer == RUDDER_ELEVATOR:
            continue
        if axis == YAW and samples.rudder_mix:
            advice.append(
                f"Yaw was not excited: the rudder only followed the aileron, by "
                f"{samples.rudder_mix:.2f} times its angle, and counts as a part of it. {remedy}"
            )
        elif np.ptp(fit.record.fine_commands[:, axis]) < 1e-6:
            exception = " Ignore this if the aircraft has none." if axis == YAW else ""
            advice.append(
                f"{name.title()} was not excited: the {surface} never moved. {remedy}{exception}"
            )
        elif excitations[axis] < _MIN_EXCITATION and not r_squared[axis] > _MIN_EXCITATION:
            advice.append(
                f"{name.title()} was not excited: it moved only with gusts and noise. {remedy}"
            )
        elif not is_determined:
            has_primary_failure |= axis != YAW
            advice.append(
                f"{name.title()} was not excited enough to separate the {surface}'s effect from "
                f"the gusts and the other surfaces. {remedy}"
            )
        else:
            axes.append(axis)
            if (half_width := INTERVAL_FACTOR * deviation / abs(value)) > _MAX_PRECISE_HALF_WIDTH:
                advice.append(
                    f"The {surface}'s effect is known only to ±{100 * half_width:.0f} %. {remedy}"
                )
    if has_primary_failure:
        advice.append("If the log has a fault or a crash, leave that out with --start and --end.")
    if has_primary_failure and samples.command_time_resolution:
        advice.append(
            f"The commands were logged at {1.0 / samples.command_time_resolution:.0f} Hz, which is "
            "too slow for a fast autopilot or an agile aircraft. Fly in manual mode, or log faster."
        )
    return axes


def _list_method_notes(samples: FlightSamples, fit: FittedModel, has_model: bool) -> list[str]:
    gyro, record = samples.rates_frd, fit.record
    notes = [
        f"Of {len(gyro.time) * gyro.period:.0f} s in flight, the fit used "
        f"{record.is_valid.sum() * record.period:.0f} s. The gyro was recorded at "
        f"{1.0 / gyro.period:.0f} Hz, so a vibration above {0.5 / gyro.period:.0f} Hz appears at "
        "its alias."
    ]
    if has_model:
        notes.append(
            f"Each prediction runs for {HORIZON:g} s on the commands and the airspeed alone. It "
            "cannot know the gusts, so turbulence lowers R² even for an exact model."
        )
    return notes


def _add_files(
    run: Run, samples: FlightSamples, fit: FittedModel, axes: list[int], result: Identification
) -> None:
    from irl_control.analysis.identification.aircraft import outputs  # it imports the controller

    estimates = {estimate.name: estimate.value for estimate in result.estimates}
    notes, delay = [], estimates["delay"]
    if not (surface_limit := run.parameters.get(AIRCRAFT.limit_parameter)):
        surface_limit = min(float(np.abs(samples.commands.values).max()), 0.5 * math.pi)
        notes.append(
            f"The file's surface limit is the largest command that was flown, "
            f"{math.degrees(surface_limit):.1f}°. Give the real one with "
            f"--set {AIRCRAFT.limit_parameter}=RAD."
        )
    if run.autopilot or samples.has_pilot_commands:
        delay = max(delay, 0.0) + LINK_DELAY
        notes.append(
            f"The file's delay has {1e3 * LINK_DELAY:.0f} ms added for the link to a companion "
            "computer, which the log cannot show. The controller measures the real delay in flight."
        )
    if YAW not in axes:
        notes.append("The file has no rudder, so the controller will leave it centred.")
    content = outputs.create_vehicle_file(fit, axes, estimates, surface_limit, delay)
    is_whole_loop = run.has_trace and not samples.has_pilot_commands
    try:
        result.weights = outputs.create_weights(fit, axes, content, is_delay_final=is_whole_loop)
    except ParameterError as error:
        result.advice.append(f"No aircraft has these estimates, so there is no file: {error}")
    else:
        result.vehicle = content
        result.notes += notes
