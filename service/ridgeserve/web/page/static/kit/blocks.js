// The pieces from which views are laid out.

import { h } from "./dom.js";
import { signed } from "./format.js";

export const heading = (title, text, ...actions) =>
  h("header.heading", h("div", h("h1", title), text && h("p.muted", text)), h("div.row", actions));

export const card = (title, text, ...content) =>
  h("section.card.stack", { "aria-label": title }, h("header", h("h2", title), text && h("p.muted", text)), content);

export const badge = (text, tone) => h(tone ? `span.badge.${tone}` : "span.badge", text);

/** Each figure is [label, value, hint]. */
export const figures = (list) =>
  h(
    "dl.figures",
    list
      .filter(Boolean)
      .map(([label, value, hint]) => h("div", h("dt", label), h("dd", value), hint && h("dd.hint", hint))),
  );

/** A column is its title, or `numeric(title)`. A row is a list of cells. */
export function table(label, columns, rows) {
  const kind = (tag, index) => (columns[index].numeric ? `${tag}.numeric` : tag);
  const head = columns.map((column, index) =>
    h(kind("th", index), { scope: "col" }, column.numeric ? column.title : column),
  );
  const body = rows.map((cells) =>
    h(
      "tr",
      cells.map((cell, index) => h(kind("td", index), cell)),
    ),
  );
  return h(
    "div.scroll",
    { tabindex: 0 },
    h("table", { "aria-label": label }, h("thead", h("tr", head)), h("tbody", body)),
  );
}

export const numeric = (title) => ({ title, numeric: true });

/** Horizontal bars of [label, value]. If a value is negative, they start from the middle. */
export function bars(entries, format, most = Math.max(...entries.map(([, value]) => Math.abs(value)))) {
  const isSigned = entries.some(([, value]) => value < 0);
  const row = ([label, value]) =>
    h(
      "li",
      h("span.name", label),
      h("span.track", h(value < 0 ? "span.bar.negative" : "span.bar", { "--share": Math.abs(value) / (most || 1) })),
      h("span.numeric", format(value)),
    );
  return h(isSigned ? "ul.bars.signed" : "ul.bars", entries.map(row));
}

/** Bars whose figures are all rounded at the largest one's third digit. */
export function signedBars(entries) {
  const most = Math.max(...entries.map(([, value]) => Math.abs(value)));
  const step = most ? 10 ** (Math.floor(Math.log10(most)) - 2) : 1;
  return bars(entries, (value) => signed(Math.round(value / step) * step));
}

/** The `limit` largest entries by size, and the rest summed into one more. */
export function largest(entries, limit, noun) {
  const sorted = entries.toSorted((a, b) => Math.abs(b[1]) - Math.abs(a[1]));
  const rest = sorted.length > limit + 1 ? sorted.splice(limit) : [];
  return rest.length
    ? [...sorted, [`${rest.length} other ${noun}`, rest.reduce((sum, [, value]) => sum + value, 0)]]
    : sorted;
}
