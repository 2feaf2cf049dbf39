/** The page's one event stream, which every view listens to. */
import { isDraft } from "./drafts.js";
import { RaykilnError } from "./raykiln.js";

/** @typedef {import("./raykiln.js").Job} Job */

/**
 * @typedef {object} Listener
 * @property {(id: string, job: Job | null) => void} changed The job is null if it has been deleted.
 * @property {() => void} opened Changes may have been missed until now.
 */

export class Feed {
  /** @type {Set<Listener>} */
  #listeners = new Set();
  #stop = new AbortController();
  #kiln;
  #user;

  /**
   * @param {import("./raykiln.js").Raykiln} kiln
   * @param {string} user
   */
  constructor(kiln, user) {
    this.#kiln = kiln;
    this.#user = user;
  }

  /**
   * A browser opens only six connections to a host, so a hidden tab gives its own up.
   * @param {(connected: boolean) => void} onConnection
   * @param {(error: unknown) => void} onRefusal
   */
  start(onConnection, onRefusal) {
    const restart = () => {
      this.#stop.abort();
      this.#stop = new AbortController();
      if (!document.hidden) this.#read(onConnection).catch(onRefusal);
    };
    document.addEventListener("visibilitychange", restart);
    restart();
  }

  /** @param {(connected: boolean) => void} onConnection */
  async #read(onConnection) {
    for await (const event of this.#kiln.events({ signal: this.#stop.signal })) {
      if (event.type === "state") {
        const job = event.data;
        this.tell(job.id, job);
        // A job that is deleted before its end looks like one that was cancelled.
        if (job.state === "cancelled" && !isDraft(job)) {
          this.#fetch(job.id).then((found) => found === null && this.tell(job.id, null));
        }
      } else if (event.type === "open" || event.type === "lost") {
        onConnection(event.type === "open");
        if (event.type === "open") this.#listeners.forEach((listener) => listener.opened());
      }
    }
  }

  /**
   * @param {string} id
   * @returns {Promise<Job | null | undefined>} Null if there is no such job, and undefined if the daemon did not say.
   */
  #fetch(id) {
    return this.#kiln.job(id).catch((error) =>
      error instanceof RaykilnError && error.status === 404 ? null : undefined
    );
  }

  /**
   * @param {string} id
   * @param {Job | null} job
   */
  tell(id, job) {
    this.#listeners.forEach((listener) => listener.changed(id, job));
  }

  /**
   * @param {Listener} listener
   * @param {AbortSignal} until
   */
  listen(listener, until) {
    this.#listeners.add(listener);
    until.addEventListener("abort", () => this.#listeners.delete(listener));
  }

  /**
   * Shows a job now and at each change, or null once there is no such job.
   * @param {string} id
   * @param {(job: Job | null) => void} show
   * @param {AbortSignal} until
   */
  watch(id, show, until) {
    let news = 0;
    let timer = 0;
    const fetchAgain = async () => {
      const before = ++news;
      clearTimeout(timer);
      const job = await this.#fetch(id);
      if (until.aborted || news !== before) return;
      if (job !== undefined) show(job);
      // The stream does not tell an administrator of other users' jobs.
      if (job === undefined || (job && job.owner !== this.#user)) timer = setTimeout(fetchAgain, 1000);
    };
    /** @type {Listener["changed"]} */
    const changed = (changedId, job) => {
      if (changedId !== id) return;
      news++;
      show(job);
    };
    this.listen({ changed, opened: fetchAgain }, until);
    fetchAgain();
  }
}
