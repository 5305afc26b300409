"""Adds the ground and the tyres to a MuJoCo specification. No other link collides.

A run ends before a falling body lands, and a URDF's other collision shapes are often crude: the
boxes around Upkie's ankles reach 5 mm into the ground when it crouches.
"""

import math
from typing import Any

import numpy as np

from irl_control.mujoco.bindings import mujoco
from irl_control.mujoco.layout import CONSTRAINT_TIME_CONSTANT
from irl_control.plants.balancer.terrain import RAMP_ANGLE, RAMP_START

WORLDS = ("", "flat", "ramp")
# MuJoCo's main solver pushes a sliding contact apart, so a slipping wheel would hop. This ratio
# leaves that solver only the normal forces, and the NoSlip pass then finds the friction.
_FRICTION_IMPEDANCE_RATIO = 1e-6
_NOSLIP_ITERATION_COUNT = 10  # 50 give the same motion
# A tyre sinks in by about 0.05 mm. At 0.99 it loses contact as the friction changes its load.
_CONTACT_IMPEDANCE = 0.8


def configure_contacts(spec: Any) -> None:
    """Select the solver's options and the geoms' defaults."""
    option, geom = spec.option, spec.default.geom
    option.cone, option.impratio = mujoco.mjtCone.mjCONE_ELLIPTIC, _FRICTION_IMPEDANCE_RATIO
    option.noslip_iterations = _NOSLIP_ITERATION_COUNT
    geom.solref[0], geom.solimp[:2] = CONSTRAINT_TIME_CONSTANT, _CONTACT_IMPEDANCE


def compute_resting_penetration(model: Any) -> float:
    """Return the depth at which two tyres carry the robot, m: load (1 - impedance) τ² / mass.

    The mass is the one at the wheel by which MuJoCo scales a contact.
    """
    load = -0.5 * model.body_mass.sum() * model.opt.gravity[2]
    inverse_mass = model.body_invweight0[model.geom_bodyid[-1], 0]
    return load * (1.0 - _CONTACT_IMPEDANCE) * CONSTRAINT_TIME_CONSTANT**2 * inverse_mass


def add_ground(spec: Any, world: str) -> None:
    """Add the planes of one of `WORLDS`."""
    plane = {"type": mujoco.mjtGeom.mjGEOM_PLANE, "size": (0.0, 0.0, 1.0)}
    spec.worldbody.add_geom(**plane)
    if world == "ramp":
        orientation = (math.cos(0.5 * RAMP_ANGLE), 0.0, -math.sin(0.5 * RAMP_ANGLE), 0.0)
        spec.worldbody.add_geom(pos=(RAMP_START, 0.0, 0.0), quat=orientation, **plane)


def add_tyre(body: Any, center: np.ndarray, radius: float, friction: float) -> None:
    """Add a sphere, which touches at one point as a round tyre does. A cylinder would scrub."""
    tyre = body.add_geom(type=mujoco.mjtGeom.mjGEOM_SPHERE, pos=center, size=(radius, 0.0, 0.0))
    tyre.conaffinity = 0  # the two spheres may overlap
    tyre.friction[0], tyre.priority = friction, 1  # the higher priority's friction applies
