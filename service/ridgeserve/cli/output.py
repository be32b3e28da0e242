"""Results go to stdout; notes and progress go to stderr."""

import codecs
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from ridgeserve.cli.text import inert, one_line, shown

Json = dict[str, Any]

# Wide enough that a table sent to a file or a pipe is never wrapped.
PIPE_WIDTH = 10_000


def say(line: str) -> None:
    click.echo(one_line(line))


def notes(reply: Json) -> None:
    for note in reply.get("notes") or []:
        click.echo(f"Note: {one_line(note['message'])}", err=True)


def table(rows: Sequence[Mapping[str, Any]]) -> None:
    """One column for each key that has a value in any row."""
    names = list(dict.fromkeys(name for row in rows for name in row))
    names = [name for name in names if any(shown(row.get(name)) for row in rows)]
    numeric = [all(isinstance(row.get(name), int | float | None) for row in rows) for name in names]
    _print(names, numeric, ([row.get(name) for name in names] for row in rows))


def fields(values: Mapping[str, Any]) -> None:
    """A name and a value on each line; empty values are left out."""
    _print(None, [False, False], (pair for pair in values.items() if shown(pair[1])))


@contextmanager
def destination(path: Path | None, is_text: bool = True) -> Iterator[Callable[[Iterable[bytes]], None]]:
    """Writes exact bytes to a file or a pipe, and harmless ones to a terminal. A file is opened before the work."""
    from ridgeserve.client.files import replacing

    if path is not None and path != Path("-"):
        with replacing(path) as file:
            yield lambda pieces: file.writelines(_ending_in_newline(pieces) if is_text else pieces)
    elif not is_text and sys.stdout.isatty():
        raise click.UsageError("This output is not text. Give -o FILE, or pipe it.")
    else:
        yield lambda pieces: _to_stdout(_ending_in_newline(pieces) if is_text else pieces)


def write_json(reply: Json) -> None:
    import msgspec

    _to_stdout([msgspec.json.format(msgspec.json.encode(reply), indent=2) + b"\n"])


def _ending_in_newline(pieces: Iterable[bytes]) -> Iterator[bytes]:
    last = b""
    for piece in pieces:
        last = piece or last
        yield piece
    if not last.endswith(b"\n"):
        yield b"\n"


def _to_stdout(pieces: Iterable[bytes]) -> None:
    if not sys.stdout.isatty():
        for piece in pieces:
            click.echo(piece, nl=False)
        return
    held = ""
    for text in codecs.iterdecode(pieces, "utf-8", "replace"):
        # A piece may end between the two halves of a line's end.
        text, held = (held + text[:-1], "\r") if text.endswith("\r") else (held + text, "")
        click.echo(inert(text), nl=False)


def _print(header: list[str] | None, numeric: list[bool], rows: Iterable[Iterable[Any]]) -> None:
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    grid = Table(box=None, pad_edge=False, show_header=header is not None)
    for name, right in zip(header or [""] * len(numeric), numeric, strict=True):
        grid.add_column(Text(one_line(name)), justify="right" if right else "left", overflow="fold")
    for row in rows:
        grid.add_row(*(Text(shown(value)) for value in row))
    console = Console(width=None if sys.stdout.isatty() else PIPE_WIDTH)
    with console.capture() as drawn:
        console.print(grid)
    click.echo("\n".join(line.rstrip() for line in drawn.get().splitlines()))
