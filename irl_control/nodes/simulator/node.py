"""The `simulator` node: a vehicle in a scenario, in lockstep or running free."""

import json
import math
import os
import time
from typing import Any

from rclpy.timer import Timer
from rosgraph_msgs.msg import Clock
from std_msgs.msg import String

from irl_control.configuration.parameters import Values
from irl_control.errors import SimulationError
from irl_control.formats import cdr
from irl_control.launching import node_parameters
from irl_control.launching.simulated_stamps import compute_sample_stamp, compute_time_stamp
from irl_control.launching.summary import format_summary
from irl_control.nodes.base import DEEP_QUEUE_QOS, LATCHED_QOS, BaseNode
from irl_control.nodes.busy_wait import BusyWaitPoller
from irl_control.nodes.simulator.lockstep import RESEND_TIMEOUT, RecorderGate
from irl_control.nodes.simulator.plant_bridge import PlantBridge
from irl_control.nodes.status_publisher import StatusPublisher
from irl_control.paths import expand_path
from irl_control.plants.kinds import create_plant, plant_class
from irl_control.plants.scenario_plant import ScenarioPlant
from irl_control.vehicles.registry import get_vehicle_spec

_CLOCK_PERIOD = cdr.NANOSECONDS_PER_SECOND // 50  # a faster /clock loads every idle rclpy node
_TRUTH_PERIOD = cdr.NANOSECONDS_PER_SECOND // 20
_SUPERVISION_PERIOD = 0.05  # s
_PROGRESS_PERIOD = 2.0  # s
_MAX_SCHEDULE_LAG = 0.05  # s; a run does not catch up on a longer lag behind the wall clock
_MAX_SLEEP = 1.0  # s, so that signals and parameter changes are served at any real-time factor


