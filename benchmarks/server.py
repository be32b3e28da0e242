"""The service's gunicorn set-up, with settings changed or with the Flask peer as its app.

The setting `direct`, if false, sends predictions through Flask too.
"""

import json
import os
import sys
from pathlib import Path

from ridgeserve.config import Config
from ridgeserve.operations.logs import start_logging
from ridgeserve.web import app as web_app
from ridgeserve.web.server import Server


class PeerServer(Server):
    def load(self):
        from benchmarks.flask_peer import app

        return app


def main(socket: str, home: str, settings: str) -> None:
    config = Config(home=Path(home), workers=2)
    start_logging(config.log_level)
    server = (PeerServer if "PEER_MODEL" in os.environ else Server)(config, int(socket), grace_seconds=1)
    server.settings |= json.loads(settings)
    if not server.settings.pop("direct", True):
        web_app.with_direct_predictions = lambda app: app.wsgi_app
    server.load_config()
    server.run()


if __name__ == "__main__":
    main(*sys.argv[1:])
