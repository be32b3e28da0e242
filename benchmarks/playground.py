"""How long the playground takes from a slider's move to the frame that shows its fit. Needs Chromium on the PATH."""

import shutil
import sys
import tempfile

import numpy as np
from playwright.sync_api import sync_playwright

from tests.services import Served

TARGET_MS = 100
WARM_UP, MOVES = 4, 30
KERNELS = {"RBF": "Scale γ", "Polynomial": "Degree d", "Linear": None}
# Each tab, with what it fills in once its charts have been drawn.
TABS = {"curve": ".readings", "boundaries": ".panels"}

# A message posted from an animation frame arrives after that frame has been painted.
TIME_MOVES = """async (slider, [watched, shares]) => {
  const times = [];
  for (const share of shares) {
    await new Promise((resolve) => setTimeout(resolve, 30));
    const drawn = new Promise((resolve) => {
      new MutationObserver((_, observer) => resolve(observer.disconnect()))
        .observe(document.querySelector(watched), { childList: true, subtree: true });
    });
    const start = performance.now();
    slider.value = Number(slider.min) + share * (slider.max - slider.min);
    slider.dispatchEvent(new Event("input"));
    await drawn;
    await new Promise((resolve) => requestAnimationFrame(() => {
      const { port1, port2 } = new MessageChannel();
      port1.onmessage = resolve;
      port2.postMessage(null);
    }));
    times.push(performance.now() - start);
    if (document.querySelector("[role=alert]")) throw new Error(document.querySelector("[role=alert]").textContent);
  }
  return times;
}"""


def measure(page, url):
    """Each slider goes to random places over its whole range."""
    shares = np.random.default_rng(0).random(WARM_UP + MOVES).tolist()
    for tab, watched in TABS.items():
        page.goto(f"{url}/#/playground/{tab}")
        page.locator(f"{watched} canvas").first.wait_for()
        for kernel, own_slider in KERNELS.items():
            page.get_by_label(kernel).check()
            for label in filter(None, ("Penalty λ", own_slider)):
                times = page.get_by_label(label).evaluate(TIME_MOVES, [watched, shares])
                yield tab, kernel, label, times[WARM_UP:]


def main():
    chromium = shutil.which("chromium") or sys.exit("This benchmark needs chromium on the PATH.")
    with tempfile.TemporaryDirectory() as home, Served(home, "--no-worker") as service, sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu"]).new_page()
        print(
            f"| tab | kernel | slider | median, ms | slowest, ms | within {TARGET_MS} ms |\n|---|---|---|---|---|---|"
        )
        for tab, kernel, label, times in measure(page, service.url):
            within = f"{np.less(times, TARGET_MS).sum()} of {len(times)}"
            print(f"| {tab} | {kernel} | {label} | {np.median(times):.0f} | {max(times):.0f} | {within} |", flush=True)


if __name__ == "__main__":
    main()
