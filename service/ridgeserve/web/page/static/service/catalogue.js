// The stored models, kept up to date while a view shows them.

import { h, refresh } from "../kit/dom.js";
import { empty } from "../kit/feedback.js";
import { oneAtATime, request } from "./calls.js";

const PAUSE_MS = 3000;
// A long catalogue is asked for less often, so that an open page takes little of the service's time.
const PAUSE_PER_MS_TAKEN = 20;

export const listModels = async (options) => (await request("GET", "models", options)).models;

/** Calls `onChange` with the list whenever it differs from `models`. Gives a function that looks at once. */
export function watchModels(models, signal, onChange) {
  const stamp = (list) => JSON.stringify(list.map((model) => [model.name, model.versions, model.alias_versions]));
  let seen = stamp(models);
  let timer;
  const look = oneAtATime(async () => {
    const started = performance.now();
    clearTimeout(timer);
    try {
      const now = document.hidden ? null : await listModels({ signal, inBackground: true });
      if (now && stamp(now) !== seen) {
        await onChange(now);
        seen = stamp(now);
      }
    } catch (error) {
      // The view stays as it is, and the next look tries again.
      if (error.status === undefined && !signal.aborted) reportError(error);
    }
    if (!signal.aborted)
      timer = setTimeout(look, Math.max(PAUSE_MS, PAUSE_PER_MS_TAKEN * (performance.now() - started)));
  });
  timer = setTimeout(look, PAUSE_MS);
  signal.addEventListener("abort", () => clearTimeout(timer));
  for (const type of ["visibilitychange", "focus"]) addEventListener(type, look, { signal });
  return look;
}

/** As `watchModels`, but the whole view is shown anew once its address means another version, or none. */
export function watchVersion(models, name, selector, signal, onChange) {
  const shown = versionMeant(models, name, selector);
  return watchModels(models, signal, (now) =>
    versionMeant(now, name, selector) === shown ? onChange(now) : refresh(),
  );
}

/** The number of the version that an address means. `selector` is a number, an alias, or nothing for the serving one. */
export function versionMeant(models, name, selector) {
  const model = models.find((each) => each.name === name);
  if (!model || !selector) return model?.version;
  if (selector === "latest") return model.versions.at(-1);
  return model.versions.find((each) => String(each) === selector || each === model.alias_versions[selector]);
}

/** What stands in for a view whose address means no version. */
export function gone(models, name, selector) {
  const model = models.find((each) => each.name === name);
  if (!model) {
    const toAll = h("a.button", { href: "#/models" }, "See all models");
    return empty("model", "No such model", `“${name}” has been deleted, or has not been trained yet.`, toAll);
  }
  // Numbers are never skipped, so one below the newest did exist.
  const text =
    selector >= 1 && selector < model.versions.at(-1)
      ? `Version ${selector} of ${name} has been deleted.`
      : `Version ${selector} of ${name} has been deleted, or has not been made yet.`;
  return empty("model", "No such version", text, h("a.button", { href: `#/models/${name}` }, "See its other versions"));
}
