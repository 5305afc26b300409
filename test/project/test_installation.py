"""Each installation route of docs/install.md, run in a virtual environment outside the checkout.

These tests download packages. Run them with `./run pytest -m package_index`.
"""

import json
import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

import pytest
from support.paths import DATA_DIRECTORY, ROOT

pytestmark = [
    pytest.mark.package_index,
    pytest.mark.skipif(
        "'package_index' not in config.option.markexpr",
        reason="downloads packages; select it with -m package_index",
    ),
]

COMMAND_TIMEOUT = 1200  # s; includes downloading packages or compiling a controller
# With the checkout's version of numba, the installed package finds its code in numba's cache.
PINNED_VERSIONS = ("--constraint", ROOT / "requirements.txt")


@dataclass
class Shell:
    """A working directory and environment variables from which the checkout is not importable."""

    directory: Path
    variables: dict[str, str] = field(repr=False)

    def run_command(self, *command, expected_status=0):
        process = subprocess.run(
            list(map(str, command)),
            cwd=self.directory,
            env=self.variables,
            capture_output=True,
            text=True,
            timeout=COMMAND_TIMEOUT,
        )
        assert process.returncode == expected_status, process.stdout + process.stderr
        return process

    def run_cli(self, *arguments):
        """Return the JSON result of `irl-control`."""
        return json.loads(self.run_command("irl-control", *arguments, "--json").stdout)

    def evaluate_attribute(self, module_name, attribute):
        code = f"import {module_name}; print({module_name}.{attribute})"
        return self.run_command("python", "-c", code).stdout.strip()

    def load_variables(self, *command_prefix):
        """Take over the environment variables of a Python process that `command_prefix` starts."""
        code = "import json, os; print(); print(json.dumps(dict(os.environ)))"
        output = self.run_command(*command_prefix, "python", "-c", code).stdout
        self.variables = json.loads(output.splitlines()[-1])

    def source_script(self, script):
        """Run `script` in bash, and keep the environment variables that it sets."""
        self.load_variables("bash", "-ec", f'{script}\nexec "$@"', "bash")

    def activate_environment(self, environment_file):
        """Activate the environment that ./run builds from a file, with its ROS libraries."""
        self.variables["IRL_CONTROL_ENVIRONMENT"] = str(ROOT / environment_file)
        self.load_variables(sys.executable, ROOT / "run")
        del self.variables["PYTHONPATH"]


@pytest.fixture
def shell(tmp_path):
    excluded = ("PYTHONPATH", "LD_LIBRARY_PATH", "_ROS_WHEELS_BOOTSTRAP_COMPLETE")
    variables = {name: value for name, value in os.environ.items() if name not in excluded}
    return Shell(tmp_path, variables | {"PIP_COMPILE": "false"})


@pytest.fixture
def source_directory(shell):
    """A copy of the working tree, so that builds neither read nor leave files in the checkout."""
    destination = shell.directory / "src" / "irl_control"
    list_options = ("-z", "--cached", "--others", "--exclude-standard")
    paths = shell.run_command("git", "-C", ROOT, "ls-files", *list_options).stdout.split("\0")
    for path in paths:
        if (ROOT / path).is_file():
            (destination / path).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / path, destination / path)
    return destination


def activate_new_venv(shell, options=""):
    shell.source_script(f"python -m venv {options} venv; . venv/bin/activate")


def assert_imported_from(shell, prefix):
    assert Path(shell.evaluate_attribute("irl_control", "__file__")).is_relative_to(prefix)
    assert Path(shutil.which("irl-control", path=shell.variables["PATH"])).is_relative_to(prefix)


def assert_simulates_analyzes_and_replays(shell, kind, backend):
    bag, report = shell.directory / f"{kind}_bag", shell.directory / f"{kind}.html"
    options = ("--backend", backend, "--duration", 3, "--real-time-factor", 0, "--bag", bag)
    summary = shell.run_cli("sim", kind, *options)
    assert summary["backend"] == backend and not summary["lost"]
    assert shell.run_cli("analyze", bag, "--out", report)["tracking"]
    assert 'id="Learning"' in report.read_text()
    replay = shell.run_cli("replay", bag)
    assert replay["steps"] > 200 and replay["max_command_difference"] == 0.0


