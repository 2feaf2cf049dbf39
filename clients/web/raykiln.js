/**
 * Raykiln's HTTP API for browsers. This file imports nothing, so any page can use it as it is.
 *
 *     const kiln = new Raykiln("https://lab.example.org/render", token);
 *     img.src = URL.createObjectURL(await kiln.render({ document: { objects: [{ type: "sphere" }] } }));
 */

/**
 * @typedef {"queued" | "running" | "paused" | "done" | "failed" | "cancelled"} JobState
 * @typedef {{pointer: string, detail: string}} Fault A JSON Pointer into the document, and what is wrong there.
 * @typedef {Record<string, string | number | boolean | null | undefined>} Query Null and undefined are left out.
 * @typedef {{user: string, scope: "admin" | "user" | "render"}} Identity
 * @typedef {{sha256: string, bytes: number, created: string, used: string}} Asset
 * @typedef {{name: string, disk_bytes: number, device_seconds: number, jobs: Record<JobState, number>}} User
 */

/**
 * @typedef {object} JobFile
 * @property {string} name Its path from the document's folder.
 * @property {Blob} [data] Its contents, unless `sha256` is given.
 * @property {string} [sha256] An asset from `store`, which is then not sent again.
 */

/**
 * @typedef {object} Scene
 * @property {object | string} [document] Without one, the daemon looks for a job or a model among the files.
 * @property {JobFile[]} [files]
 */

/**
 * @typedef {object} JobStats
 * @property {number} samples Paths traced.
 * @property {number} load_seconds
 * @property {number} render_seconds
 * @property {number} device_seconds
 */

/**
 * @typedef {object} Job
 * @property {string} id
 * @property {string | null} name
 * @property {string} owner
 * @property {"interactive" | "normal" | "background"} priority
 * @property {JobState} state
 * @property {number} progress From 0 to 1.
 * @property {number | null} eta_seconds
 * @property {number | null} queue_position
 * @property {string | null} waiting_for
 * @property {string[]} devices
 * @property {number} width
 * @property {number} height
 * @property {number} samples For each pixel, as asked for.
 * @property {number} frames
 * @property {number} frames_done
 * @property {number} frames_ready Every frame before this one can be fetched.
 * @property {string[]} passes
 * @property {Record<string, string> | null} formats For the passes that are stored in only one.
 * @property {(number | null)[]} [scores] Of formulas against a target; only from `job`, once it has ended.
 * @property {string} created
 * @property {string | null} started
 * @property {string | null} finished
 * @property {string | null} expires
 * @property {number | null} expires_in
 * @property {JobStats} stats
 * @property {Fault[]} warnings
 * @property {Fault | null} error
 * @property {unknown} metadata
 * @property {{events: string, preview: string, image: string, frame: string, archive: string}} links
 */

/**
 * @typedef {object} Device
 * @property {string} name
 * @property {string} model
 * @property {string} state
 * @property {string | null} error
 * @property {boolean} drain
 * @property {number} memory_bytes
 * @property {number} scene_bytes
 * @property {number} reserved_bytes
 * @property {number} busy_seconds
 * @property {string[]} jobs The ids of the caller's jobs on it; everyone's for an administrator.
 * @property {{job: number | null, node: string | null} | null} slurm Null for a device of the daemon's own machine.
 */

/**
 * The daemon's events, and two of the connection's own: it is `open`, or is `lost` and will be tried again.
 * @typedef {{type: "state", data: Job}
 *   | {type: "preview", data: {id: string, url: string, samples: number}}
 *   | {type: "end", data: {id: string, state: JobState}}
 *   | {type: "open" | "lost"}} JobEvent
 */

/** @typedef {{query?: Query, body?: BodyInit, headers?: Record<string, string>, signal?: AbortSignal}} Options */

const RETRY_MS = 1000;
const SILENCE_MS = 30000; // The daemon sends a comment every ten seconds.

/** A refusal. The message is the daemon's, and `errors` has each fault of a document. */
export class RaykilnError extends Error {
  /**
   * @param {number} status
   * @param {{detail?: string, errors?: Fault[]}} problem
   */
  constructor(status, problem) {
    super(problem.detail ?? `the server answered with status ${status}`);
    this.name = "RaykilnError";
    this.status = status;
    this.errors = problem.errors ?? [];
  }
}

/** @param {Job} job */
export function hasEnded(job) {
  return ["done", "failed", "cancelled"].includes(job.state);
}

