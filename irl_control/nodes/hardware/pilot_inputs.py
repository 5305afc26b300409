"""Estimates the inputs that an autopilot applies before a handover. Needs no ROS.

Inputs are in the order and the ranges of `AutopilotInputs`. `now` is a monotonic time, s.
"""

import math
from collections.abc import Sequence
from typing import Any

from irl_control.nodes.hardware.expiring_value import ExpiringValue

_INPUT_TIMEOUT = 0.5  # s; each source is published at 10 Hz or more
PX4_TORQUE_SOURCE, PX4_STICK_SOURCE = "vehicle_torque_setpoint", "manual_control_setpoint"
# The firmware's parameters for the radio channels of roll, pitch, yaw and throttle.
ROSFLIGHT_CHANNEL_PARAMETERS = ("RC_X_CHN", "RC_Y_CHN", "RC_Z_CHN", "RC_F_CHN")


class Px4PilotInputs:
    """Estimates PX4's outputs: it exports neither them nor the `TRIM_*` that they include.

    The surface inputs come from the first of these that is available:
    1. `vehicle_torque_setpoint`, if the firmware was built to export it;
    2. the trim estimated in earlier controlled flight;
    3. `configured_trim`, plus the sticks in the manual mode.
    """

    def __init__(self, configured_trim: Sequence[float]) -> None:
        self._configured_trim = configured_trim
        self._torque = ExpiringValue[list[float]](_INPUT_TIMEOUT)
        self._sticks = ExpiringValue[list[float]](_INPUT_TIMEOUT)
        self._filtered_throttle = ExpiringValue[float](_INPUT_TIMEOUT)
        self._has_manual_surfaces = self._has_manual_throttle = False

    def update_torque(self, now: float, setpoint: Any) -> None:
        """Store a VehicleTorqueSetpoint, if it is finite."""
        if math.isfinite(sum(setpoint.xyz)):
            self._torque.set(now, [float(value) for value in setpoint.xyz])

    def update_sticks(self, now: float, sticks: Any) -> None:
        """Store a ManualControlSetpoint: positive pitch is nose down, and throttle spans ±1."""
        inputs = [sticks.roll, -sticks.pitch, sticks.yaw, 0.5 * (sticks.throttle + 1.0)]
        if sticks.valid and math.isfinite(sum(inputs)):
            self._sticks.set(now, inputs)

    def update_throttle(self, now: float, airspeed: Any) -> None:
        """Store an AirspeedValidated's `throttle_filtered`, unless it is from PX4 1.16.

        From 1.17 it follows the thrust setpoint. In 1.16 it can be stale.
        """
        if hasattr(airspeed, "airspeed_source"):
            self._filtered_throttle.set(now, airspeed.throttle_filtered)

    def update_mode(self, mode: Any) -> None:
        """Read from a VehicleControlMode which outputs the sticks drive directly."""
        is_manual = mode.flag_control_manual_enabled
        self._has_manual_surfaces = is_manual and not mode.flag_control_rates_enabled
        self._has_manual_throttle = is_manual and not mode.flag_control_climb_rate_enabled

    def estimate_inputs(self, now: float, trim_estimate: Sequence[float] | None) -> list[float]:
        """Return the inputs that PX4 applies. An unknown throttle is NaN."""
        sticks = self._sticks.get(now)
        fallback_surfaces = self._get_manual_inputs(now) or self._configured_trim
        throttle = self._filtered_throttle.get(now)
        if sticks and self._has_manual_throttle:
            throttle = sticks[3]
        surfaces = self._torque.get(now) or trim_estimate or fallback_surfaces
        return [*surfaces, math.nan if throttle is None else throttle]

    def get_applied_inputs(self, now: float) -> tuple[str, list[float] | None]:
        """Return the source and the values of the surface inputs, or advice and None."""
        if torque := self._torque.get(now):
            return PX4_TORQUE_SOURCE, torque
        if inputs := self._get_manual_inputs(now):
            return PX4_STICK_SOURCE, inputs
        return f"unknown: fly in the manual mode, or export {PX4_TORQUE_SOURCE}", None

    def _get_manual_inputs(self, now: float) -> list[float] | None:
        sticks = self._sticks.get(now)
        if not (sticks and self._has_manual_surfaces):
            return None
        return [stick + trim for stick, trim in zip(sticks, self._configured_trim)]


class RosflightPilotInputs:
    """Reads the sticks, which include the transmitter's trim.

    `*_EQ_TORQUE` is omitted, since the firmware adds it to the adapter's inputs as well.
    """

    def __init__(self) -> None:
        self.channel_indices: dict[str, int] = {}  # by name in `ROSFLIGHT_CHANNEL_PARAMETERS`
        self._pulse_widths = ExpiringValue[list[int]](_INPUT_TIMEOUT)

    def update_radio(self, now: float, radio: Any) -> None:
        """Store an RCRaw's pulse widths, 1000 to 2000 µs."""
        self._pulse_widths.set(now, [int(value) for value in radio.values])

    def read_sticks(self, now: float) -> list[float]:
        """Return the sticks as inputs, with NaN for each that is unknown."""
        widths_by_channel = dict(enumerate(self._pulse_widths.get(now) or ()))
        *surface_widths, throttle_width = (
            widths_by_channel.get(self.channel_indices.get(name, -1), math.nan)
            for name in ROSFLIGHT_CHANNEL_PARAMETERS
        )
        return [*((width - 1500) / 500 for width in surface_widths), (throttle_width - 1000) / 1000]

    def estimate_inputs(self, now: float) -> list[float]:
        """Like `read_sticks`, but an unknown surface is 0."""
        *surfaces, throttle = self.read_sticks(now)
        return [*(0.0 if math.isnan(value) else value for value in surfaces), throttle]
