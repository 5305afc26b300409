"""A replay learns the aircraft from the commands in a foreign bag."""

import json

import numpy as np
import pytest
from support import bags, piloting
from support.paths import DATA_DIRECTORY

from irl_control.control.attitude.controller import AttitudeController


def record_foreign_flight(plant, duration):
    """Return the standard topics of a piloted flight, in FRD/NED."""
    pilot, messages = piloting.Pilot(plant), []
    for stamp in bags.convert_to_stamps(np.arange(0.0, duration, 1.0 / plant.rate)):
        measurement = plant.sense()
        command = pilot.compute_command(measurement)
        header = bags.create_header(stamp)
        pressure = bags.create_message("sensor_msgs/FluidPressure", header, measurement[2], 0.0)
        xyzw, force = np.roll(measurement.orientation_frd_to_ned, -1), (0.0, 0.0, -9.8)
        messages += [
            (
                "/imu/data",
                stamp,
                bags.create_imu_message(stamp, xyzw, measurement.rates_frd, force=force),
            ),
            ("/diff_pressure", stamp, pressure),
            ("/actuator_commands", stamp, bags.create_joint_state(stamp, command._fields, command)),
        ]
        plant.step(command)
    return messages


def test_a_foreign_bag_gives_weights_without_an_airframe(tmp_path, capsys):
    plant = piloting.create_test_plant("ultra_stick", rate=50.0, turbulence="light")
    bags.write_mcap(tmp_path / "bag.mcap", record_foreign_flight(plant, 20.0))
    parameters, path = piloting.get_required_parameters(plant), tmp_path / "weights.json"
    options = [item for pair in parameters.items() for item in ("--set", "{}={}".format(*pair))]
    options += ["--frames", "aerospace", "--export-weights", path]
    result = bags.run_command(capsys, "replay", tmp_path / "bag.mcap", *options)
    assert any("learns from the logged commands" in note for note in result["notes"])
    controller = AttitudeController(parameters)
    controller.load_weights(json.loads(path.read_text())["weights"])
    expected = np.diag(piloting.compute_true_derivatives(plant.vehicle))
    assert np.diag(controller.get_weights()["derivatives"]) == pytest.approx(expected, rel=0.2)


def test_a_px4_log_gives_weights_with_no_value_typed_in(tmp_path, capsys):
    """The expected values are those of `identify`, which is another estimator."""
    log, path = DATA_DIRECTORY / "px4_sitl_manoeuvres.ulg", tmp_path / "weights.json"
    bags.run_command(capsys, "replay", log, "--export-weights", path)
    effectiveness = json.loads(path.read_text())["weights"]["nominal_effectiveness"]
    assert np.diag(effectiveness)[:2] == pytest.approx([515.0, -273.0], rel=0.25)
