"""The constants and default parameters that the search varies.

The others are structural sizes, numerical guards, published values and safety limits, which no
benchmark cost may move.
"""

LAW_PACKAGE = "irl_control.control.attitude.adaptive"

# By module of `LAW_PACKAGE`, separated by spaces.
_NAMES_BY_MODULE = {
    "actuator": "BACKLASH_GAIN",
    "adaptation": "IDENTIFICATION_TIME ACTIVITY_THRESHOLD INNOVATION_THRESHOLD SEARCH_TIME"
    " INNOVATION_FORGETTING_TIME MODE_FORGETTING_FRACTION CRITIC_BANDWIDTH",
    "attitude_filter": "BIAS_DEVIATION BIAS_DRIFT LAG_DRIFT SCALE_ERROR MODE_CORRELATION_TIME"
    " DRIFT_TIME DISAGREEMENT_TIME NOISE_LEAKAGE DRIFT_VARIANCE_BANDWIDTH BIAS_PER_DRIFT"
    " LAG_PER_DRIFT",
    "bandwidth": "ACTIVITY_BANDWIDTH LAG_LATENCY_FRACTION STEP_EXPONENT GROWTH_RATE"
    " FAST_GROWTH_RATE MODE_FREE_BANDWIDTH SLOW_SERVO_LAG",
    "command": "RATE_LIMIT_SLOPE MAX_LEAD_TIME MAX_PLAN_STEP DEAD_ZONE_FRACTION",
    "delay_acquisition": "TEST_BIT_DURATION TEST_DEFLECTION CONFIRMATION_TIME DEVIATION_GROWTH"
    " INITIAL_DEVIATION_SCALE MAX_DELAY_INCREASE MIN_FIT MIN_REVISION_FIT",
    "delay_search": "WASHOUT_BANDWIDTH FILTER_BANDWIDTH MEMORY",
    "identification": "LEAKAGE_RATE MAX_LEARNING_SPEED",
    "noise": "DRIFT_BANDWIDTH NOISE_TIME_CONSTANT",
    "observer": "JUMP_THRESHOLD JUMP_BANDWIDTH",
    "planner": "JERK_FRACTION BRAKING_FRACTION",
    "policy_iteration": "_BRAKING_FRACTION",
    "resonators": "SHARED_PEAK_RATIO DRIFT_BANDWIDTH NOISE_BANDWIDTH MODE_NOISE_RETENTION MAX_WIDTH"
    " WIDTH_PER_RESIDUE TONE_LOOP_GAIN MODE_LOOP_GAIN",
    "sensitivity": "RESIDUE_DEVIATION QUADRATURE_DEVIATION CONTACT_TRAVEL",
    "spectrum": "PEAK_RATIO MIN_VARIANCE_FRACTION",
}
CONSTANTS = tuple(
    (module, name) for module, names in _NAMES_BY_MODULE.items() for name in names.split()
)
PARAMETERS = ("critic.rate_weight", "critic.phase_lag", "critic.caution", "model.memory")
