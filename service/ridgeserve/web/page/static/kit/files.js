// Files that are chosen, dropped or downloaded.

import { dialog } from "./dialog.js";
import { h, icon } from "./dom.js";
import { field, select } from "./fields.js";

export function fileInput(onFile) {
  const onchange = () => {
    if (input.files.length) onFile(input.files[0]);
    // So that choosing the same file again, once corrected, counts as a change.
    input.value = "";
  };
  // `deliver` sends the "dropped" event.
  const input = h("input.unseen", { type: "file", onchange, ondropped: ({ detail }) => onFile(detail) });
  return input;
}

export function dropZone(title, onFile) {
  const hover = (isOver) => () => zone.classList.toggle("over", isOver);
  const zone = h(
    "label.drop",
    { ondragover: hover(true), ondragleave: hover(false), ondrop: hover(false) },
    fileInput(onFile),
    icon("upload"),
    h("strong", title, ", or ", h("span.link", "choose a file")),
    h("small", "CSV, TSV, Excel, Parquet or JSON Lines"),
  );
  return zone;
}

/** Gives a file that was dropped anywhere to the nearest file input, or if the view has none, to `otherwise`. */
export async function deliver({ target, dataTransfer }, otherwise) {
  const file = await oneOf([...dataTransfer.files]);
  const input = (target.closest(".card:has([type=file])") ?? document).querySelector("[type=file]");
  if (file) input ? input.dispatchEvent(new CustomEvent("dropped", { detail: file })) : otherwise(file);
}

async function oneOf(files) {
  if (files.length < 2) return files[0];
  const chooser = select(files.map(({ name }, place) => [place, name]));
  return (
    (await dialog("One file at a time", field("File to use", chooser), { confirm: "Use it" })) && files[chooser.value]
  );
}

/** A link that saves `blob`, for as long as `signal` has not aborted. */
export function downloadLink(text, blob, name, signal) {
  const href = URL.createObjectURL(blob);
  signal.addEventListener("abort", () => URL.revokeObjectURL(href));
  return h("a.button.primary", { href, download: name }, text);
}

/** A file's name without its endings, such as .csv.gz. The 2024 of sales.2024.csv stays. */
export const stem = (fileName) => fileName.replace(/(\.[a-z][a-z\d]{0,6})?(\.gz)?$/i, "");
