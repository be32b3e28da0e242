"""The demo's model: the body mass of a penguin, from the bundled table."""

import json
import shlex
from collections.abc import Callable
from contextlib import closing
from importlib.resources import files

from ridgeserve.cli import output, views
from ridgeserve.cli.following import follow
from ridgeserve.cli.output import Json
from ridgeserve.client import Connection
from ridgeserve.errors import NotFoundError

NAME = "penguins"
TARGET = "body_mass_g"
CREDIT = "Palmer penguins; Gorman, Williams and Fraser 2014; Horst, Hill and Gorman 2020; CC0"


def present_example(url: str, step: Callable[[], None]) -> str:
    """Show the model, training it unless an earlier demo has. Give the text that invites a first request."""
    with closing(Connection.to_url(url, use_proxies=False)) as api:
        try:
            model = api.json("GET", "models", NAME)
        except NotFoundError:
            model = _train(api, step)
    output.say("")
    views.model(model)
    output.notes(model)
    curl = shlex.join(["curl", f"{url}/models/{NAME}/predict", "-d", json.dumps(model["example"])])
    return f"\nTry this in another terminal:\n\n{curl}\n"


def _train(api: Connection, step: Callable[[], None]) -> Json:
    output.say(f"Training `{NAME}` to predict {TARGET} (data: {CREDIT}).")
    data = (files("ridgeserve") / "examples" / "penguins.csv").read_bytes()
    job = api.json("POST", "models", NAME, "train", query={"target": TARGET, "wait": 0}, body=data)
    return follow(api, job, step)["result"]
