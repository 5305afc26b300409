"""Declares each parameter once. Validation, ROS descriptors and the reference derive from it."""

import difflib
import math
import re
import reprlib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from irl_control.configuration.units import MISTAKEN_UNITS
from irl_control.errors import FileError, ParameterError
from irl_control.paths import parse_path

if TYPE_CHECKING:
    import numpy as np

Value = bool | int | float | str | list[bool] | list[float] | list[str]
Values = dict[str, Any]

IMPORT_PATH_INDEX = -1  # the choice index that a compiled record has for an import path
_IMPORT_PATH = re.compile(r"\w+(\.\w+)*:\w+(\.\w+)*")
_BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_INVALID_CHARACTERS = re.compile("[\0\ud800-\udfff]")  # NUL, and surrogates for undecodable bytes


class _RangeError(ValueError):
    """Its arguments are the reason and the number that is out of range."""


@dataclass(frozen=True)
class Parameter:
    """One parameter. Its type, and the length of a list of numbers, are those of `default`."""

    name: str
    default: Value
    description: str
    unit: str = ""
    range: tuple[float, float] = (-math.inf, math.inf)  # inclusive; holds for each list element
    choices: tuple[str, ...] = ()
    live: bool = True  # may change while running
    required: bool = False  # the user must set it, and `default` only defines the type
    paper: Value | None = None  # the default under `profile: paper`, where that differs
    is_path: bool = False  # text that may be a file system path
    accepts_import_path: bool = False  # "module:Class" is allowed beside `choices`
    # Another parameter and its value. With any other value, this one is unused and not required.
    used_with: tuple[str, str] | None = None
    # The name of one of several mutually exclusive groups. A value other than its default selects
    # a parameter's group. The parameters of every other group are unused and not required.
    alternative: str = ""

    @property
    def field(self) -> str:
        """Name of this parameter in a compiled record."""
        return self.name.replace(".", "_")

    @property
    def allowed_values_text(self) -> str:
        """The choices or the range as text; empty if the value is unconstrained."""
        if self.choices or self.range == (-math.inf, math.inf):
            return ", ".join((*self.choices, *["module:Class"] * self.accepts_import_path))
        return f"{self.range[0]:.10g} to {self.range[1]:.10g} {self.unit}".strip()

    def validate(self, value: Any) -> Value:
        """Return `value` as this parameter's type, or raise `ParameterError` with the reason."""
        try:
            return self._convert(value)
        except FileError as error:
            raise ParameterError(str(error)) from None
        except _RangeError as error:
            reason, number = error.args
            hint = self._suggest_units(number)
            raise ParameterError(f"{self.name} {reason}, not {reprlib.repr(value)}{hint}") from None
        except ValueError as reason:
            raise ParameterError(f"{self.name} {reason}, not {reprlib.repr(value)}") from None

    def _suggest_units(self, number: float) -> str:
        """Return a question that names the units in which `number` would be within range."""
        low, high = self.range
        scales = MISTAKEN_UNITS.get(self.unit, {})
        units = [unit for unit, scale in scales.items() if low <= number * scale <= high]
        return f"; is it in {' or '.join(units)}?" if units else ""

    def _convert(self, value: Any) -> Value:
        if isinstance(self.default, bool):
            return _parse_boolean(value)
        if self.accepts_import_path and is_import_path(value):
            return value
        if isinstance(self.default, str):
            if self.choices and not (isinstance(value, str) and value in self.choices):
                raise ValueError(f"must be one of {self.allowed_values_text}")
            if not isinstance(value, str):
                raise ValueError("must be text")
            if self.is_path:
                parse_path(value, self.name)
            return _validate_text(value)
        if isinstance(self.default, list):
            return self._convert_list(value, self.default)
        number = self._convert_number(value)
        if isinstance(self.default, int):
            if not number.is_integer():
                raise ValueError("must be a whole number")
            return int(number)
        return number

    def _convert_list(self, value: Any, default: list[Any]) -> list[Any]:
        items = value.tolist() if hasattr(value, "tolist") else value
        if isinstance(items, str) and items.startswith("[") and items.endswith("]"):
            # `ros2 param set` sends a list of mixed types, such as [1, 2.5], as text.
            items = [item.strip(" '\"") for item in items[1:-1].split(",")]
        if isinstance(default[0], str):
            if not isinstance(items, list | tuple) or not all(isinstance(x, str) for x in items):
                raise ValueError("must be a list of names")
            return [_validate_text(item) for item in items]
        is_boolean = all(isinstance(item, bool) for item in default)
        if not isinstance(items, list | tuple) or len(items) != len(default):
            element_type = "booleans" if is_boolean else "numbers"
            raise ValueError(f"must be a list of {len(default)} {element_type}")
        return [
            _parse_boolean(item) if is_boolean else self._convert_number(item) for item in items
        ]

    def _convert_number(self, value: Any) -> float:
        try:
            # Text is allowed because `ros2 param load` sends 5e-06 as a string.
            number = math.nan if isinstance(value, bool) else float(value)
        except (TypeError, ValueError, OverflowError):
            number = math.nan
        if not math.isfinite(number):
            raise ValueError("must be a finite number")
        if not self.range[0] <= number <= self.range[1]:
            raise _RangeError(f"must be within {self.allowed_values_text}", number)
        return number


