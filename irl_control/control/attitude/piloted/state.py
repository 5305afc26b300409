"""The layout of the piloted identification's state, and its initial values."""

import math
from typing import Annotated

import numpy as np

from irl_control.control.attitude.adaptive.model import RATES
from irl_control.control.attitude.adaptive.prior import MEAN_DELAY, Prior, UnknownPriors
from irl_control.control.attitude.piloted.estimator import AXIS_PARAMETER_COUNT, EstimatorState
from irl_control.control.attitude.piloted.regression import DAMPING, PRIMARY, RegressionState
from irl_control.records import Record

# Prior standard deviations. That of the damping is a fraction of a typical aircraft's. The roll's
# is narrow, since the response to the aileron is the same with that pole and the servo's swapped.
_DAMPING_DEVIATIONS = (0.4, 4.0, 4.0)
# Of each regressor's coefficient. They exceed any aircraft's, and only keep the fit regular.
_COEFFICIENT_DEVIATIONS = (30.0, 30.0, 300.0, 300.0, 1e3, 1e3)
_DELAY_DEVIATION, _LOG_LAG_DEVIATION = 0.05, 0.4  # s, and a ratio


class PilotedState(Record):
    """What is learned during a pilot override. Flags are integers, as numba needs in arrays."""

    # The effectiveness that replaces that of `airframe.*`, 1/s², or zeros. It is saved as a weight.
    nominal_effectiveness: Annotated[np.ndarray, 3, 3]
    typical_prior: UnknownPriors  # of an aircraft with `TYPICAL_EFFECTIVENESS`
    has_applied_surfaces: bool  # the last sample had them, during an override
    is_learning: bool  # the last sample was added to the regression
    is_determined: Annotated[np.ndarray, np.dtype(np.int64), 3]  # by the data, for each axis
    is_adopted: Annotated[np.ndarray, np.dtype(np.int64), 3]  # the weights follow the estimate
    regression: RegressionState
    estimator: EstimatorState


def clear_piloted_data(state: np.ndarray) -> None:
    """Discard the data and the estimates in a `PilotedState` array, but not what was adopted."""
    state["regression"] = state["is_determined"] = state["is_adopted"] = 0
    estimator = state["estimator"]
    estimator["values"] = estimator["prior_means"]
    estimator["residual_weights"] = estimator["step_counts"] = estimator["next_axis"] = 0


def set_piloted_prior(state: np.ndarray, typical_prior: Prior) -> None:
    """Fill the priors of a `PilotedState` array. They do not depend on the given airframe."""
    typical_prior.write_unknowns(state["typical_prior"])
    means, deviations = np.zeros((3, AXIS_PARAMETER_COUNT)), np.ones((3, AXIS_PARAMETER_COUNT))
    deviations[:, : PRIMARY + 2] = _COEFFICIENT_DEVIATIONS
    means[:, DAMPING] = np.diag(typical_prior.derivatives["mean"][:, RATES:])
    deviations[:, DAMPING] = -means[:, DAMPING] * _DAMPING_DEVIATIONS
    log_lag = math.log(typical_prior.servo["mean"][0])
    state["estimator"]["prior_means"] = (*means.flat, MEAN_DELAY, log_lag)
    state["estimator"]["prior_deviations"] = (
        *deviations.flat,
        _DELAY_DEVIATION,
        _LOG_LAG_DEVIATION,
    )
