"""Slow, stalled and garbled requests, against a real service with 2 × 2 threads and 2 × 40 connections."""

import http.client
import json
import math
import re
import select
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import httpx
import pytest

from tests.production.callers import ONE_ROW, bearer
from tests.services import ok, refused

BODY = json.dumps(ONE_ROW)
HEAD = "POST /models/m/predict HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer KEY\r\n"
STALLS = {
    "nothing": "",
    "head": HEAD,
    "body": f"{HEAD}Content-Length: 100\r\n\r\n{{",
    "chunk": f"{HEAD}Transfer-Encoding: chunked\r\n\r\n10\r\n{{",
    "refused body": "POST /cv HTTP/1.1\r\nHost: localhost\r\nContent-Length: 100\r\n\r\n{",
    "closing": "GET /health HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n",
}


def connect(service, text=""):
    address = httpx.URL(service.url)
    client = socket.create_connection((address.host, address.port), timeout=30)
    client.sendall(text.replace("KEY", service.key).encode("latin-1"))
    return client


def reply_on(client):
    response = http.client.HTTPResponse(client)
    response.begin()
    return response.status, json.loads(response.read())


def test_more_stalled_clients_than_connections_keep_nobody_out(guarded):
    """Left alone, a silent one would stay for 75 s, which is longer than these requests wait."""
    with ExitStack() as stack:
        for text in [*STALLS.values()] * 20 + [""] * 100:
            stack.enter_context(connect(guarded, text))
        for _ in range(8):
            with connect(guarded, f"{HEAD}Content-Length: {len(BODY)}\r\n\r\n{BODY}") as client:
                assert reply_on(client)[0] == 200


def test_stalled_requests_hold_no_thread_and_end_in_408(guarded):
    with ExitStack() as stack:
        stalled = [stack.enter_context(connect(guarded, STALLS[kind])) for kind in ("head", "body", "chunk") * 8]
        with connect(guarded, f"{HEAD}Content-Length: {len(BODY)}\r\n\r\n{BODY}") as client:
            assert reply_on(client)[0] == 200
        assert select.select(stalled, [], [], 0)[0] == [], "the prediction had to wait for a timeout"
        for client in stalled:
            status, reply = reply_on(client)
            assert (status, reply["error"]["code"]) == (408, "request_timeout")


def test_a_trickle_is_cut_off_but_a_steady_upload_is_not(guarded):
    head = f"{HEAD}Content-Length: {len(BODY) + 30 * 1000}\r\n\r\n{BODY}"
    with connect(guarded, head) as steady, connect(guarded, head) as trickling:
        for _ in range(30):
            steady.sendall(b" " * 1000)
            if not select.select([trickling], [], [], 0)[0]:
                trickling.sendall(b" ")
            time.sleep(0.1)
        assert reply_on(steady)[0] == 200
        assert select.select([trickling], [], [], 0.5)[0]
        assert reply_on(trickling)[0] == 408


@pytest.mark.parametrize(
    ("text", "status"),
    [
        ("\x16\x03\x01 not HTTP\r\n\r\n", 400),
        ("GET /health HTTP/9.9\r\n\r\n", 400),
        (f"GET /{'a' * 300_000} HTTP/1.1\r\n\r\n", 414),
        (f"{HEAD}Long: {'a' * 10_000}\r\n\r\n", 431),
        (f"{HEAD}Content-Length: -1\r\n\r\n", 400),
        (f"{HEAD}Content-Length: 99999999999999999999\r\n\r\n", 413),
        (f"{HEAD}Transfer-Encoding: brotli\r\n\r\n", 400),
        (f"{HEAD}Transfer-Encoding: chunked\r\n\r\nzz\r\n", 400),
        (f"{HEAD}Transfer-Encoding: chunked\r\n\r\n1\r\n{{\r\n0\r\nbad trailer\r\n\r\n", 400),
        (f"{HEAD}Expect: more\r\n\r\n", 417),
        ("GET /absent HTTP/1.1\r\nSCRIPT_NAME: /other\r\n\r\n", 404),
        ("GET /models HTTP/1.1\r\nAuthorization: Bearer \xff\r\n\r\n", 401),
    ],
    ids=lambda value: repr(value)[-30:],
)
def test_a_garbled_request_gets_a_json_refusal(guarded, text, status):
    with connect(guarded, text) as client:
        answered, reply = reply_on(client)
    assert answered == status
    assert reply["error"]["message"]


def test_a_connection_is_reused_after_a_refusal_and_takes_pipelined_requests(guarded):
    request = f"{HEAD}Content-Length: {len(BODY)}\r\n\r\n{BODY}"
    with connect(guarded, request.replace("KEY", "wrong") + request + STALLS["closing"]) as client:
        replies = client.makefile("rb").read()
    assert re.findall(rb"HTTP/1.1 (\d+)", replies) == [b"401", b"200", b"200"]


def test_a_client_that_is_still_sending_hears_why_it_was_refused(guarded):
    pieces = [BODY.encode(), *[b" " * 2**20] * 20]
    ok(guarded.http.post("/models/m/predict", content=iter(pieces[:6])))
    refused(guarded.http.post("/models/m/predict", content=iter(pieces)), 413, "--max-body-mb")
    refused(guarded.http.post("/models/m/predict", content=b"".join(pieces)), 413, "--max-body-mb")
    refused(guarded.http.post("/models/m/predict", content=b"".join(pieces[:9]), headers=bearer("wrong")), 401)


def test_a_body_is_asked_for_only_once_the_request_is_accepted(guarded):
    head = f"{HEAD}Expect: 100-continue\r\nContent-Length: {len(BODY)}\r\n\r\n"
    with connect(guarded, head) as client:
        assert client.recv(100) == b"HTTP/1.1 100 Continue\r\n\r\n"
        client.sendall(BODY.encode())
        assert reply_on(client)[0] == 200
    with connect(guarded, head.replace("KEY", "wrong")) as client:
        assert client.makefile("rb").read().startswith(b"HTTP/1.1 401")


def test_a_body_cut_short_is_not_predicted(guarded):
    with connect(guarded, f"{HEAD}Content-Length: 100\r\n\r\n0.5\n0.2") as client:
        client.shutdown(socket.SHUT_WR)
        status, reply = reply_on(client)
    assert (status, reply["error"]["code"]) == (400, "body_cut_short")


def test_head_and_http_1_0_are_framed(guarded):
    with connect(guarded, "HEAD /health HTTP/1.1\r\nHost: localhost\r\n\r\nGET /health HTTP/1.0\r\n\r\n") as client:
        first, second, body = client.makefile("rb").read().split(b"\r\n\r\n")
    assert b"Connection: keep-alive" in first
    assert b"Connection: close" in second
    assert json.loads(body) == {"status": "ok"}


def test_quick_and_slow_requests_at_once_each_get_their_own_answer(guarded):
    def converse(number):
        with httpx.Client(base_url=guarded.url, headers=bearer(guarded.key), timeout=60, trust_env=False) as client:
            for turn in range(12):
                x, rows = number / 8 + turn / 100, 20_000 if (number + turn) % 6 == 0 else 1
                closing = {"Connection": "close"} if turn % 5 == 4 else {}
                found = ok(client.post("/models/m/predict", json={"X": [x] * rows}, headers=closing))["predictions"]
                assert len(found) == rows
                assert found[-1] == pytest.approx(2 * math.exp(-(x**2)) - math.exp(-((x - 1) ** 2)))

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(converse, range(8)))
