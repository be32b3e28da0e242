// The API key: asked for when the service wants one, and kept until the tab closes.

import { dialog } from "../kit/dialog.js";
import { h } from "../kit/dom.js";
import { field } from "../kit/fields.js";

const STORED_AS = `ridgeserve key ${location.pathname}`;
let asking;

export const currentKey = () => sessionStorage.getItem(STORED_AS);

/** Resolves to whether a key was given. Calls that are refused together share one prompt. */
export function askForKey(problem) {
  asking ??= prompt(problem).finally(() => (asking = undefined));
  return asking;
}

async function prompt(problem) {
  const input = h("input", {
    type: "password",
    required: true,
    autofocus: true,
    autocomplete: "off",
    pattern: "\\s*[!-~]+\\s*",
    title: "A key has no spaces or accents.",
  });
  const answer = await dialog(
    "This service needs a key",
    [
      h(
        "p.muted",
        "Its owner makes one with ",
        h("code", "ridgeserve keys create"),
        ". It is kept until you close this tab.",
      ),
      problem && h("p.bad", { role: "alert" }, problem),
      field("API key", input),
    ],
    { confirm: "Use this key", other: currentKey() && "Forget my key" },
  );
  if (answer === "confirm") sessionStorage.setItem(STORED_AS, input.value.trim());
  if (answer === "other") sessionStorage.removeItem(STORED_AS);
  if (answer) dispatchEvent(new Event("keychange"));
  return answer === "confirm";
}
