"""The settings that say how to read a table where its content leaves doubt."""

import re
from datetime import UTC, datetime
from typing import Annotated

import msgspec
from msgspec import Meta

from ridgeserve.errors import UnusableError
from ridgeserve.tables.wording import quoted

_DELIMITER_NAMES = {
    "comma": ",",
    "semicolon": ";",
    "tab": "\t",
    "\\t": "\t",
    "pipe": "|",
    "space": " ",
    "spaces": " ",
}

# Marks a setting whose values are column names. Those may hold commas, so only the table can split them.
COLUMN_NAMES = {"column_names": True}


class ReadOptions(msgspec.Struct, kw_only=True, frozen=True):
    delimiter: Annotated[
        str | None, Meta(description="Field separator: one character, or comma, semicolon, tab, pipe, space.")
    ] = None
    decimal: Annotated[str | None, Meta(description="Decimal mark of numbers in text: '.' or ','.")] = None
    encoding: Annotated[str | None, Meta(description="Text encoding, such as utf-8 or cp1251.")] = None
    header: Annotated[bool | None, Meta(description="Whether the first row holds column names.")] = None
    sheet: Annotated[str | None, Meta(description="Worksheet to read: its name, or number from 1.")] = None
    date_format: Annotated[str | None, Meta(description="How dates are written, such as %d/%m/%Y.")] = None
    missing: Annotated[list[str | float] | None, Meta(description="Extra values that mean missing, such as -200.")] = (
        None
    )
    categorical: Annotated[
        str | list[str] | None,
        Meta(description="Columns to read as categories, whatever they hold.", extra=COLUMN_NAMES),
    ] = None
    text: Annotated[
        str | list[str] | None,
        Meta(description="Columns to read as text, by their words; by default detected.", extra=COLUMN_NAMES),
    ] = None

    def __post_init__(self) -> None:
        check_options(self)

    @property
    def skips(self) -> bool:
        """Whether a row that cannot be read keeps its place in the table, to get a null."""
        return False


def separator(delimiter: str) -> str:
    """The character that a `delimiter` setting stands for."""
    return _DELIMITER_NAMES.get(delimiter.lower(), delimiter)


def check_options(options: ReadOptions) -> None:
    if options.delimiter is not None and not re.fullmatch(r"[\x01\t\x1f !#-/:-@\[-`{-~]", separator(options.delimiter)):
        raise _bad("delimiter", options.delimiter, "one punctuation mark, or comma, semicolon, tab, pipe or space")
    if options.decimal not in (None, ".", ","):
        raise _bad("decimal", options.decimal, "'.' or ','")
    if options.encoding is not None and not _is_encoding(options.encoding):
        raise _bad("encoding", options.encoding, "a text encoding such as utf-8, cp1252 or shift_jis")
    if options.date_format is not None and not is_date_format(options.date_format):
        raise _bad("date_format", options.date_format, "a strptime format such as %d/%m/%Y")


def is_date_format(pattern: str) -> bool:
    try:
        datetime.strptime(datetime(2001, 2, 3, tzinfo=UTC).strftime(pattern), pattern)
    except (ValueError, re.error):
        return False
    return "%" in pattern


def _is_encoding(name: str) -> bool:
    try:
        # Python also lists codecs for host names and escapes, which do not keep a line as it is.
        return "a,é\n".encode(name, "replace").decode(name)[:2] == "a," and not re.search(
            "puny|idna|escape", name, re.IGNORECASE
        )
    except (LookupError, ValueError):
        return False


def _bad(setting: str, value: object, wanted: str) -> UnusableError:
    return UnusableError("invalid_setting", f"`{setting}` cannot be {quoted(value)}. Give {wanted}.")


DEFAULT_OPTIONS = ReadOptions()
