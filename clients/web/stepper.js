/** Chooses a frame and a pass of a job. */
import { button, fill, h, setText } from "./dom.js";
import { sleep } from "./latest.js";
import { hasEnded } from "./raykiln.js";

/** @typedef {import("./raykiln.js").Job} Job */

const FRAME_MS = 1000 / 12;
const BEST_SHOWN = 5;

/** @param {string} pass */
export function passLabel(pass) {
  return pass === "color" ? "Colour" : pass.charAt(0).toUpperCase() + pass.slice(1).replace("_id", " ID");
}

/** @param {number | null} score */
function scoreText(score) {
  return score === null ? "none" : String(Number(score.toPrecision(3)));
}

export class Stepper {
  pass = "color";
  /** @type {string[]} The formula of each frame, where the page knows it. */
  formulas = [];
  /** @type {number | null} Null until the user chooses one. */
  #chosen = null;
  /** @type {Job | null} */
  #job = null;
  /** @type {(number | null)[]} */
  #scores = [];
  #best = 0;
  #plays = 0;
  #isPlaying = false;
  #onChange;
  #slider = h("input", { type: "range", min: 0, "aria-label": "Frame" });
  #count = h("span", { class: "count" });
  #play = button("Play", () => this.#setPlaying(true), { icon: "play", kind: "icon" });
  #stop = button("Stop playing", () => this.#setPlaying(false), { icon: "pause", kind: "icon" });
  #frames = h(
    "div",
    { class: "frames" },
    this.#play,
    this.#stop,
    button("Previous frame", () => this.#choose(this.#after(-1)), { icon: "previous", kind: "icon" }),
    this.#slider,
    button("Next frame", () => this.#choose(this.#after(1)), { icon: "next", kind: "icon" }),
    this.#count,
  );
  #passes = h("div", { class: "segments", role: "group", "aria-label": "Pass" });
  #formula = h("code");
  #score = h("span");
  #ranking = h("div", { class: "ranking", role: "group", "aria-label": "Best scores" });
  element = h(
    "div",
    { class: "stepper", hidden: true },
    this.#frames,
    this.#passes,
    h("p", { class: "formula" }, this.#formula, this.#score),
    this.#ranking,
  );

  /** @param {() => Promise<void>} onChange Settles when the new choice is on the screen. */
  constructor(onChange) {
    this.#onChange = onChange;
    this.#slider.oninput = () => this.#choose(this.#slider.valueAsNumber);
  }

  /** Until one is chosen: the newest of a running batch, and the best or first of one that has ended. */
  get frame() {
    const last = Math.max(0, (this.#job?.frames_ready ?? 0) - 1);
    return Math.min(last, this.#chosen ?? (this.#job && hasEnded(this.#job) ? this.#best : last));
  }

  /** The pass stays, in case the next job has it too. */
  clear() {
    this.#job = this.#chosen = null;
    this.showScores([]);
    this.#setPlaying(false);
  }

  /** @param {Job} job */
  show(job) {
    const isNew = job.id !== this.#job?.id;
    this.#job = job;
    if (isNew) {
      if (!job.passes.includes(this.pass)) this.pass = job.passes[0];
      fill(this.#passes, job.passes.map((pass) => button(passLabel(pass), () => this.#choosePass(pass))));
    }
    this.#draw();
  }

  /** @param {(number | null)[]} scores */
  showScores(scores) {
    this.#scores = scores;
    const ranked = scores.flatMap((score, frame) => score === null ? [] : { score, frame });
    ranked.sort((a, b) => a.score - b.score);
    this.#best = ranked[0]?.frame ?? 0;
    const leaders = ranked.slice(0, BEST_SHOWN).map(({ score, frame }) => {
      return button(`#${frame} · ${scoreText(score)}`, () => this.#choose(frame));
    });
    fill(this.#ranking, ranked.length > 1 ? [h("span", {}, "Best"), ...leaders] : []);
    this.#draw();
  }

  #draw() {
    const job = this.#job;
    if (!job) return;
    const { frame } = this;
    this.element.hidden = job.frames < 2 && job.passes.length < 2 && !this.#scores.length;
    this.#frames.hidden = job.frames < 2;
    this.#slider.max = String(job.frames - 1);
    this.#slider.valueAsNumber = frame;
    setText(this.#count, `${frame} / ${job.frames - 1}`);
    this.#passes.hidden = job.passes.length < 2;
    job.passes.forEach((pass, index) => {
      this.#passes.children[index].setAttribute("aria-pressed", String(pass === this.pass));
    });
    setText(this.#formula, this.formulas[frame] ?? "");
    setText(this.#score, this.#scores.length ? `Mean squared error: ${scoreText(this.#scores[frame])}` : "");
  }

  /** @param {number} step */
  #after(step) {
    const ready = Math.max(1, this.#job?.frames_ready ?? 0);
    return (this.frame + step + ready) % ready;
  }

  /** @param {number} frame */
  #choose(frame) {
    this.#setPlaying(false);
    this.#go(frame);
  }

  /** @param {number} frame */
  #go(frame) {
    this.#chosen = frame;
    this.#draw();
    return this.#onChange();
  }

  /** @param {string} pass */
  #choosePass(pass) {
    this.pass = pass;
    this.#draw();
    this.#onChange();
  }

  /** @param {boolean} isPlaying */
  #setPlaying(isPlaying) {
    const hadFocus = isPlaying !== this.#isPlaying && this.#frames.querySelector(":scope > :focus");
    this.#play.hidden = this.#isPlaying = isPlaying;
    this.#stop.hidden = !isPlaying;
    if (hadFocus === this.#play || hadFocus === this.#stop) (isPlaying ? this.#stop : this.#play).focus();
    this.#plays++;
    if (isPlaying) this.#advance(this.#plays);
  }

  /** @param {number} play */
  async #advance(play) {
    while (play === this.#plays && this.#frames.offsetParent) {
      await Promise.all([this.#go(this.#after(1)), sleep(FRAME_MS)]);
    }
    if (play === this.#plays) this.#setPlaying(false);
  }
}
