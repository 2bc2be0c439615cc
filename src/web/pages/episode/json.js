// JSON as the ledger writes it: 64-bit integers, and keys in the order of their code points.

/**
 * As `JSON.parse`, but an integer that a double would round becomes a `bigint`.
 * @param {string} text
 */
export function parse(text) {
  if (!/[:,[]-?\d{16,}[,\]}]/.test(text)) return JSON.parse(text);
  /** @type {(key: string, value: unknown, context?: {source: string}) => unknown} */
  const exactly = (_, value, context) =>
    !Number.isSafeInteger(value) &&
    typeof value === "number" &&
    /^-?\d+$/.test(context?.source ?? "")
      ? BigInt(context?.source ?? "")
      : value;
  return JSON.parse(text, exactly);
}

/**
 * The canonical text of `value`. Throws if it has none.
 * @param {any} value
 * @returns {string}
 */
export function canonical(value, depth = 0) {
  if (typeof value === "number" || typeof value === "bigint") {
    const fits =
      typeof value === "bigint" ? BigInt.asIntN(64, value) === value : Number.isSafeInteger(value);
    if (!fits) throw new Error(`${value} is no 64-bit integer`);
    return String(value);
  }
  if (typeof value === "string" && !value.isWellFormed()) throw new Error("a lone surrogate");
  if (value === null || typeof value !== "object") return JSON.stringify(value);
  if (depth === 64) throw new Error("it is nested too deeply");
  if (Array.isArray(value)) return `[${value.map((it) => canonical(it, depth + 1))}]`;
  const keys = Object.keys(value).sort(byCodePoint);
  return `{${keys.map((key) => `${canonical(key)}:${canonical(value[key], depth + 1)}`)}}`;
}

/**
 * @param {string} left
 * @param {string} right
 */
function byCodePoint(left, right) {
  let at = 0;
  while (at < left.length && left[at] === right[at]) at++;
  return (left.codePointAt(at) ?? -1) - (right.codePointAt(at) ?? -1);
}
