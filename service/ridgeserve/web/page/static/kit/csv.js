// Writing CSV for a spreadsheet.

// Without it, Excel does not take the file for UTF-8.
export const BYTE_ORDER_MARK = "\ufeff";

export const csvLine = (texts) =>
  `${texts.map((text) => (/[",\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text)).join(",")}\r\n`;

/** Text that a spreadsheet would run as a formula gets a leading apostrophe, as in the service's own replies. */
const guarded = (value) => (typeof value === "string" ? value.replace(/^[=+\-@\t\r]/, "'$&") : String(value ?? ""));

export const csvOf = (rows) =>
  new Blob([BYTE_ORDER_MARK, ...rows.map((row) => csvLine(row.map(guarded)))], { type: "text/csv" });
