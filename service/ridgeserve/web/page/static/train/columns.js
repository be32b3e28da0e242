// The previewed columns, and the part that each plays.

import { badge, numeric, table } from "../kit/blocks.js";
import { fill, h } from "../kit/dom.js";
import { prose } from "../kit/feedback.js";
import { select } from "../kit/fields.js";
import { cell, number } from "../kit/format.js";

const MOST_SHOWN = 60;
const REASONS = {
  empty_column: "Has no values",
  constant_column: "Never changes",
  index_column: "Only numbers the rows",
  identifier_column: "Identifies rows",
  text_column: "Free text",
};

/** `settings()` gives the choices as train takes them. `targetSelect` picks a single target. */
export function columnChooser(preview, suggestedTarget) {
  // In a sorted file, a useful column may well start empty or constant.
  const isSure = (reason) => preview.complete || !["empty_column", "constant_column"].includes(reason?.code);
  const columns = preview.columns.map((column) => (isSure(column.left_out) ? column : { ...column, left_out: null }));
  const usual = (column) => (column.left_out || column.problem ? "out" : "input");
  const roles = new Map(columns.map((column) => [column, usual(column)]));
  const having = (...wanted) => columns.filter((column) => wanted.includes(roles.get(column)));
  const names = (list) => list.map((column) => column.name);

  const targetSelect = select(
    columns.map((column, index) => [index, column.name]),
    { onchange: () => chooseTarget(columns[targetSelect.value]) },
  );
  const several = h("option", { disabled: true, hidden: true, value: "" });
  targetSelect.append(several);
  const search = h("input", {
    type: "search",
    placeholder: "Find a column",
    "aria-label": "Find a column",
    oninput: draw,
  });
  const listing = h("div.stack");
  chooseTarget(columns.find(({ name }) => name === suggestedTarget) ?? having("input").at(-1) ?? columns.at(-1));

  function chooseTarget(column) {
    for (const old of having("target")) roles.set(old, usual(old));
    roles.set(column, "target");
    showTargets();
    draw();
  }

  function showTargets() {
    const targets = having("target");
    several.textContent = names(targets).join(", ") || "Choose a column";
    targetSelect.value = targets.length === 1 ? columns.indexOf(targets[0]) : "";
    targetSelect.setCustomValidity(targets.length ? "" : "Choose a column to predict.");
  }

  function draw() {
    const found = columns.filter(({ name }) => name.toLowerCase().includes(search.value.toLowerCase()));
    const more =
      found.length > MOST_SHOWN && h("p.muted", `${number(found.length - MOST_SHOWN)} more. Find them by name.`);
    fill(
      listing,
      table(
        "Columns",
        ["Column", "Use as", "Type", numeric("Missing"), "First values"],
        found.slice(0, MOST_SHOWN).map(row),
      ),
      more,
    );
  }

  function row(column) {
    const asCategory = column.type === "number" ? [["category", "Input, as category"]] : [];
    const onchange = ({ target }) => {
      roles.set(column, (target.dataset.role = target.value));
      showTargets();
    };
    const attributes = {
      "aria-label": `Use of ${column.name}`,
      "data-role": roles.get(column),
      value: roles.get(column),
      onchange,
    };
    const reason = column.left_out && (REASONS[column.left_out.code] ?? column.left_out.message);
    return [
      [
        h("strong.whole", column.name),
        reason && h("small", reason),
        column.problem && h("small.bad.wrap", prose(column.problem.message)),
      ],
      select([["input", "Input"], ...asCategory, ["target", "Target"], ["out", "Leave out"]], attributes),
      badge(column.type, column.problem && "bad"),
      column.missing ? number(column.missing) : h("span.muted", "–"),
      h("span.sample", column.cells.map(cell).join(", ")),
    ];
  }

  function settings(reserved) {
    const free = (list) => list.filter(({ name }) => !reserved.includes(name));
    const inputs = free(having("input", "category"));
    // A column that training would leave out is kept only if `features` lists it.
    const choice = inputs.some((column) => column.left_out)
      ? { features: names(inputs) }
      : { ignore: names(having("out")) };
    return { target: names(having("target")), categorical: names(having("category")), ...choice };
  }

  return {
    element: h("div.stack", columns.length > 15 && search, listing),
    targetSelect,
    names: names(columns),
    settings,
  };
}