class ParameterTable:
    """The parameters of one controller, node, vehicle or scenario.

    `check_live` is called with all values after a proposed live change, and raises to reject it.
    """

    def __init__(
        self, *parameters: Parameter, check_live: Callable[[Values], None] | None = None
    ) -> None:
        self._check_live = check_live
        self._by_name = {parameter.name: parameter for parameter in parameters}
        if len(self._by_name) != len(parameters):
            names = [parameter.name for parameter in parameters]
            duplicate_name = next(name for name in names if names.count(name) > 1)
            raise ValueError(f"the parameter '{duplicate_name}' is declared twice")

    @cached_property
    def dtype(self) -> "np.dtype":
        """Layout of the compiled record: a choice is stored as its index; free text is omitted."""
        import numpy as np  # `--help` lists parameters, and should not wait for NumPy

        layouts = {parameter.name: _get_field_layout(parameter) for parameter in self}
        fields = [(self[name].field, *layout) for name, layout in layouts.items() if layout]
        return np.dtype(fields, align=True)

    def __iter__(self) -> Iterator[Parameter]:
        return iter(self._by_name.values())

    def __contains__(self, name: str) -> bool:
        return name in self._by_name

    def __getitem__(self, name: str) -> Parameter:
        if name not in self._by_name:
            matches = difflib.get_close_matches(name, self._by_name, n=1)
            hint = (
                f"did you mean '{matches[0]}'?" if matches else "docs/reference.md lists them all"
            )
            raise ParameterError(f"unknown parameter '{name}'; {hint}")
        return self._by_name[name]

    def extend(self, *parameters: Parameter) -> "ParameterTable":
        """Return a table that also declares `parameters`."""
        return ParameterTable(*self, *parameters, check_live=self._check_live)

    def validate(self, values: Mapping[str, Any]) -> Values:
        """Return `values` checked and converted, without adding defaults."""
        return {name: self[name].validate(value) for name, value in values.items()}

    def validate_live(self, changes: Mapping[str, Any], current: Mapping[str, Any]) -> Values:
        """Check changes made while running, and return those that differ from `current`."""
        changed = {
            name: value for name, value in self.validate(changes).items() if value != current[name]
        }
        for name in changed:
            if not self[name].live:
                raise ParameterError(f"{name} cannot change while running; set it at start")
        if changed and self._check_live:
            self._check_live({**current, **changed})
        return changed

    def resolve(self, overrides: Mapping[str, Any]) -> Values:
        """Return a value for every parameter: the override, or else the profile's default."""
        values = self.validate(overrides)
        self.check_alternatives(values)
        required_names = self.list_required_names(values)
        if missing_names := [name for name in required_names if name not in values]:
            raise ParameterError(f"missing: {', '.join(missing_names)}")
        defaults = {parameter.name: parameter.default for parameter in self}
        if values.get("profile") == "paper":
            defaults |= {
                parameter.name: parameter.paper for parameter in self if parameter.paper is not None
            }
        return defaults | values

    def find_alternatives(self, values: Mapping[str, Any]) -> dict[str, list[str]]:
        """Return each `alternative` that `values` selects, with the parameters that select it."""
        selected: dict[str, list[str]] = {}
        for each in self:
            is_given = each.alternative and each.name in values
            if is_given and each.validate(values[each.name]) != each.default:
                selected.setdefault(each.alternative, []).append(each.name)
        return selected

    def check_alternatives(self, values: Mapping[str, Any]) -> None:
        """Raise `ParameterError` if `values` selects more than one `alternative`."""
        if len(selected := self.find_alternatives(values)) > 1:
            groups = " or ".join(", ".join(names) for names in selected.values())
            raise ParameterError(f"set either {groups}, not both: they describe the same thing")

    def apply_overrides(self, defaults: Mapping[str, Any], overrides: Mapping[str, Any]) -> Values:
        """Return `defaults | overrides`, without the defaults of a superseded `alternative`."""
        selected = self.find_alternatives(overrides)
        superseded_names = {
            each.name for each in self if selected and each.alternative not in ("", *selected)
        }
        return {name: x for name, x in defaults.items() if name not in superseded_names} | {
            **overrides
        }

    def list_unused_names(self, values: Mapping[str, Any]) -> list[str]:
        """Return the parameters whose `used_with` or `alternative` does not hold for `values`."""
        unused_names, selected = [], self.find_alternatives(values)
        for parameter in self:
            if parameter.alternative and parameter.alternative not in selected:
                unused_names.append(parameter.name)
            elif parameter.used_with:
                name, value = parameter.used_with
                if values.get(name, self[name].default) != value:
                    unused_names.append(parameter.name)
        return unused_names

    def list_required_names(self, values: Mapping[str, Any]) -> list[str]:
        """Return the parameters that a user must set, given the other `values`."""
        unused_names = self.list_unused_names(values)
        return [each.name for each in self if each.required and each.name not in unused_names]

    def select(self, values: Mapping[str, Any]) -> Values:
        """Return those of `values` that this table declares."""
        return {name: value for name, value in values.items() if name in self}

    def write(self, record: "np.ndarray", values: Mapping[str, Any]) -> None:
        """Copy checked values into a structured array of `self.dtype`."""
        for name, value in values.items():
            parameter = self[name]
            if parameter.accepts_import_path and is_import_path(value):
                record[parameter.field] = IMPORT_PATH_INDEX
            elif parameter.choices:
                record[parameter.field] = parameter.choices.index(value)
            elif _get_field_layout(parameter):
                record[parameter.field] = value


def is_import_path(value: Any) -> bool:
    """Return whether `value` is text of the form "package.module:Class"."""
    return isinstance(value, str) and _IMPORT_PATH.fullmatch(value) is not None


def _validate_text(text: str) -> str:
    if _INVALID_CHARACTERS.search(text):
        raise ValueError("must be UTF-8 text without NUL characters")
    return text


def _parse_boolean(value: Any) -> bool:
    if isinstance(value, list | dict) or str(value).lower() not in _BOOLEANS:
        raise ValueError("must be true or false")
    return _BOOLEANS[str(value).lower()]


def _get_field_layout(parameter: Parameter) -> tuple[Any, ...]:
    """Return the dtype and shape of the parameter's record field, or () if it has none."""
    default = parameter.default
    if isinstance(default, str):
        return ("int64",) if parameter.choices else ()
    if isinstance(default, list):
        return () if isinstance(default[0], str) else ("float64", (len(default),))
    return ({bool: "bool", int: "int64", float: "float64"}[type(default)],)
