// Shows the view that the address names, as in #/models/houses/3.

import { forgetRole, request } from "../kit/api.js";
import { h } from "../kit/dom.js";
import { failure, loading } from "../kit/feedback.js";
import { askForKey, currentKey } from "../kit/key.js";

// Each view.js exports `view(parts, signal)`, which gives its nodes. The signal aborts when the user leaves.
const TITLES = new Map([
  ["train", "Train"],
  ["models", "Models"],
  ["predict", "Predict"],
  ["playground", "Playground"],
]);
const main = document.querySelector("main");
const keyButton = document.querySelector("#key");
let visit = new AbortController();
let shown;

async function show() {
  visit.abort();
  const { signal } = (visit = new AbortController());
  const [name, ...parts] = location.hash.slice(2).split("/");
  const isNewView = name !== shown;
  const spinner = setTimeout(() => signal.aborted || main.replaceChildren(loading("Loading")), 250);
  markLink(name);
  try {
    const nodes = await (TITLES.has(name) ? viewOf(name, parts, signal) : start(signal));
    if (signal.aborted) return;
    const focused = document.activeElement.id;
    main.replaceChildren(h("div.stack", nodes));
    if (shown) ((!isNewView && document.getElementById(focused)) || main).focus({ preventScroll: true });
    if (isNewView) scrollTo(0, 0);
    shown = TITLES.has(name) ? name : shown;
  } catch (error) {
    if (!signal.aborted) main.replaceChildren(h("div.stack", failure(error, show)));
  } finally {
    clearTimeout(spinner);
  }
}

async function viewOf(name, parts, signal) {
  const module = await import(`../${name}/view.js`).catch((error) => reportError(error));
  if (module) return module.view(parts, signal);
  // A browser remembers that a module failed to load, so only a reload tries again.
  const message = "This view could not be loaded. Check that the service is running.";
  return failure({ status: 0, message }, () => location.reload());
}

async function start(signal) {
  const { models } = await request("GET", "models", { signal });
  location.replace(models.length ? "#/models" : "#/train");
  return loading("Loading");
}

function markLink(name) {
  document.title = TITLES.has(name) ? `${TITLES.get(name)} · ridgeserve` : "ridgeserve";
  for (const link of document.querySelectorAll(".top nav a"))
    link.ariaCurrent = link.hash === `#/${name}` ? "page" : null;
}

keyButton.hidden = !currentKey();
keyButton.addEventListener("click", async () => {
  await askForKey();
  show();
});
addEventListener("keychange", () => {
  keyButton.hidden = !currentKey();
  forgetRole();
});
addEventListener("hashchange", show);
addEventListener("refresh", show);
// A file dropped beside a drop zone would otherwise replace the page.
for (const type of ["dragover", "drop"]) addEventListener(type, (event) => event.preventDefault());
show();
