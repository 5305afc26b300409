"""Validates a balancer's vehicle file, and estimates the keys that it omits."""

from irl_control.configuration.parameters import Values
from irl_control.errors import ParameterError
from irl_control.plants.balancer.plausibility import check_balancer
from irl_control.plants.estimates import apply_estimate


def complete_balancer(values: Values) -> Values:
    """Return `values` with the estimates for a solid box on the axle, between two solid discs."""
    check_balancer(values)
    vehicle = dict(values)
    height = 2.0 * vehicle["body.com_height"]
    width, depth = 0.8 * vehicle["wheel.separation"], 0.25 * height
    faces = ((width, height), (depth, height), (depth, width))
    box_inertia = [vehicle["body.mass"] * (a * a + b * b) / 12.0 for a, b in faces]
    apply_estimate(vehicle, "body.inertia", box_inertia)
    hoop_inertia = vehicle["wheel.mass"] * vehicle["wheel.radius"] ** 2
    apply_estimate(vehicle, "wheel.inertia", 0.5 * hoop_inertia)
    apply_estimate(vehicle, "motor.rotor_inertia", 0.5 * vehicle["wheel.inertia"])
    apply_estimate(vehicle, "imu_height", vehicle["body.com_height"])

    min_moment, middle_moment, max_moment = sorted(vehicle["body.inertia"])
    if max_moment > min_moment + middle_moment:
        raise ParameterError(
            f"body.inertia = {vehicle['body.inertia']} kg m²: no moment can exceed the sum of the "
            "other two"
        )
    if vehicle["wheel.inertia"] > hoop_inertia:
        raise ParameterError(
            f"wheel.inertia cannot exceed wheel.mass × wheel.radius² = {hoop_inertia:.3g} kg m², "
            f"but is {vehicle['wheel.inertia']}; is it in kg cm², kg mm² or g cm²?"
        )
    return vehicle


def has_coupled_rotors(vehicle: Values) -> bool:
    """Return whether the rotors' inertia loads the wheels and the body."""
    return vehicle["motor.coupled_rotor"] or vehicle["motor.drive"] != "torque"
