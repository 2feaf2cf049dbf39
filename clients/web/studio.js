/** The Render view: a document and its files, rendered on a channel so that each change replaces the last. */
import { moved } from "./camera.js";
import { offerCurl } from "./curl.js";
import { ask, button, fill, h, messageOf, narrate, report, toast, toasts } from "./dom.js";
import { Drafts } from "./drafts.js";
import { Editor } from "./editor.js";
import { belongTo, documentFor, findDocument, pickedFiles, saveFile, storeFiles, totalSize } from "./files.js";
import { followGestures } from "./gestures.js";
import { parseObject, withMember } from "./json_text.js";
import { Latest } from "./latest.js";
import { RaykilnError } from "./raykiln.js";
import { Viewer } from "./viewer.js";
import { welcome } from "./welcome.js";
import { bytes, counted } from "./words.js";

/**
 * @typedef {import("./camera.js").Camera} Camera
 * @typedef {import("./files.js").LocalFile} LocalFile
 * @typedef {import("./raykiln.js").Fault} Fault
 */

const CHECK_AFTER_MS = 400;
const DRAFT_PATIENCE_MS = 1000;
const WORTH_KEEPING_SECONDS = 10; // Of device time. A replaced render that took less is deleted.
const FILES_LISTED = 4;

/**
 * @param {unknown} error
 * @returns {Fault[]}
 */
function faultsOf(error) {
  return error instanceof RaykilnError ? error.errors : [];
}

export class Studio {
  #session;
  #channel = `web-${crypto.getRandomValues(new Uint32Array(2)).join("-")}`;
  /** @type {LocalFile[]} */
  #files = [];
  /** @type {Record<string, unknown> | null} The document with the camera of a move that is under way. */
  #moving = null;
  /** Requests on the channel go one by one, since the last to arrive is the one that stays. */
  #turns = new Latest();
  #drafts = new Drafts();
  #draft = new AbortController();
  #checkTimer = 0;
  #hasTyped = false;
  #drops = 0;
  #viewer;
  #editor = new Editor(() => this.#checkSoon());
  #fileList = h("ul", { class: "files", "aria-label": "Files" });
  #welcome;
  #bench;

