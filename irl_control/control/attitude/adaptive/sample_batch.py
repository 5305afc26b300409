"""Averages the gyro samples that arrive between two updates of the default law."""

from typing import Annotated

import numpy as np

from irl_control.arithmetic import store_values, to_vector
from irl_control.control.attitude.flight import ZERO_VECTOR, FlightData
from irl_control.jit import jit_inline
from irl_control.records import Record


class SampleBatch(Record):
    """Sums over the samples since the last update."""

    rotation_frd: Annotated[np.ndarray, 3]  # the integral of the rates, rad
    rate_sum_frd: Annotated[np.ndarray, 3]  # rad/s
    last_rates_frd: Annotated[np.ndarray, 3]  # rad/s
    sample_count: int
    dt: float  # s, the batch's duration


@jit_inline
def start_batch(batch: SampleBatch, flight: FlightData) -> None:
    """Empty the batch. It begins at the present sample."""
    store_values(batch.rotation_frd, ZERO_VECTOR)
    store_values(batch.rate_sum_frd, ZERO_VECTOR)
    store_values(batch.last_rates_frd, to_vector(flight.rates_frd))
    batch.sample_count, batch.dt = 0, 0.0


@jit_inline
def accumulate_sample(batch: SampleBatch, flight: FlightData) -> None:
    """Add the present sample, and integrate its rates by the trapezoid rule."""
    if flight.is_after_gap:
        store_values(batch.rate_sum_frd, ZERO_VECTOR)
        batch.sample_count = 0
    for axis in range(3):
        rate = flight.rates_frd[axis]
        batch.rotation_frd[axis] += 0.5 * flight.dt * (rate + batch.last_rates_frd[axis])
        batch.rate_sum_frd[axis] += rate
        batch.last_rates_frd[axis] = rate
    batch.sample_count += 1
    batch.dt += flight.dt
