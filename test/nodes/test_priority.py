"""The nodes in the control loop request real-time priority, and run without it too."""

import ctypes
import os
import resource
import subprocess
import sys

import psutil
import pytest

pytest.importorskip("rclpy")
pytestmark = pytest.mark.ros
NODE_NAME = "balance_controller"
PR_CAPBSET_DROP, CAP_SYS_NICE = 24, 23


def read_thread_priorities(graph, node, parameters, **options):
    """Start a node, and return the set of its threads' real-time priorities."""
    process = graph.start_node(node, parameters, **options)
    graph.get_parameters(node, "realtime_priority")
    return {os.sched_getparam(t.id).sched_priority for t in psutil.Process(process.pid).threads()}


def test_every_thread_gets_the_priority_and_the_watchdog_is_above_the_controller(graph):
    request_code = "import os; os.sched_setscheduler(0, os.SCHED_FIFO, os.sched_param(41))"
    if subprocess.run([sys.executable, "-c", request_code], capture_output=True).returncode:
        pytest.skip("this user may not have real-time priority")
    assert read_thread_priorities(graph, NODE_NAME, {}) == {40}
    assert read_thread_priorities(graph, "ros2_control_adapter", {}) == {40}
    assert read_thread_priorities(graph, "watchdog", {}) == {41}


@pytest.mark.parametrize("parameters", [{"realtime_priority": 0}, {"lockstep": True}])
def test_no_priority_is_requested_when_it_is_off_or_in_lockstep(graph, parameters):
    assert read_thread_priorities(graph, NODE_NAME, parameters) == {0}


def test_every_blas_library_of_a_node_has_one_thread():
    code = (
        "from irl_control.nodes.process import limit_blas_threads; limit_blas_threads()\n"
        "import scipy.linalg, threadpoolctl\n"
        "print({library['num_threads'] for library in threadpoolctl.threadpool_info()})"
    )
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "2", "OMP_NUM_THREADS": "2"}
    assert subprocess.check_output([sys.executable, "-c", code], env=environment) == b"{1}\n"


def test_a_user_without_the_permission_gets_a_warning_and_the_node_runs(graph, capfd):
    def drop_permission():
        resource.setrlimit(resource.RLIMIT_RTPRIO, (0, 0))
        ctypes.CDLL(None).prctl(PR_CAPBSET_DROP, CAP_SYS_NICE)  # root ignores the limit

    assert read_thread_priorities(graph, NODE_NAME, {}, preexec_fn=drop_permission) == {0}
    assert "rtprio" in capfd.readouterr().err
