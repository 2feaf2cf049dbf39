/** Moves the `camera` of a job document. */

/**
 * @typedef {{from?: number[], at?: number[], up?: number[], orbit?: number[], zoom?: number, focus?: number,
 *   orthographic?: number, intrinsics?: number[], motion?: unknown}} Camera
 * @typedef {{around: number, above: number, closer: number}} Move Two angles in degrees, and a factor.
 */

const DEGREE = Math.PI / 180;
const AUTOMATIC_ORBIT = [30, 20];

/** @type {(a: number[], b: number[]) => number} */
const dot = (a, b) => a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
/** @type {(a: number[], b: number[]) => number[]} */
const cross = (a, b) => [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]];
/** @type {(a: number[]) => number[]} */
const unit = (a) => a.map((x) => x / Math.hypot(...a));
/** @type {(elevation: number) => number} */
const shortOfThePoles = (elevation) => Math.max(-89, Math.min(89, elevation));
/** @type {(x: number, digits: number) => number} */
const rounded = (x, digits) => Number(x.toFixed(Math.max(0, Math.min(digits, 15))));

/**
 * @param {number[]} from
 * @param {number[]} at
 * @param {number[]} up A unit vector.
 * @param {Move} move
 */
function swing(from, at, up, move) {
  const offset = from.map((x, i) => x - at[i]);
  const back = unit(offset);
  const sides = [back, [0, 0, 1], [0, 1, 0]].map((direction) => cross(up, direction));
  const right = unit(sides.find((side) => Math.hypot(...side) > 1e-9) ?? sides[0]);
  const level = cross(right, up);
  const elevation = shortOfThePoles(Math.atan2(dot(back, up), dot(back, level)) / DEGREE + move.above) * DEGREE;
  const azimuth = move.around * DEGREE;
  const distance = Math.hypot(...offset) / move.closer;
  return at.map((x, i) => {
    const outwards = level[i] * Math.cos(azimuth) + right[i] * Math.sin(azimuth);
    const coordinate = x + distance * (outwards * Math.cos(elevation) + up[i] * Math.sin(elevation));
    return rounded(coordinate, 3 - Math.floor(Math.log10(distance)));
  });
}

/**
 * A camera with `from` and `at` swings about `at`. Any other goes round the automatic framing.
 * @param {Camera} camera
 * @param {Move} move
 * @returns {Camera}
 */
export function moved(camera, move) {
  const { from, at, up = [0, 1, 0], orbit = AUTOMATIC_ORBIT, zoom = 1, focus, orthographic } = camera;
  /** @type {(x: number) => number} */
  const shrunk = (x) => Number((x / move.closer).toPrecision(4));
  if (from && at) {
    return {
      ...camera,
      from: swing(from, at, unit(up), move),
      ...(focus && { focus: shrunk(focus) }),
      ...(orthographic && { orthographic: shrunk(orthographic) }),
    };
  }
  const { from: _from, motion: _motion, ...lens } = camera;
  return {
    ...lens,
    orbit: [rounded((orbit[0] + move.around) % 360, 1), rounded(shortOfThePoles(orbit[1] + move.above), 1)],
    zoom: Number(Math.max(0.01, Math.min(1000, zoom * move.closer)).toPrecision(3)),
  };
}

/**
 * The same view for a picture of `scale` times the size.
 * @param {Camera} camera
 * @param {number} scale
 * @returns {Camera}
 */
export function resized(camera, scale) {
  const intrinsics = camera.intrinsics?.map((k, i) => i < 2 ? k * scale : (k + 0.5) * scale - 0.5);
  return { ...camera, intrinsics };
}
