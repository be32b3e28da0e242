// A file's columns, as the service reads them.

import { formOf, request } from "./api.js";

const START_BYTES = 4 * 2 ** 20;
const NEWLINE = 10;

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
