/** The user's jobs as a list that keeps itself up to date, and one of them in full. */
import { button, h, icon, messageOf, setText } from "./dom.js";
import { isDraft } from "./drafts.js";
import { sleep } from "./latest.js";
import { hasPicture, loadImage, Picture } from "./picture.js";
import { hasEnded } from "./raykiln.js";
import { Status } from "./status.js";
import { Viewer } from "./viewer.js";
import { moment, sizeOf, titleOf } from "./words.js";

/**
 * @typedef {import("./raykiln.js").Job} Job
 * @typedef {import("./raykiln.js").JobState} JobState
 * @typedef {import("./session.js").Session} Session
 */

const PAGE = 30;
const LARGEST_PAGE = 1000;
const PRUNE_MS = 5000;
const MOST_NEW_ROWS = 200;
const NO_JOBS = "You have no jobs yet. Drop a model here to render one.";
const THUMBNAIL_WIDTH = 256;
const THUMBNAIL_MS = 1000;
/** @type {JobState[]} */
const STATES = ["running", "queued", "paused", "done", "failed", "cancelled"];

class Row {
  #picture = new Picture();
  #details = h("small");
  #status;
  #kiln;
  isInSight = false;

  /**
   * @param {Session} session
   * @param {Job} job
   */
  constructor(session, job) {
    this.job = job;
    this.#kiln = session.kiln;
    const status = this.#status = new Status(session, { compact: true });
    this.element = h(
      "li",
      { class: "job" },
      h("div", { class: "thumbnail" }, icon("picture"), this.#picture.element),
      h("div", { class: "about" }, h("a", { href: `#/jobs/${job.id}` }, titleOf(job)), this.#details),
      h("div", { class: "state" }, status.badge, status.words, status.bar),
      h("div", { class: "actions" }, ...status.buttons),
    );
  }

  /** @param {Job} job */
  show(job) {
    this.job = job;
    this.#status.show(job);
    setText(this.#details, `${moment(job.created)} · ${job.error?.detail ?? sizeOf(job)}`);
    if (!this.isInSight || !hasPicture(job)) return;
    const url = this.#kiln.link(job, "preview.png", { width: THUMBNAIL_WIDTH, v: `${job.stats.samples}${job.state}` });
    const pause = hasEnded(job) || !this.#picture.element.hasChildNodes() ? 0 : THUMBNAIL_MS;
    this.#picture.show(`${job.stats.samples}${job.state}`, () => sleep(pause).then(() => loadImage(url)));
  }
}

class JobList {
  /** @type {Map<string, Row>} */
  #rows = new Map();
  /** @type {Map<string, Job | null> | null} While a page is fetched, the stream's news, which is fresher than it. */
  #news = null;
  /** @type {string | null} */
  #next = null;
  /** Jobs made before this time are on pages that have not been fetched. */
  #horizon = "";
  /** Past this many rows, the list goes back to its first page. */
  #room = 0;
  #requests = 0;
  /** @type {JobState | undefined} */
  #state;
  #session;
  #list = h("ul", { class: "jobs card" });
  #empty = h("p", { class: "empty", role: "status" });
  #more = button("Show older jobs", () => this.#load(this.#next));
  #sight = new IntersectionObserver((entries) => {
    for (const row of this.#rows.values()) {
      row.isInSight = entries.find(({ target }) => target === row.element)?.isIntersecting ?? row.isInSight;
      row.show(row.job);
    }
  });
  element = h("div", { class: "listing" }, this.#list, this.#empty, this.#more);

  /**
   * @param {Session} session
   * @param {AbortSignal} until
   */
  constructor(session, until) {
    this.#session = session;
    this.#more.hidden = true;
    /** @type {(id: string, job: Job | null) => void} */
    const changed = (id, job) => {
      if (this.#news) this.#news.set(id, job);
      else if (this.#rows.size > this.#room) this.#load(null);
      else this.#put(id, job);
    };
    session.feed.listen({ changed, opened: () => this.#load(null) }, until);
    until.addEventListener("abort", () => this.#sight.disconnect());
    this.#pruneUntil(until);
  }

  /**
   * No event tells that a job which had ended was deleted or has expired.
   * @param {AbortSignal} until
   */
  async #pruneUntil(until) {
    for (await sleep(PRUNE_MS); !until.aborted; await sleep(PRUNE_MS)) {
      const ended = [...this.#rows.values()].map(({ job }) => job).filter(hasEnded);
      if (document.hidden || !ended.length) continue;
      const request = this.#requests;
      const page = await this.#fetchPage(null, this.#rows.size).catch(() => null);
      if (!page || request !== this.#requests) continue;
      const listed = new Set(page.jobs.map(({ id }) => id));
      const horizon = page.next ? page.jobs[page.jobs.length - 1].created : "";
      for (const { id, created } of ended) {
        if (!listed.has(id) && created > horizon) this.#put(id, null);
      }
    }
  }

  /** @param {JobState} [state] */
  filter(state) {
    this.#state = state;
    this.#load(null);
  }

  /**
   * Goes on past drafts, which can fill a page just after a drag.
   * @param {string | null} after
   * @param {number} count
   */
  async #fetchPage(after, count) {
    const { kiln, scope, user } = this.#session;
    const query = {
      state: this.#state,
      owner: scope === "admin" ? user : undefined,
      limit: Math.min(count, LARGEST_PAGE),
    };
    /** @type {Job[]} */
    const jobs = [];
    let next = after;
    do {
      const page = await kiln.jobs({ ...query, after: next });
      jobs.push(...page.jobs.filter((job) => !isDraft(job)));
      next = page.next;
    } while (next && jobs.length < count);
    return { jobs, next };
  }

  /** @param {string | null} after */
  async #load(after) {
    const request = ++this.#requests;
    const news = this.#news ??= new Map();
    const page = await this.#fetchPage(after, PAGE).catch(messageOf);
    if (request !== this.#requests) return;
    this.#news = null;
    if (typeof page === "string") return setText(this.#empty, page);
    const { jobs, next } = page;
    this.#next = next;
    this.#more.hidden = !next;
    this.#horizon = next ? jobs[jobs.length - 1].created : "";
    const listed = new Map(jobs.map((job) => [job.id, job]));
    for (const id of new Set([...after ? [] : this.#rows.keys(), ...listed.keys(), ...news.keys()])) {
      this.#put(id, news.has(id) ? news.get(id) : listed.get(id) ?? null);
    }
    this.#room = this.#rows.size + MOST_NEW_ROWS;
    setText(this.#empty, this.#state ? `None of your jobs is ${this.#state}.` : NO_JOBS);
  }

  /**
   * @param {string} id
   * @param {Job | null} job
   */
  #put(id, job) {
    const known = this.#rows.get(id);
    if (!job || isDraft(job) || (this.#state && job.state !== this.#state) || job.created < this.#horizon) {
      if (known) this.#sight.unobserve(known.element);
      known?.element.remove();
      this.#rows.delete(id);
      return;
    }
    const row = known ?? new Row(this.#session, job);
    if (!known) {
      row.element.dataset.created = job.created;
      const older = [...this.#list.children].find((other) => (other.getAttribute("data-created") ?? "") < job.created);
      this.#list.insertBefore(row.element, older ?? null);
      this.#rows.set(id, row);
      this.#sight.observe(row.element);
    }
    row.show(job);
  }
}

/**
 * @param {Session} session
 * @param {AbortSignal} until
 */
export function jobsView(session, until) {
  const list = new JobList(session, until);
  const options = STATES.map((state) => h("option", { value: state }, state[0].toUpperCase() + state.slice(1)));
  const filter = h("select", { "aria-label": "Show jobs that are" }, h("option", {}, "All jobs"), ...options);
  filter.onchange = () => list.filter(STATES.find((state) => state === filter.value));
  list.filter();
  return h("div", {}, h("header", {}, h("h1", {}, "Jobs"), filter), list.element);
}

/**
 * @param {Session} session
 * @param {string} id
 * @param {AbortSignal} until
 */
export function jobView(session, id, until) {
  const viewer = new Viewer(session);
  const title = h("h1", {}, "Job");
  const details = h("small");
  viewer.follow(id, (job) => {
    if (job) setText(title, titleOf(job));
    setText(details, job ? `${job.owner} · ${moment(job.created)} · ${job.id}` : "");
  });
  until.addEventListener("abort", () => viewer.clear());
  const back = h(
    "a",
    { class: "button icon", href: "#/jobs", "aria-label": "All jobs", title: "All jobs" },
    icon("previous"),
  );
  return h("div", { class: "single" }, h("header", {}, back, title, details), viewer.element);
}
