/** Finds and changes values in JSON text, and leaves the rest as its author laid it out. */

/** @typedef {{start: number, end: number}} Span */

const TOKEN = /"[^"\\\n]*(?:\\.[^"\\\n]*)*"?|[{}[\]:,]|[^\s{}[\]:,"]+/g;
const COLUMNS = 50;

/** @param {string} text It need not be valid. */
export function* tokensOf(text) {
  for (const match of text.matchAll(TOKEN)) {
    const start = match.index ?? 0;
    yield { text: match[0], start, end: start + match[0].length };
  }
}

/**
 * The value at a JSON Pointer with its key, or else the nearest value that would hold it.
 * @param {string} text Valid JSON.
 * @param {string} pointer
 * @returns {{key: Span | null, value: Span, exact: boolean}}
 */
export function locate(text, pointer) {
  const tokens = tokensOf(text);
  const take = () => tokens.next().value || { text: "", start: text.length, end: text.length };
  /** @param {ReturnType<typeof take>} first */
  const endOfValue = (first) => {
    let depth = 0;
    for (let token = first;; token = take()) {
      depth += Number(token.text === "{" || token.text === "[") - Number(token.text === "}" || token.text === "]");
      if (depth <= 0 || !token.text) return token.end;
    }
  };
  let value = take();
  let key = null;
  for (const escaped of pointer.split("/").slice(1)) {
    const step = escaped.replaceAll("~1", "/").replaceAll("~0", "~");
    const holder = value;
    if (holder.text !== "{" && holder.text !== "[") return { key, value, exact: false };
    for (let index = 0;; index++) {
      let token = take();
      if (token.text === ",") token = take();
      if (["}", "]", ""].includes(token.text)) {
        return { key, value: { start: holder.start, end: token.end }, exact: false };
      }
      const name = holder.text === "{" ? token : null;
      if (name) take();
      value = name ? take() : token;
      if ((name ? JSON.parse(name.text) : String(index)) === step) {
        key = name;
        break;
      }
      endOfValue(value);
    }
  }
  return { key, value: { start: value.start, end: endOfValue(value) }, exact: true };
}

/**
 * JSON with each value on one line if it fits there.
 * @param {unknown} value
 * @param {string} [indent]
 * @param {string} [label] What stands before it on its first line.
 * @returns {string}
 */
export function layOut(value, indent = "", label = "") {
  if (!value || typeof value !== "object") return JSON.stringify(value);
  const isList = Array.isArray(value);
  const inner = `${indent}  `;
  const items = Object.entries(value).map(([key, item]) => {
    const name = isList ? "" : `${JSON.stringify(key)}: `;
    return name + layOut(item, inner, name);
  });
  const [open, close] = isList ? "[]" : "{}";
  const line = open + items.join(", ") + close;
  const isNumbers = isList && value.every((item) => typeof item === "number");
  const fits = indent && (isNumbers || indent.length + label.length + line.length < COLUMNS);
  return fits ? line : `${open}\n${inner}${items.join(`,\n${inner}`)}\n${indent}${close}`;
}

/**
 * @param {string} text A valid JSON object.
 * @param {string} key
 * @param {unknown} value
 */
export function withMember(text, key, value) {
  const { value: { start, end }, exact } = locate(text, `/${key}`);
  const written = layOut(value, "  ", `"${key}": `);
  if (exact) return text.slice(0, start) + written + text.slice(end);
  const rest = text.slice(start + 1);
  return `${text.slice(0, start + 1)}\n  "${key}": ${written}${/^\s*}/.test(rest) ? "" : ","}${rest}`;
}

/**
 * @param {string} text
 * @returns {Record<string, unknown> | null} Null unless it is a JSON object.
 */
export function parseObject(text) {
  try {
    const value = JSON.parse(text);
    return typeof value === "object" && !Array.isArray(value) ? value : null;
  } catch {
    return null;
  }
}
