"""Every kind of model, and every kind of key, in Chromium."""

import pytest
from playwright.sync_api import expect

from tests.page.visits import as_csv, check_settled, downloaded, field, follow, numbers_in, press, region, upload
from tests.production.callers import new_key, owner_of
from tests.services import Served, eventually, ok

pytestmark = pytest.mark.slow

LINE = {"kernel": "linear", "points": [[1]], "alpha": [2], "intercept": 1}
ROWS = [
    {
        "size": 1 + row % 9 + row / 50,
        "day": f"2024-03-{row % 28 + 1:02}",
        "at": f"{row % 24:02}:30",
        "open": row % 3 == 0,
        "shop": f"shop {row % 22}",
        "kind": "large" if row % 9 > 4 else "small",
        "sales": 3.0 * (row % 9) + row % 2,
    }
    for row in range(66)
]
RBF = {"kernel": "rbf", "gamma": 0.1}
# The settings, then what the report and the prediction must show.
KINDS = {
    "classes": ({"target": "kind", **RBF}, "Actual ↓ Predicted →", "%"),
    "many-classes": ({"target": "shop", "method": "ridge", "kernel": "linear"}, "Mistaken for", "other classes"),
    "perceptron": ({"target": "kind", "method": "perceptron", **RBF}, "chosen", "not probabilities"),
    "targets": ({"target": ["sales", "size"], **RBF}, "Error by target", "Target to explain"),
    "linear": ({"target": "sales", "kernel": "linear", "lambda": [0, 1, 9]}, "Linear weights", "in 90% of cases"),
    "absolute": ({"target": "sales", "method": "absolute", "quantile": 0.9, "lambda": 1, **RBF}, "not the mean", "90%"),
    "unvalidated": ({"target": "sales", "cv": "none", "lambda": 1, **RBF}, "Not measured", "in 90% of cases"),
    "log": ({"target": "size", "transform": "log", **RBF}, "log target", "the logarithm of the prediction"),
    "imported": (None, "an imported model has none", "they sum to 1"),
}


def test_every_kind_of_model_shows_on_a_phone_in_the_dark(visit, served):
    page = visit(served, "train")
    page.set_viewport_size({"width": 360, "height": 740})
    page.emulate_media(color_scheme="dark")
    for kind, (settings, in_report, in_prediction) in KINDS.items():
        name = f"page-{kind}"
        if settings:
            ok(served.http.post(f"/models/{name}/train", json={"rows": ROWS, **settings}, params={"wait": 100}))
        else:
            ok(served.http.post(f"/models/{name}/import", json=LINE), 201)
        page.goto(f"{served.url}/#/models/{name}")
        check_settled(page, name)
        expect(page.locator("main")).to_contain_text(in_report)
        follow(page, "Predict with it")
        check_settled(page, "Predict")
        expect(page.locator("output").first).not_to_have_text("–")
        expect(page.locator("main")).to_contain_text(in_prediction)
    page.goto(f"{served.url}/#/models/page-many-classes")
    titles = page.get_by_role("table", name="Linear weights").get_by_role("columnheader")
    expect(titles).to_have_text(["Feature", *ok(served.http.get("/models/page-many-classes"))["classes"]])
    page.goto(f"{served.url}/#/predict/page-linear")
    expect(page.locator("datalist option")).to_have_count(22)
    for view in ("Models", "Train", "Playground"):
        follow(page, view)
        check_settled(page, view)
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(14, 17, 24)"


def test_a_version_is_downloaded_in_each_format(visit, served):
    ok(served.http.post("/models/page-export/import", json=LINE), 201)
    page = visit(served, "models/page-export")
    for format in ("json", "onnx"):
        press(page, f"Export as {format.upper()}")
        with page.expect_download() as download:
            follow(page, f"Download page-export-1.{format}")
        expected = served.http.get(f"/models/page-export/export?format={format}")
        assert download.value.path().read_bytes() == expected.content


def test_an_address_that_names_nothing_says_so(visit, served):
    page = visit(served, "models/page-absent", refusals=(404,))
    expect(page.get_by_role("heading", name="No such model")).to_be_visible()


def test_a_new_service_invites_training_and_a_keyed_one_asks_for_its_key(visit, tmp_path):
    with Served(tmp_path, "--no-worker", "--workers", 1) as service:
        page = visit(service, refusals=(401, 403))
        check_settled(page, "Train")
        follow(page, "Predict")
        expect(page.get_by_text("No models yet")).to_be_visible()

        ok(service.http.post("/models/line/import", json=LINE), 201)
        with owner_of(tmp_path) as owner:
            admin, predict = (new_key(owner, role)["key"] for role in ("admin", "predict"))
        eventually(lambda: service.http.get("/models").status_code == 401)
        follow(page, "Models")
        press(page.get_by_role("dialog"), "Cancel")
        press(page, "Enter a key")
        enter_key(page, "wrong")
        expect(page.get_by_role("dialog").get_by_role("alert")).to_contain_text("unknown")
        enter_key(page, predict)
        page.get_by_role("link", name="line").click()
        check_settled(page, "line")
        expect(region(page, "Spectrum")).to_contain_text("needs a key with the train role")
        expect(region(page, "Versions").get_by_role("button")).to_have_count(0)

        follow(page, "Predict with it")
        page.reload()
        check_settled(page, "Predict")
        expect(page.locator("output")).to_have_text("1")
        expect(region(page, "Why")).to_contain_text("need a key with the train role")
        expect(field(page, "The call")).to_contain_text("Bearer $RIDGESERVE_KEY")
        assert predict not in page.content() + page.url
        upload(page, as_csv([["x0"], [5]]))
        assert downloaded(page)[0]["prediction"] == "11.0"
        follow(page, "Train")
        expect(page.get_by_text("This key cannot train")).to_be_visible()

        press(page, "Change key")
        enter_key(page, admin)
        press(page, "Try the example")
        press(page, "Train")
        expect(page.get_by_text("No training worker is alive")).to_be_visible()
        for key in (predict, admin):
            press(page, "Change key")
            enter_key(page, key)
        press(region(page, "Job for penguins"), "Cancel")
        expect(page.get_by_text("Training penguins was cancelled")).to_be_visible()
        # An open page goes on asking the service, which is about to stop.
        page.close()


def enter_key(page, key):
    field(page, "API key").fill(key)
    page.keyboard.press("Enter")


def test_text_and_vectors_are_typed_in_and_words_are_explained(visit, served):
    rows = [
        [f"{('awful', 'lovely')[row % 2]} coat {row % 5}", f"[{row % 7}, {row % 3}, 1]", 5 * (row % 2) + row % 7 / 3]
        for row in range(60)
    ]
    page = visit(served, "train")
    upload(page, as_csv([["review", "shape", "stars"], *rows]), "page-words.csv")
    field(page, "Use of review").select_option("Input, as text")
    page.get_by_text("More settings").click()
    field(page, "Kernel").select_option("RBF")
    field(page, "Greatest").fill("6,5")
    press(page, "Train")
    follow(page, "Predict with it")
    field(page, "shape").fill("[2, 1, 1]")
    field(page, "review").fill("a lovely hat")
    expect(region(page, "Why").get_by_role("list").last.get_by_role("listitem").first).to_contain_text("lovely+")
    asked = {"rows": [{"review": "a lovely hat", "shape": [2, 1, 1]}]}
    reply = ok(served.http.post("/models/page-words/predict", json=asked))
    assert numbers_in(page.locator("output")) == pytest.approx(reply["predictions"], rel=0.01)
    assert ok(served.http.get("/models/page-words"))["settings"]["bounds"] == [None, 6.5]
