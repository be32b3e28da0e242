// Numbers, dates and cells as people read them.

const formats = new Map();

/** To `digits` significant digits, but never rounding the whole part. */
export function number(value, digits = 4) {
  if (!Number.isFinite(value)) return "–";
  const size = Math.abs(value);
  if (size && (size < 1e-4 || size >= 1e12)) {
    const [mantissa, exponent] = value.toExponential(digits - 1).split("e");
    return `${Number(mantissa)}e${Number(exponent)}`.replaceAll("-", "−");
  }
  const shown = Math.min(Math.max(digits, Math.floor(Math.log10(size)) + 1), 17);
  if (!formats.has(shown)) formats.set(shown, new Intl.NumberFormat("en", { maximumSignificantDigits: shown }));
  return formats
    .get(shown)
    .format(value || 0)
    .replace("-", "−");
}

/** With digits enough to tell apart values that differ by `spread`. */
export function numberWithin(value, spread) {
  const needed = spread > 0 ? Math.floor(Math.log10(Math.abs(value))) - Math.floor(Math.log10(spread)) + 3 : 6;
  return number(value, Math.min(Math.max(needed, 3), 15));
}

export const signed = (value) => (value > 0 ? "+" : "") + number(value, 3);

/** A share that is not quite 0 or 1 never reads as certain. */
export function percent(share) {
  if (!Number.isFinite(share)) return "–";
  if (share > 0 && share < 0.0005) return "<0.1%";
  if (share < 1 && share >= 0.9995) return ">99.9%";
  return `${(share * 100).toFixed(1)}%`.replace("-", "−");
}

export const roundPercent = (share) => `${number(share * 100)}%`;

export const count = (amount, noun) => `${number(amount)}\u00a0${noun}${amount === 1 ? "" : "s"}`;

export function bytes(size) {
  const power = Math.min(Math.floor(Math.log10(size || 1) / 3), 3);
  return `${number(size / 1000 ** power, 2)} ${["bytes", "kB", "MB", "GB"][power]}`;
}

export const moment = (seconds) =>
  new Date(seconds * 1000).toLocaleString("en", { dateStyle: "medium", timeStyle: "short", hourCycle: "h23" });

/** A table's own value: a year or a code gets no thousands mark. */
export function cell(value) {
  if (value == null || value === "") return "–";
  if (typeof value === "number" && !Number.isInteger(value)) return String(Number(value.toPrecision(10)));
  return typeof value === "object" ? JSON.stringify(value) : String(value);
}

export const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);

export const sum = (list, read = Number) => list.reduce((total, each, place) => total + read(each, place), 0);
