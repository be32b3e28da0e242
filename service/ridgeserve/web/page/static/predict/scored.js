// The CSV that the service writes for a scored file. It guards its cells against being run as formulas.

import { BYTE_ORDER_MARK, csvLine } from "../kit/csv.js";

const CELL = /(?:"([^"]*(?:""[^"]*)*)"|([^",\r\n]*))(,|\r\n)/gy;
const ROWS_KEPT = 4;

/** The first `kept` columns are the file's own. Gives a tally, the first results, and the file to download. */
export async function readScored(csv, kept, signal) {
  const found = { rows: 0, skipped: 0, noted: 0, first: [] };
  let header;
  for await (const { cells, text } of records(csv, signal)) {
    if (!header) {
      header = { cells, size: new Blob([text]).size };
      continue;
    }
    const isSkipped = cells[kept] === "";
    found.rows++;
    found.skipped += isSkipped;
    found.noted += !isSkipped && cells.at(-1) !== "";
    found.firstNote ||= cells.at(-1);
    if (!isSkipped && found.first.length < ROWS_KEPT) found.first.push(cells.slice(kept, -1));
  }
  const names = distinct(header.cells);
  const parts = [BYTE_ORDER_MARK, csvLine(names), csv.slice(header.size)];
  return {
    ...found,
    titles: names.slice(kept, -1),
    noteTitle: names.at(-1),
    file: new Blob(parts, { type: csv.type }),
  };
}

/** A piece at a time, so that a large file neither fills the memory nor stops the page. */
async function* records(csv, signal) {
  const pieces = csv.stream().pipeThrough(new TextDecoderStream(), { signal }).getReader();
  let text = "";
  for (let piece; !(piece = await pieces.read()).done;) {
    text += piece.value;
    let [cells, start] = [[], 0];
    for (const { 0: whole, 1: inQuotes, 2: plain, 3: end, index } of text.matchAll(CELL)) {
      cells.push(plain ?? inQuotes.replaceAll('""', '"'));
      if (end === ",") continue;
      yield { cells, text: text.slice(start, (start = index + whole.length)) };
      cells = [];
    }
    text = text.slice(start);
  }
}

/** The file may have a column called `prediction` or `note` too. The later of the two gets a number. */
function distinct(names) {
  const taken = new Set();
  return names.map((name) => {
    let free = name;
    for (let copy = 2; taken.has(free); copy++) free = `${name}_${copy}`;
    taken.add(free);
    return free;
  });
}
