"""Prepares a flight log for a replay on a vehicle, which has its own surface limit and signs."""

from dataclasses import replace

import numpy as np

from irl_control.analysis.importing.flight_log.conversion import format_surface_note
from irl_control.analysis.replay.options import ReplayOptions
from irl_control.analysis.replay.snapshot import create_initial_controller
from irl_control.analysis.run import Run, Signals
from irl_control.vehicles.aircraft import AIRCRAFT, get_surface_signs

CRUISE_AIRSPEED = "airframe.cruise_airspeed"


def adapt_flight_log(run: Run, options: ReplayOptions) -> Run:
    """Return `run` with the commands that the replayed controller would give for the same torque.

    This inverts a hardware adapter. The log supplies only the parameters that `options` lack.
    """
    given_names = options.vehicle_parameters.keys() | options.changes.keys()
    log_limit, notes = run.parameters[AIRCRAFT.limit_parameter], list(run.notes)
    parameters = {name: value for name, value in run.parameters.items() if name not in given_names}
    if CRUISE_AIRSPEED not in given_names and run.has_signal("airspeed"):
        parameters[CRUISE_AIRSPEED] = airspeed = float(np.nanmedian(run.signals["airspeed"]))
        notes.append(f"Took {CRUISE_AIRSPEED} to be the median airspeed, {airspeed:.1f} m/s.")
    values = create_initial_controller(replace(run, parameters=parameters), options, []).values
    parameters[AIRCRAFT.limit_parameter] = limit = values[AIRCRAFT.limit_parameter]
    signs = np.array(get_surface_signs(values))
    scales = dict(zip(AIRCRAFT.command_columns, signs * limit / log_limit))

    def scale_surfaces(table: Signals) -> Signals:
        return table | {
            name: scale * table[name] for name, scale in scales.items() if name in table
        }

    log_note = format_surface_note(log_limit)
    return replace(
        run,
        parameters=parameters,
        signals=scale_surfaces(run.signals),
        logged_commands=scale_surfaces(run.logged_commands),
        notes=[format_surface_note(limit) if note == log_note else note for note in notes],
    )
