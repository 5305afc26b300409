"""Seeded noise whose whole state is one field of a record."""

import math

import numpy as np

from irl_control.errors import ParameterError
from irl_control.jit import jit_inline
from irl_control.records import Record

# SplitMix64 (Steele, Lea and Flood, 2014).
_INCREMENT = np.uint64(0x9E3779B97F4A7C15)
_FIRST_MULTIPLIER = np.uint64(0xBF58476D1CE4E5B9)
_SECOND_MULTIPLIER = np.uint64(0x94D049BB133111EB)


class NoiseState(Record):
    """The state of a SplitMix64 random number generator."""

    counter: np.uint64


def seed_noise(noise: np.ndarray, seed: int, stream_index: int = 0) -> None:
    """Initialise a `NoiseState` with a hash of `seed`, so that adjacent seeds are independent.

    Each `stream_index` gives an independent stream for the same seed.
    """
    if seed < 0:
        raise ParameterError(f"seed must be 0 or more, not {seed}")
    noise["counter"] = np.random.SeedSequence(seed).generate_state(stream_index + 1, np.uint64)[-1]


@jit_inline
def _draw_bits(noise: NoiseState) -> np.uint64:
    noise.counter += _INCREMENT
    bits = noise.counter
    bits = (bits ^ (bits >> np.uint64(30))) * _FIRST_MULTIPLIER
    bits = (bits ^ (bits >> np.uint64(27))) * _SECOND_MULTIPLIER
    return bits ^ (bits >> np.uint64(31))


@jit_inline
def draw_uniform(noise: NoiseState) -> float:
    """Return a number that is uniform from -1 to 1."""
    return float(np.int32(_draw_bits(noise)) * 2.0**-31)


@jit_inline
def draw_approximate_normal(noise: NoiseState) -> float:
    """Return the sum of four uniform numbers, with unit variance. It needs no logarithm."""
    bits, total = _draw_bits(noise), 0.0
    for shift in (0, 16, 32, 48):
        total += float(np.int16(bits >> np.uint64(shift)))
    return (total + 2.0) * (math.sqrt(3.0) * 2.0**-16)  # an int16 has the mean -1/2


@jit_inline
def draw_normal_pair(noise: NoiseState) -> tuple[float, float]:
    """Return two independent standard normal numbers, by the polar method."""
    while True:
        bits = _draw_bits(noise)
        x = np.int32(bits >> np.uint64(32)) * 2.0**-31
        y = np.int32(bits) * 2.0**-31
        radius_squared = x * x + y * y
        if 0.0 < radius_squared < 1.0:
            scale = math.sqrt(-2.0 * math.log(radius_squared) / radius_squared)
            return float(x * scale), float(y * scale)
