"""Identifies a balancer from a run in closed loop: estimates, a vehicle file and weights."""

import numpy as np

from irl_control.analysis.identification.balancer.equations import Model, fit_model
from irl_control.analysis.identification.balancer.prediction import predict_rates, split_segments
from irl_control.analysis.identification.balancer.quantities import (
    Quantities,
    derive_quantities,
    has_back_emf,
)
from irl_control.analysis.identification.balancer.recording import Recording, extract_recording
from irl_control.analysis.identification.balancer.robot_file import RobotFacts, create_robot_file
from irl_control.analysis.identification.balancer.warm_start import create_weights
from irl_control.analysis.identification.balancer.windows import Windows
from irl_control.analysis.identification.result import (
    INTERVAL_FACTOR,
    Estimate,
    Identification,
    Prediction,
)
from irl_control.analysis.identification.vibration import find_spectral_peaks
from irl_control.analysis.run import Run
from irl_control.errors import BagError, ParameterError
from irl_control.plants.balancer.plant import BalancerPlant
from irl_control.vehicles.wheel_drives import DRIVE_PARAMETER, get_wheel_drive

_MIN_BAND_COUNT = 3  # of windows; the jackknife over the bands needs several
# The title and the unit of each quantity, in the order of the report. {} is the command's unit.
_DESCRIPTIONS = {
    "tilt_effectiveness": ("Tilt acceleration per command", "rad/s² per {}"),
    "wheel_effectiveness": ("Wheel acceleration per command", "rad/s² per {}"),
    "speed_gain": ("Wheel speed per command", ""),
    "turn_effectiveness": ("Turn acceleration per differential command", "rad/s² per {}"),
    "track_ratio": ("Differential wheel speed per turn rate", ""),
    "natural_frequency": ("Natural frequency on locked wheels", "rad/s"),
    "free_natural_frequency": ("Natural frequency on free wheels", "rad/s"),
    "lean_gain": ("Steady wheel acceleration per tilt", "1/s²"),
    "height_ratio": ("Height of the centre of percussion / wheel radius", ""),
    "damping": ("Back-EMF and viscous friction", "{} per rad/s"),
    "friction": ("Coulomb friction", "{}"),
    "dead_band": ("Dead band", "{}"),
    "balance_point": ("Measured tilt at the balance point", "rad"),
    "latency": ("Delay plus motor lag", "s"),
    "delay": ("Delay", "s"),
    "servo_lag": ("Motor lag", "s"),
    "mode_frequency": ("Structural mode in pitch", "Hz"),
}
_PEAK_TITLES = {
    "vibration_frequency": "Strongest vibration or oscillation",
    "second_vibration_frequency": "Next strongest",
}
_REQUIRED_SIGNALS = {
    "an IMU with an orientation or an accelerometer": ("tilt", "rate_y"),
    "both wheels' joint states": ("left_speed", "right_speed"),
    "both wheels' commands": ("left_torque", "right_torque"),
}
_DRIVE_ADVICE = (
    "Record 30 s or more on a level floor, clear of walls and hands, and step the speed between "
    "forward and backward every 2 s."
)
_TURN_ADVICE = (
    "Steering was not excited enough. While driving forward, step the turn rate between left and "
    "right every 1 to 2 s."
)


