"""The commands that run until they are stopped."""

import signal
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from ridgeserve.cli import output
from ridgeserve.cli.config_flags import EVERY, NOT_LISTENING, config_flags, take_config
from ridgeserve.config import Config
from ridgeserve.worker.lifetime import StopRequest, end_with_parent

if TYPE_CHECKING:
    from ridgeserve.cli.supervisor import Supervisor

supervised = click.option("--supervisor", type=int, hidden=True)


@click.command()
@config_flags(EVERY)
@click.option(
    "--no-worker", is_flag=True, envvar="RIDGESERVE_NO_WORKER", show_envvar=True, help="Leave out the training worker."
)
def serve(no_worker: bool, **flags: Any) -> None:
    """Run the HTTP service and its training worker."""
    stop = StopRequest()
    with _service(take_config(flags), with_worker=not no_worker) as service:
        while not stop.made:
            service.step()


@click.command()
@config_flags(EVERY)
def demo(**flags: Any) -> None:
    """Run the service with an example model, and print a request to try."""
    from ridgeserve.cli.example import present_example

    # The first requests wait for the service to start, and a mere flag could not interrupt them.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # A line for each request would bury the invitation.
    if click.get_current_context().get_parameter_source("log_level") is ParameterSource.DEFAULT:
        flags["log_level"] = "warning"
    config = take_config(flags)
    with _service(config, with_worker=True) as service:
        invitation = present_example(service, config)
        stop = StopRequest()
        click.echo(invitation)
        while not stop.made:
            service.step()


@click.command()
@config_flags(
    NOT_LISTENING, listed=["home", "database", "blobs", "scheduler", "memory_limit_mb", "jobs", "lease_seconds"]
)
@supervised
def worker(supervisor: int | None, **flags: Any) -> None:
    """Run the training worker alone."""
    stop = StopRequest()
    config = take_config(flags)
    _start_logging(config)
    if supervisor is not None:
        end_with_parent(supervisor, signal.SIGTERM)
    from ridgeserve.worker.parent import Worker

    with closing(Worker(config)) as working:
        if supervisor is None:
            output.say(f"Home: {config.home}")
            output.say("Waiting for jobs; Ctrl-C stops.")
        while not stop.made:
            working.step()


@click.command(hidden=True)
@config_flags(EVERY)
@click.option("--socket", type=int, required=True)
@supervised
def web(socket: int, supervisor: int, **flags: Any) -> None:
    """Run gunicorn for `serve`."""
    end_with_parent(supervisor, signal.SIGTERM)
    config = take_config(flags)
    _start_logging(config)
    from ridgeserve.cli.supervisor import GRACE_SECONDS
    from ridgeserve.web.server import Server

    Server(config, socket, GRACE_SECONDS).run()


@contextmanager
def _service(config: Config, with_worker: bool) -> Iterator["Supervisor"]:
    from ridgeserve.cli.supervisor import Supervisor

    _start_logging(config)
    with closing(Supervisor(config, with_worker)) as service:
        everywhere = " and on every other address of this machine" if config.host in ("0.0.0.0", "::", "") else ""
        output.say(f"Home: {config.home}")
        output.say(f"Serving at {service.url}{everywhere} (Ctrl-C stops)")
        yield service


def _start_logging(config: Config) -> None:
    from ridgeserve.operations.logs import start_logging

    start_logging(config.log_level)
