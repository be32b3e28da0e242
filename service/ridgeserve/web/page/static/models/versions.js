// A model's versions side by side, with promoting, rolling back and deleting.

import { modelPath, request } from "../service/calls.js";
import { badge, card, numeric, table } from "../kit/blocks.js";
import { dialog } from "../kit/dialog.js";
import { DOUBLE_CLICK_MS, fill, h } from "../kit/dom.js";
import { failure } from "../kit/feedback.js";
import { count, moment, number } from "../kit/format.js";
import { headlineOf, recipeOf, targetsOf } from "../service/model.js";

/** `shown` is the version whose report is open. `look` asks the service what has changed. */
export function versionsCard(versions, shown, mayChange, look) {
  const { name } = shown;
  const serving = versions.find(({ aliases }) => aliases.includes("prod")) ?? versions.at(-1);
  const isPromoted = serving.aliases.includes("prod");
  const targetsDiffer = new Set(versions.map(({ target }) => String(target))).size > 1;
  const problem = h("div");
  const buttons = [];

  function lock(isLocked) {
    for (const each of buttons) each.ariaDisabled = isLocked;
  }

  function button(selector, label, version, act) {
    const onclick = ({ target }) => target.ariaDisabled !== "true" && act();
    const id = `${label === "Delete" ? "delete" : "promote"}-${version}`;
    buttons.push(h(selector, { id, "aria-describedby": `version-${version}`, onclick }, label));
    return buttons.at(-1);
  }

  async function change(method, path, json, then = look) {
    lock(true);
    try {
      await request(method, path, { json });
      await then();
    } catch (error) {
      fill(problem, failure(error));
    }
    lock(false);
  }

  function promotion({ version }) {
    const prod = `${modelPath(name)}/aliases/prod`;
    if (version === serving.version && isPromoted)
      return button("button.small", "Unpin", version, () => change("DELETE", prod));
    const label = version === serving.version ? "Pin" : version < serving.version ? "Roll back" : "Promote";
    return button("button.small", label, version, () => change("PUT", prod, { version }));
  }

  async function remove({ version, aliases }) {
    const others = versions.filter((each) => each.version !== version);
    const effects = [
      aliases.length > 0 && `The alias ${aliases.join(" and ")} goes with it.`,
      !others.length && "It is the only one, so the model goes too.",
      others.length > 0 &&
        version === serving.version &&
        `It is serving, so callers will get version ${others.at(-1).version}.`,
    ];
    if (!(await confirmDeletion(`Delete version ${version} of ${name}?`, effects))) return;
    const place = others.length ? `#/models/${name}` : "#/models";
    const isLeft = version === shown.version && location.hash !== place;
    // Forced only where the user has been told of an alias.
    change("DELETE", `${modelPath(name, version)}?force=${aliases.length > 0}`, null, () =>
      isLeft ? location.replace(place) : look(),
    );
  }

  async function removeAll() {
    const effects = [`Its ${count(versions.length, "version")} and any aliases go, and calls to it will fail.`];
    if (await confirmDeletion(`Delete ${name}?`, effects))
      change("DELETE", `${modelPath(name)}?force=true`, null, () => location.replace("#/models"));
  }

  function row(model) {
    const error = headlineOf(model);
    const { parent, tags } = model.lineage;
    const link = {
      id: `version-${model.version}`,
      href: `#/models/${name}/${model.version}`,
      "aria-current": model.version === shown.version && "true",
    };
    const deletion = () => button("button.small.quiet", "Delete", model.version, () => remove(model));
    return [
      [
        h(
          "div.row.tight",
          h("a", link, `Version ${model.version}`),
          model === serving && badge("serving", "good"),
          model.aliases.map((alias) => badge(alias)),
        ),
        h(
          "small",
          [
            targetsDiffer && `for ${targetsOf(model).join(", ")}`,
            parent && `adds rows to version ${parent}`,
            ...tags.map((tag) => `#${tag}`),
          ]
            .filter(Boolean)
            .join(" · "),
        ),
      ],
      error ? [h("span.muted", `${error.label} `), h("strong", error.text)] : "–",
      error?.baselineText ?? "–",
      number(model.rows),
      number(model.features.length),
      recipeOf(model),
      moment(model.created_at),
      ...(mayChange ? [h("div.row.tight.end", promotion(model), deletion())] : []),
    ];
  }

  const columns = [
    "Version",
    ...["Error", "Baseline", "Rows", "Columns"].map(numeric),
    "Fit",
    "Created",
    ...(mayChange ? [h("span.unseen", "Actions")] : []),
  ];
  const rule = isPromoted
    ? ["version ", serving.version, ", which is pinned by the alias ", h("code", "prod"), "."]
    : "the newest version, until one is pinned.";
  const listing = h("div.versions", table("Versions", columns, versions.toReversed().map(row)));
  // Another button may have come to lie under a pointer that was about to click.
  lock(true);
  setTimeout(() => lock(false), DOUBLE_CLICK_MS);
  return card(
    "Versions",
    ["Calls to ", h("code", name), " go to ", rule],
    problem,
    listing,
    mayChange && h("div.row.end", h("button.small.quiet", { onclick: removeAll }, "Delete the model")),
  );
}

const confirmDeletion = (title, effects) =>
  dialog(title, h("p.muted", ["This cannot be undone.", ...effects.filter(Boolean)].join(" ")), {
    confirm: "Delete",
    danger: true,
  });
