// Shows the view that the address names, as in #/models/houses/3.

import { resumeJobs } from "../jobs/watch.js";
import { h } from "../kit/dom.js";
import { failure, loading } from "../kit/feedback.js";
import { deliver } from "../kit/files.js";
import { forgetRole } from "../service/calls.js";
import { listModels } from "../service/catalogue.js";
import { askForKey, currentKey } from "../service/key.js";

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

async function show(event) {
  visit.abort();
  const { signal } = (visit = new AbortController());
  const [name, ...parts] = location.hash.slice(2).split("/").map(decoded);
  const isNewView = name !== shown;
  const staysInSight = event?.type === "refresh";
  const spinner = setTimeout(() => signal.aborted || staysInSight || main.replaceChildren(loading("Loading")), 250);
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

function decoded(part) {
  try {
    return decodeURIComponent(part);
  } catch {
    return part;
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
  const models = await listModels({ signal });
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
// Left to the browser, a dropped file would replace the page.
addEventListener("dragover", (event) => event.preventDefault());
addEventListener("drop", (event) => {
  event.preventDefault();
  deliver(event, async (file) => (await import("../train/view.js")).openWith(file));
});
// A click often changes what is under the pointer or has the focus, so a second click or a held key does nothing.
for (const type of ["click", "keydown"]) addEventListener(type, ignoreRepeat, { capture: true });
function ignoreRepeat(event) {
  const isRepeat = event.detail > 1 || (event.repeat && event.key === "Enter");
  if (!isRepeat || !event.target.closest("a, button:not(.repeats)")) return;
  event.preventDefault();
  event.stopPropagation();
}
resumeJobs();
show();
