// What shows in place of a result, or beside it: waiting, nothing yet, errors and notes.

import { fill, h, icon } from "./dom.js";

const WARNINGS = new Set([
  "column_unreadable",
  "columns_changed",
  "far_from_data",
  "no_better_than_naive",
  "no_worker",
  "not_converged",
  "not_promoted",
  "rows_skipped",
  "target_leak",
  "unseen_category",
  "worse_on_latest",
  "worse_than_serving",
]);
const NOTES_SHOWN = 4;
// The page sets these by each column's "Use as".
const ROLES = { ignore: "Leave out", features: "Input", categorical: "Input, as category", text: "Input, as text" };
const ROLE_NAMED = /(?:(l)ist (it|them|the column) in )?`(ignore|features|categorical|text)`/gi;

export const loading = (text) => h("div.placeholder", { role: "status" }, h("span.spinner"), `${text}…`);

export const absent = (text) => h("div.placeholder", h("p", prose(text)));

export const empty = (iconName, title, text, ...actions) =>
  h("section.card.empty", icon(iconName), h("h2", title), h("p.muted", prose(text)), h("div.row", actions));

export const noModels = () =>
  empty(
    "model",
    "No models yet",
    "Train one on a table of your own, or on the example.",
    h("a.button.primary", { href: "#/train" }, "Train a model"),
  );

export function failure(error, retry) {
  if (error.name === "AbortError") return null;
  // Only the service's errors have a status. Any other is a fault in this page.
  if (error.status === undefined) reportError(error);
  if (error.status === 401 && retry) {
    return empty(
      "key",
      "This service needs a key",
      "Its owner makes one with `ridgeserve keys create`.",
      h("button.primary", { onclick: retry }, "Enter a key"),
    );
  }
  const again = retry && h("button.small", { type: "button", onclick: retry }, "Try again");
  return h("div.notice.error", { role: "alert" }, icon("warning"), h("p", prose(error.message)), again);
}

export function notes(list) {
  if (!list?.length) return null;
  const items = list
    .toSorted((a, b) => WARNINGS.has(b.code) - WARNINGS.has(a.code))
    .map(({ code, message }) =>
      WARNINGS.has(code)
        ? h("div.notice.warning", icon("warning"), h("p", prose(message)))
        : h("div.notice", icon("note"), h("p", prose(message))),
    );
  const rest = items.length > NOTES_SHOWN + 1 ? items.splice(NOTES_SHOWN) : [];
  return h(
    "div.notes",
    items,
    rest.length > 0 && h("details", h("summary.more", `${rest.length} more notes`), h("div.notes", rest)),
  );
}

/** A message of the service, which puts settings in backticks. One that this view has leads to its control. */
export const prose = (text) =>
  text
    .replace(ROLE_NAMED, (_, initial, what, name) => {
      const role = `“${ROLES[name.toLowerCase()]}”`;
      return initial ? `${initial === "L" ? "Set" : "set"} ${what} to ${role}` : role;
    })
    .split(/`([\w :.=-]+)`/)
    .map((part, index) => (index % 2 ? mention(part) : part));

function mention(text) {
  const control = () => document.querySelector(`main [name="${text.match(/^\w*/)}"]:not([hidden] *)`);
  const onclick = () => {
    for (let box = control(); box; box = box.parentNode.closest("details")) box.open = true;
    control()?.focus();
  };
  return control() ? h("button.link", { type: "button", onclick }, h("code", text)) : h("code", text);
}

/** A box that waits for `promise`, and then holds what `render` makes of its value, or the error. */
export function awaiting(promise, text, render) {
  const box = h("div.stack", loading(text));
  promise.then(render).then(
    (nodes) => fill(box, nodes),
    (error) => fill(box, failure(error)),
  );
  return box;
}
