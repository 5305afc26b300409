"""Control allocation: distributes three demands over three surfaces, within each one's bounds.

It minimises |E x - d|² + xᵀ diag(w) x, with E the `effectiveness`, d the `demand` and w the
`effort_weight`, by an active-set method. Each surface that reaches a bound is fixed there, and one
demand is dropped, so that the others are still met.
"""

from typing import Annotated

import numpy as np

from irl_control.arithmetic import store_values, to_vector
from irl_control.control.attitude.flight import PITCH, ROLL, YAW, ZERO_VECTOR
from irl_control.jit import jit, jit_inline
from irl_control.records import Record
from irl_control.rotations import compute_cross_product
from irl_control.signals import Vector

_REGULARIZATION = 1e-7  # of the trace of EᵀE; keeps a surface without effect at rest
_MIN_TRACE = 1e-6  # 1/s⁴; keeps the system regular once every demand is dropped
_BOUND_TOLERANCE = 1e-9  # rad/s


class AllocationProblem(Record):
    """The problem, whose unknowns x are the surface rates in rad/s, and the solver's memory."""

    effectiveness: Annotated[np.ndarray, 3, 3]  # E: each channel's jerk per surface rate, 1/s²
    demand: Annotated[np.ndarray, 3]  # d, rad/s³
    effort_weight: Annotated[np.ndarray, 3]  # w
    lower_bound: Annotated[np.ndarray, 3]
    upper_bound: Annotated[np.ndarray, 3]
    dropped_axes: Annotated[np.ndarray, np.dtype(np.int64), 3]  # by the surface that saturates
    is_at_bound: Annotated[np.ndarray, np.dtype(np.uint8), 3]
    active_bound: Annotated[np.ndarray, 3]  # x of a surface that `is_at_bound`
    normal_equations: Annotated[np.ndarray, 3, 4]  # the right-hand side is the last column


@jit
def solve_control_allocation(problem: AllocationProblem) -> Vector:
    """Return the surface rates, rad/s. This zeroes the `effectiveness` of each dropped demand."""
    store_values(problem.is_at_bound, (False, False, False))
    for _ in range(4):
        _build_normal_equations(problem)
        solution = _solve_linear_system(problem.normal_equations)
        worst_surface, max_violation, bound = -1, _BOUND_TOLERANCE, 0.0
        for surface in range(3):
            rate = solution[surface]
            clamped = min(max(rate, problem.lower_bound[surface]), problem.upper_bound[surface])
            if abs(rate - clamped) > max_violation:
                worst_surface, max_violation, bound = surface, abs(rate - clamped), clamped
        if worst_surface < 0:
            break
        problem.is_at_bound[worst_surface], problem.active_bound[worst_surface] = True, bound
        _drop_demand(problem, problem.dropped_axes[worst_surface])
    return solution


@jit_inline
def _drop_demand(problem: AllocationProblem, axis: int) -> None:
    """Drop the demand of `axis`, or of the other lateral axis if that one is already dropped."""
    if axis != PITCH and to_vector(problem.effectiveness[axis]) == ZERO_VECTOR:
        axis = ROLL + YAW - axis
    store_values(problem.effectiveness[axis], ZERO_VECTOR)


@jit_inline
def _build_normal_equations(problem: AllocationProblem) -> None:
    system, trace = problem.normal_equations, _MIN_TRACE
    for row in range(3):
        for column in range(4):
            system[row, column] = 0.0
            for axis in range(3):
                factor = problem.effectiveness[axis, column] if column < 3 else problem.demand[axis]
                system[row, column] += problem.effectiveness[axis, row] * factor
        trace += system[row, row]
    for surface in range(3):
        if not problem.is_at_bound[surface]:
            system[surface, surface] += problem.effort_weight[surface] + _REGULARIZATION * trace
        else:
            store_values(system[surface], (0.0, 0.0, 0.0, problem.active_bound[surface]))
            system[surface, surface] = 1.0


@jit_inline
def _solve_linear_system(system: np.ndarray) -> Vector:
    """Apply Cramer's rule to a 3×4 matrix whose last column is the right-hand side."""
    a, b, c = to_vector(system[0]), to_vector(system[1]), to_vector(system[2])
    bc = compute_cross_product(b, c)
    ca = compute_cross_product(c, a)
    ab = compute_cross_product(a, b)
    scale = 1.0 / (a[0] * bc[0] + a[1] * bc[1] + a[2] * bc[2])
    x, y, z = system[0, 3] * scale, system[1, 3] * scale, system[2, 3] * scale
    return (
        x * bc[0] + y * ca[0] + z * ab[0],
        x * bc[1] + y * ca[1] + z * ab[1],
        x * bc[2] + y * ca[2] + z * ab[2],
    )
