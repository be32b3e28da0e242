"""A FILE argument, which is sent a piece at a time."""

from typing import Any

import click


class UploadedFile(click.File):
    """Gives the command an Upload. `-` is standard input."""

    def __init__(self) -> None:
        super().__init__("rb")

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        from ridgeserve.client.files import uploading

        file = super().convert(value, param, ctx)
        if ctx is None or ctx.resilient_parsing:
            return file
        if file.isatty():
            self.fail("Standard input is a terminal. Pipe a table in, or name a file.", param, ctx)
        return ctx.with_resource(uploading(file))
