/** Turns drags, pinches, the wheel and keys into moves of a camera. */

/** @typedef {import("./camera.js").Move} Move */

const DEGREES_PER_PIXEL = 0.35;
const LEAST_DRAG_PIXELS = 4;
const REST_MS = 350;

/** @type {Record<string, Partial<Move> | undefined>} */
const KEYS = {
  ArrowLeft: { around: 10 },
  ArrowRight: { around: -10 },
  ArrowUp: { above: -5 },
  ArrowDown: { above: 5 },
  "+": { closer: 1.15 },
  "=": { closer: 1.15 },
  "-": { closer: 1 / 1.15 },
};

/**
 * Acts while the element has the class "orbits".
 * @param {HTMLElement} element
 * @param {(sum: Move) => void} onMove Gets the whole move since the last rest.
 * @param {() => void} onRest
 */
export function followGestures(element, onMove, onRest) {
  /** @type {Map<number, {x: number, y: number}>} */
  const pointers = new Map();
  /** @type {Move | null} */
  let sum = null;
  let timer = 0;
  const isOn = () => element.classList.contains("orbits");
  const rest = () => {
    if (!sum || pointers.size) return;
    sum = null;
    onRest();
  };
  /** @param {Partial<Move>} step */
  const move = ({ around = 0, above = 0, closer = 1 }) => {
    const before = sum ?? { around: 0, above: 0, closer: 1 };
    sum = { around: before.around + around, above: before.above + above, closer: before.closer * closer };
    onMove(sum);
    clearTimeout(timer);
    timer = setTimeout(rest, REST_MS);
  };

  element.onpointerdown = (event) => {
    if (!isOn() || event.button !== 0) return;
    element.setPointerCapture(event.pointerId);
    pointers.set(event.pointerId, { x: event.clientX, y: event.clientY });
  };
  element.onpointermove = ({ pointerId, clientX: x, clientY: y }) => {
    const last = pointers.get(pointerId);
    if (!last || (!sum && Math.hypot(x - last.x, y - last.y) < LEAST_DRAG_PIXELS)) return;
    const other = [...pointers.values()].find((point) => point !== last);
    pointers.set(pointerId, { x, y });
    if (other) {
      move({
        closer: (1 + Math.hypot(x - other.x, y - other.y)) / (1 + Math.hypot(last.x - other.x, last.y - other.y)),
      });
    } else {
      move({ around: (last.x - x) * DEGREES_PER_PIXEL, above: (y - last.y) * DEGREES_PER_PIXEL });
    }
  };
  element.onpointerup = element.onpointercancel = (event) => {
    pointers.delete(event.pointerId);
    rest();
  };
  element.onwheel = (event) => {
    if (!isOn()) return;
    event.preventDefault();
    move({ closer: Math.exp(-0.0015 * Math.max(-150, Math.min(150, event.deltaY))) });
  };
  element.onkeydown = (event) => {
    const step = KEYS[event.key];
    if (!isOn() || !step || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    move(step);
  };
}
