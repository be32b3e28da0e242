"""Flask's own rules are walked, and held against lists kept here, so a new route is closed until it is listed."""

import re

import pytest

from ridgeserve.config import Config
from ridgeserve.web.app import create_app
from tests.production.callers import EXPANSION, TRAINING, bearer, client_of, new_key, owner_of
from tests.services import ok

OPEN = r"GET /(|health|ready|openapi\.json|docs/?|docs/rapidoc\.js|v2/health/(live|ready)|assets/<folder>/<file>)"
PREDICT = "|".join(
    [
        r"GET /(metrics|models|models/<\w+>(/(versions?|levels|drift|evaluations|ping|health))?)",
        r"POST /models/<ref>/(predict|forecast|evaluate|drift|invocations)|POST /models/<name>/compare",
        r"GET /v1/models(/<ref>)?|POST /v1/models/<ref>:predict",
        r"GET /v2(/models)?|GET /v2/models/<\w+>(/versions/<version>)?(/ready|/config)?",
        r"POST /v2/models/<\w+>(/versions/<version>)?/infer|POST /v2/repository/(index|models/<ref>/load)",
        r"POST /(preview|playground/(curve|boundaries))",
    ]
)
TRAIN = r"POST /v1/models/<ref>:explain|POST /models/<ref>/(append|suggest)|"
TRAIN += r"\w+ /(cv|jobs(/<job_id>)?|models/<\w+>(/(train|import|export|explain|diagnostics|aliases/<alias>))?)"
ROLES = [None, "predict", "train", "admin"]


@pytest.fixture
def site(tmp_path):
    app = create_app(Config(home=tmp_path))
    calls = [(method, rule.rule) for rule in app.url_map.iter_rules() for method in sorted(rule.methods - {"OPTIONS"})]
    assert len(calls) > 40
    with client_of(app) as client, owner_of(tmp_path) as owner:
        yield client, owner, calls


def least_role(method, rule):
    call = f"{method.replace('HEAD', 'GET')} {rule}"
    listed = zip(ROLES, (OPEN, PREDICT, TRAIN, ".*"), strict=True)
    return next(role for role, pattern in listed if re.fullmatch(pattern, call))


def path_of(rule, model="absent"):
    return re.sub(r"<\w+>", "1", re.sub(r"<(ref|name)>", model, rule))


@pytest.mark.parametrize("role", ROLES)
def test_a_role_reaches_its_routes_and_no_others(site, role):
    client, owner, calls = site
    key = new_key(owner, role or "admin")["key"]
    for method, rule in calls:
        status = client.request(method, path_of(rule), headers=bearer(key) if role else {}).status_code
        if ROLES.index(role) >= ROLES.index(least_role(method, rule)):
            assert status < 500, (method, rule)
            assert status not in (401, 403), (method, rule)
        else:
            assert status == (403 if role else 401), (method, rule)


def test_a_wrong_or_revoked_key_reaches_only_open_routes(site):
    client, owner, calls = site
    revoked = new_key(owner, "admin")
    ok(owner.delete(f"/keys/{revoked['id']}"))
    for method, rule in calls:
        for key in (revoked["key"], revoked["id"], "wrong"):
            response = client.request(method, path_of(rule), headers=bearer(key))
            assert (response.status_code == 401) == bool(least_role(method, rule)), (method, rule)
            assert (response.headers.get("WWW-Authenticate") == "Bearer") == (response.status_code == 401)


def test_no_route_shows_a_scoped_key_another_model(site):
    client, owner, calls = site
    for name in ("mine", "theirs"):
        ok(owner.post(f"/models/{name}/import", json=EXPANSION), 201)
        ok(owner.post(f"/models/{name}/train?wait=0", json=TRAINING), 202)
    admin, scoped = bearer(new_key(owner, "admin")["key"]), bearer(new_key(owner, "train", "mine")["key"])
    ok(client.post("/models/theirs/predict", json={"X": [[1]]}, headers=admin))
    lists = 0
    for method, rule in calls:
        if re.search("<(ref|name)>", rule):
            for reference in ("theirs", "theirs@1", "theirs@mine", "Mine", "mine2"):
                assert client.request(method, path_of(rule, reference), headers=scoped).status_code == 403, rule
        else:
            assert "theirs" not in client.request(method, path_of(rule), headers=scoped).text, rule
            lists += '"theirs"' in client.request(method, path_of(rule), headers=admin).text
    assert lists >= 3


@pytest.mark.parametrize("header", [{"Origin": "https://elsewhere.example"}, {"Host": "elsewhere.example"}])
def test_without_keys_no_route_answers_a_foreign_page(site, header):
    client, _, calls = site
    for method, rule in calls:
        assert client.request(method, path_of(rule), headers=header).status_code == 403, (method, rule)
