"""Results go to stdout; notes and progress go to stderr."""

import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from ridgeserve.cli.text import inert, one_line, shown
from ridgeserve.errors import UnusableError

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


def write(content: bytes, path: Path | None = None) -> None:
    """Exact bytes for a file or a pipe; made harmless for a terminal."""
    if path is not None and path != Path("-"):
        try:
            path.write_bytes(content)
        except OSError as error:
            message = f"Cannot write {path}: {error.strerror}. Choose another --output."
            raise UnusableError("unwritable_output", message) from error
    elif sys.stdout.isatty():
        click.echo(inert(content.decode()), nl=False)
    else:
        click.echo(content, nl=False)


def write_json(reply: Json, path: Path | None = None) -> None:
    import msgspec

    write(msgspec.json.format(msgspec.json.encode(reply), indent=2) + b"\n", path)


@contextmanager
def progress_bar() -> Iterator[Callable[[str, float], None]]:
    """Drawn only on a terminal, and only when called: a thread of its own would make forking a job unsafe."""
    if not sys.stderr.isatty():
        yield lambda stage, fraction: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    columns = BarColumn(), TaskProgressColumn(), TimeElapsedColumn(), TextColumn("{task.description}", markup=False)
    with Progress(*columns, console=Console(stderr=True), auto_refresh=False, transient=True) as bar:
        task = bar.add_task("", total=1)
        yield lambda stage, fraction: bar.update(task, description=one_line(stage), completed=fraction, refresh=True)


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
