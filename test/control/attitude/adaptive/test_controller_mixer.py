"""The mixers against their documented matrices and travel limits."""

import numpy as np
import pytest

from irl_control.control.attitude.surface_limits import MIN_LATERAL_FRACTION, limit_surfaces
from irl_control.mixer import (
    CONVENTIONAL,
    ELEVON,
    RUDDER_ELEVATOR,
    V_TAIL,
    mix_surfaces,
    unmix_servos,
)

LIMIT = 0.4  # rad
# From aileron, elevator and rudder to the three servos.
MATRICES = {
    CONVENTIONAL: np.eye(3),
    ELEVON: np.array([[1, 1, 0], [-1, 1, 0], [0, 0, 1]]),
    V_TAIL: np.array([[1, 0, 0], [0, 1, 1], [0, 1, -1]]),
    RUDDER_ELEVATOR: np.eye(3),
}
COMMANDS = [tuple(row) for row in np.random.default_rng(0).normal(0.0, 0.3, (300, 3)).tolist()]


@pytest.mark.parametrize("mixer", MATRICES)
def test_mixing_applies_the_matrix_and_unmixing_its_inverse(mixer):
    for command in COMMANDS:
        servos = mix_surfaces(command, mixer)
        assert servos == pytest.approx(MATRICES[mixer] @ command)
        expected = np.multiply(command, [mixer != RUDDER_ELEVATOR, 1, 1])
        assert unmix_servos(servos, mixer) == pytest.approx(expected)


@pytest.mark.parametrize("mixer", MATRICES)
def test_a_limited_command_is_within_the_travel_and_a_feasible_one_is_unchanged(mixer):
    for command in COMMANDS:
        limited = limit_surfaces(command, mixer, LIMIT)
        expected = np.multiply(command, [mixer != RUDDER_ELEVATOR, 1, 1])
        travel = np.abs(MATRICES[mixer] @ limited).max()
        if np.abs(MATRICES[mixer] @ expected).max() <= LIMIT:
            assert limited == pytest.approx(expected)
        else:
            assert travel == pytest.approx(LIMIT)
            assert (np.sign(limited) == np.sign(expected)).all()
            assert (np.abs(limited) <= np.abs(expected)).all()


@pytest.mark.parametrize(("mixer", "lateral_index"), [(ELEVON, 0), (V_TAIL, 2)])
@pytest.mark.parametrize(
    ("elevator", "expected_elevator"), [(0.5, 0.5), (1.0, 1.0 - MIN_LATERAL_FRACTION)]
)
def test_the_elevator_has_priority_up_to_the_reserved_lateral_travel(
    mixer, lateral_index, elevator, expected_elevator
):
    limited = np.divide(limit_surfaces((LIMIT, -elevator * LIMIT, LIMIT), mixer, LIMIT), LIMIT)
    assert limited[[1, lateral_index]] == pytest.approx([-expected_elevator, 1 - expected_elevator])