  /** @param {import("./session.js").Session} session */
  constructor(session) {
    this.#session = session;
    this.#viewer = new Viewer(session);
    const chooser = h("input", { type: "file", multiple: true, hidden: true });
    chooser.onchange = () => {
      this.take(pickedFiles(chooser.files ?? [])).catch(report);
      chooser.value = "";
    };
    const render = button("Render", () => void this.#render(), { icon: "play", kind: "primary" });
    render.title = "Ctrl+Enter";
    const queue = button("Queue", () => this.#queue(), { icon: "queue" });
    queue.title = "Submit it as a job that is kept";
    const curl = () => offerCurl(session.kiln, this.#editor.text, this.#files.map(({ name }) => name));
    const panel = h(
      "section",
      { class: "panel card", "aria-label": "Job" },
      h(
        "header",
        {},
        h("h1", {}, "Job"),
        this.#fileList,
        button("Add files", () => chooser.click(), { icon: "add", kind: "icon" }),
        button("Close the scene", () => this.#giveUpEdits(() => this.#close()), { icon: "close", kind: "icon" }),
      ),
      this.#editor.element,
      h("footer", {}, render, queue, button("Copy as curl", curl, { icon: "terminal", kind: "quiet" })),
    );
    this.#welcome = welcome(() => chooser.click(), (files) => this.take(files));
    this.#bench = h("div", { class: "bench", hidden: true }, this.#viewer.element, panel);
    this.#bench.onkeydown = (event) => {
      if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) this.#render();
    };
    const { stage } = this.#viewer;
    stage.append(
      h(
        "p",
        { class: "hint", id: "orbit-hint" },
        "Drag or use the arrow keys to orbit. Scroll, pinch or press + and − to zoom.",
      ),
    );
    for (
      const [name, value] of Object.entries({
        tabindex: "0",
        role: "application",
        "aria-label": "View",
        "aria-describedby": "orbit-hint",
      })
    ) {
      stage.setAttribute(name, value);
    }
    followGestures(stage, (move) => this.#move(move), () => this.#rest());
    addEventListener("beforeunload", (event) => {
      if (this.#hasTyped) event.preventDefault();
    });
    this.element = h("div", { class: "studio" }, chooser, this.#welcome, this.#bench);
  }

  /**
   * Opens a new scene, or adds to the open one the files that it needs.
   * @param {LocalFile[]} files
   */
  async take(files) {
    if (!files.length) return;
    const drop = ++this.#drops;
    let found = await findDocument(files);
    if (!found && !this.#bench.hidden && belongTo(files, this.#editor.text)) {
      const names = new Set(files.map(({ name }) => name));
      return this.#open(this.#editor.text, [...this.#files.filter(({ name }) => !names.has(name)), ...files]);
    }
    if (!found) {
      await narrate((say) => this.#store(files, say));
      found = { text: await documentFor(this.#session.kiln, files), files };
    }
    if (drop !== this.#drops) return;
    const scene = found;
    this.#giveUpEdits(() => this.#open(scene.text, scene.files));
  }

  /** @param {() => void} replace Loses the text, so the user is asked first if they have typed in it. */
  #giveUpEdits(replace) {
    const proceed = () => {
      this.#hasTyped = false;
      replace();
    };
    if (!this.#hasTyped) return proceed();
    ask("Discard your edits?", [h("p", {}, "What you typed into this job is not saved anywhere.")], [
      button("Keep editing", () => {}),
      button("Discard", proceed, { kind: "primary" }),
    ]);
  }

  /**
   * @param {string} text
   * @param {LocalFile[]} files
   */
  #open(text, files) {
    this.#files = files;
    this.#editor.text = text;
    const items = files.slice(0, FILES_LISTED).map(({ name, data }) => {
      const save = button(name.split("/").pop() ?? name, () => saveFile(name, data), { kind: "quiet" });
      save.title = `Save ${name} (${bytes(data.size)})`;
      return h("li", {}, save);
    });
    fill(this.#fileList, files.length > FILES_LISTED ? [h("li", {}, counted(files.length, "file"))] : items);
    toasts.replaceChildren();
    this.#viewer.clear();
    this.#welcome.hidden = true;
    this.#bench.hidden = false;
    this.#viewer.stage.focus({ preventScroll: true });
    scrollTo(0, 0);
    this.#render();
  }

  #close() {
    const { job } = this.#viewer;
    // The render may have been left running, where the user can no longer see it.
    if (job) this.#session.kiln.act(job.id, "cancel").catch(() => {});
    this.#viewer.clear();
    this.#files = [];
    this.#welcome.hidden = false;
    this.#bench.hidden = true;
    this.#welcome.querySelector("button")?.focus();
  }

  /**
   * @param {LocalFile[]} files
   * @param {(text: string) => void} say
   */
  async #store(files, say) {
    if (this.#session.scope === "render") return; // A visitor has no assets.
    const size = bytes(totalSize(files));
    await storeFiles(this.#session.kiln, files, (share) => {
      say(`Uploading ${size}…${share ? ` ${Math.floor(share * 100)}%` : ""}`);
    });
  }

  /**
   * @param {string} document
   * @param {import("./raykiln.js").Query} query
   * @param {(text: string) => void} say
   */
  async #submit(document, query, say) {
    const files = this.#files;
    clearTimeout(this.#checkTimer);
    try {
      await this.#store(files, say);
      const job = await this.#session.kiln.submit({ document, files }, query);
      this.#mark(document, []);
      return job;
    } catch (error) {
      // If an asset has been deleted, the next try stores it again.
      if (error instanceof RaykilnError && error.status === 404) files.forEach((file) => delete file.sha256);
      this.#mark(document, faultsOf(error), { reveal: true });
      throw error;
    }
  }

  #render() {
    const text = this.#editor.text;
    const { expressions, objects } = parseObject(text) ?? {};
    const draft = this.#draft;
    setTimeout(() => draft.abort(), DRAFT_PATIENCE_MS);
    this.#draft = new AbortController();
    this.#turns.run(async () => {
      const viewer = this.#viewer;
      const replaced = viewer.job;
      try {
        const job = await this.#submit(text, { channel: this.#channel }, (words) => viewer.say(words));
        if (this.#bench.hidden) return await this.#session.kiln.act(job.id, "cancel");
        this.#discard(replaced);
        viewer.stage.classList.toggle("orbits", Boolean(objects));
        viewer.stepper.formulas = Array.isArray(expressions) ? expressions : [];
        viewer.follow(job.id, (now) => now?.error && this.#mark(text, [now.error], { reveal: true }));
      } catch (error) {
        viewer.say(faultsOf(error).length ? "The job has errors. They are marked in its text." : messageOf(error));
      }
    });
  }

  /** @param {import("./raykiln.js").Job | null} job One that has been replaced. */
  #discard(job) {
    if (!job || job.stats.device_seconds >= WORTH_KEEPING_SECONDS || this.#session.scope === "render") return;
    this.#session.kiln.remove(job.id).catch(() => {}); // It expires in any case.
  }

  async #queue() {
    const job = await narrate((say) => this.#submit(this.#editor.text, {}, say));
    toast(h("span", {}, "The job is in the queue. ", h("a", { href: `#/jobs/${job.id}` }, "Open it")));
  }

  /** @param {import("./camera.js").Move} move */
  #move(move) {
    const job = parseObject(this.#editor.text);
    const viewer = this.#viewer;
    if (!job || !this.#editor.isSound) return viewer.say("Mend the job's text before moving the camera.");
    const document = this.#moving = { ...job, camera: moved(/** @type {Camera} */ (job.camera ?? {}), move) };
    const { signal } = this.#draft;
    this.#turns.run(async () => {
      const replaced = viewer.job;
      viewer.leave();
      this.#discard(replaced);
      try {
        viewer.showDraft(
          await this.#drafts.render(this.#session.kiln, { document, files: this.#files }, this.#channel, signal),
        );
      } catch (error) {
        if (!signal.aborted) viewer.say(messageOf(error));
      }
    });
  }

  #rest() {
    if (!this.#moving) return;
    const { text } = this.#editor;
    if (parseObject(text)) this.#editor.text = withMember(text, "camera", this.#moving.camera);
    this.#moving = null;
    this.#render();
  }

  #checkSoon() {
    this.#hasTyped = true;
    clearTimeout(this.#checkTimer);
    this.#checkTimer = setTimeout(async () => {
      const document = this.#editor.text;
      this.#mark(document, await this.#session.kiln.validate({ document }).then(() => [], faultsOf));
    }, CHECK_AFTER_MS);
  }

  /**
   * @param {string} text What the faults were found in, which may have been edited since.
   * @param {Fault[]} faults
   * @param {{reveal?: boolean}} [options]
   */
  #mark(text, faults, options) {
    if (text === this.#editor.text) this.#editor.mark(faults, options);
  }
}
