// Controls for the API's settings. Each shows the name by which the service's messages call it.

import { fill, h } from "./dom.js";
import { field, select } from "./fields.js";

const DECIMAL_COMMA = /^[-+]?\d+,\d+(e[-+]?\d+)?$/i;

export const AUTOMATIC = ["", "Automatic"];

export const setting = (label, control, hint) => field(label, control, hint, h("code", control.name));

export const choice = (label, name, options, hint) => setting(label, select(options, { name }), hint);

/** A choice among the table's columns, which the form fills in. */
export const columnChoice = (label, name, hint) => setting(label, select([], { name, "data-columns": true }), hint);

export const text = (label, name, placeholder, hint) =>
  setting(label, h("input", { name, placeholder, autocomplete: "off" }), hint);

/** For a number, or a list. A comma may part values or be a decimal mark, so the field says how it was read. */
export function values(label, name, placeholder, hint) {
  const reading = h("span", { "aria-live": "polite" }, hint);
  const oninput = () => {
    const found = split(input.value);
    const amount = found.length === 1 ? "one value" : `${found.length} values`;
    fill(reading, input.value.includes(",") ? h("strong", `Read as ${amount}: ${found.join(" and ")}`) : hint);
  };
  const input = h("input", { name, placeholder, autocomplete: "off", "data-values": true, oninput });
  return setting(label, input, reading);
}

/** For a setting that is two numbers, each in a field of its own. */
export function pair(label, name, titles, hint) {
  const [first, second] = titles.map((title) =>
    h("input", { placeholder: title, "aria-label": title, autocomplete: "off" }),
  );
  first.name = name;
  first.toggleAttribute("data-pair");
  return h(
    "div.field.whole-row",
    h("div.labelled", label, h("code", name)),
    h("div.row.tight", first, second),
    h("small", hint),
  );
}

const withPoint = (typed) => (DECIMAL_COMMA.test(typed.trim()) ? typed.replace(",", ".") : typed).trim();

/** What is no number stays as typed, for the service to refuse. */
export const numbersIn = (typed) => split(typed).map((text) => (Number.isFinite(Number(text)) ? Number(text) : text));

/** A lone comma between digits is a decimal mark. Any other parts values, as a semicolon does. */
const split = (typed) =>
  typed
    .split(/;|,\s/)
    .flatMap((part) => withPoint(part).split(","))
    .map((part) => part.trim())
    .filter(Boolean);

/** The settings of a container that are in use and not blank. */
export function filledIn(container) {
  const controls = [...container.querySelectorAll("[name]")].filter(
    (control) => !control.closest("[hidden]") && (control.type !== "checkbox" || control.checked),
  );
  return Object.fromEntries(
    controls.map((control) => [control.name, valueOf(control)]).filter(([, value]) => value.length),
  );
}

function valueOf({ value, dataset, nextSibling }) {
  if ("values" in dataset) return split(value);
  if (!("pair" in dataset)) return value;
  const ends = [value, nextSibling.value].map(withPoint);
  return ends.some(Boolean) ? ends.join(",") : "";
}
