"""What differs between the setups of several runs, and a label for each run from that."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, Literal, NamedTuple

Summary = Mapping[str, Any]
# "test": what the controller was tested on. "outcome": a consequence of a fall.
Category = Literal["test", "controller", "outcome"]

MAX_DURATION_RATIO = 1.02  # a recorder may miss the first or the last batch of samples
MAX_LABEL_PARTS, MAX_LABEL_LENGTH = 3, 40  # unless the labels need more to be distinct
MAX_LABEL_VALUE_LENGTH = 24  # characters; a longer value is numbered instead
_TASK_PARAMETER_PREFIXES = ("generator.", "yaw_mode")  # these change the setpoint itself
_TEST_EVENTS = ("pilot_override", "emergency_stop", "input_fault", "estimator_reset")
_VEHICLE_PREFIXES = ("vehicle.", "airframe.", "robot.")
_SETPOINTS_NAME = "setpoints"
_LEADING_NAMES = (
    "kind", "controller", "profile", "vehicle", "backend", "scenario",
    "seed", "turbulence", "delay",
)  # fmt: skip
_MALFORMED_ERRORS = (AttributeError, KeyError, TypeError, ValueError)  # simulator/run is any JSON


class Difference(NamedTuple):
    """One setting whose value is not the same in all runs."""

    name: str
    category: Category
    values: list[Any]  # one for each run; None if it lacks the setting
    is_detail: bool = False  # of another difference, such as a mass of another vehicle


def list_differences(summaries: Sequence[Summary]) -> list[Difference]:
    """Return every difference between the runs of `summaries`, the most general ones first."""
    kind_count = len({summary["kind"] for summary in summaries})
    differences = [*_compare_settings(map(_describe_run, summaries), "test")]
    simulations = [summary["simulation"] for summary in summaries]
    conditions = [*_compare_settings(map(_describe_conditions, simulations), "test")]
    if kind_count == 1:  # another kind's events and law differ anyway
        conditions += _compare_events(simulations)
        laws = [{"law version": each["law"]} if each["law"] else {} for each in summaries]
        differences += _compare_settings(laws, "controller")
    scenarios = [*_compare_settings(map(_describe_scenario, simulations), "test")]
    if conditions and scenarios:  # one content under two names is no difference
        conditions = scenarios + [each for each in conditions if each.name != _SETPOINTS_NAME]
    vehicle_values = [*_compare_settings(map(_describe_vehicle, simulations), "test")]
    settings = [
        each._replace(category="test")
        if each.name.startswith(_TASK_PARAMETER_PREFIXES)
        or (each.name == "vehicle" and vehicle_values)
        else each
        for each in _compare_settings((each["parameters"] for each in summaries), "controller")
        if each.name != "lockstep"  # the simulation has it too
    ]
    has_other_vehicle = any(each.name == "vehicle" for each in settings)
    differences += conditions + [
        each._replace(is_detail=has_other_vehicle and each.name.startswith(_VEHICLE_PREFIXES))
        for each in vehicle_values + settings
    ]
    differences += _compare_durations(summaries)
    for category in ("test", "controller"):
        changes = [_describe_changes(summary, category) for summary in summaries]
        differences += _compare_settings(_fill_missing(changes), category)
    return sorted(differences, key=_get_rank)


def create_labels(names: Sequence[str], differences: Sequence[Difference]) -> list[str]:
    """Return a distinct label for each run, such as "controller=pid, seed=1", or else `names`."""
    parts: list[list[str]] = []  # for each difference, its text in each run
    labels = [""] * len(names)
    for difference in differences:
        if difference.is_detail or difference.category == "outcome":
            continue
        texts = _format_label_parts(difference)
        candidates = [", ".join(filter(None, row)) for row in zip(*parts, texts)]
        is_short = len(parts) < MAX_LABEL_PARTS and max(map(len, candidates)) <= MAX_LABEL_LENGTH
        if is_short or len(set(candidates)) > len(set(labels)):
            parts.append(texts)
            labels = candidates
    return [
        label if label and labels.count(label) == 1 else f"{name} ({label})" if label else name
        for name, label in zip(names, labels)
    ]


def _compare_settings(
    runs: Iterable[Mapping[str, Any]], category: Category
) -> Iterator[Difference]:
    """Yield the settings that differ among the runs that have recorded them.

    Another kind of vehicle, another release and a bag without a trace each lack some settings.
    """
    runs = list(runs)
    for name in dict.fromkeys(name for run in runs for name in run):
        values = [run[name] for run in runs if name in run]
        if any(value != values[0] for value in values):
            yield Difference(name, category, [run.get(name) for run in runs])


def _fill_missing(runs: Sequence[Mapping[str, Any] | None]) -> list[dict[str, Any]]:
    """Give each run the others' events as None, so that they differ. A run of None gets none."""
    absent = dict.fromkeys(name for run in runs for name in run or ())
    return [{} if run is None else absent | dict(run) for run in runs]


