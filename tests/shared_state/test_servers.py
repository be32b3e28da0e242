"""The store when PostgreSQL or S3 is away, or is not the one that was meant."""

import os
import time
import traceback
from contextlib import suppress

import pytest
from sqlalchemy import make_url

from ridgeserve_store import Blob, Store, StoreError, Unavailable
from tests.services import eventually
from tests.shared_state.relay import Relay, relayed
from tests.store.places import needs_servers, new_place

pytestmark = needs_servers

BLOB = Blob("key", "sum", 0)


def answers(store):
    with suppress(Unavailable):
        store.ping()
        return True


def test_a_restart_between_two_calls_goes_unnoticed(place):
    with relayed(place) as (behind, relay), behind.open() as store:
        relay.state = "down"
        with pytest.raises(Unavailable, match="server is running"):
            store.catalog.add("m", BLOB, {})
        relay.state = "up"
        store.ping()
        relay.state = "down"
        time.sleep(0.2)
        relay.state = "up"
        assert store.catalog.add("m", BLOB, {}).number == 1


def test_a_frozen_server_makes_only_the_first_caller_wait(place):
    with relayed(place) as (behind, relay), behind.open() as store:
        relay.state = "frozen"
        with pytest.raises(Unavailable, match="timeout"):
            store.catalog.models()
        started = time.monotonic()
        assert not any(answers(store) for _ in range(20))
        assert time.monotonic() - started < 2, "less than one connection timeout, for them all"
        relay.state = "up"
        eventually(lambda: answers(store))


def test_a_writer_that_freezes_does_not_stop_the_others(place, monkeypatch):
    monkeypatch.setattr("ridgeserve_store.database.postgres.SILENT_WRITER_SECONDS", 1)
    with place.open() as store:
        with pytest.raises(Unavailable), store.database.writing():
            store.catalog.add("m", BLOB, {})
        assert store.catalog.locate("m", None)[0] == 1


def test_leases_ignore_this_machines_clock(place, monkeypatch):
    with place.open() as store:
        store.jobs.submit("cv", None, {}, None)
        real = time.time
        monkeypatch.setattr(time, "time", lambda: real() - 3600)
        store.jobs.claim(60)
        store.jobs.announce("slow", 60)
        monkeypatch.setattr(time, "time", lambda: real() + 3600)
        assert (store.jobs.claim(60), store.jobs.live_workers()) == (None, 1)
        monkeypatch.undo()


def test_a_wrong_password_is_not_repeated(place):
    wrong = make_url(place.database).set(password="hunter2@/").render_as_string(hide_password=False)
    with pytest.raises(Unavailable, match="password authentication failed") as caught:
        Store(place.home, wrong, place.blobs)
    assert "hunter2" not in "".join(traceback.format_exception(caught.value))


def test_text_that_postgresql_cannot_hold_is_refused(place):
    with place.open() as store, pytest.raises(StoreError) as caught:
        store.jobs.get("a\0b")
    assert caught.value.code == "not_storable"


def test_a_flag_that_is_left_out_or_mistyped_is_refused(place, tmp_path):
    with place.open() as store:
        store.catalog.add("m", store.blobs.write(lambda file: file.write(b"model")), {})
    with new_place("shared", tmp_path / "other") as other:
        for database in (None, other.database):
            with pytest.raises(Unavailable, match="another database"):
                Store(other.home, database, place.blobs)
        for blobs in (None, other.blobs):
            with pytest.raises(Unavailable, match="are not in"):
                Store(other.home, place.database, blobs)


def test_a_store_does_not_sweep_one_under_its_prefix(place, tmp_path):
    with place.open() as outer, place._replace(database=None, blobs=f"{place.blobs}/{'a' * 32}").open() as inner:
        blob = inner.blobs.write(lambda file: file.write(b"model"))
        assert outer.upkeep.sweep_blobs(-60) == 0
        assert list(inner.blobs.listing()) == [blob.key]


def test_a_bucket_that_is_away_is_not_taken_for_a_lost_model(place, monkeypatch):
    endpoint = make_url(os.environ["AWS_ENDPOINT_URL"])
    with Relay(endpoint.host, endpoint.port) as relay, monkeypatch.context() as patch:
        patch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{relay.port}")
        with place.open() as store:
            blob = store.blobs.write(lambda file: file.write(b"model"))
            relay.state = "down"
            with pytest.raises(Unavailable, match="AWS_ENDPOINT_URL"), store.blobs.open(blob):
                pass
            with pytest.raises(Unavailable):
                store.blobs.write(lambda file: file.write(b"model"))
            relay.state = "up"
            with store.blobs.open(blob) as file:
                assert file.read() == b"model"


def test_a_wrong_secret_key_is_not_repeated(place, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("AWS_SECRET_ACCESS_KEY", "hunter2")
        with pytest.raises(Unavailable, match="AWS_SECRET_ACCESS_KEY") as caught:
            Store(*place)
    assert "hunter2" not in "".join(traceback.format_exception(caught.value))


def test_connections_to_a_server_that_became_read_only_are_dropped(place):
    with place.open() as store:
        with store.database.reading() as connection:
            connection.exec_driver_sql("SET default_transaction_read_only = on")
            connection.commit()
        assert store.catalog.add("m", BLOB, {}).number == 1


def test_a_refused_write_ends_every_connection(place):
    def backend():
        with store.database.reading() as connection:
            return connection.exec_driver_sql("SELECT pg_backend_pid()").scalar()

    with place.open() as store:
        before = backend()
        with pytest.raises(Unavailable, match="read-only"), store.database.reading() as connection:
            connection.exec_driver_sql("SET TRANSACTION READ ONLY; DELETE FROM jobs")
        assert backend() != before


def test_libpqs_variables_are_obeyed(place, monkeypatch):
    monkeypatch.setenv("PGCONNECT_TIMEOUT", "7")
    monkeypatch.setenv("PGAPPNAME", "mine")
    with place.open() as store, store.database.reading() as connection:
        used = connection.connection.driver_connection.info.get_parameters()
    assert (used["connect_timeout"], used["application_name"]) == ("7", "mine")
