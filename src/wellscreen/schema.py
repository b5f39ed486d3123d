"""Settings are frozen dataclasses. Each field's default, limits and meaning give its validation and docs."""

import dataclasses
import difflib
import math
import re
import types
from collections.abc import Iterable, Mapping
from typing import Any, Literal, TypeVar, Union, get_args, get_origin, get_type_hints

from wellscreen.errors import UserError

Section = TypeVar("Section")
Device = Literal["cpu", "gpu"]
REQUIRED: Any = dataclasses.MISSING

_NOTHING = ("", "~", "null")
_BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


def setting(
    default: Any,
    meaning: str,
    *,
    above: float | None = None,
    minimum: float | None = None,
    maximum: float | None = None,
    names_file: bool = False,
) -> Any:
    """Declare a setting. Its key is the field's name without a trailing underscore (`lambda_`).

    Types may be bool, int, float, str, a Literal, a nested section, `X | None`, `tuple[X, ...]` and
    `dict[str, X]`. With `names_file`, results are redone when the content of the named file changes.
    Checks that span fields extend `Checked.__post_init__` and raise UserError.
    """
    metadata = {"meaning": meaning, "limits": (above, minimum, maximum), "names_file": names_file}
    if isinstance(default, dict):
        return dataclasses.field(default_factory=default.copy, metadata=metadata)
    return dataclasses.field(default=default, metadata=metadata)


class Checked:
    """The base of a section that Python users build themselves, with no `parse` to catch their slips."""

    def __post_init__(self) -> None:
        for key, field in keyed_fields(self).items():
            value = getattr(self, field.name)
            kind = get_args(field.type)[0] if get_origin(field.type) is Union else field.type
            if get_origin(kind) is Literal and value not in (*get_args(kind), field.default):
                hint = suggestion(str(value), map(str, get_args(kind)))
                raise UserError(f"'{key}' can't be {value!r}. {hint}")
            if get_origin(kind) is tuple and isinstance(value, str):
                raise UserError(f"'{key}' takes a list. Write [{value!r}].")
            _check_limits(value, field.metadata["limits"], key)


def keyed_fields(section: Any) -> dict[str, dataclasses.Field[Any]]:
    return {field.name.rstrip("_"): field for field in dataclasses.fields(section)}


def suggestion(word: str, choices: Iterable[str]) -> str:
    """A sentence to end an error with, when `word` is none of `choices`."""
    by_lower = {choice.lower(): choice for choice in choices}
    close = difflib.get_close_matches(word.lower(), by_lower, n=1, cutoff=0.6)
    return (
        f"Did you mean '{by_lower[close[0]]}'?" if close else f"Choose from: {', '.join(by_lower.values())}."
    )


def parse(section: type[Section], values: Any, where: str = "") -> Section:
    """Build a section from typed or textual values. `where` is its dotted key, for messages."""
    fields, hints = keyed_fields(section), get_type_hints(section)
    prefix = f"{where}." if where else ""
    arguments = {}
    for key, value in as_mapping(values, where).items():
        name = key.rstrip("_")
        if name not in fields:
            raise UserError(f"Unknown setting '{prefix}{key}'. {suggestion(key, fields)}")
        field = fields[name]
        arguments[field.name] = _convert(value, hints[field.name], prefix + key)
        _check_limits(arguments[field.name], field.metadata.get("limits", (None,) * 3), prefix + key)
    for key, field in fields.items():
        if field.name not in arguments and field.default is REQUIRED and field.default_factory is REQUIRED:
            raise UserError(f"Add the setting '{prefix}{key}'. {field.metadata['meaning']}")
    return section(**arguments)


def as_mapping(value: Any, where: str) -> dict[str, Any]:
    if _is_nothing(value):
        return {}
    if not isinstance(value, Mapping):
        raise UserError(f"'{where or 'The config'}' must hold 'key: value' pairs, not {value!r}.")
    return {str(key): item for key, item in value.items()}


def _is_nothing(value: Any) -> bool:
    return value is None or (isinstance(value, str) and value.strip().lower() in _NOTHING)


def _convert(value: Any, kind: Any, where: str) -> Any:
    origin, options = get_origin(kind), get_args(kind)
    if origin in (Union, types.UnionType):
        return None if _is_nothing(value) else _convert(value, options[0], where)
    if dataclasses.is_dataclass(kind) and isinstance(kind, type):
        return parse(kind, value, where)
    if origin is dict:
        pairs = as_mapping(value, where).items()
        return {key: _convert(item, options[1], f"{where}.{key}") for key, item in pairs}
    if origin is tuple:
        items = value if isinstance(value, list | tuple) else [] if _is_nothing(value) else [value]
        return tuple(_convert(item, options[0], where) for item in items)
    if _is_nothing(value) or isinstance(value, Mapping | list | tuple):
        raise UserError(f"'{where}' needs one value, and has {value or 'none'}.")
    return _convert_text(str(value).strip(), kind, where)


def _convert_text(text: str, kind: Any, where: str) -> Any:
    if get_origin(kind) is Literal:
        choices = {str(choice): choice for choice in get_args(kind)}
        if text.lower() not in choices:
            raise UserError(f"'{where}' can't be '{text}'. {suggestion(text, choices)}")
        return choices[text.lower()]
    if kind is bool:
        if text.lower() not in _BOOLEANS:
            raise UserError(f"'{where}' must be true or false, not '{text}'.")
        return _BOOLEANS[text.lower()]
    if kind is str:
        return text
    is_number = re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", text) and math.isfinite(float(text))
    if not is_number or (kind is int and not float(text).is_integer()):
        wanted = "a whole number" if kind is int else "a number with a decimal point and no unit, like 2.5"
        raise UserError(f"'{where}' must be {wanted}, not '{text}'.")
    return kind(float(text))


def _check_limits(value: Any, limits: tuple[float | None, ...], where: str) -> None:
    above, minimum, maximum = limits
    for number in value if isinstance(value, tuple) else [value]:
        if not isinstance(number, int | float):
            continue
        if above is not None and number <= above:
            raise UserError(f"'{where}' must be above {above:g}, not {number:g}.")
        if minimum is not None and number < minimum:
            raise UserError(f"'{where}' must be at least {minimum:g}, not {number:g}.")
        if maximum is not None and number > maximum:
            raise UserError(f"'{where}' must be at most {maximum:g}, not {number:g}.")
