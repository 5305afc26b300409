"""A change of the body's height: its point masses move along their radii from the axle."""

import math

from irl_control.jit import jit, jit_inline
from irl_control.plants.balancer.state import BalancerPlantState


@jit
def scale_mass_properties(state: BalancerPlantState) -> None:
    """Derive `mass` from `nominal_mass` and the present height."""
    mass, nominal, scale = state.mass, state.nominal_mass, state.height.scale
    mass.total = nominal.total
    mass.moment_x, mass.moment_z = scale * nominal.moment_x, scale * nominal.moment_z
    mass.second_moment_x = scale**2 * nominal.second_moment_x
    mass.second_moment_z = scale**2 * nominal.second_moment_z
    change_x = mass.second_moment_x - nominal.second_moment_x
    change_z = mass.second_moment_z - nominal.second_moment_z
    mass.inertia_xx = nominal.inertia_xx + change_z
    mass.inertia_yy = nominal.inertia_yy + change_x + change_z
    mass.inertia_zz = nominal.inertia_zz + change_x
    mass.inertia_xz = scale**2 * nominal.inertia_xz


@jit_inline
def step_height(state: BalancerPlantState) -> None:
    """Advance the ramp towards `height.scale` by a substep."""
    height, ramp_time = state.height, state.conditions.height_ramp_time
    if height.progress >= 1.0:
        return
    height.progress = min(height.progress + state.substep_dt / ramp_time, 1.0)
    amplitude = 0.5 * (state.conditions.height_scale - height.start_scale)
    phase, frequency = math.pi * height.progress, math.pi / ramp_time
    height.scale = height.start_scale + amplitude * (1.0 - math.cos(phase))
    height.rate = amplitude * frequency * math.sin(phase)
    height.acceleration = amplitude * frequency**2 * math.cos(phase)
    scale_mass_properties(state)
