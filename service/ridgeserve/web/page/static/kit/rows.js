// Training rows, as diagnostics and explanations list them.

import { numeric, table } from "./blocks.js";
import { cell } from "./format.js";

const MOST_COLUMNS = 12;

/** Each of `leading` is [column, a row's cell]. The rows' own values follow, the most important columns first. */
export function rowsTable(label, model, rows, leading) {
  const importance = ({ name }) => model.importances?.[name] ?? 0;
  const columns = rows[0].values
    ? model.columns.toSorted((a, b) => importance(b) - importance(a)).slice(0, MOST_COLUMNS)
    : [];
  return table(
    label,
    [
      numeric("Row"),
      ...leading.map(([title]) => title),
      ...columns.map(({ name, type }) => (type === "number" ? numeric(name) : name)),
    ],
    rows.map((row) => [
      row.index,
      ...leading.map(([, read]) => read(row)),
      ...columns.map(({ name }) => cell(row.values[name])),
    ]),
  );
}