/**
 * The form is one Blob. FormData would need one for each asset's digest, and hundreds of those are slow to send.
 * @param {Scene} scene
 */
function encode({ document, files = [] }) {
  const text = typeof document === "object" ? JSON.stringify(document) : document;
  if (!files.length) return text;
  const boundary = crypto.getRandomValues(new Uint32Array(4)).join("-");
  /** @type {(part: string, name: string, contents: BlobPart) => BlobPart[]} */
  const section = (part, name, contents) => {
    const escaped = name.replace(/["\r\n]/g, encodeURIComponent);
    return [
      `--${boundary}\r\nContent-Disposition: form-data; name="${part}"; filename="${escaped}"\r\n\r\n`,
      contents,
      "\r\n",
    ];
  };
  const sections = files.map(({ name, data, sha256 }) =>
    section(sha256 ? "asset" : "file", name, sha256 ?? data ?? "")
  );
  if (text !== undefined) sections.push(section("job", "job.json", text));
  return new Blob([...sections.flat(), `--${boundary}--\r\n`], { type: `multipart/form-data; boundary=${boundary}` });
}

/**
 * The fields of each server-sent event, until the stream ends, breaks or falls silent.
 * @param {ReadableStream<Uint8Array>} body
 * @returns {AsyncGenerator<Record<string, string>>}
 */
async function* readEvents(body) {
  const reader = body.getReader();
  const decoder = new TextDecoder();
  const hangUp = () => reader.cancel().catch(() => {});
  let rest = "";
  try {
    while (true) {
      const watchdog = setTimeout(hangUp, SILENCE_MS);
      const { value } = await reader.read().finally(() => clearTimeout(watchdog));
      if (!value) return;
      const blocks = (rest + decoder.decode(value, { stream: true })).split("\n\n");
      rest = blocks.pop() ?? "";
      for (const block of blocks) {
        const fields = [...block.matchAll(/(?:^|\n)(\w+): ([^\n]*)/g)];
        if (fields.length) yield Object.fromEntries(fields.map(([, key, text]) => [key, text]));
      }
    }
  } finally {
    hangUp();
  }
}

export class Raykiln {
  #base;
  #token;

  /**
   * @param {string | URL} url The daemon, with a proxy's path prefix if it has one.
   * @param {string} [token] Not needed by a daemon that runs with --no-auth.
   */
  constructor(url, token) {
    this.#base = String(url).replace(/\/*$/, "/");
    this.#token = token;
  }

  /**
   * @param {string} path Such as "v1/jobs".
   * @param {Query} [query]
   */
  url(path, query = {}) {
    const url = new URL(path, this.#base);
    for (const [key, value] of Object.entries(query)) {
      if (value !== undefined && value !== null) url.searchParams.set(key, String(value));
    }
    return url.href;
  }

  /**
   * A signed address that needs no token, for `<img src>` or `<a href>`.
   * @param {Job} job
   * @param {string} part Such as "preview.png", "image.npy" or "archive.zip".
   * @param {Query} [query]
   */
  link(job, part, query = {}) {
    const signature = new URL(job.links.image, this.#base).searchParams.get("signature");
    return this.url(jobPath(job.id, part), { ...query, signature });
  }

  /**
   * Any request. Like every method here, it throws a RaykilnError if the daemon refuses.
   * @param {string} method
   * @param {string} path
   * @param {Options} [options]
   */
  async request(method, path, options = {}) {
    const { query, body, headers, signal } = options;
    const credentials = this.#token ? { Authorization: `Bearer ${this.#token}` } : undefined;
    const url = this.url(path, query);
    const response = await fetch(url, { method, body, signal, headers: { ...credentials, ...headers } });
    if (!response.ok) throw new RaykilnError(response.status, await response.json().catch(() => ({})));
    return response;
  }

  /**
   * @param {string} method
   * @param {string} path
   * @param {Options} [options]
   */
  async #json(method, path, options) {
    return (await this.request(method, path, options)).json();
  }

  /** @returns {Promise<Identity>} */
  me() {
    return this.#json("GET", "v1/me");
  }

  /**
   * Waits for the picture. Aborting cancels the job.
   * @param {Scene} scene
   * @param {Query} [query] Keys of `render` to override, and `format`, `priority`, `channel` and the like.
   * @param {AbortSignal} [signal]
   */
  async render(scene, query, signal) {
    return (await this.request("POST", "v1/render", { query, body: encode(scene), signal })).blob();
  }

  /**
   * @param {Scene} scene
   * @param {Query} [query] As for `render`.
   * @returns {Promise<Job>}
   */
  submit(scene, query) {
    return this.#json("POST", "v1/jobs", { query, body: encode(scene) });
  }

  /**
   * @param {Scene} scene
   * @returns {Promise<Record<string, unknown>>} The document, with its defaults filled in.
   */
  validate(scene) {
    return this.#json("POST", "v1/validate", { body: encode(scene) });
  }

  /**
   * Keeps a file on the server, for many jobs.
   * @param {Blob} data
   * @returns {Promise<Asset>}
   */
  store(data) {
    return this.#json("POST", "v1/assets", { body: data });
  }

  /**
   * Keeps many files, in one request.
   * @param {Blob[]} blobs None may be empty.
   * @returns {Promise<string[]>} The `sha256` of each.
   */
  async storeAll(blobs) {
    const files = blobs.map((data, index) => ({ name: String(index), data }));
    return (await this.#json("POST", "v1/assets", { body: encode({ files }) })).sha256;
  }

  /**
   * @param {string} id
   * @param {number} [wait] The most seconds to wait for its end.
   * @returns {Promise<Job>}
   */
  job(id, wait) {
    return this.#json("GET", jobPath(id), { query: { wait } });
  }

  /**
   * One of a job's files.
   * @param {string} id
   * @param {string} part Such as "image.png", "image.npy", "preview.png" or "frame.json".
   * @param {Query} [query] Such as `frame` and `pass`.
   */
  async result(id, part, query) {
    return (await this.request("GET", jobPath(id, part), { query })).blob();
  }

  /**
   * @param {{state?: JobState, owner?: string, limit?: number, after?: string | null}} [query]
   * @returns {Promise<{jobs: Job[], next: string | null}>} Newest first. Pass `next` as `after` for more.
   */
  jobs(query) {
    return this.#json("GET", "v1/jobs", { query });
  }

  /**
   * @param {string} id
   * @param {"cancel" | "pause" | "resume"} action
   * @returns {Promise<Job>}
   */
  act(id, action) {
    return this.#json("POST", jobPath(id, action));
  }

  /**
   * @param {string} id
   * @param {{priority?: Job["priority"], expires_in?: number | null, samples?: number}} changes
   * @returns {Promise<Job>}
   */
  change(id, changes) {
    return this.#json("PATCH", jobPath(id), { body: JSON.stringify(changes) });
  }

  /** @param {string} id */
  async remove(id) {
    await this.request("DELETE", jobPath(id));
  }

  /** @returns {Promise<Device[]>} */
  async devices() {
    return (await this.#json("GET", "v1/devices")).devices;
  }

  /**
   * For administrators.
   * @param {string} name
   * @param {boolean} drain
   * @returns {Promise<Device>}
   */
  drain(name, drain) {
    return this.#json("PATCH", `v1/devices/${encodeURIComponent(name)}`, { body: JSON.stringify({ drain }) });
  }

  /** @returns {Promise<User[]>} For administrators. */
  async users() {
    return (await this.#json("GET", "v1/users")).users;
  }

  /**
   * Follows one job to its end, or all the caller's jobs until `signal` aborts. It goes on across a daemon's restart.
   * @param {{job?: string, signal?: AbortSignal}} [options]
   * @returns {AsyncGenerator<JobEvent>}
   */
  async *events(options = {}) {
    const { job, signal } = options;
    /** @type {Record<string, string>} */
    const headers = {};
    while (!signal?.aborted) {
      try {
        const { body } = await this.request("GET", job ? jobPath(job, "events") : "v1/events", { headers, signal });
        if (!body) return;
        yield { type: "open" };
        for await (const { id, event, data } of readEvents(body)) {
          headers["Last-Event-ID"] = id;
          yield /** @type {JobEvent} */ ({ type: event, data: JSON.parse(data) });
          if (job && event === "end") return;
        }
      } catch (error) {
        if (error instanceof RaykilnError && error.status < 500 && error.status !== 429) throw error;
      }
      if (signal?.aborted) return;
      yield { type: "lost" };
      await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
    }
  }
}

/**
 * @param {string} id
 * @param {string} [part]
 */
function jobPath(id, part) {
  return `v1/jobs/${encodeURIComponent(id)}${part ? `/${part}` : ""}`;
}
