/** A place for a picture, which keeps the old one until the next is ready to draw. */
import { h } from "./dom.js";
import { Latest } from "./latest.js";

/** @param {string | Blob} source */
export async function loadImage(source) {
  const url = source instanceof Blob ? URL.createObjectURL(source) : source;
  const image = h("img", { src: url, alt: "", draggable: "false" });
  await new Promise((resolve, reject) => {
    image.onload = resolve;
    image.onerror = () => reject(new Error("The picture could not be loaded."));
  });
  return image;
}

/**
 * Whether the daemon has anything to show of it yet.
 * @param {import("./raykiln.js").Job} job
 */
export function hasPicture(job) {
  return job.frames_ready > 0 || job.state === "done" || (job.state !== "failed" && job.stats.samples > 0);
}

/** @param {Element | null} picture */
function release(picture) {
  URL.revokeObjectURL(picture?.getAttribute("src") ?? "");
}

export class Picture {
  element = h("div", { class: "picture" });
  #loads = new Latest();
  #wanted = "";
  #clearings = 0;

  /** @param {(error: unknown) => void} onOutcome Gets null when a picture has been shown. */
  constructor(onOutcome = () => {}) {
    this.onOutcome = onOutcome;
  }

  /**
   * @param {string} key Nothing is loaded while it stays the same.
   * @param {() => Promise<HTMLElement>} load
   */
  async show(key, load) {
    if (key === this.#wanted) return;
    this.#wanted = key;
    const clearings = this.#clearings;
    await this.#loads.run(async () => {
      try {
        const picture = await load();
        if (clearings !== this.#clearings) return release(picture);
        release(this.element.firstElementChild);
        this.element.replaceChildren(picture);
        this.onOutcome(null);
      } catch (error) {
        if (key !== this.#wanted) return;
        this.#wanted = "";
        this.onOutcome(error);
      }
    });
  }

  clear() {
    this.#clearings++;
    this.#wanted = "";
    release(this.element.firstElementChild);
    this.element.replaceChildren();
  }
}
