"""The page as it is deployed: two replicas behind nginx under a path prefix, in Firefox and in Chromium."""

import os
import socket
import subprocess
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest
from playwright.sync_api import expect

from tests.page.visits import check_settled, field, follow, line_of, press, region
from tests.services import PENGUINS, Served, eventually, ok
from tests.store.places import needs_servers, new_place

PROGRAMS = os.environ.get("RIDGESERVE_TEST_FIREFOX")
pytestmark = [
    needs_servers,
    pytest.mark.skipif(not PROGRAMS, reason="needs RIDGESERVE_TEST_FIREFOX; see .ci/with-firefox"),
]

# Requests go to the replicas in turn, and any that is outside the prefix fails.
NGINX = """
daemon off; master_process off; pid nginx.pid; user {owner};
events {{}}
http {{
    access_log off;
    client_body_temp_path body; proxy_temp_path proxy; fastcgi_temp_path f; uwsgi_temp_path u; scgi_temp_path s;
    upstream replicas {{ {servers} }}
    server {{
        listen 127.0.0.1:{port};
        location / {{ return 404; }}
        location /tools/ml/ {{ proxy_pass http://replicas/; proxy_set_header Host $http_host; }}
    }}
}}
"""


@pytest.fixture(scope="module")
def replicas(tmp_path_factory):
    with ExitStack() as stack:
        place = stack.enter_context(new_place("shared", tmp_path_factory.mktemp("unused")))
        flags = ["--workers", 1, "--database", place.database, "--blobs", place.blobs]
        yield [stack.enter_context(Served(tmp_path_factory.mktemp("replica"), *flags)) for _ in range(2)]


@pytest.fixture(scope="module")
def proxy(replicas, tmp_path_factory):
    folder = tmp_path_factory.mktemp("nginx")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    servers = " ".join(f"server {replica.url.removeprefix('http://')};" for replica in replicas)
    (folder / "nginx.conf").write_text(
        NGINX.format(servers=servers, port=port, owner=f"{folder.owner()} {folder.group()}")
    )
    with subprocess.Popen([Path(PROGRAMS, "sbin/nginx"), "-p", folder, "-c", "nginx.conf", "-e", "stderr"]) as nginx:
        try:
            eventually(psutil.Process(nginx.pid).net_connections)
            yield SimpleNamespace(url=f"http://127.0.0.1:{port}/tools/ml")
        finally:
            nginx.terminate()


@pytest.fixture
def firefox(tmp_path):
    """Through Selenium, as Playwright drives only its own build of Firefox."""
    from selenium import webdriver

    options = webdriver.FirefoxOptions()
    options.binary_location = str(Path(PROGRAMS, "bin/FirefoxApp/firefox"))
    options.add_argument("-headless")
    options.set_preference("browser.download.folderList", 2)
    options.set_preference("browser.download.dir", str(tmp_path))
    with webdriver.Firefox(options, webdriver.FirefoxService(str(Path(PROGRAMS, "bin/geckodriver")))) as driver:
        driver.implicitly_wait(60)
        yield driver


def test_the_main_journey_in_firefox(firefox, proxy, replicas, tmp_path):
    def find(path):
        return firefox.find_element("xpath", path)

    def control(label):
        return find(f"//*[@id=//label[.='{label}']/@for]")

    def choose(label, option):
        control(label).find_element("xpath", f"option[.='{option}']").click()

    firefox.get(f"{proxy.url}/#/train")
    firefox.execute_script(
        "window.faults = []; onerror = onunhandledrejection = (e) => faults.push(`${e.reason ?? e}`)"
    )
    find("//input[@type='file']").send_keys(str(PENGUINS))
    choose("Column to predict", "sex")
    find("//summary[.='More settings']").click()
    choose("Kernel", "RBF")
    find("//button[.='Train']").click()
    find("//a[.='See the report']").click()
    for chart in ("ROC", "Calibration", "Eigenvalues, largest first"):
        assert find(f"//canvas[@aria-label='{chart}']").size["height"] > 100
    model = ok(replicas[0].http.get("/models/penguins"))
    assert find("//dt[.='AUC']/../dd").text == f"{model['metrics']['auc']:.3g}"

    find("//a[.='Predict with it']").click()
    control("body_mass_g").clear()
    control("body_mass_g").send_keys("6000")
    row = model["example"]["rows"][0] | {"body_mass_g": 6000}
    reply = ok(replicas[1].http.post("/models/penguins/predict", json={"rows": [row]}))
    find(f"//section[@aria-label='Prediction']//span[.='{reply['probabilities'][0][1]:.1%}']")
    find("//input[@name='on_error']").click()
    find("//input[@type='file']").send_keys(str(PENGUINS))
    find("//a[.='Download CSV']").click()
    saved = tmp_path / "penguins-predictions.csv"
    eventually(lambda: saved.exists() and len(saved.read_bytes().splitlines()) == 345)
    assert firefox.execute_script("return faults") == []


def test_every_view_stays_under_the_prefix(visit, proxy, replicas):
    ok(replicas[0].http.post("/models/prefixed/import", json=line_of(2)), 201)
    page = visit(proxy, "predict/prefixed")
    expect(field(page, "The call")).to_contain_text(f"curl '{proxy.url}/models/prefixed/predict'")
    for view in ("Models", "Playground", "Train"):
        follow(page, view)
        check_settled(page, view)
    press(page, "Try the example")
    expect(page.get_by_text("344 rows")).to_be_visible()
    page.goto(f"{proxy.url}/docs/")
    expect(page.get_by_text("/models/{name}/train").first).to_be_visible()
    assert page.url.partition("#")[0] == f"{proxy.url}/docs"


def test_promoting_and_deleting_on_one_replica_shows_on_the_other(visit, replicas):
    for slope in (1, 2, 3):
        ok(replicas[0].http.post("/models/shared/import", json=line_of(slope)), 201)
    here, there = visit(replicas[0], "models/shared/3"), visit(replicas[1], "predict/shared", refusals=(404,))
    field(there, "x0").fill("10")
    expect(there.locator("output")).to_have_text("30")
    rows = region(here, "Versions").get_by_role("row")
    press(rows.filter(has_text="Version 1"), "Roll back")
    expect(there.locator("output")).to_have_text("10")
    press(rows.filter(has_text="Version 1"), "Delete")
    press(here.get_by_role("dialog"), "Delete")
    expect(there.locator("output")).to_have_text("30")
    press(here, "Delete the model")
    press(here.get_by_role("dialog"), "Delete")
    expect(there.get_by_text("“shared” has been deleted")).to_be_visible()
