"""Reads a link's pose and velocity from Gazebo as tuples, which compiled code can take."""

from typing import Any

from irl_control.multibody.body_state import LinkState


def read_link_state(link: Any, ecm: Any) -> LinkState:
    """Return the state of a `gz.sim.Link` whose velocity checks are enabled."""
    pose = link.world_pose(ecm)
    rotation = pose.rot()
    linear, angular = link.world_linear_velocity(ecm), link.world_angular_velocity(ecm)
    return (
        (pose.x(), pose.y(), pose.z()),
        (rotation.w(), rotation.x(), rotation.y(), rotation.z()),
        (linear.x(), linear.y(), linear.z()),
        (angular.x(), angular.y(), angular.z()),
    )
