/** One job: its picture as it converges, its progress, and what can be done with it. */
import { button, fill, h, messageOf, setText } from "./dom.js";
import { Downloads, formatsOf, hasResults } from "./downloads.js";
import { hasPicture, loadImage, Picture } from "./picture.js";
import { hasEnded } from "./raykiln.js";
import { Status } from "./status.js";
import { passLabel, Stepper } from "./stepper.js";
import { moment, sizeOf } from "./words.js";

/** @typedef {import("./raykiln.js").Job} Job */

const MOST_SAMPLES = 1 << 20;
const WIDEST_PREVIEW = 1920;

/**
 * The daemon gives the other passes colours that a person can read. Until a frame is done, there is only its colour.
 * @param {import("./raykiln.js").Raykiln} kiln
 * @param {Job} job
 * @param {number} frame
 * @param {string} pass
 */
async function fetchPicture(kiln, job, frame, pass) {
  const width = Math.min(job.width, WIDEST_PREVIEW);
  const query = hasResults(job) ? { frame, pass } : {};
  const isStored = hasResults(job) && pass === "color" && width === job.width && formatsOf(job, pass).includes("png");
  return loadImage(
    await (isStored
      ? kiln.result(job.id, "image.png", query)
      : kiln.result(job.id, "preview.png", { ...query, width })),
  );
}

export class Viewer {
  /** @type {Job | null} */
  job = null;
  #session;
  #leaving = new AbortController();
  #notice = h("p", { class: "notice", role: "status" });
  #picture = new Picture((error) => this.say(error ? messageOf(error) : ""));
  #facts = h("span", { class: "facts" });
  #warnings = h("ul", { class: "warnings" });
  #more = button("More samples", () => this.#renderOn(), { icon: "add" });
  #status;
  #downloads;
  #controls;
  stepper = new Stepper(() => this.#showChoice());
  stage = h("div", { class: "stage" }, this.#picture.element, this.#notice);

  /** @param {import("./session.js").Session} session */
  constructor(session) {
    this.#session = session;
    const status = this.#status = new Status(session, { compact: false });
    this.#downloads = new Downloads(session.kiln);
    status.badge.setAttribute("role", "status");
    const summary = h("div", { class: "summary" }, status.badge, status.words, this.#facts);
    const actions = h("div", { class: "actions" }, this.#more, this.#downloads.element, ...status.buttons);
    const bar = h("div", { class: "bar" }, summary, actions);
    this.#controls = h(
      "div",
      { class: "controls", hidden: true },
      status.bar,
      bar,
      this.stepper.element,
      this.#warnings,
    );
    this.element = h("section", { class: "viewer card", "aria-label": "Picture" }, this.stage, this.#controls);
  }

  /**
   * @param {string} id
   * @param {(job: Job | null) => void} onChange
   */
  follow(id, onChange) {
    this.leave();
    this.#leaving = new AbortController();
    this.#session.feed.watch(id, (job) => {
      this.#show(job);
      onChange(job);
    }, this.#leaving.signal);
  }

  /** The picture stays until there is another. */
  leave() {
    this.#leaving.abort();
    this.job = null;
    this.stepper.clear();
    this.#controls.setAttribute("inert", "");
  }

  clear() {
    this.leave();
    this.#picture.clear();
    this.#controls.hidden = true;
    this.say("");
  }

  /** @param {string} text Goes over the picture, until the next one. */
  say(text) {
    setText(this.#notice, text);
  }

  /** @param {Blob} png */
  showDraft(png) {
    this.#picture.show(`draft ${performance.now()}`, () => loadImage(png));
  }

  /** @param {Job | null} job */
  #show(job) {
    if (!job) {
      this.#controls.hidden = true;
      this.leave();
      this.say("This job is no longer on the server.");
      return;
    }
    const isFirstEnd = hasEnded(job) && !(this.job && hasEnded(this.job));
    this.job = job;
    this.#controls.hidden = false;
    this.#controls.removeAttribute("inert");
    this.#status.show(job);
    this.stepper.show(job);
    setText(
      this.#facts,
      [sizeOf(job), job.devices.join(", "), job.expires && `kept until ${moment(job.expires)}`].filter(Boolean).join(
        " · ",
      ),
    );
    this.#more.hidden = job.state !== "done" || job.frames > 1 || job.samples < 2 || job.samples === MOST_SAMPLES ||
      this.#session.scope === "render";
    // A batch that fails keeps its finished frames, and its error then goes below them.
    const notes = [...job.error && hasPicture(job) ? [job.error] : [], ...job.warnings].map(({ detail }) => detail);
    if (this.#warnings.textContent !== notes.join("")) fill(this.#warnings, notes.map((note) => h("li", {}, note)));
    if (isFirstEnd) this.#fetchScores(job);
    this.#showChoice();
    if (hasPicture(job)) return;
    if (job.error) this.say(messageOf(job.error.detail));
    else this.say(hasEnded(job) ? "Nothing was rendered." : "Waiting for the first samples…");
  }

  /**
   * Events leave the scores out.
   * @param {Job} ended
   */
  async #fetchScores(ended) {
    const { scores } = ended.scores ? ended : await this.#session.kiln.job(ended.id).catch(() => ended);
    if (!scores || this.job?.id !== ended.id) return;
    this.stepper.showScores(scores);
    this.#showChoice();
  }

  async #showChoice() {
    const { job, stepper: { frame, pass } } = this;
    const { kiln } = this.#session;
    if (!job) return;
    this.#downloads.show(job, frame, pass);
    if (!hasPicture(job)) return;
    const version = job.frames > 1 && hasResults(job) ? "" : `${job.stats.samples} ${job.finished}`;
    await this.#picture.show([job.id, frame, pass, version].join(), async () => {
      const picture = await fetchPicture(kiln, job, frame, pass);
      picture.setAttribute("role", "img");
      picture.setAttribute("aria-label", `${passLabel(pass)}${job.frames > 1 ? ` of frame ${frame}` : ""}`);
      return picture;
    });
  }

  async #renderOn() {
    if (this.job) {
      await this.#session.kiln.change(this.job.id, { samples: Math.min(MOST_SAMPLES, 4 * this.job.samples) });
    }
  }
}
