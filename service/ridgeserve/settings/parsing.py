"""Validating settings against a msgspec type, whether they come as JSON or as text."""

import difflib
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple, TypeVar

import msgspec
from msgspec import inspect

from ridgeserve.errors import UnusableError
from ridgeserve.tables.options import COLUMN_NAMES

Settings = TypeVar("Settings", bound=msgspec.Struct)

_OTHER_NAMES = {
    **dict.fromkeys(("alpha", "penalty", "regularization"), "The penalty is called `lambda`."),
    "C": "The penalty is called `lambda`, and equals 1/C.",
    "sample_weight": "Row weights are called `weights`.",
    "random_state": "It is called `seed`.",
    "fit_intercept": "It is called `intercept`.",
}
_TRUTH = {"true": True, "yes": True, "on": True, "1": True, "false": False, "no": False, "off": False, "0": False}


class Setting(NamedTuple):
    description: str
    annotation: Any
    is_flag: bool
    is_list: bool
    names_columns: bool


@cache
def describe(kind: type[msgspec.Struct]) -> dict[str, Setting]:
    """Each setting of a type, under its public name."""
    settings = {}
    for field in msgspec.structs.fields(kind):
        described = inspect.type_info(field.type)
        assert isinstance(described, inspect.Metadata), f"{field.name} needs a description"
        options = described.type.types if isinstance(described.type, inspect.UnionType) else (described.type,)
        settings[field.encode_name] = Setting(
            description=(described.extra_json_schema or {})["description"],
            annotation=field.type,
            is_flag=all(isinstance(option, inspect.BoolType | inspect.NoneType) for option in options),
            is_list=any(isinstance(option, inspect.ListType) for option in options),
            names_columns=described.extra == COLUMN_NAMES,
        )
    return settings


def parse(kind: type[Settings], values: Mapping[str, Any]) -> Settings:
    """A null counts as a setting left out."""
    given = {name: value for name, value in values.items() if value is not None}
    return msgspec.convert({name: _checked(kind, name, value, strict=True) for name, value in given.items()}, kind)


def from_text(kind: type[msgspec.Struct], texts: Mapping[str, Sequence[str]]) -> dict[str, Any]:
    """The JSON values that query parameters, form fields or flags stand for."""
    values = {}
    for name, given in texts.items():
        setting = _setting(kind, name)
        if len(given) > 1 and not setting.is_list:
            raise UnusableError("invalid_setting", f"`{name}` is given {len(given)} times. Give it once.")
        value: Any = list(given) if len(given) > 1 else given[0]
        if setting.is_flag:
            value = _TRUTH.get(value.lower(), value)
        elif setting.is_list and not setting.names_columns:
            value = [part.strip() for text in given for part in text.split(",")]
        values[name] = _checked(kind, name, value, strict=False)
    return values


def _setting(kind: type[msgspec.Struct], name: str) -> Setting:
    settings = describe(kind)
    if name in settings:
        return settings[name]
    close = difflib.get_close_matches(name[:50].lower(), settings, n=1)
    hint = f"Did you mean `{close[0]}`?" if close else f"The settings are {', '.join(settings) or 'none'}."
    if "lambda" in settings:
        hint = _OTHER_NAMES.get(name, hint)
    raise UnusableError("unknown_setting", f"There is no setting `{name[:50]}` here. {hint}")


def _checked(kind: type[msgspec.Struct], name: str, value: Any, strict: bool) -> Any:
    setting = _setting(kind, name)
    # One value stands for a list of one. Text may also spell a number as JSON does not, such as `.5`.
    readings = [value, [value]] if setting.is_list and not isinstance(value, list) else [value]
    readings += [] if strict else [_as_numbers(value)]
    problems = []
    for reading in [*readings, as_whole(readings[-1])]:
        try:
            return msgspec.convert(reading, setting.annotation, strict=strict)
        except msgspec.ValidationError as error:
            problems.append(str(error).split(" - at ")[0].replace(" | null", ""))
    shown = repr(value[0] if isinstance(value, list) and len(value) == 1 else value)[:80]
    raise UnusableError("invalid_setting", f"`{name}` cannot be {shown} ({problems[-1][:120]}). {setting.description}")


def as_whole(value: Any) -> Any:
    """JSON does not tell 2.0 from 2, and many writers give the first."""
    if isinstance(value, list):
        return [as_whole(entry) if isinstance(entry, float) else entry for entry in value]
    return int(value) if isinstance(value, float) and value.is_integer() and abs(value) < 2**53 else value


def _as_numbers(value: Any) -> Any:
    try:
        return [text and float(text) for text in value] if isinstance(value, list) else float(value)
    except ValueError:
        return value
