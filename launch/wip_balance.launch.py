"""Balances the robot: controller, simulator and recorder. `--show-args` lists the arguments."""

from irl_control.nodes.launch_description import launch_description
from launch import LaunchDescription


def generate_launch_description() -> LaunchDescription:
    return launch_description("wip")
