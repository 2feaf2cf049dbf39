/** What the Render view shows until a scene is open. */
import { button, h, icon } from "./dom.js";
import { layOut } from "./json_text.js";

/** Each has NAME.json and NAME.jpg beside this file, as page.cmake arranges. */
const EXAMPLES = [
  { name: "kiln", title: "Kiln", about: "Glass and gold by firelight", files: ["vase.ply"] },
  { name: "materials", title: "Materials", about: "Lacquer, brass and velvet", files: ["vase.ply"] },
  { name: "product", title: "Product shot", about: "Soft shadows on white", files: ["vase.ply"] },
  { name: "fog", title: "Fog", about: "Two beams in a haze", files: ["vase.ply"] },
  { name: "motion", title: "Motion blur", about: "A break in billiards", files: [] },
  { name: "turntable", title: "Turntable", about: "24 views, with depth and IDs", files: ["vase.ply"] },
  { name: "formula", title: "Formula", about: "A line of maths for each pixel", files: [] },
  { name: "guesses", title: "Scores", about: "Seven filters against a target", files: ["motion.jpg"] },
];

/** @param {string} name */
async function fetchFile(name) {
  const response = await fetch(new URL(name, import.meta.url));
  if (!response.ok) throw new Error(`The server answered with status ${response.status}.`);
  return { name, data: await response.blob() };
}

/**
 * The manual's examples have long lines, so the document is laid out again for the editor.
 * @param {string} name
 * @param {string[]} others
 */
async function fetchExample(name, others) {
  const [job, ...files] = await Promise.all([`${name}.json`, ...others].map(fetchFile));
  return [{ name: job.name, data: new Blob([layOut(JSON.parse(await job.data.text())), "\n"]) }, ...files];
}

/**
 * @param {() => void} pick Opens the file chooser.
 * @param {(files: import("./files.js").LocalFile[]) => Promise<void>} take
 */
export function welcome(pick, take) {
  const cards = EXAMPLES.map(({ name, title, about, files }) => {
    const card = button("", async () => take(await fetchExample(name, files)));
    card.className = "example card";
    card.append(h("img", { src: `web/${name}.jpg`, alt: "" }), h("strong", {}, title), h("small", {}, about));
    return card;
  });
  return h(
    "div",
    { class: "welcome page" },
    h(
      "div",
      { class: "target" },
      icon("upload"),
      h("h1", {}, "Drop a model, a zip or a job"),
      h("p", {}, "glTF, GLB, OBJ, PLY or STL with its textures, a whole folder, or a JSON job with its files."),
      button("Choose files", pick, { kind: "primary" }),
    ),
    h("h2", {}, "Or start from an example"),
    h("div", { class: "examples" }, ...cards),
  );
}
