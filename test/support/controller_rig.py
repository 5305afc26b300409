"""A real controller node in closed loop with a built-in plant, over ordinary rclpy messages."""

import json

from diagnostic_msgs.msg import DiagnosticArray
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import FluidPressure, Imu, JointState
from std_msgs.msg import String

from irl_control.nodes.base import LATCHED_QOS
from irl_control.nodes.stamps import set_stamp
from irl_control.plants.kinds import plant_class
from irl_control.vehicles.registry import get_vehicle_spec

# A test that sends sample by sample on a busy machine must not trigger the sensor's timeout.
LONG_SENSOR_TIMEOUT = {"failsafe.sensor_timeout": 1.0}


class ControllerRig:
    """A controller node, and best-effort drivers around a built-in plant with no events."""

    def __init__(self, graph, kind, **parameters):
        spec = get_vehicle_spec(kind)
        self.graph, self.kind, self.node_name = graph, kind, spec.controller_node
        parameters = {"autostart": True, "frames": spec.native_frames} | parameters
        self.process = graph.start_node(self.node_name, parameters)
        plant_type = plant_class(kind)
        scenario = plant_type.load_scenario("default")
        self.plant = plant_type(
            plant_type.load_vehicle(spec.default_vehicle),
            type(scenario)(scenario.table, scenario.conditions, ()),
        )
        sensor = (FluidPressure, "diff_pressure") if kind == "uav" else (JointState, "joint_states")
        self.imu_publisher = graph.node.create_publisher(Imu, "imu/data", qos_profile_sensor_data)
        self.sensor_publisher = graph.node.create_publisher(*sensor, qos_profile_sensor_data)
        self.commands = graph.collect_messages(JointState, "actuator_commands")
        self.events = graph.collect_messages(String, f"{self.node_name}/events", LATCHED_QOS)
        self._diagnostics = graph.collect_messages(DiagnosticArray, "/diagnostics")
        self._stamp = 10**18
        graph.wait_until(lambda: self.get_message() or self.process.poll() is not None)
        assert self.process.poll() is None
        if parameters["autostart"]:
            self.wait_for_connection()
        graph.timeout = 30.0

    def wait_for_connection(self):
        """Wait until a configured node and the drivers have discovered each other."""
        publishers = self.imu_publisher, self.sensor_publisher
        self.graph.wait_until(lambda: all(map(self._is_node_subscribed, publishers)))
        self.graph.spin_for(0.3)

    def configure_node(self):
        self.graph.change_state(self.node_name, "configure")
        self.wait_for_connection()

    def clean_up_node(self, *transitions):
        """Make `transitions`, or else a cleanup, and wait until the subscriptions are gone."""
        self.graph.change_state(self.node_name, *transitions or ["cleanup"])
        self.graph.wait_until(lambda: not self._is_node_subscribed(self.sensor_publisher))

    def _is_node_subscribed(self, publisher):
        readers = self.graph.node.get_subscriptions_info_by_topic(publisher.topic_name)
        return any(reader.node_name == self.node_name for reader in readers)

    def get_status(self):
        """Return the node's last DiagnosticStatus, or None."""
        statuses = (array.status[0] for array in reversed(self._diagnostics))
        return next((status for status in statuses if status.name.endswith(self.node_name)), None)

    def get_message(self):
        status = self.get_status()
        return status.message if status else ""

    def get_events(self, name):
        events = (json.loads(message.data) for message in self.events)
        return [event for event in events if event["event"] == name]

    def create_sample(self):
        """Return the Imu and the second sensor's message, stamped one period after the last."""
        measurement, imu = self.plant.sense(), Imu()
        q, rates = imu.orientation, imu.angular_velocity
        (q.w, q.x, q.y, q.z), (rates.x, rates.y, rates.z) = measurement[:2]
        if self.kind == "uav":
            sensor = FluidPressure(fluid_pressure=measurement.dynamic_pressure)
        else:
            force = imu.linear_acceleration
            force.x, force.y, force.z = measurement.specific_force_flu
            sensor = JointState(
                name=["right_wheel", "knee", "left_wheel"],
                position=[measurement.wheel_angles[1], 9.0, measurement.wheel_angles[0]],
                velocity=[measurement.wheel_speeds[1], 9.0, measurement.wheel_speeds[0]],
            )
        self._stamp += round(1e9 / self.plant.rate)
        for message in (imu, sensor):
            set_stamp(message, self._stamp)
        return imu, sensor

    def publish_sample(self, imu, sensor):
        self.sensor_publisher.publish(sensor)
        self.imu_publisher.publish(imu)

    def wait_for_command(self, imu):
        """Return the recent command that has the stamp of `imu`."""
        stamp = imu.header.stamp
        return self.graph.wait_until(
            lambda: next((m for m in self.commands[-3:] if m.header.stamp == stamp), None), 20
        )

    def run_loop(self, duration, on_step=lambda: None):
        """Close the loop for `duration` s of plant time, and return the last command's values."""
        for _ in range(round(duration * self.plant.rate)):
            imu, sensor = self.create_sample()
            on_step()
            self.commands.clear()
            self.publish_sample(imu, sensor)
            self.wait_for_command(imu)
            self.plant.step(get_command_values(self.commands[-1]))
        return get_command_values(self.commands[-1])

    def save_weights(self, path):
        """Call the service, and return the weights in the file."""
        assert self.graph.set_parameters(self.node_name, {"weights.file": str(path)}).successful
        assert self.graph.call_trigger(f"{self.node_name}/save_weights").success
        return json.loads(path.read_text())["weights"]


def get_command_values(command):
    return list(command.position or command.velocity or command.effort)
