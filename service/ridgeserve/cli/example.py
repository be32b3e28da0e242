"""The demo's model: the body mass of a penguin, from the bundled table."""

import json
import shlex
from collections.abc import Callable
from contextlib import closing
from importlib.resources import files

from ridgeserve.cli import output, views
from ridgeserve.cli.output import Json
from ridgeserve.cli.supervisor import Supervisor
from ridgeserve.client.connection import Connection
from ridgeserve.client.files import uploading
from ridgeserve.client.following import follow, submit
from ridgeserve.client.progress import progress_bar
from ridgeserve.config import Config
from ridgeserve.errors import NotFoundError
from ridgeserve.operations.keys import ADMIN_KEY_FILE

NAME = "penguins"
TARGET = "body_mass_g"
CREDIT = "Palmer penguins; Gorman, Williams and Fraser 2014; Horst, Hill and Gorman 2020; CC0"


def present_example(service: Supervisor, config: Config) -> str:
    """Show the model, training it unless an earlier demo has. Give the text that invites a first request."""
    with closing(_connect(service, config)) as api:
        try:
            model = api.json("GET", "models", NAME)
        except NotFoundError:
            model = _train(api, service.step)
    output.say("")
    views.model(model)
    output.notes(model)
    curl = shlex.join(["curl", f"{service.url}/models/{NAME}/predict", "-d", json.dumps(model["example"])])
    if not service.needs_keys:
        return f"\nTry this in another terminal:\n\n{curl}\n"
    stored, home = config.home / ADMIN_KEY_FILE, shlex.quote(str(config.home))
    source = (
        f"cat {shlex.quote(str(stored))}" if stored.exists() else f"ridgeserve keys create --role predict --home {home}"
    )
    return f'\nRequests need a key. Try this in another terminal:\n\n{curl} -H "Authorization: Bearer $({source})"\n'


def _connect(service: Supervisor, config: Config) -> Connection:
    """Keys are stored as digests, so where one is needed the demo has none to send, and uses the store itself."""
    if not service.needs_keys:
        return Connection.to_url(service.url)
    from ridgeserve.web.app import create_app

    return Connection.to_app(create_app(config, trusted=True))


def _train(api: Connection, step: Callable[[], None]) -> Json:
    output.say(f"Training `{NAME}` to predict {TARGET} (data: {CREDIT}).")
    data = (files("ridgeserve") / "examples" / "penguins.csv").read_bytes()
    with uploading(data) as upload:
        job = submit(api, ("models", NAME, "train"), {"target": TARGET}, upload)
    with progress_bar() as show:
        return follow(api, job, show, step=step)["result"]
