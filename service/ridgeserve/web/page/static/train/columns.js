// The previewed columns, and the part that each plays. Choices go by name, so they outlast another reading of the file.

import { badge, numeric, table } from "../kit/blocks.js";
import { fill, h } from "../kit/dom.js";
import { notes } from "../kit/feedback.js";
import { select } from "../kit/fields.js";
import { cell, count, number } from "../kit/format.js";

const FIRST_SHOWN = 200;
const REASONS = {
  empty_column: "Has no values",
  constant_column: "Never changes",
  index_column: "Only numbers the rows",
  identifier_column: "Identifies rows",
  text_column: "Hardly ever repeats",
};

const names = (columns) => columns.map((column) => column.name);

/** `show` takes a preview, and `settings()` gives the choices as train takes them. `onTargets` hears of the targets. */
export function columnChooser(suggestedTarget, onTargets) {
  // A target keeps its other role here, for when it is a target no more.
  const roles = new Map();
  let columns = [];
  let chosenTargets = suggestedTarget && [suggestedTarget];
  let severalTargets = [];
  let mostShown = FIRST_SHOWN;

  const usualTarget = () => columns.findLast((column) => !column.left_out) ?? columns.at(-1);
  const otherRole = (column) => roles.get(column.name) ?? (column.left_out || column.problem ? "out" : "input");
  const targets = () => (chosenTargets ? columns.filter(({ name }) => chosenTargets.includes(name)) : [usualTarget()]);
  const having = (...wanted) => {
    const taken = targets();
    return columns.filter((column) => !taken.includes(column) && wanted.includes(otherRole(column)));
  };

  const targetSelect = h("select", {
    onchange: () => {
      chosenTargets = targetSelect.value === "several" ? severalTargets : [columns[targetSelect.value].name];
      showRoles();
      draw();
    },
  });
  const targetHint = h("span");
  const search = h("input", {
    type: "search",
    placeholder: "Find a column",
    "aria-label": "Find a column",
    oninput: draw,
  });
  const [problems, listing] = [h("div"), h("div.stack")];

  function show(preview) {
    // In a sorted file, a useful column may well start empty or constant.
    const isSure = (reason) => preview.complete || !["empty_column", "constant_column"].includes(reason?.code);
    columns = preview.columns.map((column) => (isSure(column.left_out) ? column : { ...column, left_out: null }));
    search.hidden = columns.length <= 15;
    listTargets();
    showRoles();
    draw();
  }

  function listTargets() {
    fill(
      targetSelect,
      h("option", { value: "", disabled: true, hidden: true }, "Choose a column"),
      severalTargets.length > 1 && h("option", { value: "several" }, severalTargets.join(", ")),
      columns.map(({ name }, value) => h("option", { value }, name)),
    );
  }

  function showRoles() {
    const found = targets();
    targetSelect.value = found.length > 1 ? "several" : found.length ? columns.indexOf(found[0]) : "";
    targetSelect.setCustomValidity(found.length ? "" : "Choose a column to predict.");
    fill(targetHint, remarkOn(found));
    const warning = (start) => (column) => ({
      code: "column_unreadable",
      message: `${start} ${column.problem.message}`,
    });
    const unreadable = (list) => list.filter((column) => column.problem);
    fill(
      problems,
      notes([
        ...unreadable(found).map(warning("The target cannot be read.")),
        ...unreadable(having("input")).map(warning("An input cannot be read.")),
        ...unreadable(having("out")).map(warning("A column is left out, as it cannot be read.")),
      ]),
    );
    onTargets(found);
  }

  function remarkOn(found) {
    const lost = chosenTargets?.filter((name) => !names(found).includes(name)) ?? [];
    if (lost.length) return h("span.bad", `As it is now read, the table has no column “${lost[0]}”.`);
    if (found.some((column) => column.problem))
      return h("span.bad", "It cannot be read; the note on the columns says why.");
    const last = columns.at(-1);
    return (
      !chosenTargets &&
      found[0] !== last &&
      `The last column, “${last.name}”, was passed over: ${reasonOf(last).toLowerCase()}.`
    );
  }

  function draw() {
    const taken = targets();
    const found = columns.filter(
      ({ name }) => search.hidden || name.toLowerCase().includes(search.value.toLowerCase()),
    );
    const shown = found.filter((column, place) => place < mostShown || column.problem || taken.includes(column));
    const showAll = () => {
      mostShown = Infinity;
      draw();
    };
    const scrolled = listing.firstChild?.scrollTop;
    fill(
      listing,
      table(
        "Columns",
        ["Column", "Use as", "Type", numeric("Missing"), "First values"],
        shown.map((column) => row(column, taken.includes(column) ? "target" : otherRole(column))),
      ),
      shown.length < found.length && h("button", { onclick: showAll }, `Show all ${count(found.length, "column")}`),
    );
    listing.firstChild.scrollTop = scrolled;
  }

  function row(column, value) {
    const mayBeCategory = !["category", "vector"].includes(column.type) || value === "category";
    const mayBeText = ["category", "text", "unreadable"].includes(column.type) || value === "text";
    const options = [
      ["input", "Input"],
      ...(mayBeCategory ? [["category", "Input, as category"]] : []),
      ...(mayBeText ? [["text", "Input, as text"]] : []),
      ["target", "Target"],
      ["out", "Leave out"],
    ];
    const onchange = ({ target }) => setRole(column, (target.dataset.role = target.value));
    return [
      [
        h("strong.whole", column.name),
        column.left_out && h("small", reasonOf(column)),
        column.type === "text" && !column.left_out && h("small", "Used if its words help"),
        column.problem && h("small.bad", "Cannot be read"),
      ],
      select(options, { "aria-label": `Use of ${column.name}`, "data-role": value, value, onchange }),
      badge(column.type, column.problem && "bad"),
      column.missing ? number(column.missing) : h("span.muted", "–"),
      h("span.sample", column.cells.map(cell).join(", ")),
    ];
  }

  function setRole({ name }, role) {
    const others = names(targets()).filter((other) => other !== name);
    if (role !== "target") roles.set(name, role);
    if (role === "target" || others.length < targets().length) {
      chosenTargets = severalTargets = role === "target" ? [...others, name] : others;
      listTargets();
    }
    showRoles();
  }

  function settings(reserved) {
    const inputs = having("input", "category", "text").filter(({ name }) => !reserved.includes(name));
    // A column that training would leave out is kept only if `features` lists it.
    const choice = inputs.some((column) => column.left_out)
      ? { features: names(inputs) }
      : { ignore: names(having("out")).filter((name) => !reserved.includes(name)) };
    return { target: names(targets()), categorical: names(having("category")), text: names(having("text")), ...choice };
  }

  return { element: h("div.stack", problems, search, listing), targetSelect, targetHint, show, settings };
}

const reasonOf = ({ left_out }) => REASONS[left_out.code] ?? left_out.message;
