"""What `curl -d '65,2'` sends: one line, with a form's content type."""

import pytest

from tests.services import ok, refused

FORM = {"Content-Type": "application/x-www-form-urlencoded"}
HOUSES = "area,rooms,price\n50,1,110\n70,3,170\n90,2,200\n60,4,160\n"


@pytest.fixture
def post(api):
    ok(api.post("/models/m/train?kernel=linear&lambda=0&target=price", content=HOUSES))
    return lambda route, line, model="m": api.post(f"/models/{model}/{route}", content=line, headers=FORM)


def test_a_line_of_numbers_is_one_row(post):
    for line in ("65,2", "65, 2", "65;2", "65 2", "65\t2", "6.5e1,+2.0"):
        reply = ok(post("predict", line))
        assert reply["predictions"] == pytest.approx([150]), line
        assert "one_line_body" not in [note["code"] for note in reply["notes"]]
    assert ok(post("explain", "65,2"))["explanations"][0]["prediction"] == pytest.approx(150)


def test_a_file_that_lost_its_line_breaks_is_never_read_silently(api, post):
    for route, line in [("predict", "houses.csv"), ("predict", "area,rooms65,2"), ("train", "50,1,11070,3,170")]:
        refused(post(route, line), 400, "--data-binary")
    refused(post("predict", "65,270,380,1"), 422, "4 values")
    ok(api.post("/models/single/train", json={"X": [1, 2, 3], "y": [2, 4, 6], "kernel": "linear"}))
    for reply in (post("predict", "65,270,3"), post("predict", "123", "single")):
        assert "one_line_body" in [note["code"] for note in ok(reply)["notes"]]
