/**
 * Runs tasks one at a time. Of those that arrive meanwhile only the last is kept, so a slow network or device costs
 * steps but never builds a backlog.
 */
export class Latest {
  /** @type {(() => Promise<unknown>) | null} */
  #next = null;
  #busy = false;

  /** @param {() => Promise<unknown>} task It handles its own failures. */
  async run(task) {
    this.#next = task;
    if (this.#busy) return;
    this.#busy = true;
    try {
      while (this.#next) {
        const current = this.#next;
        this.#next = null;
        await current();
      }
    } finally {
      this.#busy = false;
    }
  }
}

/** @param {number} milliseconds */
export function sleep(milliseconds) {
  return new Promise((resolve) => setTimeout(resolve, milliseconds));
}
