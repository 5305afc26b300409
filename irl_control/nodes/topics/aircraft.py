"""The aircraft's messages: Euler angles as the setpoint, a pitot, and surface positions."""

import math

from sensor_msgs.msg import FluidPressure

from irl_control.formats import cdr
from irl_control.nodes.sensor_source import get_simulated_frame
from irl_control.nodes.topics.base import VehicleTopics
from irl_control.signals import AircraftMeasurement, Vector

_PRESSURE_TEMPLATE = cdr.MessageTemplate(get_simulated_frame("pitot_link"), None, (2,))


class AircraftTopics(VehicleTopics):
    """The sensor's one value is the dynamic pressure, Pa."""

    SENSOR_MESSAGE_TYPE = FluidPressure

    def unpack_sensor(self, data: bytes) -> tuple[int, tuple[float, ...]]:
        stamp, pressure = cdr.unpack_pressure(data)
        return stamp, (pressure,)

    def get_specific_force(self, measurement: AircraftMeasurement) -> Vector | None:
        specific_force_frd = measurement.specific_force_frd
        return None if math.isnan(specific_force_frd[0]) else specific_force_frd

    def pack_sensor(self, stamp: int, measurement: AircraftMeasurement) -> bytes:
        return _PRESSURE_TEMPLATE.pack(stamp, (measurement.dynamic_pressure, 0.0))
