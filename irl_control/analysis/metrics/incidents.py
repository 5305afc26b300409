"""Findings about discrete incidents: falls, failsafes, and other nodes' alerts."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from irl_control.analysis.importing.diagnostics import STARTUP_TIME
from irl_control.analysis.metrics.fall_causes import list_fall_causes
from irl_control.analysis.metrics.findings import Finding, format_spans
from irl_control.analysis.run import Run
from irl_control.analysis.timeline import find_true_ranges
from irl_control.control import status

MAX_ALERT_SOURCES = 10
LOOKBACK_TIME = 4.0  # s before a fall, in which its cause is searched for

# The text and the advice for each status bit.
FAILSAFES = {
    status.EMERGENCY_STOP: ("The emergency stop was latched", "It holds until it is released."),
    status.SENSOR_STALE: (
        "The sensors went stale and the safe output was sent",
        "Check the sensor drivers and their link with `irl-control doctor`.",
    ),
    status.SENSOR_INVALID: (
        "Samples were unusable and the last command was held",
        "Look for NaN, a bad quaternion or missing joints with `irl-control doctor`.",
    ),
    status.AIRSPEED_INVALID: (
        "The airspeed was negative, frozen or absent",
        "Check the pitot tube and its topic.",
    ),
    status.AIRSPEED_IMPLAUSIBLE: (
        "The airspeed contradicted the throttle and the pitch (airspeed implausible)",
        "Look for a leak or a blockage in the pitot tube, or for a loss of thrust.",
    ),
    status.IMU_FROZEN: (
        "The IMU repeated its values with new stamps (imu frozen)",
        "Check the IMU's power and bus, and make its driver stop when a read fails.",
    ),
    status.IMU_RATES_IN_DEGREES: (
        "The IMU's rates were in °/s, not rad/s (imu rates in degrees)",
        "Make the driver publish angular_velocity in rad/s.",
    ),
    status.IMU_INCONSISTENT: (
        "The IMU's rates contradicted its orientation (imu inconsistent)",
        "Look for a mirrored or swapped axis with `irl-control doctor`.",
    ),
    status.IMU_CLOCK_CONFLICT: (
        "The IMU topic carried stamps from two clocks (imu clock conflict)",
        "Find the second publisher with `ros2 topic info --verbose`, and stop it.",
    ),
    status.ENCODER_FAULT: (
        "A wheel's encoder stopped while the wheel turned (encoder fault)",
        "Check the encoder's cable and its driver.",
    ),
    status.OVERSPEED: (
        "The robot stayed far above its commanded speed and was stopped (overspeed)",
        "Look for slip, a failed sensor, a steep slope or wrong robot.* values.",
    ),
    status.CONTROL_REVERSED: (
        "The vehicle responded against the sign of its commands (control reversed)",
        "Check each actuator's direction, as docs/hardware.md describes.",
    ),
    status.LAW_FAULT: (
        "The user's law raised an exception or returned no finite command (law fault)",
        "To see the error, run `irl-control replay` with --set controller=module:Class.",
    ),
    status.AIRFRAME_UNKNOWN: (
        "The airframe was not yet identified, so the controller left the aircraft to the pilot",
        "That is normal until the pilot has moved the aileron and the elevator in flight.",
    ),
    status.SETPOINT_STALE: (
        "Setpoints stopped during a manoeuvre, and the failsafe took over",
        "Publish setpoints continuously, and check the link.",
    ),
    status.ROLLED_BACK: (
        "The supervisor lowered the bandwidth, or restored the last stable weights (rolled back)",
        "The loop had begun to oscillate or diverge. If it recurs, lower learning.rate, or give an "
        "aircraft a higher critic.gain_margin.",
    ),
    status.UPSET: (
        "The aircraft was far beyond max_roll or max_pitch (upset)",
        "The default law recovers by itself. Look for what came before it.",
    ),
    status.ENVELOPE_LIMITED: (
        "A limit on load, lift or airspeed overrode the pitch setpoint",
        "Ask for less bank or pitch, or check max_load_factor, stall_airspeed and max_airspeed.",
    ),
    status.AILERON_INEFFECTIVE: (
        "Full aileron gave no roll, so the rudder controlled the bank",
        "Check the aileron's servo and linkage before the next flight.",
    ),
    status.PICKED_UP: ("The robot was picked up", "The torque stays off until it is let go."),
    status.BLOCKED: (
        "An obstacle stopped the robot, which gave up that part of its path (blocked)",
        "It tries again every few seconds while the command lasts.",
    ),
}
# A bit is not reported in rows that also have one of these more specific bits.
SUPPRESSING_BITS = {
    status.SENSOR_STALE: status.HANDBACK_MASK | status.ENCODER_FAULT,
    status.SENSOR_INVALID: status.SENSOR_STALE | status.HANDBACK_MASK | status.ENCODER_FAULT,
    status.AIRSPEED_INVALID: status.AIRSPEED_IMPLAUSIBLE
    | status.ON_GROUND
    | status.SENSOR_INVALID
    | status.SENSOR_STALE,
}
# These take control away, or falsify what it relies on. The other bits are responses to a motion.
FAULT_BITS = (
    status.HANDBACK_MASK
    | status.EMERGENCY_STOP
    | status.SENSOR_STALE
    | status.ENCODER_FAULT
    | status.OVERSPEED
)
# A node starts with these set until its first messages arrive.
STARTUP_BITS = status.SENSOR_STALE | status.SENSOR_INVALID | status.AIRSPEED_INVALID


def detect_fall(run: Run) -> Iterator[Finding]:
    """Yield a finding if the signals or the simulator show that the vehicle was lost.

    Its advice has the causes that the run shows, and is empty if it shows none.
    """
    fall = run.vehicle.detect_fall(run)
    if not fall and np.any(is_lost := run.truth.get("lost", 0.0) > 0):
        time = float(run.truth["time"][np.argmax(is_lost)])
        fall = f"The simulator marked the vehicle as lost at {time:.1f} s.", [(time, time)]
    if fall:
        text, spans = fall
        start = np.searchsorted(run.time, spans[0][0] - LOOKBACK_TIME)
        rows = slice(int(start), int(np.searchsorted(run.time, spans[0][0], "right")))
        causes = list_fall_causes(run, rows, list(_explain_faults(run, rows)))
        yield Finding("fall", text, " ".join(causes), spans, is_severe=True)


def detect_failsafes(run: Run) -> Iterator[Finding]:
    """Yield a finding for each failsafe that acted, other than in a routine start or stop."""
    for bit, (text, advice) in FAILSAFES.items():
        if spans := run.find_spans(_compute_failsafe_mask(run, bit)):
            text = f"{text} {format_spans(spans)}."
            yield Finding("failsafe", text, advice, spans, plot_title="Controller status")


def detect_alerts(run: Run) -> Iterator[Finding]:
    """Yield a finding for each node that published a warning or an error."""
    alerts_by_source = defaultdict(list)
    for alert in run.alerts:
        alerts_by_source[alert.source].append(alert)
    for source, alerts in list(alerts_by_source.items())[:MAX_ALERT_SOURCES]:
        text = f"{source} reported '{alerts[0].text}' at {alerts[0].time:.1f} s."
        advice = f"It published {len(alerts)} warning(s) or error(s) on /diagnostics."
        yield Finding("failsafe", text, advice, [(alert.time, alert.time) for alert in alerts])


def _explain_faults(run: Run, rows: slice) -> Iterator[str]:
    for bit, (text, advice) in FAILSAFES.items():
        if bit & FAULT_BITS and (mask := _compute_failsafe_mask(run, bit))[rows].any():
            start = find_true_ranges(mask[: rows.stop])[-1, 0]
            yield f"{text} at {run.time[start]:.1f} s. {advice}"


def _compute_failsafe_mask(run: Run, bit: int) -> np.ndarray:
    """Return the rows in which `bit` is set, and is neither routine nor part of another fault."""
    activation_rows = {0, *(snapshot["row"] for snapshot in run.snapshots)}
    mask = run.status & bit > 0
    mask &= run.status & SUPPRESSING_BITS.get(bit, 0) == 0
    for start, end in find_true_ranges(mask):
        mask[start:end] = not _is_routine(run, bit, start, end, activation_rows)
    return mask


def _is_routine(run: Run, bit: int, start: int, end: int, activation_rows: set[int]) -> bool:
    """Return whether `bit` in the rows from `start` to `end` is part of starting or stopping."""
    if bit == status.SETPOINT_STALE:
        # Setpoints may stop once they equal the failsafe's, which is 0 on each axis not held.
        axes = run.vehicle.spec.setpoint_axes if run.vehicle.spec else ()
        names = [axis.column for axis in axes if not axis.is_held and axis.column in run.signals]
        was_manoeuvring = any(abs(run.signals[name][start - 1]) > 0 for name in names)
        return start in activation_rows or not was_manoeuvring
    if bit == status.SENSOR_STALE:
        # A node sends the safe output once as it stops, and may exit after the simulator.
        is_last = end == len(run.time)
        is_stop_command = end - start == 1 and (is_last or end in activation_rows)
        has_outlived_simulator = run.simulation and not (
            run.truth and run.truth["time"][-1] > run.time[start] + run.period
        )
        if is_stop_command or (is_last and has_outlived_simulator):
            return True
    is_brief = bool(run.time[end - 1] - run.time[start] < STARTUP_TIME)
    return bool(bit & STARTUP_BITS) and start in activation_rows and is_brief
