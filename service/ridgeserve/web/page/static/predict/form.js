// A form made from a model's columns.

import { h } from "../kit/dom.js";
import { field, select } from "../kit/fields.js";
import { cell } from "../kit/format.js";

const TYPING_PAUSE_MS = 300;
const PLAIN_NUMBER = /^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i;
const PLAIN_DATE = /^\d{4}-\d\d-\d\d$/;

export function rowForm(model, onChange) {
  const [example] = model.example.rows;
  const inputs = model.columns.map((column, index) => ({ column, ...controlFor(column, example[column.name], index) }));
  let timer;
  const changed = (delay) => () => {
    clearTimeout(timer);
    timer = setTimeout(onChange, delay);
  };
  const onsubmit = (event) => {
    event.preventDefault();
    changed(0)();
  };
  const restore = () => {
    for (const { column, control } of inputs) control.value = textOf(example[column.name]);
    changed(0)();
  };
  const element = h(
    "form.stack",
    { onsubmit, oninput: (event) => changed(event.target.type === "text" ? TYPING_PAUSE_MS : 0)() },
    h(
      "div.fields.inputs",
      inputs.map(({ column, control, hint, list }) => [field(column.name, control, hint), list]),
    ),
    h("div.row", h("button.primary", "Predict"), h("button.quiet", { type: "button", onclick: restore }, "Reset")),
  );
  return {
    element,
    row: () => Object.fromEntries(inputs.map(({ column, control }) => [column.name, valueOf(column, control.value)])),
  };
}

const textOf = (value) =>
  value == null ? "" : typeof value === "number" ? String(Number(value.toPrecision(15))) : String(value);

function controlFor(column, example, index) {
  const { type, levels, min, max, unit } = column;
  const value = textOf(example);
  const gap = column.may_be_missing ? [["", "(missing)"]] : [];
  const typed = { value, autocomplete: "off", spellcheck: "false", placeholder: column.may_be_missing && "(missing)" };
  if (type === "boolean") return { control: select([["true", "Yes"], ["false", "No"], ...gap], { value }) };
  if (type === "category") {
    if (levels.length === column.level_count) return { control: select([...levels, ...gap], { value }) };
    const list = h(
      "datalist",
      { id: `levels-${index}` },
      levels.map((level) => h("option", { value: level })),
    );
    return { control: h("input", { ...typed, list: list.id }), list, hint: `One of ${column.level_count} categories` };
  }
  const isDay = type === "date" && [min, max, value].every((each) => PLAIN_DATE.test(each));
  const hint = min != null && `${cell(min)} to ${cell(max)}${unit ? ` ${unit}` : ""}`;
  // A phone's decimal keypad has no minus sign.
  return {
    control: h("input", {
      ...typed,
      type: isDay ? "date" : "text",
      inputmode: type === "number" && min >= 0 && "decimal",
    }),
    hint,
  };
}

/** What is not plainly a number goes as typed, for the service to read or refuse. */
function valueOf({ type }, text) {
  if (!text.trim()) return null;
  if (type === "boolean") return text === "true";
  return type === "number" && PLAIN_NUMBER.test(text.trim()) && Number.isFinite(Number(text)) ? Number(text) : text;
}
