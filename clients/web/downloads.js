/** The menu of a job's files. */
import { fill, h, icon } from "./dom.js";
import { hasEnded } from "./raykiln.js";
import { fileStem } from "./words.js";

/** @typedef {import("./raykiln.js").Job} Job */

const FORMATS = { png: "To look at", exr: "Linear, for compositing", npy: "Linear, for NumPy" };

/**
 * @param {Job} job
 * @param {string} pass
 * @returns {string[]} The extensions that it can be fetched with.
 */
export function formatsOf(job, pass) {
  return job.formats ? [job.formats[pass]?.slice(0, 3) ?? []].flat() : Object.keys(FORMATS);
}

/**
 * Whether the pictures of some frame are stored. A single frame that was cancelled keeps what it had.
 * @param {Job} job
 */
export function hasResults(job) {
  return job.frames_ready > 0 || (job.frames === 1 && job.state === "cancelled" && job.stats.samples > 0);
}

/**
 * Leaves out what is the default. An EXR with no `pass` has all of them, as layers.
 * @param {Job} job
 * @param {number} frame
 * @param {string} pass
 */
export function choiceQuery(job, frame, pass) {
  return { frame: job.frames > 1 ? frame : null, pass: pass === "color" ? null : pass };
}

export class Downloads {
  #summary = h("summary", { class: "button" }, icon("download"), "Download");
  #list = h("div");
  #shown = "";
  element = h("details", { class: "menu" }, this.#summary, this.#list);

  /** @param {import("./raykiln.js").Raykiln} kiln */
  constructor(kiln) {
    this.kiln = kiln;
    const close = () => {
      this.element.open = false;
      this.#summary.focus();
    };
    this.#list.onclick = close;
    this.element.onkeydown = ({ key }) => {
      if (key === "Escape") close();
    };
    this.element.addEventListener("focusout", ({ relatedTarget }) => {
      if (!this.element.contains(/** @type {Node | null} */ (relatedTarget))) this.element.open = false;
    });
  }

  /**
   * @param {Job} job
   * @param {number} frame
   * @param {string} pass
   */
  show(job, frame, pass) {
    this.element.hidden = !hasResults(job);
    const key = [job.id, job.state, frame, pass, hasEnded(job) && job.links.image].join();
    if (key === this.#shown) return;
    this.#shown = key;
    const stem = fileStem(job.name);
    const frameStem = job.frames > 1 ? `${stem}-${String(frame).padStart(6, "0")}` : stem;
    /** @type {(label: string, hint: string, href: string, download: string) => HTMLElement} */
    const item = (label, hint, href, download) => h("a", { href, download, tabindex: 0 }, label, h("small", {}, hint));
    const images = Object.entries(FORMATS).filter(([format]) => formatsOf(job, pass).includes(format));
    const isSet = job.frames > 1 || job.passes.length > 1;
    fill(this.#list, [
      ...images.map(([format, hint]) => {
        const name = `${frameStem}${pass === "color" ? "" : `-${pass}`}.${format}`;
        return item(
          format.toUpperCase(),
          hint,
          this.kiln.link(job, `image.${format}`, choiceQuery(job, frame, pass)),
          name,
        );
      }),
      job.passes.length > 1 &&
      item("JSON", "Camera and objects", this.kiln.link(job, "frame.json", { frame }), `${frameStem}.json`),
      isSet && hasEnded(job) && item("ZIP", "Every frame and pass", this.kiln.link(job, "archive.zip"), `${stem}.zip`),
    ]);
  }
}
