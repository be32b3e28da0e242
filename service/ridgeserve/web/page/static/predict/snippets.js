// The form's call as curl or Python. Neither holds the key: both read it from the environment.

import { card } from "../kit/blocks.js";
import { fill, h } from "../kit/dom.js";
import { segmented } from "../kit/fields.js";
import { currentKey } from "../service/key.js";

const SERVICE = new URL(".", location).href.replace(/\/$/, "");
const COPIED_MS = 1500;

/** `route` is the end of the path, and the client's method. `show` takes the row, if there is one, and the options. */
export function snippets(reference, route) {
  const code = h("pre", { tabindex: 0, "aria-label": "The call" });
  const button = h("button.small", { onclick: copy, "aria-live": "polite" }, "Copy");
  let language = curl;
  let call;
  const draw = () => call && fill(code, language(reference, route, ...call));
  const languages = segmented(
    "Language",
    [
      [curl, "curl"],
      [python, "Python"],
    ],
    language,
    (chosen) => {
      language = chosen;
      draw();
    },
  );

  async function copy() {
    try {
      await navigator.clipboard.writeText(code.textContent);
      fill(button, "Copied");
    } catch {
      // Browsers keep the clipboard from pages that come over plain HTTP.
      getSelection().selectAllChildren(code);
      fill(button, document.execCommand("copy") ? "Copied" : "Selected");
    }
    setTimeout(() => fill(button, "Copy"), COPIED_MS);
  }

  return {
    element: card(
      "Call it from code",
      "The same request, with the values above.",
      h("div.heading", languages, button),
      code,
    ),
    show(row, options) {
      call = [row, Object.entries(options).filter(([, value]) => value != null)];
      draw();
    },
  };
}

const forShell = (text) => `'${text.replaceAll("'", "'\\''")}'`;

function curl(reference, route, row, options) {
  const entries = [...(row ? [["rows", `[${mapping(row, JSON.stringify)}]`]] : []), ...options];
  const body = `{${entries.map(([name, value]) => `"${name}": ${value}`).join(", ")}}`;
  const key = currentKey() ? ['-H "Authorization: Bearer $RIDGESERVE_KEY"'] : [];
  return [
    `curl ${forShell(`${SERVICE}/models/${reference}/${route}`)}`,
    ...key,
    "-H 'Content-Type: application/json'",
    `-d ${forShell(body)}`,
  ].join(" \\\n  ");
}

function python(reference, route, row, options) {
  const literal = (value) =>
    value === null ? "None" : typeof value === "boolean" ? (value ? "True" : "False") : JSON.stringify(value);
  return [
    `${currentKey() ? "import os\n" : ""}from ridgeserve import Client\n`,
    `client = Client(${literal(SERVICE)}${currentKey() ? ', key=os.environ["RIDGESERVE_KEY"]' : ""})`,
    ...(row ? [`row = ${mapping(row, literal)}`] : []),
    `result = client.${route}(${[literal(reference), ...(row ? ["[row]"] : []), ...options.map((each) => each.join("="))].join(", ")})`,
    `print(result.predictions${options.some(([name]) => name === "interval") ? ", result.lower, result.upper" : ""})`,
  ].join("\n");
}

const mapping = (row, literal) =>
  `{\n${Object.entries(row)
    .map(([name, value]) => `    ${literal(name)}: ${literal(value)}`)
    .join(",\n")}\n}`;