def _compare_events(simulations: Sequence[Mapping[str, Any]]) -> Iterator[Difference]:
    """Yield the scenarios' events that differ. The setpoints are details of one difference."""
    events = _fill_missing([_describe_events(each) if each else None for each in simulations])
    differences = [
        each._replace(is_detail=each.name.startswith("setpoint"))
        for each in _compare_settings(events, "test")
    ]
    if sequences := list(zip(*(each.values for each in differences if each.is_detail))):
        numbers = [
            f"#{sequences.index(sequence) + 1}" if simulation else None
            for sequence, simulation in zip(sequences, simulations)
        ]
        yield Difference(_SETPOINTS_NAME, "test", numbers)
    yield from differences


def _compare_durations(summaries: Sequence[Summary]) -> Iterator[Difference]:
    durations = [round(summary["duration_s"], 2) for summary in summaries]
    longest = max(summary["duration_s"] for summary in summaries)
    if short_runs := [x for x in summaries if MAX_DURATION_RATIO * x["duration_s"] < longest]:
        is_outcome = all(map(_has_fallen, short_runs))
        yield Difference("duration_s", "outcome" if is_outcome else "test", durations)


def _describe_run(summary: Summary) -> dict[str, Any]:
    return {
        "kind": summary["kind"],
        "backend": summary["backend"] or "not simulated",
        "start_s": round(summary["start_s"], 1),
        "manual setpoints from (s)": summary["takeover_s"],
    }


def _describe_conditions(simulation: Mapping[str, Any]) -> dict[str, Any]:
    """Return the seed and the initial conditions, but not `duration`: a run may end before it."""
    settings = {
        name: simulation[name] for name in ("seed", "lockstep", "world") if name in simulation
    }
    with suppress(*_MALFORMED_ERRORS):
        settings = {**simulation["scenario"]["conditions"], **settings}
    return {name: value for name, value in settings.items() if name != "duration"}


def _describe_events(simulation: Mapping[str, Any]) -> dict[str, Any]:
    with suppress(*_MALFORMED_ERRORS):
        return {
            f"{name} at {time:g} s": value
            for time, changes in simulation["scenario"]["events"]
            for name, value in changes.items()
        }
    return {}


def _describe_scenario(simulation: Mapping[str, Any]) -> dict[str, Any]:
    with suppress(*_MALFORMED_ERRORS):
        return {"scenario": simulation["scenario"]["name"]}
    return {}


def _describe_vehicle(simulation: Mapping[str, Any]) -> dict[str, Any]:
    with suppress(*_MALFORMED_ERRORS):
        return {f"vehicle.{name}": value for name, value in simulation["vehicle"].items()}
    return {}


def _describe_changes(summary: Summary, category: str) -> dict[str, str]:
    """Return the live changes of `category` by their time."""
    texts: dict[str, list[str]] = {}
    for change in summary["changes"]:
        if change["kind"] != "scenario" and (change["kind"] in _TEST_EVENTS) == (
            category == "test"
        ):
            texts.setdefault(f"live change at {change['time_s']:.2f} s", []).append(change["text"])
    return {name: "; ".join(each) for name, each in texts.items()}


def _has_fallen(summary: Summary) -> bool:
    return any(finding["kind"] == "fall" for finding in summary["findings"])


def _get_rank(difference: Difference) -> tuple[bool, int, bool, bool]:
    is_leading = difference.name in _LEADING_NAMES
    index = _LEADING_NAMES.index(difference.name) if is_leading else len(_LEADING_NAMES)
    # The period of the events says the least about a scenario.
    return difference.is_detail, index, difference.category != "test", difference.name == "repeat"


def _format_label_parts(difference: Difference) -> list[str]:
    name, texts = difference.name, [str(value) for value in difference.values]
    variants = list(dict.fromkeys(text for text in texts if text != "None"))
    if max(map(len, texts)) <= MAX_LABEL_VALUE_LENGTH:
        parts = [f"{name}={text}" for text in variants]
    else:
        parts = [f"{name} #{index + 1}" if variants[1:] else name for index in range(len(variants))]
    return [parts[variants.index(text)] if text in variants else "" for text in texts]
