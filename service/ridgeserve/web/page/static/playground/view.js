// Playground: the service's own solvers, on points that can be moved by hand.

import { heading } from "../kit/blocks.js";
import { h } from "../kit/dom.js";
import { boundaries } from "./boundaries.js";
import { curve } from "./curve.js";

export function view([tab], signal) {
  const isCurve = tab !== "boundaries";
  const link = (name, text, isShown) =>
    h("a", { id: `tab-${name}`, href: `#/playground/${name}`, "aria-current": isShown && "page" }, text);
  const tabs = h(
    "nav.segmented",
    { "aria-label": "Playgrounds" },
    link("curve", "Fit a curve", isCurve),
    link("boundaries", "Separate classes", !isCurve),
  );
  return [
    heading("Playground", "The solvers that train your models, on a few points. Nothing is stored.", tabs),
    (isCurve ? curve : boundaries)(signal),
  ];
}
