"""Readies the store before the service starts."""

import multiprocessing
from contextlib import closing
from multiprocessing.connection import Connection

from ridgeserve.config import Config
from ridgeserve.errors import RidgeserveError, UnavailableError


def prepare_store(config: Config, admin_key: str) -> bool:
    """Says whether requests need keys. A child does the work, or the supervisor would keep 35 MB of its libraries."""
    context = multiprocessing.get_context("fork")
    receiving, sending = context.Pipe(duplex=False)
    child = context.Process(target=_prepare, args=(config, admin_key, sending), daemon=True)
    with receiving:
        with sending:
            child.start()
        try:
            answer = receiving.recv()
        except EOFError:
            answer = UnavailableError("cannot_start", "The store could not be opened. The lines above may say why.")
    child.join()
    if isinstance(answer, RidgeserveError):
        raise answer
    return answer


def _prepare(config: Config, admin_key: str, sending: Connection) -> None:
    from ridgeserve.operations.keys import provide_admin_key
    from ridgeserve.operations.storage import open_store, translated

    try:
        with translated(), closing(open_store(config)) as store:
            store.ping()
            sending.send(provide_admin_key(store, config, admin_key))
    except RidgeserveError as error:
        sending.send(error)
