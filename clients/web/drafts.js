/** Quick, small pictures for a moving camera, as good as the device can make in a tenth of a second. */
import { resized } from "./camera.js";

/**
 * @typedef {import("./camera.js").Camera} Camera
 * @typedef {{width?: number, height?: number, samples?: number}} Size
 */

const LIFETIME_SECONDS = 5;
const TARGET_MS = 100;
const LEAST_PIXELS = 200 * 112;
const MOST_PIXELS = 800 * 450;
const MOST_SAMPLES = 32;

/** @param {import("./raykiln.js").Job} job */
export function isDraft(job) {
  return job.priority === "interactive" && job.expires_in === LIFETIME_SECONDS;
}

export class Drafts {
  #paths = 2 * LEAST_PIXELS;

  /**
   * @param {import("./raykiln.js").Raykiln} kiln
   * @param {{document: Record<string, unknown>, files: import("./raykiln.js").JobFile[]}} scene
   * @param {string} channel
   * @param {AbortSignal} signal
   */
  async render(kiln, scene, channel, signal) {
    const { frames: _frames, ...still } = scene.document;
    const { passes: _passes, formats: _formats, noise: _noise, ...settings } =
      /** @type {Size & Record<string, unknown>} */ (still.render ?? {});
    const { width = 1280, height = 720 } = settings;
    const pixels = Math.min(this.#paths, MOST_PIXELS, width * height);
    const scale = Math.sqrt(pixels / (width * height));
    const render = {
      ...settings,
      width: Math.max(1, Math.round(width * scale)),
      height: Math.max(1, Math.round(height * scale)),
      samples: Math.min(MOST_SAMPLES, Math.floor(this.#paths / pixels)),
      denoise: false,
    };
    const document = { ...still, render, camera: resized(/** @type {Camera} */ (still.camera), scale) };
    const query = { channel, priority: "interactive", expires_in: LIFETIME_SECONDS };
    const began = performance.now();
    const picture = await kiln.render({ document, files: scene.files }, query, signal);
    const change = Math.max(0.5, Math.min(2, TARGET_MS / (performance.now() - began)));
    this.#paths = Math.max(LEAST_PIXELS, Math.min(MOST_PIXELS * MOST_SAMPLES, this.#paths * change));
    return picture;
  }
}
