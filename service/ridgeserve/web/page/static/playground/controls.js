// The kernel's and the penalty's controls, which change `state` and then call `onChange`.

import { fill, h } from "../kit/dom.js";
import { segmented } from "../kit/fields.js";
import { number } from "../kit/format.js";

const KERNELS = [
  ["linear", "Linear"],
  ["polynomial", "Polynomial"],
  ["rbf", "RBF"],
];
const FORMULAS = { linear: "k(x, z) = x·z", polynomial: "k(x, z) = (γ x·z + 1)ᵈ", rbf: "k(x, z) = exp(−γ‖x − z‖²)" };

/** `gammas` holds one γ for each kernel, as a good value for one is a poor one for the other. */
export const kernelSettings = ({ kernel, gammas, degree }) => ({ kernel, gamma: gammas[kernel], degree });

export function kernelControls(state, onChange) {
  const formula = h("small");
  const gamma = slider(
    "Scale γ",
    -1,
    3,
    true,
    changing((value) => (state.gammas[state.kernel] = value)),
  );
  const degree = slider(
    "Degree d",
    1,
    12,
    false,
    changing((value) => (state.degree = value)),
  );
  const kernels = segmented(
    "Kernel",
    KERNELS,
    state.kernel,
    changing((kernel) => {
      state.kernel = kernel;
      show();
    }),
  );

  function changing(change) {
    return (value) => {
      change(value);
      onChange();
    };
  }

  function show() {
    fill(formula, FORMULAS[state.kernel]);
    gamma.element.hidden = state.kernel === "linear";
    degree.element.hidden = state.kernel !== "polynomial";
    gamma.show(state.gammas[state.kernel] ?? 1);
    degree.show(state.degree);
  }

  show();
  return [h("div.field", h("span.label", "Kernel"), kernels, formula), gamma.element, degree.element];
}

/** On a logarithmic slider, `min` and `max` are powers of ten. */
export function slider(label, min, max, isLogarithmic, onValue) {
  const id = `slider-${label.split(" ")[0].toLowerCase()}`;
  const readout = h("span.numeric");
  const oninput = () => {
    const value = isLogarithmic ? Number((10 ** input.value).toPrecision(2)) : Number(input.value);
    say(value);
    onValue(value);
  };
  const input = h("input", { id, type: "range", min, max, step: isLogarithmic ? 0.1 : 1, oninput });
  const say = (value) => fill(readout, (input.ariaValueText = number(value, 2)));
  const show = (value) => {
    input.value = isLogarithmic ? Math.max(Math.log10(value), min) : value;
    say(value);
  };
  return { element: h("div.field", h("div.heading", h("label", { for: id }, label), readout), input), show };
}
