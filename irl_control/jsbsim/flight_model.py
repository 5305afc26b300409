"""`FlightModel`: a JSBSim instance in SI units, which can be set to any flight condition."""

import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from irl_control.errors import SimulationError
from irl_control.jsbsim.bindings import FOOT, POUND_FORCE, SLUG, SLUG_PER_CUBIC_FOOT, jsbsim
from irl_control.jsbsim.model_file import load_model
from irl_control.signals import SURFACE_NAMES

SURFACE_COMMANDS = tuple(f"fcs/{name}-cmd-norm" for name in SURFACE_NAMES)

_DEFAULT_DT = 0.004  # s
_TERRAIN_ELEVATION = -1e4  # m; too low for ground effect
_UNUSED_SUBMODELS = ("FGGroundReactions", "FGBuoyantForces", "FGInput", "FGOutput")
# Each pass takes the rate of the angle of attack from the accelerations of the one before.
_SETTLING_PASS_COUNT = 3
_ENGINE_DT = 0.02  # s
_ENGINE_TOLERANCE = 1e-5  # m/s², on the change of thrust / mass in one second
_MAX_ENGINE_SECONDS = 60


class FlightCondition(NamedTuple):
    """A state in still air, with the controls. Angles are in rad."""

    airspeed: float  # m/s
    altitude: float  # m
    alpha: float = 0.0
    sideslip: float = 0.0
    roll: float = 0.0
    pitch: float = 0.0
    rates_frd: Sequence[float] = (0.0, 0.0, 0.0)  # rad/s
    surface_commands: Sequence[float] = (0.0, 0.0, 0.0)  # JSBSim's, from -1 to 1
    throttle: float = 0.0


