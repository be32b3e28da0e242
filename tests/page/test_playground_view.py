"""The playground in Chromium. Its points are random, so each check is against what the page sent and got."""

from contextlib import contextmanager

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.page.visits import field, figure, numbers_in, plotted, press, region
from tests.services import eventually

pytestmark = pytest.mark.slow


@contextmanager
def refit(page, wanted=lambda sent: True):
    """Gives a dict that, after the block, holds the request that it led to and the `reply`."""
    call = {}
    with page.expect_response(lambda r: r.request.method == "POST" and wanted(r.request.post_data_json)) as waiting:
        yield call
    call.update(waiting.value.request.post_data_json, reply=waiting.value.json())


def test_the_curve_follows_the_kernel_and_the_penalty(visit, served):
    page = visit(served, "playground")
    expect(page.get_by_text("MSE at λ = 0.1")).to_be_visible()
    expect(field(page, "Points").get_by_role("button")).to_have_count(20)
    page.get_by_label("Linear").check()
    expect(field(page, "Scale γ")).to_be_hidden()
    with refit(page, lambda sent: sent["lambda"] == 0) as call:
        press(page, "λ = 0")
    expect(page.get_by_text("MSE at λ = 0", exact=True)).to_be_visible()
    line = np.poly1d(np.polyfit(*np.transpose(call["points"]), 1))
    x, y = np.transpose(plotted(region(page, "The fit"))["Fit"])
    assert y == pytest.approx(line(x))
    for label, points in (("Training error", call["points"]), ("Test error", call["test"])):
        x, y = np.transpose(points)
        assert numbers_in(figure(page, label)) == pytest.approx([np.mean((line(x) - y) ** 2)], rel=0.01)

    page.get_by_label("RBF").check()
    field(page, "Scale γ").fill("1.3")
    with refit(page, lambda sent: sent["lambda"] is None) as call:
        press(page, "Let CV choose")
    assert (call["kernel"], call["gamma"]) == ("rbf", 20)
    expect(field(page, "Penalty λ")).to_have_value(f"{round(np.log10(call['reply']['errors']['lambda']), 1) + 0:g}")
    field(page, "Penalty λ").fill("1")
    page.keyboard.press("End")
    expect(page.get_by_text("MSE at λ = 100")).to_be_visible()


def test_points_are_added_dragged_keyed_and_redrawn(visit, served):
    page = visit(served, "playground")
    expect(page.get_by_text("MSE at λ = 0.1")).to_be_visible()
    box = field(page, "Points").bounding_box()

    def at(x, y):
        return box["x"] + box["width"] * (1 + x) / 2, box["y"] + box["height"] * (2 - y) / 4

    def last_point_at(x, y):
        return refit(
            page, lambda sent: len(sent["points"]) == 21 and np.allclose(sent["points"][-1], [x, y], atol=0.02)
        )

    with last_point_at(-0.33, 1.8):
        page.mouse.click(*at(-0.33, 1.8))
    with last_point_at(0.5, -1.5):
        page.mouse.down()
        page.mouse.move(*at(0.5, -1.5), steps=3)
        page.mouse.up()
    with last_point_at(0.4, -1.45):
        page.keyboard.press("Shift+ArrowLeft")
        page.keyboard.press("ArrowUp")
    page.keyboard.press("n")
    expect(page.get_by_label("Point 1,")).to_be_focused()
    with refit(page, lambda sent: len(sent["points"]) == 20) as before:
        page.keyboard.press("Delete")
    assert before["points"][-1] == pytest.approx([0.4, -1.45], abs=0.02)
    page.mouse.click(*at(0, 1.9))
    step = 16 / box["width"]
    page.mouse.move(*at(-0.5, 1.9))
    page.mouse.down()
    page.mouse.up()
    page.mouse.down()
    page.mouse.move(*at(step, 1.9), steps=2)
    page.mouse.up()
    # The two now overlap, with the later one on top.
    page.mouse.click(*at(step / 4, 1.9))
    expect(page.get_by_label("Point 21,")).to_be_focused()
    with refit(page, lambda sent: len(sent["points"]) == 20) as after:
        press(page, "New points")
    assert len(after["points"]) == 20
    assert not any(point in before["points"] for point in after["points"])


def test_three_classifiers_draw_their_boundaries(visit, served):
    page = visit(served, "playground/boundaries")
    field(page, "Shape").select_option("Rings")
    with refit(page, lambda sent: sent["kernel"] == "linear") as call:
        page.get_by_label("Linear").check()
    for name, title in (("perceptron", "Perceptron"), ("svm", "SVM"), ("logistic", "Logistic")):
        expect(region(page, title)).to_contain_text(f"{len(call['reply'][name]['mistakes'])} mistakes")
    expect(page.locator(".ringed")).to_have_count(len(call["reply"]["svm"]["support"]))
    expect(page.locator(".ringed").first).to_be_visible()

    page.get_by_label("RBF").check()
    field(page, "B").check()
    with refit(page, lambda sent: len(sent["points"]) == 41) as call:
        press(page, "Add a point")
    assert call["points"][-1][2] == -1
    # The inner ring is class A, which is blue, and the outer one is orange.
    eventually(lambda: tint_at(page, 0.05) > 0 > tint_at(page, 0.75))


def tint_at(page, x):
    """Blue less red, on the SVM's canvas at (x, 0.05)."""
    return (
        region(page, "SVM")
        .locator("canvas")
        .evaluate(
            """(canvas, x) => {
            const { scales, ctx } = Chart.getChart(canvas);
            const place = [scales.x.getPixelForValue(x), scales.y.getPixelForValue(0.05)];
            const [red, , blue] = ctx.getImageData(...place, 1, 1).data;
            return blue - red;
        }""",
            x,
        )
    )
