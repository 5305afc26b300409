"""Lists the topics that a bag has, and the effect of those that it lacks."""

from collections.abc import Mapping

from irl_control.analysis.importing.roles import list_common_roles
from irl_control.analysis.run import Run
from irl_control.analysis.vehicles.registry import format_kind_option
from irl_control.formats.bag.messages import ARRAY
from irl_control.formats.bag.reader import Bag, Topic
from irl_control.formats.trace import FORMAT_VERSION
from irl_control.vehicles.spec import ORIENTATION_COLUMNS


def list_missing_data_notes(run: Run, role_topics: Mapping[str, Topic]) -> list[str]:
    """Return a note for each absent topic or parameter that limits the analysis."""
    notes = [
        f"No {role} topic, so no {purpose}."
        for role, purpose in _get_expected_roles(run).items()
        if purpose and role not in role_topics
    ]
    if any(snapshot["format"] > FORMAT_VERSION for snapshot in run.snapshots):
        notes.append("A newer irl_control made this bag. Upgrade to be sure of these figures.")
    if run.has_trace:
        return notes
    if not run.kind:
        notes.append(
            f"The topics do not identify the kind of vehicle. Give {format_kind_option()}."
        )
    if run.vehicle.imu_role in role_topics:
        if not (run.has_signal(ORIENTATION_COLUMNS[0]) or run.has_raw_imu_inputs):
            notes.append("The IMU gives no orientation, so no attitude, tracking error or falls.")
        if "frames" not in run.parameters:
            notes.append("Took the frames to be FLU/ENU. For FRD/NED, give --frames aerospace.")
    return notes + run.vehicle.list_missing_data_notes(run, role_topics)


def add_inventory(run: Run, bag: Bag, role_topics: Mapping[str, Topic]) -> None:
    """Fill in `run.topics` and `run.problems`."""
    topic_roles = {(topic.name, topic.type): role for role, topic in role_topics.items()}
    run.problems = list(bag.problems)
    for topic in bag.topics:
        role = topic_roles.get((topic.name, topic.type))
        run.topics.append(
            {"name": topic.name, "type": topic.type, "count": topic.message_count, "role": role}
        )
        if topic.unreadable_count and (role or (topic.type != ARRAY and not topic.row_count)):
            run.problems.append(f"{topic.name} has {topic.unreadable_count} unreadable message(s)")


def _get_expected_roles(run: Run) -> dict[str, str]:
    """Return the purpose of each role that this run should have, by the role's name."""
    if run.has_trace:
        purposes = {"events": "parameters or exact replay"}
    else:
        roles = (*list_common_roles(), *run.vehicle.list_roles())
        purposes = {role.name: role.purpose for role in roles}
    if run.kind and all(snapshot["weights"] for snapshot in run.snapshots):
        purposes["weights"] = "weights over time"
    return purposes
