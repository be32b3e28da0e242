"""The command, in this process or in its own."""

import signal
import subprocess
from contextlib import contextmanager

from click.testing import CliRunner

from ridgeserve.cli import main
from tests.services import COMMAND, clean_environment

QUICK = ("--target", "body_mass_g", "--kernel", "rbf", "--gamma", "0.05", "--lambda", "0.1")
LINE = '{"kernel": "linear", "points": [1], "alpha": [2], "features": ["x"]}'


def invoke(*words, stdin=None, **variables):
    """Never for a local job: it forks, which the threads of a test run make unsafe."""
    unset = dict.fromkeys(("RIDGESERVE_URL", "RIDGESERVE_KEY", "RIDGESERVE_HOME"))
    handler = signal.getsignal(signal.SIGTERM)
    try:
        return CliRunner().invoke(main, map(str, words), stdin, env=unset | variables, catch_exceptions=False)
    finally:
        if signal.getsignal(signal.SIGTERM) is not handler:
            signal.signal(signal.SIGTERM, handler)


def succeeds(*words, **options):
    result = invoke(*words, **options)
    assert result.exit_code == 0, result.stderr
    return result.stdout


def fails(*words, **options):
    """The one line that it printed."""
    result = invoke(*words, **options)
    assert result.exit_code != 0
    assert not result.stdout
    (line,) = result.stderr.splitlines()
    return line


@contextmanager
def started(*words, **streams):
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | streams
    environment = clean_environment(TERM="xterm", OPENBLAS_NUM_THREADS="1")
    with subprocess.Popen([*COMMAND, *map(str, words)], env=environment, start_new_session=True, **streams) as process:
        try:
            yield process
        finally:
            process.kill()
