// What can be seen and done for one version, a tab each, as in #/models/houses/3/monitor.

import { h } from "../kit/dom.js";
import { appendCard } from "../lifecycle/append.js";
import { compareCard } from "../lifecycle/compare.js";
import { driftCards } from "../lifecycle/drift.js";
import { evaluationCards } from "../lifecycle/evaluations.js";
import { suggestCards } from "../lifecycle/suggest.js";
import { recipeOf } from "../service/model.js";
import { report } from "./report.js";

/** `listed` is the model as the catalogue has it. */
export function versionTabs(model, listed, wanted, mayChange, signal) {
  const tabs = [
    ["report", "Report", () => report(model, mayChange, signal)],
    [
      "monitor",
      "Monitor",
      () => [!model.forecast && driftCards(model, signal), evaluationCards(model, mayChange, signal)],
    ],
    ["compare", "Compare", () => compareCard(model, listed, signal)],
    mayChange && ["append", "Add rows", () => appendCard(model, listed, signal)],
    mayChange &&
      !model.classes &&
      model.settings.method === "ridge" && ["suggest", "Suggest", () => suggestCards(model, signal)],
  ].filter(Boolean);
  const [shown, , content] = tabs.find(([name]) => name === wanted) ?? tabs[0];
  const link = ([name, title]) =>
    h(
      "a",
      {
        id: `tab-${name}`,
        href: `#/models/${model.name}/${model.version}/${name}`,
        "aria-current": name === shown && "page",
      },
      title,
    );
  return [
    h(
      "header.section.heading",
      h("div", h("h2", `Version ${model.version}`), h("p.muted", recipeOf(model))),
      h("nav.segmented", { "aria-label": "This version" }, tabs.map(link)),
    ),
    content(),
  ];
}
