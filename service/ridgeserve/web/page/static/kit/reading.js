// How the service reads a file: the options, and the columns that result.

import { formOf, request } from "./api.js";
import { h } from "./dom.js";
import { AUTOMATIC, choice, text } from "./fields.js";
import { capitalised } from "./format.js";

const START_BYTES = 4 * 2 ** 20;
const NEWLINE = 10;

export function readingOptions(onchange) {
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
    text("Missing values", "missing", "The usual ones", "Such as -999, unknown"),
  ];
  return h("details", { onchange }, h("summary", "How the file is read"), h("div.fields", fields));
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
