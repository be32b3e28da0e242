// A series' history, its forecast and the band around that.

import { axis, band, chart, colour, line } from "../kit/chart.js";
import { cell, numberWithin, roundPercent } from "../kit/format.js";

const [FEWEST_PAST_STEPS, MOST_PAST_VALUES] = [60, 100_000];
const TICK_PIXELS = 150;

/** How many past values of each series to ask for. */
export const historyFor = ({ forecast }, horizon = forecast.horizon) =>
  Math.ceil(Math.min(Math.max(4 * horizon, FEWEST_PAST_STEPS), MOST_PAST_VALUES / forecast.series));

/** The places in a reply, or in its history, that belong to one series. */
export const placesOf = ({ times, series }, label) => [...times.keys()].filter((at) => series?.[at] === label);

// A time with no zone is read as UTC, so that the browser's summer time leaves no gaps.
const positionOf = (time) => (typeof time === "number" ? time : Date.parse(time.replace(/T[\d:.]+$/, "$&Z")));

export function forecastPlot(model, reply, label, level, signal) {
  const points = (part, values) =>
    placesOf(part, label).map((at) => ({ x: positionOf(part.times[at]), y: values[at], time: part.times[at] }));
  const past = points(reply.history, reply.history.values);
  const [ahead, lower, upper] = [reply.predictions, reply.lower, reply.upper].map((values) => points(reply, values));
  const all = [...past, ...ahead].sort((a, b) => a.x - b.x);
  const names = new Map(all.map(({ x, time }) => [x, cell(time).replace("T", " ")]));
  // At the series' own times, as a round number of milliseconds is no round date.
  const afterBuildTicks = (scale) => {
    const step = Math.ceil(all.length / Math.max(scale.chart.width / TICK_PIXELS, 2));
    scale.ticks = all.filter((_, at) => (all.length - 1 - at) % step === 0).map(({ x }) => ({ value: x }));
  };
  return chart("History and forecast", signal, () => ({
    x: axis(model.settings.time, { min: all[0].x, max: all.at(-1).x, afterBuildTicks, format: (x) => names.get(x) }),
    y: axis(model.target),
    datasets: [
      line("History", past, colour("muted"), { borderWidth: 1.5 }),
      line("Forecast", ahead, colour("accent"), { pointRadius: ahead.length < 40 ? 2 : 0, clip: false }),
      ...band(`${roundPercent(level)} interval`, lower, upper, colour("accent", 0.18)),
    ],
    tooltip: ({ x, y }) => `${names.get(x)}: ${numberWithin(y, upper[0].y - lower[0].y)}`,
  })).element;
}
