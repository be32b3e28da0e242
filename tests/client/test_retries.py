import socket
import time
import traceback
from email.utils import formatdate

import pytest

from ridgeserve import Client, RequestTimeoutError, TooBusyError, UnauthorizedError, UnavailableError, UnusableError
from ridgeserve.client import retries
from tests.client.proxy import flaky_proxy
from tests.services import PENGUINS

LINE = {"kernel": "linear", "points": [[1.0]], "alpha": [2.0]}
QUICK = {"target": "body_mass_g", "kernel": "linear", "penalty": 1}


@pytest.fixture(autouse=True)
def _short_pauses(monkeypatch):
    monkeypatch.setattr(retries, "FIRST_PAUSE", 0.001)


def test_a_training_whose_replies_keep_getting_lost_runs_once(served, client, name):
    faults = ["drop", "lose", "502 after", "cut", (503, {}), "pass", *["drop"] * 8]
    with flaky_proxy(served.url, *faults) as proxy:
        model = Client(proxy.url, retries=5).train(name, PENGUINS, **QUICK)
    posts = [seen for seen in proxy.seen if seen.method == "POST"]
    assert [post.body for post in posts] == [PENGUINS.read_bytes()] * 6
    assert not proxy.faults, "following the job must outlast more failures than one request may have"
    assert model.version == 1
    assert [job.status for job in client.jobs(model=name)] == ["succeeded"]


def test_each_call_is_a_new_job_unless_it_repeats_a_key(client, name):
    first, again = (client.start_train(name, PENGUINS, idempotency_key="nightly", **QUICK) for _ in range(2))
    assert first.id == again.id
    assert client.wait(first).version == 1
    assert client.train(name, PENGUINS, **QUICK).version == 2


def test_a_key_cannot_pass_an_earlier_job_off_for_other_data_or_settings(client, name):
    def train(y, **settings):
        return client.train(name, [[1], [2]], y, kernel="linear", idempotency_key="nightly", **settings)

    assert train([1, 2], penalty=1).version == train([1, 2], penalty=1).version == 1
    for y, penalty in ([1, 3], 1), ([1, 2], 2):
        with pytest.raises(UnusableError, match="other data or settings"):
            train(y, penalty=penalty)
    assert len(client.jobs(model=name)) == 1


def test_what_is_not_safe_to_repeat_is_sent_once(served, client, name):
    for fault in "lose", "502 after":
        with flaky_proxy(served.url, fault) as proxy, pytest.raises(UnavailableError):
            Client(proxy.url).import_model(name, LINE)
    assert [model.version for model in client.versions(name)] == [1, 2]
    with flaky_proxy(served.url, "lose") as proxy, pytest.raises(UnavailableError):
        Client(proxy.url).delete(f"{name}@latest")
    assert [model.version for model in client.versions(name)] == [1]
    with flaky_proxy(served.url, "cut", "lose") as proxy:
        assert Client(proxy.url).predict(name, [3]).predictions == [6]


@pytest.mark.parametrize("header", [lambda: "1", lambda: formatdate(time.time() + 2, usegmt=True)])
def test_retry_after_is_honoured(served, name, header):
    with flaky_proxy(served.url) as proxy, Client(proxy.url) as client:
        started = time.monotonic()
        proxy.faults.append((429, {"Retry-After": header()}))
        assert client.import_model(name, LINE).version == 1
    assert proxy.seen[1].at - started >= 0.99


def test_a_long_retry_after_is_left_to_the_caller(served):
    with flaky_proxy(served.url, (429, {"Retry-After": "3600"})) as proxy, pytest.raises(TooBusyError) as caught:
        Client(proxy.url).models()
    assert (caught.value.retry_after, len(proxy.seen)) == (3600, 1)


def test_retries_end_and_a_refusal_is_not_retried(served):
    with flaky_proxy(served.url, *[(502, {"Retry-After": "soon"})] * 9) as proxy:
        with pytest.raises(UnavailableError, match="502"):
            Client(proxy.url, retries=2).models()
        assert len(proxy.seen) == 3
    with flaky_proxy(served.url, (401, {})) as proxy, pytest.raises(UnauthorizedError):
        Client(proxy.url).models()
    assert len(proxy.seen) == 1


def test_a_silent_service_times_out(served):
    with flaky_proxy(served.url, "stall") as proxy, pytest.raises(RequestTimeoutError, match="`timeout`"):
        Client(proxy.url, timeout=0.5, retries=0).models()


def test_another_kind_of_server_is_named_as_such(served):
    with flaky_proxy(served.url, (200, {})) as proxy, pytest.raises(UnavailableError, match="not as ridgeserve"):
        Client(proxy.url).models()


def test_an_export_that_breaks_off_leaves_the_old_file(served, client, name, tmp_path):
    client.import_model(name, LINE)
    (path := tmp_path / "model.json").write_text("old")
    with flaky_proxy(served.url, "cut") as proxy, pytest.raises(UnavailableError, match="incomplete"):
        Client(proxy.url).export(name, path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_the_key_is_sent_and_never_shown(served):
    key, password = "rs_" + "s3cret" * 5, "hunter" + "2"
    with flaky_proxy(served.url, (403, {})) as proxy, pytest.raises(Exception, match="403") as refusal:
        Client(proxy.url, key=f"{key}\n").models()
    assert proxy.seen[0].headers["Authorization"] == f"Bearer {key}"
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        client = Client(f"http://me:{password}@127.0.0.1:{deaf.getsockname()[1]}", key=key)
        with pytest.raises(UnavailableError, match="ridgeserve serve") as silence:
            client.models()
    with pytest.raises(UnusableError) as bad_key:
        Client(served.url, key=f"{key}\nX: y")
    with pytest.raises(UnusableError) as bad_url:
        Client(f"http://me:{password}@127.0.0.1:port")
    errors = [caught.value for caught in (refusal, silence, bad_key, bad_url)]
    shown = repr([client, vars(client), errors, [traceback.format_exception(error) for error in errors]])
    assert key not in shown
    assert password not in shown


def test_loopback_is_not_sent_through_the_environments_proxy(served, monkeypatch):
    with flaky_proxy(served.url, "drop") as proxy:
        monkeypatch.setenv("http_proxy", proxy.url)
        monkeypatch.setenv("no_proxy", "")
        Client(served.url).models()
    assert not proxy.seen
