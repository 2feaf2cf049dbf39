/** The job's text: a transparent textarea over a coloured copy, with the daemon's complaints marked at their place. */
import { button, fill, h } from "./dom.js";
import { locate, parseObject, tokensOf } from "./json_text.js";
import { bytes } from "./words.js";

/**
 * @typedef {import("./json_text.js").Span} Span
 * @typedef {import("./raykiln.js").Fault} Fault
 */

const MOST_COLOURED = 30_000; // Characters. Beyond these, typing would lag.
const MOST_SHOWN = 1_000_000;

/**
 * The offset in the text that a message's "line L, column C" stands for; -1 if it names none.
 * @param {string} text
 * @param {string} message
 * @param {string} lineEnd
 */
function offsetNamed(text, message, lineEnd) {
  const [, line, column] = (/line (\d+), column (\d+)/.exec(message) ?? []).map(Number);
  if (!line) return -1;
  const lines = text.split(lineEnd, line);
  const last = [...lines.pop() ?? ""].slice(0, column - 1);
  return [...lines, last.join("")].join(lineEnd).length;
}

/**
 * @param {string} text
 * @param {Fault} fault
 * @returns {Span | null}
 */
function placeOf(text, { pointer, detail }) {
  if (!pointer || !parseObject(text)) {
    const offset = detail.includes("JSON") ? offsetNamed(text, detail, "\n") : -1;
    if (offset < 0) return null;
    const tokens = [...tokensOf(text)];
    return tokens.find((token) => token.end > offset) ?? tokens.pop() ?? null;
  }
  const { key, value, exact } = locate(text, pointer);
  const written = text.slice(value.start, value.end);
  const inFormula = exact && /expression/.test(pointer) ? offsetNamed(written.slice(1), detail, "\\n") : -1;
  if (inFormula >= 0) {
    const start = Math.min(value.start + 1 + inFormula, value.end - 1);
    return { start, end: start + (/^\w+/.exec(text.slice(start, value.end))?.[0].length ?? 1) };
  }
  const lineEnd = written.indexOf("\n");
  if (key && (/^(unknown|repeated|duplicate) key/.test(detail) || lineEnd >= 0)) return key;
  return lineEnd < 0 ? value : { start: value.start, end: value.start + lineEnd };
}

/**
 * @param {string} line
 * @param {Span[]} marks From the line's start.
 */
function paintLine(line, marks) {
  const pieces = [];
  let painted = 0;
  for (const { text, start, end } of tokensOf(line)) {
    const isKey = /^\s*:/.test(line.slice(end, end + 8));
    const kind = text[0] === '"' ? (isKey ? "key" : "string") : /^[-\w]/.test(text) ? "number" : "sign";
    const mark = marks.find((span) => span.start < end && span.end > start);
    const from = Math.max(mark?.start ?? end, start);
    const to = Math.min(mark?.end ?? end, end);
    const marked = mark && h("mark", {}, line.slice(from, to));
    pieces.push(
      line.slice(painted, start),
      h("span", { class: kind }, line.slice(start, from), marked, line.slice(to, end)),
    );
    painted = end;
  }
  return h("div", { class: marks.length > 0 && "wrong" }, ...pieces, line.slice(painted));
}

export class Editor {
  #input = h("textarea", {
    "aria-label": "Job document",
    "aria-describedby": "faults",
    spellcheck: "false",
    autocapitalize: "off",
  });
  #copy = h("div", { class: "copy", "aria-hidden": "true" });
  #sheet = h("div", { class: "sheet" }, this.#copy, this.#input);
  #faults = h("ul", { id: "faults", class: "faults", "aria-live": "polite" });
  /** @type {string | null} A text too long to show. */
  #hidden = null;
  /** @type {string[]} What each line of the copy shows. */
  #painted = [];
  element = h("div", { class: "editor" }, h("div", { class: "scroller" }, this.#sheet), this.#faults);

  /** @param {() => void} onEdit */
  constructor(onEdit) {
    this.#input.oninput = () => {
      this.#paint([]);
      onEdit();
    };
    this.#input.onkeydown = (event) => {
      if (event.key !== "Enter" || event.ctrlKey || event.metaKey || event.isComposing) return;
      event.preventDefault();
      const before = this.#input.value.slice(0, this.#input.selectionStart);
      const indent = /^[ \t]*/.exec(before.slice(before.lastIndexOf("\n") + 1))?.[0];
      document.execCommand("insertText", false, `\n${indent}`); // Unlike setRangeText, this can be undone.
    };
  }

  /** Whether no fault is marked. */
  get isSound() {
    return !this.#faults.hasChildNodes();
  }

  get text() {
    return this.#hidden ?? this.#input.value;
  }

  set text(text) {
    this.#hidden = text.length > MOST_SHOWN ? text : null;
    this.#input.value = this.#hidden ? "" : text;
    this.#input.readOnly = Boolean(this.#hidden);
    this.#input.placeholder = this.#hidden ? `At ${bytes(text.length)}, this document is too long to edit here.` : "";
    this.mark([]);
  }

  /**
   * @param {Fault[]} faults
   * @param {{reveal?: boolean}} [options] Whether to scroll to the first.
   */
  mark(faults, options = {}) {
    const text = this.#input.value;
    const places = faults.map((fault) => placeOf(text, fault));
    this.#paint(places.flatMap((place) => place ?? []));
    this.#input.setAttribute("aria-invalid", String(faults.length > 0));
    fill(
      this.#faults,
      faults.map(({ pointer, detail }, index) => {
        const place = places[index];
        const label = place && `Line ${text.slice(0, place.start).split("\n").length}`;
        const where = place && label ? button(label, () => this.#select(place), { kind: "quiet" }) : pointer;
        return h("li", {}, where, h("span", {}, place ? detail.replace(/^line \d+, column \d+: /, "") : detail));
      }),
    );
    if (options.reveal) this.#copy.querySelector("mark")?.scrollIntoView({ block: "nearest" });
  }

  /** @param {Span} place */
  #select({ start, end }) {
    this.#input.setSelectionRange(start, end);
    this.#input.focus({ preventScroll: true });
    this.#copy.children[this.text.slice(0, start).split("\n").length - 1]?.scrollIntoView({ block: "nearest" });
  }

  /** @param {Span[]} marks */
  #paint(marks) {
    const text = this.#input.value;
    const isPlain = text.length > MOST_COLOURED;
    this.#sheet.classList.toggle("plain", isPlain);
    let offset = 0;
    const lines = (isPlain ? [] : text.split("\n")).map((line) => {
      const shifted = marks.map(({ start, end }) => ({ start: start - offset, end: end - offset }));
      const own = shifted.filter(({ start, end }) => end > 0 && start < line.length);
      offset += line.length + 1;
      return { line, own, key: line + JSON.stringify(own) };
    });
    // Only the lines between the first change and the last are made again.
    const old = this.#painted;
    const most = Math.min(old.length, lines.length);
    let head = 0;
    let tail = 0;
    while (head < most && old[head] === lines[head].key) head++;
    while (head + tail < most && old[old.length - 1 - tail] === lines[lines.length - 1 - tail].key) tail++;
    const range = new Range();
    range.setStart(this.#copy, head);
    range.setEnd(this.#copy, old.length - tail);
    range.deleteContents();
    const fresh = new DocumentFragment();
    for (const { line, own } of lines.slice(head, lines.length - tail)) fresh.append(paintLine(line, own));
    range.insertNode(fresh);
    this.#painted = lines.map(({ key }) => key);
  }
}
