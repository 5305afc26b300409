"""The stamps of a plant's samples. The simulator sends them, and a rerun must reproduce them."""

from typing import Any

from irl_control.formats.cdr import NANOSECONDS_PER_SECOND
from irl_control.plants.scenario_plant import ScenarioPlant
from irl_control.vehicles.spec import VehicleSpec


def compute_time_stamp(plant: ScenarioPlant) -> int:
    """Return the plant's time, ns."""
    return round(plant.step_count * NANOSECONDS_PER_SECOND / plant.rate)


def compute_sample_stamp(plant: ScenarioPlant) -> int:
    """Return the stamp of the present IMU sample, ns. An arrival stamp is later than the time."""
    return compute_time_stamp(plant) + round(plant.stamp_delay * NANOSECONDS_PER_SECOND)


class SensorStampTracker:
    """A sample of the second sensor keeps the stamp of the IMU sample that it first came with."""

    def __init__(self, spec: VehicleSpec) -> None:
        self._age_field = spec.sensor_age_field
        self._sensor_stamp = 0

    def update_age(self, stamp: int, measurement: Any) -> int:
        """Return by how much the sensor's stamp precedes the IMU's `stamp`, ns; 0 if it is new."""
        if not (self._age_field and getattr(measurement, self._age_field) > 0.0):
            self._sensor_stamp = stamp
        return stamp - self._sensor_stamp
