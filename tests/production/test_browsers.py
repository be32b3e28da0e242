import pytest

from ridgeserve.config import Config
from ridgeserve.errors import UnusableError
from tests.production.callers import bearer, new_key
from tests.services import in_process, ok, refused

PAGE = "https://app.example"
PREFLIGHT = {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "authorization"}


def test_only_this_machines_names_and_the_services_own_page_pass(api):
    for host in ("localhost", "LOCALHOST:8000", "127.0.0.1:8000", "[::1]:8000"):
        ok(api.get("/models", headers={"Host": host, "Origin": f"http://{host}"}))
    for host in ("localhost.example", "127.0.0.1.example", "example@localhost", "localhost/x", "[", ""):
        refused(api.get("/models", headers={"Host": host}), 403, "--allowed-hosts")
    for origin in ("null", "", "http://localhost:3000", "http://localhost:8000.example", PAGE):
        refused(api.get("/models", headers={"Host": "localhost:8000", "Origin": origin}), 403, "--cors-origins")


def test_allowed_hosts_serve_a_proxy_with_or_without_keys(tmp_path):
    with in_process(Config(home=tmp_path, allowed_hosts="Models.example, b.example:8443"), worker=False) as api:
        for _ in range(2):
            ok(api.get("/models", headers={"Host": "b.example"}))
            ok(api.get("/models", headers={"Host": "models.example:443", "Origin": "https://models.example"}))
            ok(api.get("/models", headers={"Host": "127.0.0.1:8000", "Origin": "https://models.example"}))
            refused(api.get("/models", headers={"Host": "c.example"}), 403)
            api.headers.update(bearer(new_key(api, "admin")["key"]))


def test_cors_is_off_by_default(api):
    key = bearer(new_key(api, "admin")["key"])
    for response in (
        api.options("/cv", headers=PREFLIGHT | {"Origin": PAGE}),
        api.get("/models", headers=key | {"Origin": PAGE}),
    ):
        assert not [name for name in response.headers if name.startswith("access-control")]


def test_a_named_origin_may_call_and_read_refusals(tmp_path):
    with in_process(Config(home=tmp_path, cors_origins=f"{PAGE}/"), worker=False) as api:
        ok(api.get("/models", headers={"Origin": PAGE}))
        new_key(api, "admin")
        asked = api.options("/cv", headers=PREFLIGHT | {"Origin": PAGE})
        assert asked.is_success
        assert "Authorization" in asked.headers["Access-Control-Allow-Headers"]
        for response in (asked, api.get("/models", headers={"Origin": PAGE})):
            assert response.headers["Access-Control-Allow-Origin"] == PAGE
        assert "Access-Control-Allow-Origin" not in api.options("/cv", headers={"Origin": f"{PAGE}.org"}).headers


def test_a_star_does_not_hand_a_keyless_service_to_every_page(tmp_path):
    with in_process(Config(home=tmp_path, cors_origins="*"), worker=False) as api:
        refused(api.get("/models", headers={"Origin": PAGE}), 403)
        response = api.get("/models", headers=bearer(new_key(api, "predict")["key"]) | {"Origin": PAGE})
        assert (response.status_code, response.headers["Access-Control-Allow-Origin"]) == (200, PAGE)


@pytest.mark.parametrize("given", [{"cors_origins": "app.example"}, {"allowed_hosts": "https://models.example"}])
def test_a_list_that_could_never_match_is_refused(given):
    with pytest.raises(UnusableError, match="Write each like"):
        Config(**given)