def test_wheel_with_ros_extra_runs_in_an_empty_venv(shell, source_directory):
    activate_new_venv(shell)
    shell.run_command("pip", "wheel", "--no-deps", source_directory)
    shutil.rmtree(source_directory)
    (wheel,) = shell.directory.glob("*.whl")
    shell.run_command("pip", "install", *PINNED_VERSIONS, f"{wheel}[ros]")
    assert_imported_from(shell, shell.directory / "venv")
    for kind in ("uav", "wip"):
        assert_simulates_analyzes_and_replays(shell, kind, "builtin")


def test_git_url_runs_beside_installed_ros_and_gazebo(shell, source_directory):
    author = ("-c", "user.name=Test", "-c", "user.email=test@example.invalid")
    for arguments in (["init"], ["add", "."], [*author, "commit", "--no-gpg-sign", "-m", "Test"]):
        shell.run_command("git", "-C", source_directory, *arguments)
    shell.activate_environment("environment.yml")
    activate_new_venv(shell, "--system-site-packages")
    shell.run_command("pip", "install", f"git+{source_directory.as_uri()}")
    shutil.rmtree(source_directory)
    assert_imported_from(shell, shell.directory / "venv")
    for kind in ("uav", "wip"):
        assert_simulates_analyzes_and_replays(shell, kind, "gazebo")


def test_workspace_recipe_runs_on_the_libraries_of_ubuntu_24_04(shell, source_directory):
    page = (ROOT / "docs" / "install.md").read_text().replace("\\\n", " ")
    (recipe,) = re.findall(r"(?ms)^```sh\n(rosdep install.*?)^```", page)
    # The environment file stands in for rosdep, and the ROS wheels have no `ros2` command.
    recipe = re.sub(r"(?m)^(rosdep|ros2) .*", "", recipe).replace("~/", '"$PWD"/')
    shell.activate_environment(".ci/environment-noble.yml")
    shell.source_script(recipe)
    assert_imported_from(shell, shell.directory / "install")
    # Ubuntu's SciPy and Matplotlib are compiled against NumPy 1, so pip must not replace it.
    assert shell.evaluate_attribute("numpy", "__version__") == "1.26.4"

    assert shell.run_cli("doctor")["errors"] == 0
    assert_simulates_analyzes_and_replays(shell, "wip", "builtin")
    options = ("--out", "uav.html", "--figures", "figures")
    shell.run_cli("analyze", DATA_DIRECTORY / "uav_format_2", *options)
    assert list((shell.directory / "figures").iterdir())
    assert shell.run_cli("analyze", DATA_DIRECTORY / "px4_sitl_manoeuvres.ulg")["tracking"]
    assert shell.evaluate_attribute("irl_control.formats.flight_log.dataflash", "FMT_SIZE") == "89"


def test_ros_extra_on_python_315_installs_everything_but_ros(shell, source_directory):
    shell.activate_environment(".ci/environment-python315.yml")
    activate_new_venv(shell, "--system-site-packages")
    shell.run_command("pip", "install", f"{source_directory}[ros]")
    assert shell.evaluate_attribute("sys", "version").startswith("3.15.")
    assert_imported_from(shell, shell.directory / "venv")

    stderr = shell.run_command("irl-control", "sim", "wip", expected_status=2).stderr
    assert "rclpy" in stderr and "./run" in stderr and "Traceback" not in stderr

    assert shell.run_cli("doctor")["errors"] == 0
    for kind, vehicle in (("uav", "aerosonde"), ("wip", "upkie")):
        options = ("--quick", "--design-seeds", "--vehicle", vehicle, "--jobs", 1)
        assert shell.run_cli("bench", kind, *options)["targets"]
    options = ("--vehicle", "upkie", "--controller", "pid", "--generations", 1, "--jobs", 2)
    assert shell.run_cli("tune", "wip", *options)["pid"]["gains"]
