"""The `ridgeserve` command. Its modules import what is slow inside their functions, so that --help is quick."""

import io
import sys
from typing import Any

import click

from ridgeserve.cli import catalog, jobs, keys, monitoring, predicting, serving, storage, training
from ridgeserve.cli.following import INTERRUPTED
from ridgeserve.cli.text import one_line
from ridgeserve.errors import RidgeserveError


class Commands(click.Group):
    """Whatever goes wrong ends as one line on stderr."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        # λ and users' own names must not end a command on a terminal that cannot spell them.
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")
        try:
            return super().parse_args(ctx, args)
        except click.NoSuchOption as error:
            raise _in_one_line(error, ctx) from error

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except RidgeserveError as error:
            raise click.ClickException(one_line(error.message)) from error
        except KeyboardInterrupt:
            click.echo("Interrupted.", err=True)
            raise click.exceptions.Exit(INTERRUPTED) from None
        except BrokenPipeError:
            raise  # click ends quietly
        except OSError as error:
            place = f": {error.filename}" if error.filename else ""
            raise click.ClickException(one_line(f"{error.strerror or error}{place}.")) from error
        except click.exceptions.NoArgsIsHelpError:
            raise
        except click.UsageError as error:
            raise _in_one_line(error, ctx) from error

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """Summaries are wrapped, where click would cut them off."""
        listed = [command for command in self.commands.values() if not command.hidden]
        with formatter.section("Commands"):
            formatter.write_dl([(command.name or "", command.get_short_help_str(200)) for command in listed])


def _in_one_line(error: click.UsageError, ctx: click.Context) -> click.UsageError:
    problem = one_line(error.format_message())
    stop = "" if problem.endswith((".", "?", "?)")) else "."
    return click.UsageError(f"{problem}{stop} See `{(error.ctx or ctx).command_path} --help`.")


@click.group(
    "ridgeserve",
    cls=Commands,
    context_settings={
        "help_option_names": ["-h", "--help"],
        "max_content_width": 120,
        # Settings keep their API names, so --test_size is as good as --test-size.
        "token_normalize_func": lambda token: token.replace("_", "-"),
    },
    commands=[
        serving.demo,
        serving.serve,
        serving.worker,
        serving.web,
        training.train,
        training.append,
        training.cv,
        predicting.predict,
        predicting.forecast,
        predicting.evaluate,
        predicting.compare,
        predicting.explain,
        predicting.suggest,
        monitoring.drift,
        monitoring.evaluations,
        catalog.models,
        catalog.diagnostics,
        catalog.promote,
        catalog.delete,
        catalog.export,
        catalog.import_,
        jobs.jobs,
        keys.keys,
        *storage.COMMANDS,
    ],
)
@click.version_option(package_name="ridgeserve", message="ridgeserve %(version)s")
def main() -> None:
    """Train kernel models on tables and serve their predictions. Start with `ridgeserve demo`."""
