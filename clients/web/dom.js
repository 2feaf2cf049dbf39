/** Makes elements. Text goes in only as text nodes and attribute values; nothing on this page parses HTML. */

/** @typedef {Node | string | null | undefined | false} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string | number | boolean>} [attributes] Those that are false are left out.
 * @param {Child[]} children
 */
export function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== false) element.setAttribute(name, value === true ? "" : String(value));
  }
  fill(element, children);
  return element;
}

/**
 * @param {Element} element
 * @param {Child[]} children
 */
export function fill(element, children) {
  const fragment = document.createDocumentFragment();
  for (const child of children) {
    if (child) fragment.append(child);
  }
  element.replaceChildren(fragment);
}

/**
 * Leaves an unchanged text alone, so that it stays selected and is not announced again.
 * @param {Element} element
 * @param {string} text
 */
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/** Strokes on a grid of 20 by 20. */
const ICONS = {
  play: "M6 4l10 6-10 6z",
  pause: "M7 4v12M13 4v12",
  stop: "M5 5h10v10H5z",
  previous: "M12 5l-5 5 5 5",
  next: "M8 5l5 5-5 5",
  download: "M10 3v10M6 9l4 4 4-4M4 17h12",
  upload: "M10 13V3M6 7l4-4 4 4M3 13v4h14v-4",
  add: "M10 4v12M4 10h12",
  close: "M5 5l10 10M15 5L5 15",
  bin: "M4 6h12M8 6V3h4v3M6 6l.5 11h7L14 6",
  queue: "M3 5h14M3 10h7M3 15h7M15 10v6M12 13h6",
  terminal: "M4 6l4 4-4 4M11 15h5",
  theme: "M10 3a7 7 0 1 0 0 14 7 7 0 0 0 0-14v14M10 7l3.5-3M10 11l6-4.5M10 15l7-5",
  leave: "M8 3H4v14h4M8 10h9M13 6l4 4-4 4",
  picture: "M3 4h14v12H3zM3 14l4-5 4 5 2-2 4 4",
};

/** @typedef {keyof typeof ICONS} Icon */

/** @param {Icon} name */
export function icon(name) {
  const namespace = "http://www.w3.org/2000/svg";
  const svg = document.createElementNS(namespace, "svg");
  svg.setAttribute("viewBox", "0 0 20 20");
  svg.setAttribute("aria-hidden", "true");
  svg.appendChild(document.createElementNS(namespace, "path")).setAttribute("d", ICONS[name]);
  return svg;
}

/**
 * A button that ignores presses while its action is under way, and reports a failure.
 * @param {string} label
 * @param {() => unknown} action
 * @param {{icon?: Icon, kind?: "primary" | "quiet" | "icon"}} [look] An "icon" button shows its label as a tooltip.
 */
export function button(label, action, look = {}) {
  const bare = look.kind === "icon";
  const attributes = { type: "button", class: look.kind ?? false, title: bare && label, "aria-label": bare && label };
  const element = h("button", attributes, look.icon && icon(look.icon), !bare && label);
  element.onclick = async () => {
    if (element.hasAttribute("aria-busy")) return;
    element.setAttribute("aria-busy", "true");
    try {
      await action();
    } catch (error) {
      report(error);
    }
    element.removeAttribute("aria-busy");
  };
  return element;
}

export const toasts = h("div", { class: "toasts", role: "status" });

/**
 * @param {Child} message
 * @param {"plain" | "bad"} [tone]
 */
export function toast(message, tone = "plain") {
  const element = h("p", { class: tone }, message);
  toasts.replaceChildren(element);
  setTimeout(() => element.remove(), 7000);
}

/**
 * Shows a task's latest words until it ends.
 * @template Result
 * @param {(say: (text: string) => void) => Promise<Result>} task
 */
export function narrate(task) {
  const element = h("p");
  return task((text) => {
    setText(element, text);
    toasts.replaceChildren(element);
  }).finally(() => element.remove());
}

/** @param {unknown} error */
export function messageOf(error) {
  if (error instanceof TypeError && /fetch|load failed/i.test(error.message)) return "The server cannot be reached.";
  const text = error instanceof Error ? error.message : String(error);
  return text.replace(/^[a-z](?=[a-z]* )/, (letter) => letter.toUpperCase()); // A file's name keeps its case.
}

/** @param {unknown} error */
export function report(error) {
  toast(messageOf(error), "bad");
}

/**
 * Opens a modal dialog, which Escape or any of its buttons closes.
 * @param {string} title
 * @param {Child[]} body
 * @param {HTMLButtonElement[]} buttons The first has the focus.
 */
export function ask(title, body, buttons) {
  const heading = h("h2", { id: "dialog-title" }, title);
  const dialog = h("dialog", { "aria-labelledby": heading.id }, heading, ...body, h("footer", {}, ...buttons));
  // TypeScript knows these methods only from version 4.8.
  const modal = /** @type {HTMLElement & {showModal(): void, close(): void}} */ (dialog);
  for (const choice of buttons) choice.addEventListener("click", () => modal.close());
  dialog.addEventListener("close", () => dialog.remove());
  document.body.append(dialog);
  modal.showModal();
  buttons[0].focus();
}
