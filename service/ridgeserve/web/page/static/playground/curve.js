// Kernel ridge regression on points along a line.

import { card, figures } from "../kit/blocks.js";
import { chart } from "../kit/chart.js";
import { fill, h } from "../kit/dom.js";
import { notes } from "../kit/feedback.js";
import { checkbox, field, select } from "../kit/fields.js";
import { number } from "../kit/format.js";
import { kernelControls, kernelSettings, slider } from "./controls.js";
import { errorPlot, fitPlot, partsPlugin } from "./curve-plots.js";
import { refitter } from "./fitting.js";
import { addPoint, instructions, pointHandles } from "./handles.js";
import { CURVES, curvePoint, curvePoints } from "./samples.js";

const [POINTS, TEST_POINTS] = [20, 200];

// A `penalty` of null asks CV to choose it.
const state = { kernel: "rbf", gammas: { rbf: 10, polynomial: 1 }, degree: 9, penalty: 0.1, showsParts: true };
resample("Wave");

function resample(name) {
  Object.assign(state, {
    curve: name,
    points: curvePoints(name, POINTS),
    test: curvePoints(name, TEST_POINTS),
    fit: null,
  });
}

export function curve(signal) {
  const [errors, remarks, problem] = [h("div"), h("div"), h("div")];
  const handles = pointHandles(state, { onChange: pointsChanged, onFocus: highlight });
  const main = chart("The points and the fitted curve", signal, () => fitPlot(state), [
    partsPlugin(state),
    handles.plugin,
  ]);
  const path = chart("Training, CV and test error over λ", signal, () => errorPlot(state.fit));
  const penalty = slider("Penalty λ", -6, 2, true, setPenalty);
  const body = () => ({ ...kernelSettings(state), lambda: state.penalty, points: state.points, test: state.test });
  const refit = refitter({ path: "playground/curve", body, onFit, problem, signal });

  function onFit(fit, asked) {
    state.fit = fit;
    if (fit && asked.lambda === null && state.penalty === null) penalty.show((state.penalty = fit.errors.lambda));
    main.redraw();
    path.redraw();
    const { train, test, cv, lambda } = fit?.errors ?? {};
    fill(
      errors,
      figures([
        ["Training error", number(train, 3), `MSE at λ = ${number(lambda, 2)}`],
        ["CV error", number(cv, 3), "leaving one out"],
        ["Test error", number(test, 3), `on ${TEST_POINTS} new points`],
      ]),
    );
    fill(remarks, notes(fit?.notes));
  }

  function setPenalty(value) {
    state.penalty = value;
    if (value !== null) penalty.show(value);
    refit();
  }

  function pointsChanged() {
    handles.draw();
    refit();
  }

  function highlight(index) {
    state.highlighted = index;
    if (!signal.aborted) main.drawn.draw();
  }

  const changing = (change) => (event) => {
    change(event.target);
    pointsChanged();
  };
  const button = (text, onclick) => h("button.small.repeats", { onclick }, text);
  const term = () => ["α", h("sub", "i"), "k(x", h("sub", "i"), ", x)"];
  const controls = h(
    "section.card.stack",
    { "aria-label": "Controls" },
    h(
      "div.stack.close",
      penalty.element,
      h(
        "div.row.tight",
        button("λ = 0", () => setPenalty(0)),
        button("λ = 0.1", () => setPenalty(0.1)),
        button("Let CV choose", () => setPenalty(null)),
      ),
    ),
    kernelControls(state, refit),
    h("hr"),
    field(
      "True curve",
      select(Object.keys(CURVES), { value: state.curve, onchange: changing(({ value }) => resample(value)) }),
    ),
    h(
      "div.row.tight",
      button(
        "New points",
        changing(() => resample(state.curve)),
      ),
      button(
        "Add a point",
        changing(() => addPoint(state.points, curvePoint(state.curve, 2 * Math.random() - 1))),
      ),
    ),
    checkbox(h("span", "Show each point's ", term()), {
      checked: state.showsParts,
      onchange: changing(({ checked }) => (state.showsParts = checked)),
    }),
  );
  main.element.classList.add("large");
  main.element.append(handles.layer);
  penalty.show(state.penalty ?? 0.1);
  onFit(null);
  refit();
  return h(
    "div.playground",
    h("div.stack.stage", card("The fit", ["f(x) = b + Σ ", term()], problem, main.element, instructions())),
    controls,
    h(
      "div.stack.readings",
      errors,
      remarks,
      card(
        "Error over λ",
        "Training error always favours a smaller λ. CV needs no test points, yet follows their error.",
        path.element,
      ),
    ),
  );
}