def identify_balancer(run: Run) -> Identification:
    """Return what `run` determines of its robot. Raises `BagError` if it lacks a sensor."""
    for description, names in _REQUIRED_SIGNALS.items():
        if not all(map(run.has_signal, names)):
            raise BagError(f"{run.path}: identifying a balancer needs {description}")
    drive = run.parameters.get(DRIVE_PARAMETER.name, DRIVE_PARAMETER.default)
    result = Identification(summary={"drive": drive, "delay_s": None, "servo_lag_s": None})
    recording = extract_recording(run)
    fit = recording and _fit_segments(recording, recording.segments, drive)
    if not (recording and fit):
        duration = recording.duration if recording else 0.0
        result.advice.append(
            f"The robot balances for only {duration:.1f} s between gaps. {_DRIVE_ADVICE}"
        )
        return result
    model, quantities = fit
    result.notes.append(
        f"The robot balances for {recording.duration:.1f} s of {run.duration:.1f} s, in "
        f"{len(recording.segments)} segment(s). Only those are used."
    )
    unit = get_wheel_drive(run.parameters).unit
    result.estimates = [
        Estimate(name, title, unit_format.format(unit), *quantities[name])
        for name, (title, unit_format) in _DESCRIPTIONS.items()
        if name in quantities
    ]
    result.estimates += _estimate_vibration(recording)
    _explain_missing_quantities(result, quantities, drive)
    if _has_response(quantities):
        values = _select_values(model, quantities)
        if "latency" in quantities:
            result.summary["delay_s"] = max(values["latency"] - values["servo_lag"], 0.0)
            result.summary["servo_lag_s"] = values["servo_lag"]
        result.predictions = _validate_model(recording, drive, result.notes)
        if facts := _find_facts(run, recording, values, result):
            _add_files(result, values, quantities, facts)
    return result


def _estimate_vibration(recording: Recording) -> list[Estimate]:
    """Return the strongest peaks of the gyro's spectrum, whatever excites them."""
    rates = np.column_stack([recording.tilt_rate, recording.turn_rate])
    return [
        Estimate(name, title, "Hz", peak.frequency, peak.standard_deviation)
        for (name, title), peak in zip(
            _PEAK_TITLES.items(), find_spectral_peaks(recording.time, rates)
        )
    ]


def _has_response(quantities: Quantities) -> bool:
    """Return whether the equation of the command is determined."""
    return "damping" in quantities or "speed_gain" in quantities


def _fit_segments(
    recording: Recording, segments: list[slice], drive: str
) -> tuple[Model, Quantities] | None:
    windows = Windows(recording, segments)
    if windows.band_count < _MIN_BAND_COUNT:
        return None
    with np.errstate(divide="ignore", invalid="ignore"):  # a quantity with a NaN is undetermined
        model = fit_model(recording, windows, has_speed_command=drive == "velocity")
        return model, derive_quantities(recording, windows, model)


def _select_values(model: Model, quantities: Quantities) -> dict[str, float]:
    """Return the physically possible coefficients nearest to the fit, and the quantities."""
    values = {name: float(replicates[0]) for name, replicates in model.items()}
    values |= {"servo_lag": 0.0, "backlash": 2.0 * values["half_backlash"]}
    values |= {name: quantity.value for name, quantity in quantities.items()}
    for name in values.keys() & {"damping", "friction", "dead_band", "backlash", "gravity"}:
        values[name] = max(values[name], 0.0)
    if "inertia" in values and "tilt_effectiveness" not in quantities:
        # The drive's time constant, inertia / (damping × lever), is at least a millisecond.
        lever_ratio = 1.0 + values["height_ratio"]
        values["inertia"] = max(values["inertia"], 1e-3 * values["damping"] * lever_ratio)
    for name, quantity_name in (("turn_inertia", "turn_effectiveness"), ("track_ratio",) * 2):
        if quantity_name not in quantities:
            values.pop(name, None)
    return values


def _validate_model(recording: Recording, drive: str, notes: list[str]) -> list[Prediction]:
    """Fit again without the validation intervals, and return the predictions on those."""
    fit = _fit_segments(recording, split_segments(recording)[0], drive)
    if not fit or not _has_response(fit[1]):
        notes.append(
            "Three quarters of the run do not determine the model, so it is not validated."
        )
        return []
    return predict_rates(recording, _select_values(*fit), _has_steering(fit[1]), notes)


