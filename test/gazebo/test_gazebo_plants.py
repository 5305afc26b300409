"""The Gazebo plants against the built-in ones, and the lifetime of the server and its GUI."""

import gc
import json
import math
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import closing, nullcontext

import numpy as np
import pytest
from support.paths import ROOT
from support.vehicles import (
    AIRCRAFT_NAMES,
    BALANCER_NAMES,
    create_balance_law,
    create_doublet_law,
    create_test_plant,
    get_trim_command,
    simulate_plant,
)

from irl_control.errors import FileError, SimulationError

pytestmark = pytest.mark.gazebo

BALANCE_SCENARIO = {
    "start_tilt_deg": 10,
    "events": [
        {"time": 1, "setpoint.speed": 0.4},
        {"time": 2, "setpoint.turn_rate": 1},
        {"time": 3, "push": 0.3},
    ],
}
NONIDEAL_MOTOR = {
    "friction": 0.04,
    "backlash_deg": 1,
    "dead_band": 0.01,
    "cogging": 0.02,
    "strength": 0.8,
}


def compare_backends(name, conditions, law, duration, truth_keys):
    """Return the built-in plant's truth, and Gazebo's maximum difference from it for each key."""
    expected = simulate_plant(create_test_plant(name, conditions, 1), law, duration)
    with closing(create_test_plant(name, conditions, 1, backend="gazebo")) as plant:
        actual = simulate_plant(plant, law, duration)
        assert not plant.is_lost
    differences = [abs(actual[key] - expected[key]).max() for key in truth_keys]
    print(name, *(f"{key} {value:.5f}" for key, value in zip(truth_keys, differences)))
    return expected, differences


def test_an_aircraft_without_mass_or_geometry_agrees_with_the_built_in_one():
    path = ROOT / "examples" / "my_identified_aircraft.yaml"
    truth, differences = compare_backends(path, {}, create_doublet_law(0), 2, ["roll"])
    assert differences[0] < 0.02 * np.ptp(truth["roll"])


def start_python(script, **options):
    """Run `script` in a new interpreter, with the names of support.vehicles imported."""
    script = f"from support.vehicles import *\n{script}"
    return subprocess.Popen(
        [sys.executable, "-c", script],
        stdout=subprocess.PIPE,
        text=True,
        **options,
    )


@pytest.mark.parametrize("name", AIRCRAFT_NAMES)
@pytest.mark.parametrize(("surface_index", "axis"), [(0, "roll"), (1, "pitch"), (2, "yaw")])
def test_doublets_agree_with_the_built_in_aircraft(name, surface_index, axis):
    truth, differences = compare_backends(
        name, {}, create_doublet_law(surface_index), 5, ["roll", "pitch", "yaw"]
    )
    assert np.degrees(np.ptp(truth[axis])) > 3
    assert np.degrees(differences).max() < 0.5


def test_wind_gusts_and_faults_agree_with_the_built_in_aircraft():
    fault = {"inertia_scale": 0.6, "cg_shift": [-0.03, 0.02, 0], "effectiveness": [0.5, 1, 1]}
    conditions = {
        "wind": [3, -4, 1],
        "turbulence": "moderate",
        "events": [{"time": 0.7, "fault": fault}],
    }
    truth_keys = ["roll", "pitch", "yaw", "north", "east", "altitude"]
    _, differences = compare_backends("aerosonde", conditions, create_doublet_law(0), 3, truth_keys)
    assert np.degrees(differences[:3]).max() < 0.1
    assert max(differences[3:]) < 0.05


@pytest.mark.parametrize(("surface_index", "inertia_scale"), [(0, 1), (1, 1), (0, 1.4)])
def test_an_inertia_that_no_rigid_body_has_agrees_with_the_built_in_aircraft(
    surface_index, inertia_scale
):
    conditions, law = {"fault.inertia_scale": inertia_scale}, create_doublet_law(surface_index)
    _, differences = compare_backends("skywalker_x8", conditions, law, 5, ["roll", "pitch", "yaw"])
    assert np.degrees(differences).max() < 0.5