class SimulatorNode(BaseNode):
    """Starts to advance the plant at the first command. Its exit code is 1 if the plant is lost."""

    def __init__(self) -> None:
        super().__init__("simulator")
        self.lock_name()
        values = node_parameters.resolve_simulator(self.get_parameter_overrides())
        self.declare_table(node_parameters.create_simulator_table(values["kind"]), values)
        self._plant = create_simulator_plant(values)
        duration = values["duration"]
        self._max_step_count = max(round(duration * self._plant.rate), 1) if duration else math.inf
        self._summary_path = values["summary_file"] and expand_path(
            values["summary_file"], "summary_file"
        )
        self._bridge = PlantBridge(self, self._plant, self._on_command)
        # Two simulators must not both drive /clock, so a namespace has its own.
        self._clock_publisher = self.create_publisher(Clock, "clock", 10)
        self._clock_message = Clock()
        self._truth_publisher = StatusPublisher(self, "~/truth", DEEP_QUEUE_QOS)
        self._run_publisher = self.create_publisher(String, "~/run", LATCHED_QOS)
        self._condition_changes: list[tuple[float, Values]] = []
        self._publish_run_description()
        self._stamp = self._next_clock_stamp = self._next_truth_stamp = 0
        self._sample_stamp = compute_sample_stamp(self._plant)
        self._command: Any = None
        # On the monotonic clock, s; NaN until the event has occurred.
        self._publish_time = self._start_time = self._end_time = self._next_step_time = math.nan
        self._progress_time = time.monotonic()
        self._step_timer: Timer | None = None  # only when running free
        self._has_imu_conflict = False
        self._recorder_gate = RecorderGate(self)
        self._poller = BusyWaitPoller(self)
        self.create_steady_timer(_SUPERVISION_PERIOD, self._supervise_run)

    def apply_parameters(self, changed: Values) -> None:
        node_parameters.check_real_time_factor(self.values | changed)
        if conditions := self._plant.CONDITIONS.select(changed):
            self._plant.change_conditions(conditions)
            self._condition_changes.append((self._plant.time, conditions))
            self._publish_run_description()
        changed.pop("push", None)  # an impulse is not stored, so the same value can be set twice
        if self._step_timer and "real_time_factor" in changed:
            period = cdr.NANOSECONDS_PER_SECOND / (self._plant.rate * changed["real_time_factor"])
            self._step_timer.timer_period_ns = int(min(period, 1e15))

    def close(self) -> None:
        plant = self._plant
        end_time = time.monotonic() if math.isnan(self._end_time) else self._end_time
        wall_duration = end_time - self._start_time
        summary = {
            "backend": self.values["backend"],
            "lost": plant.is_lost,
            "duration_s": plant.time,
            "real_time_factor": plant.time / wall_duration if wall_duration > 0.0 else 0.0,
            **plant.get_score(),
        }
        plant.close()
        self.exit_code = int(plant.is_lost)
        if self._has_imu_conflict and not plant.step_count:
            return
        text = "; ".join(format_summary(self.values["kind"], summary))
        try:
            if self._summary_path:
                self._summary_path.write_text(json.dumps(summary))
            else:
                self.get_logger().info(text)
        except OSError as error:
            self.exit_code = 1
            self.get_logger().error(f"cannot write {self._summary_path}: {error.strerror}; {text}")
        self.wait_for_delivery(self.publishers)

    def _publish_run_description(self) -> None:
        """Publish everything that is needed to reproduce this run."""
        scenario = self._plant.scenario
        events = sorted([*scenario.events, *self._condition_changes], key=lambda event: event[0])
        run = {name: self.values[name] for name in ("kind", "backend", "world", "seed", "lockstep")}
        run["vehicle"] = self._plant.vehicle
        run["scenario"] = {"conditions": scenario.conditions, "events": events}
        run["scenario"]["name"] = self.values["scenario"]
        self._run_publisher.publish(String(data=json.dumps(run)))

    def _supervise_run(self) -> None:
        """Check the peers, send a sample that has no command yet, and log the progress."""
        now = time.monotonic()
        has_controller = self.count_publishers(self._bridge.command_topic) > 0
        is_running = has_controller and not math.isnan(self._start_time)
        if not is_running or self.is_discovering():
            self._check_imu_is_exclusive()
        missing_peer = "" if is_running else self._find_missing_peer()
        is_resend_due = self._needs_command() and not now - self._publish_time < RESEND_TIMEOUT
        if is_resend_due and not missing_peer:
            self._publish_sample(is_repeat=not math.isnan(self._publish_time))
        if now - self._progress_time >= _PROGRESS_PERIOD:
            self._progress_time = now
            if self._command is None:
                text = f"waiting for {missing_peer or 'an active controller'}"
                self.get_logger().info(text, throttle_duration_sec=10.0)
            else:
                total = f" of {self.values['duration']:g}" if self.values["duration"] else ""
                self.get_logger().info(f"{self._plant.time:.1f}{total} s")

    def _needs_command(self) -> bool:
        """Return whether the plant cannot advance without a command for the present sample."""
        return self._command is None or self.values["lockstep"]

    def _check_imu_is_exclusive(self) -> None:
        topic = self._bridge.imu_publisher.topic_name
        if self.count_publishers(topic) > 1:
            self._has_imu_conflict = True
            raise SimulationError(
                f"something else publishes {topic}; stop it, or give this run another namespace "
                "or ROS_DOMAIN_ID"
            )

    def _find_missing_peer(self) -> str:
        command_topic = self._bridge.command_topic
        if not self.count_publishers(command_topic):
            return f"a controller on {command_topic}"
        topics = *self._bridge.list_topics(), self._truth_publisher.topic
        return "" if self._recorder_gate.poll_topics(*topics) else "the recorder"

    def _on_command(self, stamp: int, command: Any) -> None:
        is_lockstep = self.values["lockstep"]
        if self.exit_request.done() or (is_lockstep and stamp != self._sample_stamp):
            return
        if math.isnan(self._start_time):
            self._start_time = self._next_step_time = time.monotonic()
            if not is_lockstep:
                period = 1.0 / (self._plant.rate * self.values["real_time_factor"])
                self._step_timer = self.create_steady_timer(period, self._step_plant)
        self._command = command
        if is_lockstep:
            self._step_plant()
            if not self.values["real_time_factor"]:
                self._poller.extend_polling()

    def _step_plant(self) -> None:
        plant = self._plant
        if self.exit_request.done():
            return
        plant.step(self._command)
        self._stamp, self._sample_stamp = compute_time_stamp(plant), compute_sample_stamp(plant)
        if plant.step_count >= self._max_step_count or plant.is_lost:
            self._end_time = time.monotonic()
            self._publish_truth()
            self.request_exit()
            return
        if self.values["lockstep"] and (real_time_factor := self.values["real_time_factor"]):
            self._sleep_until_next_step(1.0 / (plant.rate * real_time_factor))
        self._publish_sample()

    def _sleep_until_next_step(self, wall_period: float) -> None:
        now = time.monotonic()
        step_time = max(self._next_step_time + wall_period, now - _MAX_SCHEDULE_LAG)
        self._next_step_time = min(step_time, now + _MAX_SLEEP)
        if self._next_step_time > now:
            time.sleep(self._next_step_time - now)

    def _publish_sample(self, is_repeat: bool = False) -> None:
        stamp = self._stamp
        self._bridge.publish_sample(self._sample_stamp, is_repeat, self._needs_command())
        self._publish_time = time.monotonic()
        # What follows runs in parallel with the controller's step, so it adds no latency.
        if stamp >= self._next_clock_stamp:
            self._next_clock_stamp = stamp + _CLOCK_PERIOD
            clock = self._clock_message.clock
            clock.sec, clock.nanosec = divmod(stamp, cdr.NANOSECONDS_PER_SECOND)
            self._clock_publisher.publish(self._clock_message)
        if stamp >= self._next_truth_stamp:
            self._next_truth_stamp = stamp + _TRUTH_PERIOD
            self._publish_truth()

    def _publish_truth(self) -> None:
        truth = self._plant.get_truth() | {"lost": float(self._plant.is_lost)}
        self._truth_publisher.publish_status(self._stamp, truth)


def create_simulator_plant(values: Values) -> ScenarioPlant:
    """Return the plant that the simulator's parameters describe, with its step compiled."""
    kind, backend = values["kind"], values["backend"]
    builtin_type = plant_class(kind)
    vehicle = plant_class(kind, backend).load_vehicle(values["vehicle"])
    scenario = node_parameters.load_simulator_scenario(values)
    # Gazebo reads its world from temporary files. `tempfile` takes the first directory with
    # space among $TMPDIR, $TEMP and /tmp, and /dev/shm is in RAM.
    os.environ.setdefault("TEMP", "/dev/shm")
    try:
        plant = create_plant(kind, backend, vehicle, scenario, values["seed"], values["gui"])
    except OSError as error:
        raise SimulationError(
            f"cannot start the {backend} backend: {error}. It needs space in $TMPDIR; the builtin "
            "backend needs none"
        ) from None
    if type(plant) is builtin_type:  # step a second instance, so that nothing compiles in the run
        spec = get_vehicle_spec(kind)
        builtin_type(vehicle, scenario).step(spec.command_type(*[0.0] * len(spec.command_columns)))
    return plant
