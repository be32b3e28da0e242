// A modal question.

import { h } from "./dom.js";

/** Resolves to "confirm", "other", or "" if the user backs out. `confirm` and `other` are the buttons' labels. */
export function dialog(title, content, { confirm, other, danger }) {
  return new Promise((resolve) => {
    const closing = (answer) => (event) => {
      event.preventDefault();
      box.close(answer);
    };
    const onclose = () => {
      box.remove();
      resolve(box.returnValue);
    };
    const buttons = h(
      "div.row.end",
      other && h("button.quiet", { type: "button", onclick: closing("other") }, other),
      h("button", { type: "button", onclick: closing("") }, "Cancel"),
      h(danger ? "button.danger" : "button.primary", confirm),
    );
    const form = h("form.stack", { onsubmit: closing("confirm") }, h("h2", title), content, buttons);
    const box = h("dialog", { "aria-label": title, onclose }, form);
    document.body.append(box);
    box.showModal();
  });
}