def _has_steering(quantities: Quantities) -> bool:
    """Return whether the turn rate's response is determined, if only by the wheels' speed."""
    follows_speed = "speed_gain" in quantities or has_back_emf(quantities)
    return "turn_effectiveness" in quantities or (follows_speed and "track_ratio" in quantities)


def _explain_missing_quantities(result: Identification, quantities: Quantities, drive: str) -> None:
    if "natural_frequency" not in quantities:
        result.advice.append(
            f"The tilt was not excited enough. {_DRIVE_ADVICE} If the run has such steps, check "
            "imu.mounting, robot.left_reversed and robot.right_reversed."
        )
    elif not _has_response(quantities):
        result.advice.append(
            f"The response to the command was not excited enough. {_DRIVE_ADVICE} Check too that "
            f"the commands mean robot.drive = {drive}, and that positive ones drive forward."
        )
    elif drive != "velocity" and "tilt_effectiveness" not in quantities:
        result.advice.append(
            "Back-EMF dominates the motors' response, so the inertia looks like more delay and has "
            "no estimate. The files hold the best fit of both. Sharper speed steps separate them."
        )
    if not _has_steering(quantities):
        result.advice.append(_TURN_ADVICE)
    if "tilt_effectiveness" in quantities and has_back_emf(quantities):
        result.notes.append(
            "Back-EMF and inertia form a lag in series with the motor's own. The fit takes the "
            "longer of the two for the inertia's."
        )
    if "latency" in quantities and "servo_lag" not in quantities:
        result.notes.append(
            "The run shows only the sum of delay and motor lag, so all of it is counted as delay."
        )


def _find_facts(
    run: Run, recording: Recording, values: dict[str, float], result: Identification
) -> RobotFacts | None:
    """Return the recorded parameters that the files need, or add advice on the missing ones."""
    parameters, drive = run.parameters, result.summary["drive"]
    limit_name = get_wheel_drive(parameters).limit_parameter
    radius, separation = (parameters.get(f"robot.wheel_{key}") for key in ("radius", "separation"))
    if radius and not separation and "track_ratio" in values:
        separation = 2.0 * radius * values["track_ratio"]
        result.notes.append(f"Gyro and encoders give a wheel separation of {separation:.3g} m.")
    # A duty cycle and a wheel speed have the controller's default limits. A torque has none.
    defaults = {"robot.max_wheel_speed": 0.0}
    if np.abs(recording.commands).max() <= 1.0 + 1e-6:
        defaults["robot.max_voltage"] = 1.0
    limit = run.vehicle.get_command_limit(defaults | parameters)
    if radius and separation and limit:
        return RobotFacts(drive, radius, separation, limit)
    is_missing_by_name = {
        "robot.wheel_radius": not radius,
        "robot.wheel_separation": not separation and "track_ratio" not in values,
        limit_name: not limit and drive != "velocity",
    }
    options = [
        f"--set {name}=VALUE" for name, is_missing in is_missing_by_name.items() if is_missing
    ]
    result.advice.append(
        f"A vehicle file needs what the bag does not say: give {' '.join(options)}."
    )
    return None


def _add_files(
    result: Identification, values: dict[str, float], quantities: Quantities, facts: RobotFacts
) -> None:
    notes: list[str] = []
    content = create_robot_file(values, facts, notes)
    try:
        parameters = BalancerPlant.get_controller_parameters(BalancerPlant.resolve_vehicle(content))
    except ParameterError as error:
        result.advice.append(
            f"No real robot has these estimates, so there is no vehicle file: {error}. Check "
            "robot.wheel_radius, robot.drive and the unit of the commands."
        )
        return
    # Compensating for too much friction is positive feedback, so the weights get a lower bound.
    losses = {
        name: max(quantities[name].value - INTERVAL_FACTOR * quantities[name].deviation, 0.0)
        for name in quantities.keys() & {"friction", "dead_band"}
    }
    result.vehicle, result.weights = content, create_weights(values | losses, facts, parameters)
    result.notes += notes