class FlightModel:
    """The model at `path`, heading north with its gear up. Call it within `convert_errors`."""

    def __init__(self, path: Path, dt: float = _DEFAULT_DT) -> None:
        self.name = path.stem
        self.fdm = fdm = load_model(path, dt)
        self.engine_count: int = fdm.get_propulsion().get_num_engines()
        self.throttle_commands = [f"fcs/throttle-cmd-norm[{i}]" for i in range(self.engine_count)]
        self._are_engines_started = False
        for name in _UNUSED_SUBMODELS:
            fdm[f"simulation/models/{name}/enabled"] = 0.0
        if self.engine_count:
            fdm["propulsion/fuel_freeze"] = 1.0
        else:  # JSBSim then lacks these properties, which the fault moments read
            for force_axis, moment_axis in zip("xyz", "lmn"):
                fdm[f"forces/fb{force_axis}-prop-lbs"] = 0.0
                fdm[f"moments/{moment_axis}-prop-lbsft"] = 0.0
        fdm["ic/terrain-elevation-ft"] = _TERRAIN_ELEVATION / FOOT
        fdm["gear/gear-cmd-norm"] = 0.0
        fdm.set_trim_status(True)  # actuators and gear take their final positions at once

    def _find_node(self, name: str) -> jsbsim.FGPropertyNode:
        node = self.fdm.get_property_manager().get_node(name)
        if node is None:
            raise SimulationError(f"JSBSim has no property {name} for {self.name}")
        return node

    def create_getter(self, name: str) -> Callable[[], float]:
        """Return a function that reads the property `name` without a look-up."""
        return self._find_node(name).get_double_value

    def create_setter(self, name: str) -> Callable[[float], object]:
        """Return a function that writes the property `name` without a look-up."""
        return self._find_node(name).set_double_value

    def set_condition(self, condition: FlightCondition, wind_ned: Sequence[float] = ()) -> None:
        """Evaluate the model at `condition`, relative to `wind_ned` (m/s), without the engines."""
        fdm, alpha, sideslip = self.fdm, condition.alpha, condition.sideslip
        fdm["ic/h-sl-ft"] = condition.altitude / FOOT
        fdm["ic/phi-rad"], fdm["ic/theta-rad"] = condition.roll, condition.pitch
        fdm["ic/psi-true-rad"] = 0.0
        direction_frd = (
            math.cos(alpha) * math.cos(sideslip),
            math.sin(sideslip),
            math.sin(alpha) * math.cos(sideslip),
        )
        for axis, component in zip("uvw", direction_frd):
            fdm[f"ic/{axis}-fps"] = condition.airspeed * component / FOOT
        for axis, direction, speed in zip("ned", ("north", "east", "down"), wind_ned):
            fdm[f"ic/v{axis}-fps"] += speed / FOOT
            fdm[f"atmosphere/gust-{direction}-fps"] = speed / FOOT
        for axis, rate in zip("pqr", condition.rates_frd):
            fdm[f"ic/{axis}-rad_sec"] = rate
        for name, command in zip(SURFACE_COMMANDS, condition.surface_commands):
            fdm[name] = command
        for name in self.throttle_commands:
            fdm[name] = condition.throttle
        for _ in range(_SETTLING_PASS_COUNT):
            fdm.run_ic()

    def set_steady_condition(
        self, condition: FlightCondition, wind_ned: Sequence[float] = ()
    ) -> None:
        """Like `set_condition`, with the engines running in their steady state."""
        self.set_condition(condition, wind_ned)
        if self.engine_count:
            if not self._are_engines_started:
                self.fdm.get_propulsion().init_running(-1)  # all; it also opens the throttles
                self._are_engines_started = True
                self.set_condition(condition, wind_ned)
            self._settle_engines()  # last, since `run_ic` returns a turboprop to idle

    def _settle_engines(self) -> None:
        """Run the engines in a frozen flight state until their thrust is constant.

        JSBSim's own steady state takes steps of 0.5 s, at which propeller governors oscillate.
        """
        fdm, dt = self.fdm, self.fdm.get_delta_t()
        fdm["simulation/models/FGPropagate/enabled"] = 0.0
        fdm.set_dt(_ENGINE_DT)
        tolerance = _ENGINE_TOLERANCE * self.get_mass()
        for _ in range(_MAX_ENGINE_SECONDS):
            last_thrust = self.get_thrust()
            for _ in range(round(1.0 / _ENGINE_DT)):
                fdm.run()
            if abs(self.get_thrust() - last_thrust) < tolerance:
                break
        fdm.set_dt(dt)
        fdm.set_sim_time(0.0)
        fdm["simulation/models/FGPropagate/enabled"] = 1.0

    def get_mass(self) -> float:
        """Return the mass with fuel and payload, kg."""
        return self.fdm["inertia/mass-slugs"] * SLUG

    def get_inertia(self) -> list[float]:
        """Return Jx, Jy, Jz and Jxz = ∫ x z dm, kg m². JSBSim's ixz is the tensor's, -Jxz."""
        names = (f"inertia/i{axes}-slugs_ft2" for axes in ("xx", "yy", "zz", "xz"))
        jx, jy, jz, negative_jxz = (self.fdm[name] * SLUG * FOOT**2 for name in names)
        return [jx, jy, jz, 0.0 - negative_jxz]

    def get_geometry(self) -> tuple[float, float, float]:
        """Return the wing area (m²), the span and the chord (m)."""
        fdm = self.fdm
        return (
            fdm["metrics/Sw-sqft"] * FOOT**2,
            fdm["metrics/bw-ft"] * FOOT,
            fdm["metrics/cbarw-ft"] * FOOT,
        )

    def get_air_density(self) -> float:
        """Return the density at the current altitude, kg/m³."""
        return self.fdm["atmosphere/rho-slugs_ft3"] * SLUG_PER_CUBIC_FOOT

    def get_thrust(self) -> float:
        """Return the engines' force along the body's x axis, N."""
        return self.fdm["forces/fbx-prop-lbs"] * POUND_FORCE

    def get_accelerations(self) -> np.ndarray:
        """Return the derivatives of the velocity (m/s²) and of the rates (rad/s²), in FRD."""
        linear = [self.fdm[f"accelerations/{axis}dot-ft_sec2"] * FOOT for axis in "uvw"]
        return np.array(linear + [self.fdm[f"accelerations/{axis}dot-rad_sec2"] for axis in "pqr"])

    def compute_coefficients(self) -> dict[str, float]:
        """Return the aerodynamic coefficients. Moments are about the centre of gravity, in FRD."""
        fdm = self.fdm
        reference_force = fdm["aero/qbar-psf"] * fdm["metrics/Sw-sqft"] or math.nan
        x, y, z = (fdm[f"forces/fb{axis}-aero-lbs"] / reference_force for axis in "xyz")
        roll, pitch, yaw = (fdm[f"moments/{axis}-aero-lbsft"] / reference_force for axis in "lmn")
        sin_alpha, cos_alpha = math.sin(fdm["aero/alpha-rad"]), math.cos(fdm["aero/alpha-rad"])
        return {
            "lift": x * sin_alpha - z * cos_alpha,
            "drag": -x * cos_alpha - z * sin_alpha,
            "side": y,
            "roll": roll / fdm["metrics/bw-ft"],
            "pitch": pitch / fdm["metrics/cbarw-ft"],
            "yaw": yaw / fdm["metrics/bw-ft"],
        }
