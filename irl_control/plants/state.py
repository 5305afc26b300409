"""The fields with which every plant's state record starts."""

from irl_control.records import Record


class PlantState(Record):
    """Base of each vehicle's record. `ScenarioPlant` lists the other fields that it needs."""

    step_count: int  # completed control periods
    is_lost: bool  # latched once the vehicle has crashed or fallen
    stamp_delay: float  # s by which the present sample's stamp exceeds `step_count` / rate
    stamp_delay_change: float  # s, since the previous sample
