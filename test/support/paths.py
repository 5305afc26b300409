"""Locations of the checkout and of test data."""

from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
DATA_DIRECTORY = ROOT / "test" / "data"
# Files from outside the project. A test that needs one skips without it.
SHARED_DIRECTORY = ROOT.parent / "shared"
REAL_FLIGHT_PATH = SHARED_DIRECTORY / "data" / "babyshark_flight.npz"
