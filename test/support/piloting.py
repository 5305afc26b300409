"""A simulated pilot, who closes the loop around the built-in aircraft."""

import math
from collections import deque

import numpy as np

from irl_control.plants.aircraft.plant import AircraftPlant
from irl_control.plants.aircraft.tables import CONDITIONS
from irl_control.plants.scenario import Scenario
from irl_control.rotations import euler_from_quaternion
from irl_control.signals import AircraftCommand, AircraftReference

REQUIRED_NAMES = ("airframe.surface_limit", "airframe.cruise_airspeed")
REACTION_TIME = 0.2  # s, of a human
STICK_LAG = 0.04  # s, of each of the two poles of a thumb
DOUBLET_PERIOD = 2.0  # s from one axis' doublet to the next axis'
DOUBLET_FRACTION = 0.3  # of the surface limit


def compute_true_derivatives(vehicle, columns=("aileron", "elevator", "rudder")):
    """Return the acceleration at cruise per unit of the coefficients `columns` of a vehicle."""
    jx, jy, jz, jxz = vehicle["inertia"]
    force = 0.5 * vehicle["air_density"] * vehicle["cruise_airspeed"] ** 2 * vehicle["wing_area"]
    moments = [
        [force * vehicle[length] * vehicle.get(f"{axis}.{column}", 0.0) for column in columns]
        for axis, length in (("roll", "span"), ("pitch", "chord"), ("yaw", "span"))
    ]
    return np.linalg.solve([[jx, 0, -jxz], [0, jy, 0], [-jxz, 0, jz]], moments)


class Pilot:
    """Holds the attitude, and flies a doublet on each of `axes` in turn.

    With `is_stabilized`, an autopilot closes the loop on every sample. Otherwise a human does.
    """

    def __init__(self, plant, axes=(0, 1, 2), is_stabilized=False, seed=0):
        vehicle, self._dt = plant.vehicle, 1.0 / plant.rate
        self._axes, self._generator = axes, np.random.default_rng(seed)
        self._trim = plant.record["trim"][0].tolist()
        self._trim_pitch, self._limit = plant.get_truth()["pitch"], vehicle["surface_limit_deg"]
        self._limit = math.radians(self._limit)
        # Of the deflection per steady roll rate, and per angle of attack.
        roll_scale = -vehicle["roll.roll_rate"] * vehicle["span"] / (2 * vehicle["cruise_airspeed"])
        roll_scale /= vehicle["roll.aileron"]
        pitch_scale = -vehicle["pitch.alpha"] / vehicle["pitch.elevator"]
        self._angle_gains = np.multiply((roll_scale, pitch_scale), (1.5, 0.5))
        self._angle_gains *= 2.0 if is_stabilized else 1.0
        effectiveness = np.diag(compute_true_derivatives(vehicle))
        self._rate_gains = [is_stabilized * 3.0 / gain if gain else 0.0 for gain in effectiveness]
        self._angles = deque(maxlen=1 if is_stabilized else round(REACTION_TIME * plant.rate))
        self._time, self._sticks = 0.0, np.zeros((2, 3))
        self._doublet_index, self._pulse_time, self._amplitude = -1, 0.0, 0.0
        self.command = AircraftCommand(*self._trim)

    def compute_command(self, measurement):
        """Return the command for one period, and keep it in `command`."""
        self._time += self._dt
        if math.isnan(measurement.rates_frd[0]):
            return self.command
        roll, pitch, _ = euler_from_quaternion(measurement.orientation_frd_to_ned)
        self._angles.append((roll, pitch - self._trim_pitch))
        alpha = 1.0 - math.exp(-self._dt / STICK_LAG)
        self._sticks[0] += alpha * (self._compute_doublet() - self._sticks[0])
        self._sticks[1] += alpha * (self._sticks[0] - self._sticks[1])
        surfaces = self._sticks[1] + self._trim[:3]
        surfaces[:2] -= self._angle_gains * self._angles[0]
        surfaces -= np.multiply(self._rate_gains, measurement.rates_frd)
        surfaces = np.clip(surfaces, -self._limit, self._limit).tolist()
        self.command = AircraftCommand(*surfaces, self._trim[3])
        return self.command

    def _compute_doublet(self):
        index, time = divmod(self._time, DOUBLET_PERIOD)
        if index != self._doublet_index:
            self._doublet_index, self._pulse_time = index, self._generator.uniform(0.25, 0.5)
            self._amplitude = DOUBLET_FRACTION * self._limit * self._generator.choice((-1, 1))
        sticks = np.zeros(3)
        if self._axes and 0.5 < time < 0.5 + 2 * self._pulse_time:
            axis = self._axes[int(index) % len(self._axes)]
            sign = 1.0 if time < 0.5 + self._pulse_time else -1.0
            sticks[axis] = sign * self._amplitude * (0.5 if axis == 1 else 1.0)
        return sticks


def create_test_plant(vehicle, seed=0, **conditions):
    """Return the built-in aircraft with a shipped vehicle's name, or with a vehicle's values."""
    values = AircraftPlant.load_vehicle(vehicle) if isinstance(vehicle, str) else vehicle
    scenario = Scenario.from_mapping(CONDITIONS, conditions | {"duration": 1e4})
    return AircraftPlant(values, scenario, seed)


def get_required_parameters(plant):
    """Return the only two `airframe.*` values that a controller needs to learn from a pilot."""
    values = AircraftPlant.get_controller_parameters(plant.vehicle)
    required = {name: values[name] for name in REQUIRED_NAMES}
    return required | {"airspeed.air_density": plant.vehicle["air_density"]}


def fly_piloted(plant, pilot, controllers, duration, signs=(1.0, 1.0, 1.0)):
    """Let `pilot` fly, and return the time (s) at which the first controller was ready, or inf.

    The controllers see the applied surfaces multiplied by `signs`.
    """
    ready_time, dt = math.inf, 1.0 / plant.rate
    for controller in controllers:
        controller.set_pilot_override(True)
    for index in range(round(duration * plant.rate)):
        applied = tuple(sign * angle for sign, angle in zip(signs, pilot.command))
        measurement = plant.sense()._replace(applied_surfaces=applied)
        for controller in controllers:
            controller.step(measurement, AircraftReference(0.0, 0.0, 0.0), dt)
        plant.step(pilot.compute_command(measurement))
        if index % 10 == 0 and ready_time == math.inf and controllers[0].get_readiness().is_ready:
            ready_time = index * dt
    return ready_time


def measure_handover_error(plant, controller, duration=5.0, signs=(1.0, 1.0, 1.0)):
    """Hand over, fly turn reversals, and return the RMS tracking error, °; inf if lost."""
    controller.set_pilot_override(False)
    errors, dt = [], 1.0 / plant.rate
    for index in range(round(duration * plant.rate)):
        sign = 1.0 if index * dt % 5.0 < 2.5 else -1.0
        setpoint = AircraftReference(0.5 * sign, 0.05 + 0.05 * sign, 0.0)
        command = controller.step(plant.sense(), setpoint, dt)
        reference = controller.record["flight"]["reference"][0]
        errors.append(plant.record["euler"][0, :2] - reference[:2])
        plant.step(AircraftCommand(*np.multiply(signs, command[:3]), command.throttle))
    error = math.degrees(math.sqrt(2.0 * np.mean(np.square(errors))))
    return math.inf if plant.is_lost else error
