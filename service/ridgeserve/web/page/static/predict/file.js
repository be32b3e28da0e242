// Scoring a file. The service writes the CSV, and guards its cells against being run as formulas.

import { formOf, modelPath, request } from "../kit/api.js";
import { card, numeric, table } from "../kit/blocks.js";
import { fill, h, icon } from "../kit/dom.js";
import { failure, loading, notes, prose } from "../kit/feedback.js";
import { checkbox, dropZone, filledIn } from "../kit/fields.js";
import { bytes, cell, count, number } from "../kit/format.js";
import { previewOf, readingOptions } from "../kit/reading.js";
import { withInterval } from "./interval.js";

const MOST_BYTES_READ = 10 * 2 ** 20;
const ROWS_SHOWN = 4;

export function fileScoring(model, level, viewSignal) {
  const outcome = h("div.stack", { "aria-live": "polite" });
  const keep = checkbox("Copy the file's columns into the result", { checked: true, onchange: score });
  const skip = checkbox("Skip rows that cannot be used", { onchange: score });
  const options = readingOptions(score);
  let run = new AbortController();
  let file, address;
  viewSignal.addEventListener("abort", clear);
  level?.addEventListener("change", score);

  function clear() {
    run.abort();
    if (address) URL.revokeObjectURL(address);
  }

  async function score() {
    if (!file) return;
    clear();
    const { signal } = (run = new AbortController());
    fill(outcome, loading(`Scoring ${file.name}`));
    try {
      const reading = filledIn(options);
      const kept = keep.control.checked ? (await previewOf(file, reading, signal)).columns.map(({ name }) => name) : [];
      const settings = { ...reading, keep: kept, on_error: skip.control.checked ? "skip" : null };
      const path = `${modelPath(model.name, model.version)}/predict`;
      const send = (options) =>
        request("POST", path, { body: formOf(file, { ...settings, ...options }), accept: "text/csv", signal });
      const { reply, remarks } = await withInterval(level, send);
      const overview = await summary(model, reply, kept.length);
      signal.throwIfAborted();
      address = URL.createObjectURL(reply);
      const download = `${file.name.replace(/\.[^.]*$/, "")}-predictions.csv`;
      fill(
        outcome,
        overview,
        notes(remarks),
        h(
          "div.row",
          h("a.button.primary", { href: address, download }, "Download CSV"),
          h("small", `${download} · ${bytes(reply.size)}`),
        ),
      );
    } catch (error) {
      if (!signal.aborted) fill(outcome, failure(error));
    }
  }

  const zone = dropZone("Drop a table to score", (chosen) => {
    file = chosen;
    score();
  });
  return card(
    "Score a file",
    "Columns are matched by name, in any order.",
    zone,
    h("div", keep, skip),
    options,
    outcome,
  );
}

/** The first results, and how many rows have a note in the last column. */
async function summary(model, csv, keptColumns) {
  const isWhole = csv.size <= MOST_BYTES_READ;
  const [header, ...rows] = records(await csv.slice(0, MOST_BYTES_READ).text());
  const noted = rows.filter((row) => row.at(-1));
  const scope = isWhole ? count(rows.length, "row") : `the first ${count(rows.length, "row")}`;
  const isLabel = (index) => model.classes && index === 0;
  const titles = header.slice(keptColumns, -1).map((title, index) => (isLabel(index) ? title : numeric(title)));
  const results = (row) =>
    row.slice(keptColumns, -1).map((text, index) => (isLabel(index) ? cell(text) : number(parseFloat(text), 6)));
  return [
    h("p", h("strong", isWhole ? `Scored ${scope}.` : "Scored the file.")),
    rows.length > 0 && table("First results", titles, rows.slice(0, ROWS_SHOWN).map(results)),
    noted.length > 0 &&
      h(
        "div.notice.warning",
        icon("warning"),
        h(
          "p",
          `The note column has a remark on ${number(noted.length)} of ${scope}. The first: `,
          prose(noted[0].at(-1)),
        ),
      ),
  ];
}

/** The complete records of the CSV that the service writes. */
function records(text) {
  const found = [[]];
  for (const [, quoted, plain, end] of text.matchAll(/(?:"([^"]*(?:""[^"]*)*)"|([^",\r\n]*))(,|\r\n)/gy)) {
    found.at(-1).push(plain ?? quoted.replaceAll('""', '"'));
    if (end !== ",") found.push([]);
  }
  return found.slice(0, -1);
}
