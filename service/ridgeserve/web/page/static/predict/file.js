// Scoring a file.

import { card, numeric, table } from "../kit/blocks.js";
import { h } from "../kit/dom.js";
import { notes } from "../kit/feedback.js";
import { checkbox } from "../kit/fields.js";
import { downloadLink, stem } from "../kit/files.js";
import { bytes, cell, count, number } from "../kit/format.js";
import { formOf, pathOf, request } from "../service/calls.js";
import { fileTask, previewOf } from "../service/reading.js";
import { withInterval } from "./interval.js";
import { readScored } from "./scored.js";

export function fileScoring(model, level, viewSignal) {
  const keep = checkbox("Copy the file's columns into the result", { checked: true });
  const task = fileTask("Drop a table to score", viewSignal, score, { controls: keep });
  level?.addEventListener("change", task.run);

  async function score(file, { on_error, ...reading }, signal) {
    const kept = keep.control.checked ? (await previewOf(file, reading, signal)).columns.map(({ name }) => name) : [];
    const path = `${pathOf(model)}/predict`;
    const send = (options) =>
      request("POST", path, {
        body: formOf(file, { ...reading, on_error, keep: kept, ...options }),
        accept: "text/csv",
        signal,
      });
    const { reply, remarks } = await withInterval(level, send);
    const scored = await readScored(reply, kept.length, signal);
    const name = `${stem(file.name)}-predictions.csv`;
    const link = downloadLink("Download CSV", scored.file, name, signal);
    return [
      summary(model, scored),
      notes(remarks),
      h("div.row", link, h("small", `${name} · ${bytes(scored.file.size)}`)),
    ];
  }

  return card("Score a file", "Columns are matched by name, in any order.", task.nodes);
}

function summary(model, { rows, skipped, noted, first, firstNote, titles, noteTitle }) {
  const isLabel = (index) => model.classes && index === 0;
  const columns = titles.map((title, index) => (isLabel(index) ? title : numeric(title)));
  const results = (row) => row.map((text, index) => (isLabel(index) ? cell(text) : number(parseFloat(text), 6)));
  const tally = skipped
    ? `${number(rows - skipped)} of ${count(rows, "row")}, and skipped ${number(skipped)}`
    : count(rows, "row");
  const message = `The column “${noteTitle}” has a remark on ${number(noted + skipped)} of ${count(rows, "row")}. The first: ${firstNote}`;
  return [
    h("p", h("strong", `Scored ${tally}.`)),
    first.length > 0 && table("First results", columns, first.map(results)),
    firstNote && notes([{ code: "rows_skipped", message }]),
  ];
}