@pytest.mark.parametrize("name", ["ultra_stick", "skywalker_x8"])
def test_the_samples_of_a_realistic_installation_agree_with_the_built_in_aircraft(name):
    fault = {"stuck": [0, 1, 0], "stuck_deg": [0, 1, 0]}
    conditions = create_test_plant(name, "realistic").conditions
    conditions |= {"imu.gap_period": 0.9, "events": [{"time": 1.6, "fault": fault}]}
    samples = []
    for backend in ("builtin", "gazebo"):
        with closing(create_test_plant(name, conditions, 1, backend)) as plant:
            rows = []
            for _ in range(400):
                plant.step(create_doublet_law(0)(plant))
                rows.append(np.hstack(plant.sense()[:4]))
        rows = np.array(rows)
        rows[:, :4] *= np.sign(rows[:, :1])
        samples.append(rows)
    assert np.isnan(samples[0][:, 0]).sum() == 12
    tolerances = [1e-3] * 4 + [0.01] * 3 + [0.1] + [0.25] * 3  # 1, rad/s, Pa and m/s²
    print(np.nanmax(abs(samples[1] - samples[0]), axis=0))
    np.testing.assert_allclose(*np.divide(samples, tolerances), rtol=0, atol=1)


@pytest.mark.parametrize("attitude", [(170, -30), (-60, 120)])
def test_an_initial_upset_agrees_with_the_built_in_aircraft(attitude):
    conditions, truth_keys = {"initial_attitude_deg": attitude}, ["roll", "pitch", "altitude"]
    _, differences = compare_backends("ultra_stick", conditions, get_trim_command, 0.5, truth_keys)
    assert np.degrees(differences[:2]).max() < 0.1 and differences[2] < 0.01


@pytest.mark.parametrize(
    ("name", "extra_conditions"),
    [
        *((name, {}) for name in BALANCER_NAMES),
        ("upkie", {"slope_deg": -6, "mass_offset_deg": 3, "motor": NONIDEAL_MOTOR}),
        ("upkie", {"events": [{"time": 1, "payload": {"fraction": 1, "position": [0.1, 1.2]}}]}),
        ("upkie", {"world": "ramp", "events": [{"time": 0.5, "setpoint.speed": 0.4}]}),
    ],
    ids=[*BALANCER_NAMES, "nonideal_motors", "payload", "ramp"],
)
def test_closed_loop_agrees_with_the_built_in_balancer(name, extra_conditions):
    truth_keys = ["tilt", "heading", "position"]
    truth, differences = compare_backends(
        name, BALANCE_SCENARIO | extra_conditions, create_balance_law(name), 5, truth_keys
    )
    assert np.degrees(np.ptp(truth["tilt"])) > 10
    assert np.degrees(differences[:2]).max() < 0.5
    assert differences[2] < 0.01


def test_rough_ground_excites_the_roll_rate():
    conditions = {"world": "rough", "setpoint.speed": 0.4}
    with closing(create_test_plant("upkie", conditions, backend="gazebo")) as plant:
        law, roll_rates = create_balance_law("upkie"), []
        for _ in range(round(4 * plant.rate)):
            roll_rates.append(plant.record["rates_flu"][0, 0])
            plant.step(law(plant))
        assert np.ptp(roll_rates) > 0.1
        assert not plant.is_lost


@pytest.mark.parametrize(
    ("name", "law"), [("aerosonde", create_doublet_law(0)), ("upkie", create_balance_law("upkie"))]
)
def test_two_simulators_in_one_process_give_identical_measurements(name, law):
    plants = [create_test_plant(name, "default", 3, backend="gazebo") for _ in range(2)]
    for _ in range(250):
        for plant in plants:
            plant.step(law(plant))
        assert plants[0].sense() == plants[1].sense()


