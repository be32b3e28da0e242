// Downloading a version, to predict with no service.

import { pathOf, request } from "../service/calls.js";
import { card } from "../kit/blocks.js";
import { fill, h } from "../kit/dom.js";
import { awaiting } from "../kit/feedback.js";
import { downloadLink } from "../kit/files.js";
import { bytes } from "../kit/format.js";

export function exportCard(model, signal) {
  const result = h("div");
  function button(format, accept) {
    const name = `${model.name}-${model.version}.${format}`;
    const link = (file) =>
      h("div.row", downloadLink(`Download ${name}`, file, name, signal), h("small", bytes(file.size)));
    const onclick = () => {
      const file = request("GET", `${pathOf(model)}/export?format=${format}`, { accept, signal });
      fill(result, awaiting(file, "Exporting", link));
    };
    return h("button", { onclick }, `Export as ${format.toUpperCase()}`);
  }
  return card(
    "Export",
    ["JSON opens with ", h("code", "ridgeserve.load"), ", and ONNX in any of its runtimes. Both hold training rows."],
    h("div.row", button("json", "application/json"), button("onnx", "application/octet-stream")),
    result,
  );
}
