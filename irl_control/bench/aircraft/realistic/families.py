"""The ranges of each family of airframes.

They are design estimates for model aircraft and small UAVs, not a survey. The published Ultra Stick
25e, Skywalker X8 and Aerosonde are a trainer, a flying wing and a V-tail of these proportions.
"""

from dataclasses import dataclass

from irl_control.bench.sampling import Range


@dataclass(frozen=True, kw_only=True)
class Tail:
    """A horizontal tail and a fin at the same distance behind the centre of gravity."""

    arm: Range  # l / chord
    horizontal_volume: Range  # S_h l / (S chord)
    vertical_volume: Range  # S_v l / (S span)


@dataclass(frozen=True, kw_only=True)
class Family:
    """One kind of airframe. `mass` is log-uniform within its range, and the others are uniform."""

    name: str
    mixer: str
    mass: Range  # kg
    cube_loading: Range  # mass / S^1.5, kg/m³; unlike wing loading, it does not depend on the size
    aspect_ratio: Range
    max_lift: Range  # coefficient
    parasitic_drag: Range  # coefficient
    roll_gyration: Range  # radius of gyration / half span
    static_margin: Range  # chords
    tail: Tail | None  # None is a flying wing, with winglets and no rudder


FAMILIES = (
    Family(
        name="trainer",
        mixer="conventional",
        mass=(0.7, 12.0),
        cube_loading=(6.0, 14.0),
        aspect_ratio=(5.0, 8.0),
        max_lift=(1.0, 1.3),
        parasitic_drag=(0.03, 0.055),
        roll_gyration=(0.22, 0.32),
        static_margin=(0.08, 0.25),
        tail=Tail(arm=(2.4, 3.4), horizontal_volume=(0.4, 0.65), vertical_volume=(0.03, 0.055)),
    ),
    Family(
        name="glider",
        mixer="conventional",
        mass=(0.5, 6.0),
        cube_loading=(4.0, 9.0),
        aspect_ratio=(10.0, 18.0),
        max_lift=(1.0, 1.3),
        parasitic_drag=(0.015, 0.03),
        roll_gyration=(0.26, 0.36),
        static_margin=(0.08, 0.2),
        tail=Tail(arm=(3.5, 5.5), horizontal_volume=(0.35, 0.6), vertical_volume=(0.018, 0.035)),
    ),
    Family(
        name="flying wing",
        mixer="elevon",
        mass=(0.5, 6.0),
        cube_loading=(4.0, 10.0),
        aspect_ratio=(3.5, 6.5),
        max_lift=(0.75, 1.0),
        parasitic_drag=(0.018, 0.035),
        roll_gyration=(0.26, 0.38),
        static_margin=(0.04, 0.12),
        tail=None,
    ),
    Family(
        name="V-tail",
        mixer="v_tail",
        mass=(1.5, 25.0),
        cube_loading=(10.0, 28.0),
        aspect_ratio=(7.0, 16.0),
        max_lift=(1.1, 1.4),
        parasitic_drag=(0.025, 0.05),
        roll_gyration=(0.18, 0.3),
        static_margin=(0.08, 0.3),
        tail=Tail(arm=(3.0, 5.5), horizontal_volume=(0.4, 0.7), vertical_volume=(0.025, 0.05)),
    ),
)
