"""The layout of everything that the attitude controller learns."""

from typing import Annotated

import numpy as np

from irl_control.control.attitude.adaptive.model import (
    COLUMN_COUNT,
    MAX_MODE_COUNT,
    MODE_COLUMN_COUNT,
    UNKNOWN_COUNT,
)
from irl_control.records import Record


class AttitudeWeights(Record):
    """The weights of both profiles. All but the first field are the default profile's."""

    paper_critic: Annotated[np.ndarray, "paper_feature_count"]  # "critic" in a weights file
    critic: Annotated[np.ndarray, 3, "feature_count"]  # a row for each axis
    derivatives: Annotated[np.ndarray, 3, COLUMN_COUNT]  # see adaptive/model.py
    servo: Annotated[np.ndarray, 3]  # lag (s), delay (s) and backlash (rad)
    gusts: Annotated[np.ndarray, 3, 3]  # spectral density of the moments' rate, (rad/s³)² s
    gyro_noise: Annotated[np.ndarray, 3]  # spectral density, (rad/s)² s
    uncertainty: Annotated[np.ndarray, UNKNOWN_COUNT]  # standard deviation over the prior's
    delay_deviation: Annotated[np.ndarray, 1]  # s, of a delay that is yet to be found; then 0
    modes: Annotated[np.ndarray, MAX_MODE_COUNT, MODE_COLUMN_COUNT]  # see adaptive/resonators.py
    attitude_lag: Annotated[np.ndarray, 1]  # s by which the measured attitude lags the gyro
    bandwidth: Annotated[np.ndarray, 3]  # rad/s, of each critic's cost
