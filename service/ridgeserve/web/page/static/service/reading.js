// How the service reads a file: the options, and the columns that result.

import { fill, h } from "../kit/dom.js";
import { failure, loading } from "../kit/feedback.js";
import { checkbox } from "../kit/fields.js";
import { dropZone } from "../kit/files.js";
import { capitalised } from "../kit/format.js";
import { AUTOMATIC, choice, filledIn, text, values } from "../kit/settings.js";
import { formOf, request } from "./calls.js";

const START_BYTES = 4 * 2 ** 20;
const NEWLINE = 10;

export function readingOptions() {
  const fields = [
    choice("Delimiter", "delimiter", [
      AUTOMATIC,
      ...["comma", "semicolon", "tab", "pipe", "space"].map((name) => [name, capitalised(name)]),
    ]),
    choice("Decimal mark", "decimal", [AUTOMATIC, [".", "Point: 1.5"], [",", "Comma: 1,5"]]),
    choice("Header", "header", [AUTOMATIC, ["true", "First row has names"], ["false", "First row has data"]]),
    text("Encoding", "encoding", "Automatic", "Such as cp1252"),
    text("Sheet", "sheet", "Automatic", "Its name or number"),
    text("Date format", "date_format", "Automatic", "Such as %d/%m/%Y"),
    values("Missing values", "missing", "The usual ones", "Such as -999, unknown"),
  ];
  return h("details", h("summary", "How the file is read"), h("div.fields", fields));
}

/** Fills `outcome` with what `work(file, signal)` gives, when a file is chosen and again on `run`. */
export function whenChosen(viewSignal, work) {
  const outcome = h("div.stack", { "aria-live": "polite" });
  let running = new AbortController();
  let file;
  viewSignal.addEventListener("abort", () => running.abort());

  async function choose(chosen) {
    running.abort();
    const { signal } = (running = new AbortController());
    file = chosen;
    fill(outcome, file && loading(`Working on ${file.name}`));
    if (!file) return;
    const nodes = await work(file, signal).catch((error) => failure(error));
    if (!signal.aborted) fill(outcome, h("small", file.name), nodes);
  }

  return { outcome, choose, run: () => choose(file), clear: () => choose(null) };
}

/** A drop zone, the reading options and `controls`, above what `work(file, settings, signal)` makes of them. */
export function fileTask(title, viewSignal, work, { controls, maySkip = true } = {}) {
  const { outcome, choose, run } = whenChosen(viewSignal, (file, signal) => work(file, filledIn(options), signal));
  const skip = checkbox(["Skip rows that cannot be used ", h("code", "on_error")], { name: "on_error", value: "skip" });
  const options = h("div.stack.close", { onchange: run }, controls, maySkip && skip, readingOptions());
  return { nodes: [dropZone(title, choose), options, outcome], run };
}

/** Of a large text file only the first lines are sent, unless they cannot be read alone. */
export async function previewOf(file, settings, signal) {
  const send = (table) => request("POST", "preview", { body: formOf(table, settings), signal });
  if (file.size > START_BYTES && /\.(csv|tsv|txt|jsonl|ndjson)$/i.test(file.name)) {
    try {
      const start = new Uint8Array(await file.slice(0, START_BYTES).arrayBuffer());
      return { ...(await send(file.slice(0, start.lastIndexOf(NEWLINE) + 1))), complete: false };
    } catch (error) {
      if (error.status !== 400 && error.status !== 422) throw error;
    }
  }
  return send(file);
}
