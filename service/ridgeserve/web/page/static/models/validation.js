// The CV report: error over λ, or a table where λ did not vary.

import { badge, numeric, table } from "../kit/blocks.js";
import { DASHED, axis, band, chart, colour, dots, line, logAxis } from "../kit/chart.js";
import { h } from "../kit/dom.js";
import { absent } from "../kit/feedback.js";
import { number } from "../kit/format.js";
import { MEASURES } from "../service/measures.js";
import { CORRECTION, kernelName } from "../service/model.js";

const MOST_RIVALS = 8;

export function validation(model, signal) {
  const report = model.cv;
  if (!report) return absent("This version was not cross-validated.");
  const sweeps = Map.groupBy(report.candidates, shapeOf);
  const own = sweeps.get(shapeOf(report.best));
  const remark = h("small", besideHeadline(model));
  if (own.length < 2) return [candidates(report), remark];
  const least = (sweep) => Math.min(...sweep.map((candidate) => badness(candidate, report.scoring)));
  const rivals = [...sweeps.values()]
    .filter((sweep) => sweep !== own)
    .sort((a, b) => least(a) - least(b))
    .slice(0, MOST_RIVALS);
  return [
    chart("Cross-validated and training error over λ", signal, () => curve(report, own, rivals)).element,
    remark,
    h("details", h("summary", "The best candidates"), candidates(report)),
  ];
}

const badness = (candidate, scoring) => (MEASURES[scoring].isRising ? -1 : 1) * candidate[scoring];

function besideHeadline({ cv: { best, scoring }, metrics, settings }) {
  const { title, shown, format } = MEASURES[scoring];
  const own = format(shown(best[scoring]));
  const start = `${title} of the chosen fit: ${own}.`;
  const overall = metrics?.[scoring] == null ? null : format(shown(metrics[scoring]));
  if (overall === own) return start;
  if (settings.transform === "log")
    return `${start} That is on the logarithm's scale, and the headline in the target's units.`;
  if (!overall) return `${start} Tuning went by this measure, and the headline gives another.`;
  const reasons = [
    metrics.optimism > 1 && CORRECTION,
    scoring === "log_loss" && "has its probabilities calibrated",
    settings.costs && "predicts at the threshold of its costs",
  ].filter(Boolean);
  const why = new Intl.ListFormat("en").format(reasons) || "pools the rows of all folds";
  return `${start} The model has ${overall}, as it ${why}.`;
}

function shapeOf({ kernel, gamma, degree, nu }) {
  return [kernelName(kernel), gamma && `γ = ${number(gamma, 3)}`, degree && `degree ${degree}`, nu && `ν = ${nu}`]
    .filter(Boolean)
    .join(", ");
}

function curve({ best, scoring }, own, rivals) {
  const { title, shown, format, tick, isRising } = MEASURES[scoring];
  const penalties = own.map(({ lambda }) => lambda);
  // A logarithmic axis has no 0, so λ = 0 stands at a power of ten below the others.
  const zeroAt = 10 ** Math.floor(Math.log10(Math.min(...penalties.filter(Boolean))) - 1);
  const points = (sweep, score) =>
    sweep
      .filter((candidate) => score(candidate) != null)
      .map((candidate) => ({ x: candidate.lambda || zeroAt, y: shown(Math.max(score(candidate), 0)), candidate }))
      .sort((a, b) => a.x - b.x);
  const validated = (candidate) => candidate[scoring];
  const offBy = (sign) => points(own, (candidate) => candidate[scoring] + sign * candidate.std_error);
  const [main, training, upper] = [
    points(own, validated),
    points(own, (candidate) => candidate[`train_${scoring}`]),
    offBy(1),
  ];
  const bestValue = shown(best[scoring]);
  const highest = Math.max(...[...upper, ...training].map(({ y }) => y));
  const isSteep = scoring !== "error_rate" && !isRising && bestValue > 0 && highest > 10 * bestValue;
  const x = logAxis("Penalty λ", {
    min: main[0].x,
    max: main.at(-1).x,
    format: (value) => (value === zeroAt ? "0" : number(value)),
  });
  if (penalties.includes(0)) x.afterBuildTicks = withTick(x.afterBuildTicks, zeroAt);
  return {
    x,
    y: isSteep
      ? logAxis(title, { min: bestValue / 4, max: highest * 1.2 })
      : axis(title, { format: tick, ...(isRising ? { suggestedMax: 1 } : { min: 0, max: highest * 1.1 || 1 }) }),
    datasets: [
      dots("Chosen", points([best], validated), colour("accent"), {
        pointRadius: 6,
        pointHoverRadius: 7,
        borderWidth: 2,
        borderColor: colour("surface"),
        clip: false,
      }),
      line("Validation ± 1 s.e.", main, colour("accent"), { pointRadius: 2 }),
      line("Training", training, colour("second"), DASHED),
      ...band("", offBy(-1), upper, colour("accent", 0.12)),
      ...rivals.map((sweep, index) =>
        line(index ? "" : "Other kernels", points(sweep, validated), colour("muted", 0.35), { borderWidth: 1 }),
      ),
    ],
    tooltip: ({ candidate }) => [
      `${shapeOf(candidate)}, λ = ${number(candidate.lambda, 3)}`,
      `Validation ${format(shown(candidate[scoring]))}, training ${format(shown(candidate[`train_${scoring}`]))}`,
    ],
  };
}

const withTick = (buildTicks, value) => (scale) => {
  buildTicks(scale);
  scale.ticks = [{ value }, ...scale.ticks.filter((tick) => tick.value !== value)];
};

function candidates({ best, candidates, scoring }) {
  const { title, shown, format } = MEASURES[scoring];
  const isBest = (candidate) => shapeOf(candidate) === shapeOf(best) && candidate.lambda === best.lambda;
  const figure = (value) => (value == null ? "–" : format(shown(value)));
  const rows = candidates
    .toSorted((a, b) => isBest(b) - isBest(a) || badness(a, scoring) - badness(b, scoring))
    .slice(0, MOST_RIVALS)
    .map((each) => [
      [shapeOf(each), " ", isBest(each) && badge("chosen", "good")],
      number(each.lambda, 3),
      figure(each[scoring]),
      figure(each[`train_${scoring}`]),
    ]);
  return table("Candidates", ["Kernel", ...["λ", title, "In training"].map(numeric)], rows);
}