@pytest.mark.parametrize("user_partition", [None, f"user_{os.getpid()}"])
def test_each_simulator_has_its_own_partition_unless_the_user_sets_one(monkeypatch, user_partition):
    """A benchmark's workers inherit the environment of a process that has run a simulator."""
    monkeypatch.delenv("GZ_PARTITION")
    if user_partition:
        monkeypatch.setenv("GZ_PARTITION", user_partition)
    partitions = []
    for _ in range(2):
        with closing(create_test_plant("aerosonde", {}, 1, backend="gazebo")):
            partitions.append(os.environ["GZ_PARTITION"])
    assert partitions == [user_partition] * 2 if user_partition else len(set(partitions)) == 2


def test_the_state_stays_finite_after_the_vehicle_is_lost():
    for name, command in (("ultra_stick", (math.nan, 9, -9, 1)), ("hobby", (math.nan, 9))):
        with closing(create_test_plant(name, backend="gazebo")) as plant:
            truth = simulate_plant(plant, lambda _, command=command: command, 2)
            assert np.isfinite(list(truth.values())).all()
            assert plant.is_lost


def test_the_surface_joints_are_animated_with_a_gui(monkeypatch):
    monkeypatch.setattr("irl_control.gazebo.server.open_gui", lambda *_: nullcontext())
    with closing(create_test_plant("aerosonde", backend="gazebo", gui=True)) as plant:
        angles, read_state = [], plant.read_state

        def read_state_and_joints(ecm, substep_index):
            read_state(ecm, substep_index)
            for joint in plant._joints:
                joint.enable_position_check(ecm, True)
            angles[:] = [joint.position(ecm) for joint in plant._joints]

        plant.read_state = read_state_and_joints
        simulate_plant(plant, lambda _: (0.1, -0.2, 0.3, 0.5), 0.4)
        assert np.ravel(angles[:4]) == pytest.approx([0.1, 0.1, -0.2, 0.3], abs=0.005)


def test_an_exception_in_a_callback_propagates_to_the_caller():
    with closing(create_test_plant("aerosonde", backend="gazebo")) as plant:
        plant.apply_forces = lambda *_: 1 / 0
        with pytest.raises(ZeroDivisionError):
            plant.step(get_trim_command(plant))
    with pytest.raises(SimulationError, match="closed"):
        plant.step(get_trim_command(plant))


def test_a_world_with_relative_paths_and_spaces_loads_and_is_released(tmp_path, monkeypatch):
    temporary_directory, world_directory = tmp_path / "my temp", tmp_path / "my worlds"
    temporary_directory.mkdir()
    world_directory.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(temporary_directory))
    (world_directory / "pit.sdf").write_text(
        '<sdf version="1.9"><model name="pit"><static>1</static><link name="l"><collision name="c">'
        "<pose>0 0 -0.6 0 0 0</pose><geometry><box><size>9 9 1</size></box></geometry>"
        "</collision></link></model></sdf>"
    )
    (world_directory / "my world.sdf").write_text(
        '<?xml version="1.0"?><!-- Gazebo allows this: gz sim --help --><sdf version="1.9">'
        '<world name="w" gz:undeclared="1"><physics name="p" type="ode"><max_step_size>0.1'
        "</max_step_size></physics><include><uri>pit.sdf</uri></include></world></sdf>"
    )
    plant = create_test_plant(
        "upkie", {"world": str(world_directory / "my world.sdf")}, backend="gazebo"
    )
    simulate_plant(plant, create_balance_law("upkie"), 0.1)
    assert plant._body_state[0][2] == pytest.approx(0.05 - 0.5 * 9.81 * 0.1**2, abs=0.003)
    simulate_plant(plant, create_balance_law("upkie"), 0.9)
    assert plant._body_state[0][2] == pytest.approx(-0.05, abs=0.003)
    assert not list(temporary_directory.iterdir())
    server = plant._server
    del plant
    gc.collect()
    with pytest.raises(SimulationError, match="closed"):
        server.run_substeps(1)


