// The perceptron, the SVM and logistic regression on the same points in a plane.

import { card } from "../kit/blocks.js";
import { axis, chart } from "../kit/chart.js";
import { fill, h } from "../kit/dom.js";
import { notes } from "../kit/feedback.js";
import { field, segmented, select } from "../kit/fields.js";
import { count } from "../kit/format.js";
import { kernelControls, kernelSettings, slider } from "./controls.js";
import { refitter } from "./fitting.js";
import { addPoint, instructions, pointHandles } from "./handles.js";
import { regionsPlugin } from "./regions.js";
import { SHAPES, classPoint, classPoints } from "./samples.js";

const EACH_CLASS = 20;
const METHODS = [
  {
    name: "perceptron",
    title: "Perceptron",
    text: "Stops once it makes no mistake. It has no λ.",
    levels: [],
    // The service's own note advises settings that are not offered here.
    unfinished: "It found no boundary without mistakes, so this is the best that it met.",
  },
  {
    name: "svm",
    title: "SVM",
    text: "Ringed points hold its margin, the thin lines.",
    levels: [-1, 1],
    ringsSupport: true,
  },
  {
    name: "logistic",
    title: "Logistic",
    text: "The thin lines are probabilities of 25% and 75%.",
    levels: [-Math.log(3), Math.log(3)],
  },
];

const state = { kernel: "rbf", gammas: { rbf: 4, polynomial: 1 }, degree: 3, penalty: 0.1, side: 1 };
resample("Moons");

function resample(shape) {
  Object.assign(state, { shape, points: classPoints(shape, EACH_CLASS) });
}

export function boundaries(signal) {
  const problem = h("div");
  const panels = METHODS.map((method) => panel(method, pointsChanged, signal));
  const body = () => ({ ...kernelSettings(state), lambda: state.penalty, points: state.points });
  const refit = refitter({
    path: "playground/boundaries",
    body,
    onFit: (fits) => panels.forEach(({ show }) => show(fits)),
    problem,
    signal,
  });
  const penalty = slider("Penalty λ", -3, 2, true, (value) => {
    state.penalty = value;
    refit();
  });

  function pointsChanged() {
    for (const { handles } of panels) handles.draw();
    refit();
  }

  const changing = (change) => (event) => {
    change(event.target);
    pointsChanged();
  };
  const button = (text, change) => h("button.small.repeats", { onclick: changing(change) }, text);
  const classes = [
    [1, [h("span.swatch"), "A"]],
    [-1, [h("span.swatch.second"), "B"]],
  ];
  const controls = h(
    "section.card.toolbar",
    { "aria-label": "Controls" },
    kernelControls(state, refit),
    penalty.element,
    h(
      "div.stack.close",
      field(
        "Shape",
        select(Object.keys(SHAPES), { value: state.shape, onchange: changing(({ value }) => resample(value)) }),
      ),
      button("New points", () => resample(state.shape)),
    ),
    h(
      "div.stack.close",
      h(
        "div.field",
        h("span.label", "Class of added points"),
        segmented("Class of added points", classes, state.side, (side) => (state.side = side)),
      ),
      button("Add a point", () => addPoint(state.points, classPoint(state.shape, state.side, Math.random()))),
    ),
  );
  penalty.show(state.penalty);
  refit();
  return [
    controls,
    problem,
    h(
      "div.tiles.panels",
      panels.map(({ element }) => element),
    ),
    instructions(),
  ];
}

function panel({ name, title, text, levels, ringsSupport, unfinished }, onChange, signal) {
  const handles = pointHandles(state, { onChange, extra: () => [state.side] });
  const tally = h("div.stack.close");
  let fit;
  const describe = () => ({
    x: axis("x₁", { min: -1, max: 1 }),
    y: axis("x₂", { min: -1, max: 1 }),
    datasets: [],
    legend: false,
  });
  const plot = chart(`The boundary of: ${title}`, signal, describe, [
    regionsPlugin(() => fit?.scores, levels),
    handles.plugin,
  ]);
  plot.element.classList.add("square");
  plot.element.append(handles.layer);

  function show(fits) {
    fit = fits?.[name];
    plot.drawn.draw();
    [...handles.layer.children].forEach((point, index) =>
      point.classList.toggle("ringed", Boolean(ringsSupport && fit?.support.includes(index))),
    );
    const used =
      fit?.scores.length > 0 &&
      h(
        "p",
        h("strong", count(fit.mistakes.length, "mistake")),
        fit.support.length > 0 && h("span.muted", ` · α ≠ 0 for ${count(fit.support.length, "point")}`),
      );
    fill(
      tally,
      used,
      notes(
        fit?.notes.map((note) =>
          unfinished && note.code === "not_converged" ? { ...note, message: unfinished } : note,
        ),
      ),
    );
  }

  return { element: card(title, text, plot.element, tally), handles, show };
}
