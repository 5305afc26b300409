"""Renames in the balance controller's state. control/renamed_fields.py gives the format."""

from irl_control.control.renamed_fields import COMMON_RENAMED_FIELDS

RENAMED_FIELDS = {
    **COMMON_RENAMED_FIELDS,
    "paper.network.rule.shares": "rate_fractions",
    "paper.network.normalized": "is_normalized",
    "running": "is_running",
    "retuned": "is_blend_pending",
    "running_law": "running_law_index",
    "silence": "time_since_sample",
    "motion.known": "is_valid",
    "motion.skew": "differential_slip",
    "motion.slipping_for": "slip_time_remaining",
    "motion.count": "encoder_resolution",
    "posture": "fall_detector",
    "posture.cut": "is_torque_cut",
    "posture.resting_for": "rest_time",
    "posture.racing_for": "free_spin_time",
    "posture.running_for": "running_time",
    "paper.smooth_output": "filtered_output",
    "paper.started": "is_started",
}
