"""Making, listing and revoking API keys. The store holds only their digests."""

import hashlib
import logging
import re
import secrets
import tempfile
from pathlib import Path
from typing import Annotated, Literal

import msgspec
from msgspec import Meta

from ridgeserve.config import Config
from ridgeserve.errors import UnavailableError, UnusableError
from ridgeserve.operations.references import checked_name
from ridgeserve.operations.storage import translated
from ridgeserve_store import Key, Store

KeyRole = Literal["predict", "train", "admin"]

ADMIN_KEY_FILE = "admin.key"
SAFE_LENGTH = 20

log = logging.getLogger(__name__)


class KeyRequest(msgspec.Struct, forbid_unknown_fields=True):
    """With `models`, the key works for those names only. `label` is a reminder of who holds it."""

    role: KeyRole
    models: Annotated[list[str], Meta(max_length=1_000)] = []
    label: Annotated[str, Meta(max_length=200)] = ""


class KeyInfo(msgspec.Struct):
    """An empty `models` means all of them. Times are in seconds since 1970."""

    id: str
    role: KeyRole
    models: list[str]
    label: str
    created_at: float
    revoked_at: float | None


class NewKey(KeyInfo):
    """`key` is shown only this once."""

    key: str


class KeyList(msgspec.Struct):
    keys: list[KeyInfo]


def digest_of(secret: str) -> str:
    """A key is 256 random bits, so a fast hash is as safe as a slow one."""
    return hashlib.sha256(secret.encode()).hexdigest()


def create_key(store: Store, wanted: KeyRequest) -> NewKey:
    models = tuple(dict.fromkeys(map(checked_name, wanted.models)))
    if models and wanted.role == "admin":
        message = "An admin key can make other keys, so it cannot be limited to `models`. Use the train role."
        raise UnusableError("invalid_setting", message)
    if not wanted.label.isprintable():
        raise UnusableError("invalid_setting", "The `label` has control characters. Give one line of plain text.")
    secret = _new_secret()
    with translated():
        key = store.keys.add(digest_of(secret), wanted.role, models, wanted.label)
    return NewKey(**msgspec.structs.asdict(_info(key)), key=secret)


def list_keys(store: Store) -> KeyList:
    with translated():
        return KeyList([_info(key) for key in store.keys.all()])


def revoke_key(store: Store, key_id: str) -> KeyInfo:
    with translated():
        return _info(store.keys.revoke(key_id))


def provide_admin_key(store: Store, config: Config, given: str) -> bool:
    """As a service starts: see that there has been an admin key if keys are required, and say whether they are."""
    with translated():
        if given:
            _adopt(store, given)
        keys = store.keys.all()
        required = bool(keys) or not config.is_local
        if required and not any(key.role == "admin" for key in keys):
            # The file comes first: a stored key that nobody has would stop the next start from making one.
            secret, path = _new_secret(), config.home / ADMIN_KEY_FILE
            _write_privately(path, secret)
            store.keys.add(digest_of(secret), "admin", (), ADMIN_KEY_FILE)
            log.warning("Requests need a key. A new admin key is in %s", path)
    if config.allowed_hosts and not required:
        log.warning("No key exists, so whoever reaches this service through a proxy has full control of it.")
    return required


def _adopt(store: Store, secret: str) -> None:
    if not re.fullmatch(r"[!-~]{1,1000}", secret):
        raise UnusableError(
            "invalid_key",
            "RIDGESERVE_ADMIN_KEY takes up to 1,000 ASCII characters and no space. Try `openssl rand -hex 32`.",
        )
    key = store.keys.add(digest_of(secret), "admin", (), "RIDGESERVE_ADMIN_KEY")
    if key.revoked_at is not None or key.role != "admin":
        log.warning("RIDGESERVE_ADMIN_KEY has no effect: key %s is revoked or has a lesser role. Set another.", key.id)
    elif len(secret) < SAFE_LENGTH:
        log.warning("RIDGESERVE_ADMIN_KEY is short enough to be guessed. Revoke it, and set a long random one.")


def _write_privately(path: Path, secret: str) -> None:
    try:
        with tempfile.NamedTemporaryFile("w", dir=path.parent, prefix=f"{path.name}.", delete=False) as file:
            file.write(f"{secret}\n")
        Path(file.name).replace(path)
    except OSError as error:
        message = f"Cannot write {path}: {error.strerror}. Make that possible, or set RIDGESERVE_ADMIN_KEY."
        raise UnavailableError("cannot_write_key", message) from error


def _new_secret() -> str:
    return f"rs_{secrets.token_hex(32)}"


def _info(key: Key) -> KeyInfo:
    return msgspec.convert(key, KeyInfo, from_attributes=True)
