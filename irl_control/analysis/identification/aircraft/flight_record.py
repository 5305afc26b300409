"""A flight as the rows that the model is fitted on."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import minimum_filter1d, uniform_filter1d

from irl_control.analysis.identification.aircraft.samples import FlightSamples
from irl_control.analysis.identification.aircraft.signal_samples import find_covered_times
from irl_control.analysis.identification.resampling import average_intervals
from irl_control.analysis.timeline import find_true_ranges

FINE_PERIOD = 0.004  # s; resolves a structural mode of 45 Hz
_MAX_BRIDGED_GAP = 0.25  # s; the model's states are integrated through a shorter gap
_WARM_UP_DURATION = 0.5  # s for the servo, the delay and the filter to forget a discontinuity
_RECOVERY_DURATION = 0.15  # s for the filter alone, after a gap in the gyro's samples
_AIRSPEED_SMOOTHING = 0.2  # s; a pitot's noise would otherwise multiply every term


@dataclass(frozen=True)
class FlightRecord:
    """A row for each group of consecutive gyro samples. The segments between gaps are concatenated.

    The commands are on a uniform fine grid, from which a simulation reaches each sample's time.
    """

    period: float  # s, the regular interval between rows
    cruise_airspeed: float  # m/s; the flight's median, about which the noise filter is linearised
    mixer: int
    time: np.ndarray  # s of the run
    intervals: np.ndarray  # s since the previous row, without the gaps between segments
    is_valid: np.ndarray  # whether the equations hold from the previous row to this one
    rates_frd: np.ndarray  # rad/s
    down_frd: np.ndarray  # in the middle of the interval
    speed_ratios: np.ndarray  # airspeed over cruise, likewise
    fine_positions: np.ndarray  # of each row's samples, as fractional indices of the fine grid
    fine_commands: np.ndarray  # rad, the mean over each interval of that grid

    @property
    def group_size(self) -> int:
        """The number of gyro samples that each row averages."""
        return self.fine_positions.shape[1]

    def count_rows(self, duration: float) -> int:
        """Return the number of rows that cover `duration` seconds."""
        return math.ceil(duration / self.period)


def create_flight_record(samples: FlightSamples, min_period: float) -> FlightRecord:
    """Group the gyro's samples into rows, which are about `min_period` seconds apart or more."""
    gyro, commands = samples.rates_frd, samples.commands
    group_size = max(round(min_period / gyro.period), 1)
    period = group_size * gyro.period
    is_gap = np.diff(gyro.time) > max(_MAX_BRIDGED_GAP, gyro.max_interval)
    groups, positions, grids, is_warm, offset = [], [], [], [], 0
    for first, last in find_true_ranges(~is_gap):
        indices = np.arange(first, last + 1 - (last + 1 - first) % group_size)
        elapsed = (gyro.time[indices] - gyro.time[first]).reshape(-1, group_size)
        groups.append(indices.reshape(-1, group_size))
        positions.append(offset + elapsed / FINE_PERIOD)
        is_warm.append(elapsed[:, 0] > _WARM_UP_DURATION + period)
        grids.append(np.arange(gyro.time[first], gyro.time[last] + period, FINE_PERIOD))
        offset += len(grids[-1])
    rows, fine_positions = np.concatenate(groups), np.concatenate(positions)
    time = gyro.time[rows].mean(axis=1)
    intervals = np.diff(fine_positions.mean(axis=1) * FINE_PERIOD, prepend=-period)

    def extend_invalid_rows(is_valid: np.ndarray, duration: float) -> np.ndarray:
        size = math.ceil(duration / period)
        return minimum_filter1d(is_valid, size, origin=(size - 1) // 2)

    has_commands = find_covered_times(commands.time, time, commands.max_interval)
    is_valid = np.concatenate(is_warm) & extend_invalid_rows(has_commands, _WARM_UP_DURATION)
    is_valid &= extend_invalid_rows(intervals < period + gyro.max_interval, _RECOVERY_DURATION)
    middles = time - 0.5 * intervals
    for signal in (samples.down_frd, samples.airspeed):
        is_valid &= find_covered_times(
            signal.time, time, max(_MAX_BRIDGED_GAP, signal.max_interval)
        )
    airspeed = samples.airspeed.interpolate_values(middles)[:, 0]
    airspeed = uniform_filter1d(airspeed, 2 * round(0.5 * _AIRSPEED_SMOOTHING / period) + 1)
    return FlightRecord(
        period=period,
        cruise_airspeed=samples.median_airspeed,
        mixer=samples.mixer,
        time=time,
        intervals=intervals,
        is_valid=is_valid,
        rates_frd=gyro.values[rows].mean(axis=1),
        down_frd=samples.down_frd.interpolate_values(middles),
        speed_ratios=np.maximum(airspeed / samples.median_airspeed, 0.1),
        fine_positions=fine_positions,
        fine_commands=average_intervals(
            commands.time, commands.values, np.concatenate(grids), FINE_PERIOD, commands.is_held
        ),
    )