@pytest.mark.parametrize(
    ("text", "error", "message"),
    [
        ("<sdf", FileError, "bad.sdf"),
        ('<sdf version="1.9"><model name="m"/></sdf>', FileError, "one <world>"),
        ("<!--\n--\n-->\n<sdf>\n<world></sdf>", FileError, "mismatched tag"),
        ('<sdf version="1.9"><world name="w"><model/></world></sdf>', SimulationError, "bad.sdf"),
    ],
)
def test_an_invalid_world_is_rejected(tmp_path, text, error, message):
    (tmp_path / "bad.sdf").write_text(text)
    with pytest.raises(error, match=message):
        create_test_plant("upkie", {"world": str(tmp_path / "bad.sdf")}, backend="gazebo")


@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGTERM])
def test_signal_handlers_are_preserved_and_gazebo_writes_nothing_to_stdout(signal_number):
    child = start_python(
        "import signal, sys\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "signal.signal(signal.SIGTERM, lambda *_: sys.exit(7))\n"
        "plant = create_test_plant('upkie', backend='gazebo')\n"
        "try:\n"
        "    print('running', flush=True)\n"
        "    simulate_plant(plant, create_balance_law('upkie'), 60)\n"
        "except KeyboardInterrupt:\n"
        "    sys.exit(7)"
    )
    assert child.stdout.readline() == "running\n"
    time.sleep(0.1)
    child.send_signal(signal_number)
    assert child.communicate(timeout=30)[0] == ""
    assert child.returncode == 7


def list_processes(marker):
    ps_output = subprocess.run(["ps", "-eww", "-o", "args"], capture_output=True, text=True).stdout
    return [line for line in ps_output.splitlines() if marker in line]


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


@pytest.fixture
def display():
    if not shutil.which("Xvfb"):
        pytest.skip("needs Xvfb")
    command = ["Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-screen", "0", "320x240x24"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        yield f":{server.stdout.readline().strip()}"
        server.terminate()


def read_camera_height():
    command = ["gz", "topic", "-e", "-n", "1", "--json-output", "-t", "/gui/camera/pose"]
    lines = subprocess.run(command, capture_output=True, timeout=120).stdout.splitlines()
    return json.loads(lines[0])["position"]["z"]


@pytest.mark.parametrize("is_killed", [False, True])
def test_the_gui_follows_the_vehicle_and_exits_with_its_simulator(tmp_path, display, is_killed):
    script = (
        "import select, sys\n"
        "plant = create_test_plant('aerosonde', backend='gazebo', gui=True)\n"
        "while not select.select([sys.stdin], [], [], 0.02)[0]:\n"
        "    plant.step(get_trim_command(plant))\n"
        "plant.close(); sys.stdin.read()"
    )
    environment = {"TMPDIR": str(tmp_path), "DISPLAY": display, "LP_NUM_THREADS": "1"}
    child = start_python(script, env=os.environ | environment, stdin=subprocess.PIPE)
    try:
        wait_until(lambda: 200 < read_camera_height() < 203)
        assert list_processes(str(tmp_path))
        if is_killed:
            child.kill()
        else:
            print(file=child.stdin, flush=True)
        wait_until(lambda: not list_processes(str(tmp_path)))
        assert is_killed or child.poll() is None
    finally:
        child.kill()
        child.communicate()


def test_a_gui_that_cannot_open_raises_and_leaves_no_process_or_file(tmp_path, monkeypatch):
    monkeypatch.setenv("DISPLAY", ":none")
    monkeypatch.setenv("QT_QPA_PLATFORM", "xcb")
    monkeypatch.delenv("WAYLAND_DISPLAY", raising=False)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with pytest.raises(SimulationError, match="did not open"):
        create_test_plant("upkie", backend="gazebo", gui=True)
    wait_until(lambda: not list_processes(str(tmp_path)))
    assert not list(tmp_path.iterdir())


def test_a_gui_without_a_display_is_rejected(monkeypatch):
    for name in ("DISPLAY", "WAYLAND_DISPLAY"):
        monkeypatch.delenv(name, raising=False)
    with pytest.raises(SimulationError, match="DISPLAY"):
        create_test_plant("upkie", backend="gazebo", gui=True)
