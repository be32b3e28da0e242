// Labelled controls.

import { h, icon } from "./dom.js";

let lastId = 0;

export function field(label, control, hint) {
  control.id ||= `field-${++lastId}`;
  if (hint) control.setAttribute("aria-describedby", `${control.id}-hint`);
  return h(
    "div.field",
    h("label", { for: control.id }, label),
    control,
    hint && h("small", { id: `${control.id}-hint` }, hint),
  );
}

/** Each option is a value, or [value, label]. */
export function select(options, attributes = {}) {
  const pairs = options.map((option) => (Array.isArray(option) ? option : [option, option]));
  return h(
    "select",
    attributes,
    pairs.map(([value, label]) => h("option", { value }, label)),
  );
}

export const AUTOMATIC = ["", "Automatic"];

// Fields for a setting of the API, under its `name`.
export const choice = (label, name, options, hint) => field(label, select(options, { name }), hint);
export const text = (label, name, placeholder, hint) =>
  field(label, h("input", { name, placeholder, autocomplete: "off" }), hint);

export const checkbox = (label, attributes) => h("label.check", h("input", { type: "checkbox", ...attributes }), label);

/** Radio buttons drawn as one control. Options are [value, label]. */
export function segmented(label, options, chosen, onChoice) {
  const name = `field-${++lastId}`;
  const radio = (value) =>
    h("input", { type: "radio", name, checked: value === chosen, onchange: () => onChoice(value) });
  return h(
    "div.segmented",
    { role: "radiogroup", "aria-label": label },
    options.map(([value, text]) => h("label", radio(value), h("span", text))),
  );
}

export function dropZone(title, onFile) {
  const onchange = () => {
    if (input.files.length) onFile(input.files[0]);
    // So that choosing the same file again, once corrected, counts as a change.
    input.value = "";
  };
  const input = h("input.unseen", { type: "file", onchange });
  const hover = (isOver) => () => zone.classList.toggle("over", isOver);
  const ondrop = ({ dataTransfer }) => {
    zone.classList.remove("over");
    if (dataTransfer.files.length) onFile(dataTransfer.files[0]);
  };
  const zone = h(
    "label.drop",
    { ondragover: hover(true), ondragleave: hover(false), ondrop },
    input,
    icon("upload"),
    h("strong", title, ", or ", h("span.link", "choose a file")),
    h("small", "CSV, TSV, Excel, Parquet or JSON Lines"),
  );
  return zone;
}

/** The named controls of a container that are not blank. */
export function filledIn(container) {
  const pairs = [...container.querySelectorAll("[name]")].map((control) => [control.name, control.value]);
  return Object.fromEntries(pairs.filter(([, value]) => value !== ""));
}
