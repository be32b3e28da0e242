"""A job's progress, as a bar on standard error."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

# Takes the stage and the fraction that is done.
Progress = Callable[[str, float], object]


@contextmanager
def progress_bar(wanted: bool | Progress = True) -> Iterator[Progress]:
    """Drawn only on a terminal or in a notebook, and only when called: a thread would make forking a job unsafe."""
    if callable(wanted):
        yield wanted
    elif wanted and "ipykernel" in sys.modules:
        yield from _in_notebook()
    elif wanted and sys.stderr and sys.stderr.isatty():
        yield from _on_terminal()
    else:
        yield lambda stage, fraction: None


def _on_terminal() -> Iterator[Progress]:
    from rich import progress
    from rich.console import Console

    label = progress.TextColumn("{task.description}", markup=False)
    columns = progress.BarColumn(), progress.TaskProgressColumn(), progress.TimeElapsedColumn(), label
    with progress.Progress(
        *columns, console=Console(stderr=True), auto_refresh=False, transient=True, redirect_stdout=False
    ) as bar:
        task = bar.add_task("", total=1)
        yield lambda stage, fraction: bar.update(task, description=_printable(stage), completed=fraction, refresh=True)


def _in_notebook() -> Iterator[Progress]:
    """Rich would need ipywidgets there, whereas every notebook obeys a carriage return."""

    def draw(text: str) -> None:
        print(f"\r{text:80}\r", end="", flush=True)

    try:
        yield lambda stage, fraction: draw(f"{'━' * round(30 * fraction):·<30} {fraction:4.0%} {_printable(stage)}")
    finally:
        draw("")


def _printable(text: str) -> str:
    return "".join(filter(str.isprintable, text))
