// A model's versions side by side, with promoting, rolling back and deleting.

import { modelPath, request } from "../kit/api.js";
import { badge, card, numeric, table } from "../kit/blocks.js";
import { dialog } from "../kit/dialog.js";
import { fill, h, refresh } from "../kit/dom.js";
import { failure } from "../kit/feedback.js";
import { moment, number } from "../kit/format.js";
import { errorOf, recipeOf, targetsOf } from "../kit/model.js";

export const servingOf = (versions) => versions.find(({ aliases }) => aliases.includes("prod")) ?? versions.at(-1);

export function versionsCard(versions, shown, mayChange) {
  const { name } = shown;
  const serving = servingOf(versions);
  const isPromoted = serving.aliases.includes("prod");
  const targetsDiffer = new Set(versions.map(({ target }) => String(target))).size > 1;
  const problem = h("div");

  async function change(method, path, json, then = refresh) {
    try {
      await request(method, path, { json });
      then();
    } catch (error) {
      fill(problem, failure(error));
    }
  }

  function promotion({ version }) {
    const prod = `${modelPath(name)}/aliases/prod`;
    const button = (label, onclick) =>
      h("button.small", { id: `promote-${version}`, "aria-describedby": `version-${version}`, onclick }, label);
    if (version === serving.version && isPromoted) return button("Unpin", () => change("DELETE", prod));
    const label = version === serving.version ? "Pin" : version < serving.version ? "Roll back" : "Promote";
    return button(label, () => change("PUT", prod, { version }));
  }

  async function remove({ version }) {
    const effect =
      version !== serving.version
        ? ""
        : versions.length > 1
          ? " It is serving, so callers will get another."
          : " It is the only one, so the model goes too.";
    const warning = h("p.muted", `This cannot be undone.${effect}`);
    if (!(await dialog(`Delete version ${version} of ${name}?`, warning, { confirm: "Delete", danger: true }))) return;
    const place = versions.length > 1 ? `#/models/${name}` : "#/models";
    change("DELETE", modelPath(name, version), null, () =>
      location.hash === place ? refresh() : location.replace(place),
    );
  }

  function row(model) {
    const error = errorOf(model.metrics);
    const link = {
      id: `version-${model.version}`,
      href: `#/models/${name}/${model.version}`,
      "aria-current": model.version === shown.version && "true",
    };
    const deletion = {
      "aria-describedby": link.id,
      onclick: () => remove(model),
      disabled: model.aliases.length > 0,
      title: model.aliases.length ? "An alias points to it" : null,
    };
    return [
      h(
        "div.row.tight",
        h("a", link, `Version ${model.version}`),
        model === serving && badge("serving", "good"),
        model.aliases.map((alias) => badge(alias)),
      ),
      error ? [h("span.muted", `${error.label} `), h("strong", error.text)] : "–",
      error?.baselineText ?? "–",
      number(model.rows),
      number(model.features.length),
      [recipeOf(model), targetsDiffer && h("small", `for ${targetsOf(model).join(", ")}`)],
      moment(model.created_at),
      ...(mayChange ? [h("div.row.tight.end", promotion(model), h("button.small.quiet", deletion, "Delete"))] : []),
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
  return card(
    "Versions",
    ["Calls to ", h("code", name), " go to ", rule],
    problem,
    h("div.versions", table("Versions", columns, versions.toReversed().map(row))),
  );
}
