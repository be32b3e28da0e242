// A form made from a model's columns.

import { fill, h } from "../kit/dom.js";
import { field, select } from "../kit/fields.js";
import { cell, number } from "../kit/format.js";
import { pathOf, request } from "../service/calls.js";

const TYPING_PAUSE_MS = 300;
const PLAIN_NUMBER = /^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i;
const PLAIN_DATE = /^\d{4}-\d\d-\d\d$/;
const MOST_SUGGESTED = 200;

// By model and then by column, so that what was typed outlasts a change of version.
const drafts = new Map();

export function rowForm(model, onChange, signal) {
  // The service's example of a text is a stand-in, whose words would count.
  const usual = ({ name, type }) => (type === "text" ? "" : textOf(model.example.rows[0][name]));
  const draft = drafts.get(model.name) ?? drafts.set(model.name, new Map()).get(model.name);
  let listing;
  const allLevels = () => (listing ??= request("GET", `${pathOf(model)}/levels`, { signal }));
  const inputs = model.columns.map((column, index) => {
    const made = controlFor(column, draft.get(column.name) ?? usual(column), index, allLevels);
    made.control.addEventListener("input", () => draft.set(column.name, made.control.value));
    return { column, ...made };
  });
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
    draft.clear();
    for (const { column, control } of inputs) control.value = usual(column);
    changed(0)();
  };
  const element = h(
    "form.stack",
    { onsubmit, oninput: (event) => changed(event.target.type.startsWith("text") ? TYPING_PAUSE_MS : 0)() },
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
  value == null
    ? ""
    : typeof value === "number"
      ? String(Number(value.toPrecision(15)))
      : Array.isArray(value)
        ? `[${value.join(", ")}]`
        : String(value);

function controlFor(column, value, index, allLevels) {
  const { type, levels, min, max, unit } = column;
  const gap = column.may_be_missing ? [["", "(missing)"]] : [];
  const typed = { value, autocomplete: "off", spellcheck: "false", placeholder: column.may_be_missing && "(missing)" };
  // What was typed for another version stays, even if this one has no such choice.
  const choice = (options) => {
    const isOffered = options.some(([each]) => each === value);
    return { control: select(isOffered ? options : [...options, [value, value || "(missing)"]], { value }) };
  };
  if (type === "text") return { control: h("textarea", { value, rows: 3, placeholder: "Any text" }) };
  if (type === "vector")
    return { control: h("textarea", { ...typed, rows: 2 }), hint: `A vector of length ${number(column.length)}` };
  if (type === "boolean") return choice([["true", "Yes"], ["false", "No"], ...gap]);
  if (type === "category") {
    if (levels.length === column.level_count) return choice([...levels.map((level) => [level, level]), ...gap]);
    const list = h("datalist", { id: `levels-${index}` });
    const suggest = async () => {
      const all = await allLevels().then(
        (reply) => reply.levels[column.name],
        () => levels,
      );
      const wanted = all.length > MOST_SUGGESTED ? control.value.toLowerCase() : "";
      const found = all.filter((level) => level.toLowerCase().includes(wanted)).slice(0, MOST_SUGGESTED);
      fill(
        list,
        found.map((level) => h("option", { value: level })),
      );
    };
    const control = h("input", { ...typed, list: list.id, oninput: suggest });
    suggest();
    return { control, list, hint: `One of ${number(column.level_count)} categories` };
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
  if (type === "boolean" && ["true", "false"].includes(text)) return text === "true";
  return type === "number" && PLAIN_NUMBER.test(text.trim()) && Number.isFinite(Number(text)) ? Number(text) : text;
}
