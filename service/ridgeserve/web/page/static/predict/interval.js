// The level of a prediction's interval.

import { select } from "../kit/fields.js";
import { roundPercent } from "../kit/format.js";

export const LEVELS = [0.8, 0.9, 0.95, 0.99];

/** Null for a model that can have no interval. */
export function intervalChooser(model) {
  // Without validation, only ridge still measures its errors.
  const errors = model.metrics?.rows ?? (model.settings.method === "ridge" ? model.rows : 0);
  const levels = LEVELS.filter((level) => errors >= Math.round(level / (1 - level)));
  if (model.classes || !levels.length) return null;
  const options = [...levels.map((level) => [level, `${roundPercent(level)} interval`]), ["", "No interval"]];
  return select(options, { name: "interval", "aria-label": "Interval", value: levels.includes(0.9) ? 0.9 : levels[0] });
}

/** Calls `send` with the chosen level. If the model cannot reach that, it goes without and says why in `remarks`. */
export async function withInterval(chooser, send) {
  const interval = Number(chooser?.value) || undefined;
  try {
    return { reply: await send({ interval }), interval, remarks: [] };
  } catch (error) {
    if (!interval || error.code !== "too_few_rows") throw error;
    return { reply: await send({}), remarks: [error] };
  }
}
