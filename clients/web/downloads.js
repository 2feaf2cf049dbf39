/** The menu of a job's files. */
import { fill, h, icon } from "./dom.js";
import { hasEnded } from "./raykiln.js";
import { fileStem } from "./words.js";

/** @typedef {import("./raykiln.js").Job} Job */

const FORMATS = { png: "For any viewer", exr: "Floating point", npy: "For NumPy" };

/**
 * @param {Job} job
 * @param {string} pass
 * @returns {string[]} The extensions that it can be fetched with.
 */
export function formatsOf(job, pass) {
  const only = job.formats?.[pass];
  return only ? [only.slice(0, 3)] : Object.keys(FORMATS);
}

/**
 * Whether the pictures of some frame are stored. A single frame that was cancelled keeps what it had.
 * @param {Job} job
 */
export function hasResults(job) {
  return job.frames_ready > 0 || (job.frames === 1 && job.state === "cancelled" && job.stats.samples > 0);
}

/**
 * @param {import("./raykiln.js").Raykiln} kiln
 * @param {Job} job
 * @param {number} frame
 * @param {string} pass
 */
function linksFor(kiln, job, frame, pass) {
  const stem = fileStem(job.name);
  const frameStem = job.frames > 1 ? `${stem}-${String(frame).padStart(6, "0")}` : stem;
  const passStem = pass === "color" ? frameStem : `${frameStem}-${pass}`;
  const hasPasses = job.passes.length > 1;
  /** @type {(part: string, query: import("./raykiln.js").Query, name: string, hint: string) => HTMLElement} */
  const link = (part, query, name, hint) => {
    const extension = part.split(".")[1];
    const attributes = { href: kiln.link(job, part, query), download: `${name}.${extension}`, tabindex: 0 };
    return h("a", attributes, extension.toUpperCase(), h("small", {}, hint));
  };
  const images = Object.entries(FORMATS).filter(([format]) => formatsOf(job, pass).includes(format));
  return [
    ...images.map(([format, hint]) =>
      format === "exr" && hasPasses && !job.formats
        ? link("image.exr", { frame }, frameStem, "Every pass, as layers")
        : link(`image.${format}`, { frame, pass }, passStem, hint)
    ),
    hasPasses && link("frame.json", { frame }, frameStem, "Camera and objects"),
    (hasPasses || job.frames > 1) && hasEnded(job) && link("archive.zip", {}, stem, "Every frame and pass"),
  ];
}

export class Downloads {
  #summary = h("summary", { class: "button" }, icon("download"), "Download");
  #list = h("div");
  #kiln;
  element = h("details", { class: "menu" }, this.#summary, this.#list);

  /** @param {import("./raykiln.js").Raykiln} kiln */
  constructor(kiln) {
    this.#kiln = kiln;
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
   * The links are made as the menu opens, and so hold still while a batch moves on.
   * @param {Job} job
   * @param {number} frame
   * @param {string} pass
   */
  show(job, frame, pass) {
    this.element.hidden = !hasResults(job);
    this.#summary.onclick = () => fill(this.#list, linksFor(this.#kiln, job, frame, pass));
  }
}
