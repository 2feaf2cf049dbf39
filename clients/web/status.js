/** How far a job has come, and the buttons that act on it. */
import { ask, button, h, setText } from "./dom.js";
import { hasEnded } from "./raykiln.js";
import { progressOf, titleOf } from "./words.js";

/**
 * @typedef {import("./raykiln.js").Job} Job
 * @typedef {import("./session.js").Session} Session
 */

/**
 * @param {HTMLElement} badge
 * @param {string} state Of a job or a device.
 */
export function showState(badge, state) {
  badge.className = "badge";
  badge.dataset.state = state;
  setText(badge, state.charAt(0).toUpperCase() + state.slice(1).replaceAll("_", " "));
  return badge;
}

export class Status {
  badge = h("span");
  words = h("span", { class: "progress" });
  bar = h("progress", { max: 1, "aria-label": "Progress" });
  /** @type {Job | null} */
  #job = null;
  #session;
  #pause;
  #cancel;
  #remove;

  /**
   * @param {Session} session
   * @param {{compact: boolean}} look
   */
  constructor(session, { compact }) {
    const kind = compact ? "icon" : undefined;
    this.#session = session;
    this.#pause = [
      button("Pause", () => this.#act("pause"), { icon: "pause", kind }),
      button("Resume", () => this.#act("resume"), { icon: "play", kind }),
    ];
    this.#cancel = button("Cancel", () => this.#act("cancel"), { icon: "stop", kind });
    this.#remove = button("Delete", () => this.#confirmRemoval(), { icon: "bin", kind: "icon" });
    this.buttons = [...this.#pause, this.#cancel, this.#remove];
  }

  /** @param {Job} job */
  show(job) {
    this.#job = job;
    showState(this.badge, job.state);
    setText(this.words, progressOf(job));
    this.bar.value = job.progress;
    this.bar.classList.toggle("spent", hasEnded(job));
    const isVisitor = this.#session.scope === "render";
    const focused = this.buttons.find((each) => each === document.activeElement);
    this.#pause[0].hidden = isVisitor || hasEnded(job) || job.state === "paused";
    this.#pause[1].hidden = isVisitor || job.state !== "paused";
    this.#cancel.hidden = hasEnded(job);
    this.#remove.hidden = isVisitor || !hasEnded(job);
    if (focused?.hidden) this.buttons.find(({ hidden }) => !hidden)?.focus();
  }

  /** @param {"cancel" | "pause" | "resume"} action */
  async #act(action) {
    if (this.#job) await this.#session.kiln.act(this.#job.id, action);
  }

  #confirmRemoval() {
    const job = this.#job;
    if (!job) return;
    const remove = async () => {
      await this.#session.kiln.remove(job.id);
      this.#session.feed.tell(job.id, null);
    };
    ask("Delete this job?", [h("p", {}, `“${titleOf(job)}” and its pictures will be removed from the server.`)], [
      button("Keep", () => {}),
      button("Delete", remove, { kind: "primary" }),
    ]);
  }
}
