"""Flags derived from the API's settings. Their text is passed on as it is, and the service checks it."""

from functools import cached_property
from typing import Any

import click


class WithSettings(click.Command):
    """A command whose callback gets `settings`, a query string's worth of them.

    `settings` names a type in settings.spec, which is imported only once this command is chosen.
    """

    def __init__(self, *args: Any, settings: str, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._kind = settings

    def get_params(self, ctx: click.Context) -> list[click.Parameter]:
        return [*self._flags.values(), *super().get_params(ctx)]

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        rest = super().parse_args(ctx, self._with_switches_joined(args))
        given = {name: ctx.params.pop(flag.name or "", None) for name, flag in self._flags.items()}
        ctx.params["settings"] = {name: value for name, value in given.items() if value not in (None, ())}
        return rest

    @cached_property
    def _flags(self) -> dict[str, click.Option]:
        from ridgeserve.settings import spec
        from ridgeserve.settings.parsing import describe

        settings = describe(getattr(spec, self._kind))
        flags = {name: _flag(name, setting.description, setting.is_flag) for name, setting in settings.items()}
        if "lambda" in flags:
            # Sent on, so that the service can say what scikit-learn's name is called here.
            flags["alpha"] = click.Option(["--alpha"], hidden=True)
        return flags

    def _with_switches_joined(self, args: list[str]) -> list[str]:
        """Read `--shuffle false` and `--shuffle=false`, as a query string would spell it, as `--no-shuffle`."""
        switches = {
            f"{flag.opts[0]}={word}": meaning[0]
            for flag in self._flags.values()
            if flag.is_flag
            for word, meaning in (("true", flag.opts), ("false", flag.secondary_opts))
        }
        joined: list[str] = []
        for word in args:
            if joined and (switch := switches.get(f"{joined[-1]}={word.lower()}")):
                joined[-1] = switch
            else:
                joined.append(switches.get(word.lower(), word))
        return joined


def _flag(name: str, description: str, is_flag: bool) -> click.Option:
    # The prefix keeps a setting from clashing with one of the command's own arguments.
    spelt, variable = name.replace("_", "-"), f"setting_{name}"
    if is_flag:
        return click.Option([f"--{spelt}/--no-{spelt}", variable], default=None, help=description)
    return click.Option([f"--{spelt}", variable], multiple=True, metavar="VALUE", help=description)
