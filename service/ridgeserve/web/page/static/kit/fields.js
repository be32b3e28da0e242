// Labelled controls.

import { h } from "./dom.js";

let lastId = 0;

export function field(label, control, hint, aside) {
  control.id ||= `field-${++lastId}`;
  if (hint) control.setAttribute("aria-describedby", `${control.id}-hint`);
  return h(
    "div.field",
    h("div.labelled", h("label", { for: control.id }, label), aside),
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
