/** From what was dropped or picked to a document and its files. */
import { h } from "./dom.js";
import { layOut } from "./json_text.js";

/**
 * @typedef {import("./raykiln.js").Raykiln} Raykiln
 * @typedef {{name: string, data: Blob, sha256?: string}} LocalFile
 */

const MOST_FILES = 20000;
const MOST_RESENT_BYTES = 256 << 10;
const PORTION_FILES = 256;
const PORTION_BYTES = 16 << 20;
const STANDS_ALONE = /\.(glb|gltf|obj|ply|stl|zip|tar|tgz|tar\.\w+)$/i;

/**
 * @param {FileSystemEntry} entry
 * @param {LocalFile[]} found
 */
async function gather(entry, found) {
  if (entry.name.startsWith(".") || entry.name === "__MACOSX") return;
  if (entry.isFile) {
    const data = await new Promise((resolve, reject) =>
      /** @type {FileSystemFileEntry} */ (entry).file(resolve, reject)
    );
    if (found.push({ name: entry.fullPath.slice(1), data }) > MOST_FILES) {
      throw new Error(`A job can have at most ${MOST_FILES} files.`);
    }
    return;
  }
  const reader = /** @type {FileSystemDirectoryEntry} */ (entry).createReader();
  while (true) {
    /** @type {FileSystemEntry[]} */
    const batch = await new Promise((resolve, reject) => reader.readEntries(resolve, reject));
    if (!batch.length) return;
    for (const child of batch) await gather(child, found);
  }
}

/**
 * @param {Iterable<File>} files
 * @returns {LocalFile[]}
 */
export function pickedFiles(files) {
  return [...files].map((data) => ({ name: data.name, data }));
}

/**
 * The files of a drop, with those in its folders.
 * @param {DataTransfer} transfer
 */
export async function droppedFiles(transfer) {
  const entries = [...transfer.items].flatMap((item) => item.webkitGetAsEntry() ?? []);
  if (!entries.length) return pickedFiles(transfer.files);
  /** @type {LocalFile[]} */
  const found = [];
  for (const entry of entries) await gather(entry, found);
  return found;
}

/**
 * @param {string} path
 * @param {string} documentPath
 */
function relativePath(path, documentPath) {
  const steps = path.split("/");
  const folders = documentPath.split("/").slice(0, -1);
  while (folders.length && folders[0] === steps[0]) {
    folders.shift();
    steps.shift();
  }
  return "../".repeat(folders.length) + steps.join("/");
}

/**
 * Takes the job document out of the files, if one is among them. A lone JSON file is the job, however broken.
 * @param {LocalFile[]} files
 * @returns {Promise<{text: string, files: LocalFile[]} | null>}
 */
export async function findDocument(files) {
  const jobs = [];
  for (const file of files.filter(({ name }) => /\.json$/i.test(name))) {
    const text = await file.data.text();
    if (files.length === 1 || /"(objects|expressions?)"/.test(text)) jobs.push({ file, text });
  }
  if (jobs.length > 1) {
    const names = jobs.slice(0, 4).map(({ file }) => file.name).join(", ");
    throw new Error(
      `${jobs.length} of the files are jobs (${names}). Drop one of them, and then the files that it names.`,
    );
  }
  if (!jobs.length) return null;
  const [{ file, text }] = jobs;
  if (!text.trim()) throw new Error(`${file.name} is empty.`);
  const others = files.filter((other) => other !== file);
  return { text, files: others.map(({ name, data }) => ({ name: relativePath(name, file.name), data })) };
}

/**
 * Whether files that come without a document are meant for the one that is open.
 * @param {LocalFile[]} files
 * @param {string} text
 */
export function belongTo(files, text) {
  const isNamed = files.some(({ name }) =>
    ['"', "/"].some((before) => text.includes(`${before}${name.split("/").pop()}"`))
  );
  return isNamed || !files.some(({ name }) => STANDS_ALONE.test(name));
}

/**
 * The daemon finds the model, or the job in an archive. Of its answer, this leaves out what is only a default.
 * @param {Raykiln} kiln
 * @param {LocalFile[]} files
 */
export async function documentFor(kiln, files) {
  const [found, usual] = await Promise.all([
    kiln.validate({ files }),
    kiln.validate({ document: { objects: [{ type: "sphere" }] } }),
  ]);
  /** @type {(own: unknown, defaults: unknown) => Record<string, unknown>} */
  const differences = (own, defaults) => {
    const known = new Map(Object.entries(Object(defaults)).map(([key, value]) => [key, JSON.stringify(value)]));
    const kept = ["width", "height", "samples", "objects"];
    return Object.fromEntries(
      Object.entries(Object(own)).filter(([key, value]) =>
        kept.includes(key) || known.get(key) !== JSON.stringify(value)
      ),
    );
  };
  const { render: _render, ...rest } = differences(found, usual);
  const render = found.objects ? differences(found.render, usual.render) : found.render;
  return `${layOut({ ...(found.name ? { name: found.name } : {}), render, ...rest })}\n`;
}

/**
 * Takes from the list as many files as suit one request.
 * @param {LocalFile[]} waiting
 */
function takePortion(waiting) {
  let count = 0;
  for (let size = 0; count < Math.min(waiting.length, PORTION_FILES) && size < PORTION_BYTES; count++) {
    size += waiting[count].data.size;
  }
  return waiting.splice(0, count);
}

/** @param {LocalFile[]} files */
export function totalSize(files) {
  return files.reduce((sum, { data }) => sum + data.size, 0);
}

/**
 * Stores files as assets if they are too much to send with every move of the camera.
 * @param {Raykiln} kiln
 * @param {LocalFile[]} files
 * @param {(share: number) => void} onProgress
 */
export async function storeFiles(kiln, files, onProgress) {
  const waiting = files.filter(({ sha256, data }) => !sha256 && data.size);
  const total = totalSize(waiting);
  if (total <= MOST_RESENT_BYTES) return;
  let sent = 0;
  const work = async () => {
    while (waiting.length) {
      onProgress(sent / total);
      const portion = takePortion(waiting);
      const digests = await kiln.storeAll(portion.map(({ data }) => data));
      portion.forEach((file, index) => file.sha256 = digests[index]);
      sent += totalSize(portion);
    }
  };
  await Promise.all([work(), work()]);
}

/**
 * @param {string} name
 * @param {Blob} data
 */
export function saveFile(name, data) {
  const href = URL.createObjectURL(new Blob([data], { type: "application/octet-stream" }));
  h("a", { href, download: name.split("/").pop() ?? name }).click();
  URL.revokeObjectURL(href);
}
