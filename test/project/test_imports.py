"""Imports point one way, and only nodes/ needs ROS, and only a backend its simulator."""

import ast
import subprocess
import sys

import pytest
from support.paths import ROOT

PACKAGE = ROOT / "irl_control"
BASE = {"configuration", "vehicles"}
ALL_LAYERS = {"learning", "control", "plants", "formats", "launching", "nodes", "analysis", "bench"}
MAY_IMPORT = {
    "": set(),
    "__main__": {"cli"},
    "frames": {"vehicles"},
    "configuration": set(),
    "vehicles": {"configuration"},
    "learning": BASE,
    "estimation": BASE,
    "control/status": set(),  # only constants, so any layer may import it without a cycle
    "control": BASE | {"learning", "estimation"},
    "plants": BASE,
    "urdf": BASE | {"plants"},
    "multibody": BASE | {"plants", "urdf"},
    "gazebo": BASE | {"plants", "urdf", "multibody", "gz"},
    "mujoco": BASE | {"plants", "urdf", "multibody", "mujoco_library"},
    "jsbsim": BASE | {"plants", "jsbsim_library"},
    "formats": BASE | {"control"},
    "launching": BASE | {"control", "plants", "formats"},
    "nodes": BASE | {"control", "plants", "formats", "launching", "ros"},
    "analysis": BASE | {"control", "plants", "formats", "launching"},
    "bench": BASE | {"control", "plants", "formats"},
    "bench/jsbsim": BASE | {"control", "plants", "bench", "jsbsim"},
    "bench/mujoco": BASE | {"plants", "bench", "mujoco"},
    "bench/speed": BASE | ALL_LAYERS | {"jsbsim_library"},  # it times every layer
    "cli": BASE | ALL_LAYERS,
}


def get_layer(module):
    top, _, rest = module.partition(".")
    if f"{module}.".startswith("irl_control.control.status."):
        return ""
    if top == "irl_control":
        layer = rest.partition(".")[0]
        return layer if (PACKAGE / layer).is_dir() else ""
    if top in ("rclpy", "launch", "launch_ros") or top.endswith(("_msgs", "_srvs", "_interfaces")):
        return "ros"
    return {"gz": "gz", "jsbsim": "jsbsim_library", "mujoco": "mujoco_library"}.get(top, "")


def list_imported_layers(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.ImportFrom):
            yield from (get_layer(f"{node.module}.{alias.name}") for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (get_layer(alias.name) for alias in node.names)


def test_imports_point_one_way():
    violations = {}
    for path in PACKAGE.rglob("*.py"):
        name = path.relative_to(PACKAGE).with_suffix("").as_posix()
        layer = max((p for p in MAY_IMPORT if f"{name}/".startswith(f"{p}/") or not p), key=len)
        if forbidden_layers := set(list_imported_layers(path)) - MAY_IMPORT[layer] - {layer, ""}:
            violations[name] = forbidden_layers
    assert not violations


@pytest.mark.parametrize("command", ["", "sim", "analyze", "replay", "bench", "tune", "doctor"])
def test_help_imports_nothing_heavy(command):
    arguments = [sys.executable, "-X", "importtime", "-m", "irl_control", *command.split(), "-h"]
    process = subprocess.run(arguments, capture_output=True, text=True, check=True)
    loaded_modules = {line.rpartition("|")[2].strip() for line in process.stderr.splitlines()}
    assert "irl_control.cli.main" in loaded_modules
    assert not loaded_modules & {"numba", "scipy", "matplotlib", "rclpy"}
