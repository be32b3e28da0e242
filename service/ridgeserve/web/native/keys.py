"""Routes that manage API keys."""

from flask import Request, Response

from ridgeserve.operations import keys
from ridgeserve.operations.keys import KeyInfo, KeyList, KeyRequest, NewKey
from ridgeserve.operations.service import Service
from ridgeserve.web.replies import json_reply
from ridgeserve.web.requests import read_typed
from ridgeserve.web.routes import Routes

routes = Routes(tag="keys")


@routes.add("POST", "/keys", "admin", body=KeyRequest, replies={201: NewKey})
def create_key(service: Service, request: Request) -> Response:
    """Make a key, and show it this once. From the first key on, every request needs one."""
    wanted = read_typed(request, KeyRequest, 'Send a `role` of predict, train or admin, as in {"role": "predict"}.')
    reply = json_reply(keys.create_key(service.store, wanted), 201)
    reply.headers["Cache-Control"] = "no-store"
    return reply


@routes.add("GET", "/keys", "admin", replies={200: KeyList})
def list_keys(service: Service, request: Request) -> KeyList:
    """List the keys, revoked ones too, without their secrets."""
    return keys.list_keys(service.store)


@routes.add("DELETE", "/keys/{key_id}", "admin", replies={200: KeyInfo})
def revoke_key(service: Service, request: Request, key_id: str) -> KeyInfo:
    """Revoke a key. It stops working everywhere within a second."""
    return keys.revoke_key(service.store, key_id)
