/** A job as a command for a POSIX shell. */
import { ask, button, h, toast } from "./dom.js";
import { parseObject } from "./json_text.js";
import { fileStem } from "./words.js";

/** @param {string} text */
function shellWord(text) {
  return `'${text.replaceAll("'", "'\\''")}'`;
}

/**
 * The token stays out of it, so that the command can be shared.
 * @param {import("./raykiln.js").Raykiln} kiln
 * @param {string} text The document.
 * @param {string[]} names Of its files.
 */
function curlCommand(kiln, text, names) {
  const job = parseObject(text);
  // Beside chair.obj, chair.png may be its texture.
  let stem = fileStem(job?.name);
  while (names.some((name) => name.toLowerCase() === `${stem}.png`.toLowerCase())) stem += "-render";
  const request = job?.frames || job?.expressions
    ? shellWord(kiln.url("v1/jobs"))
    : `${shellWord(kiln.url("v1/render"))} -o ${shellWord(`${stem}.png`)}`;
  const files = names.map((name) => {
    const quoted = `"${name.replace(/["\\]/g, "\\$&")}"`;
    return `-F ${shellWord(/^\w[\w.-]*$/.test(name) ? `file=@${name}` : `file=@${quoted};filename=${quoted}`)}`;
  });
  let end = "JOB";
  while (text.includes(end)) end += "_";
  const lines = ['curl -f -H "Authorization: Bearer $RAYKILN_TOKEN"', request, ...files, `-F 'job=<-' <<'${end}'`];
  return `${lines.join(" \\\n  ")}\n${text.trimEnd()}\n${end}\n`;
}

/**
 * @param {import("./raykiln.js").Raykiln} kiln
 * @param {string} text
 * @param {string[]} names
 */
export function offerCurl(kiln, text, names) {
  const command = curlCommand(kiln, text, names);
  const box = h("textarea", { class: "command", readonly: true, wrap: "off", "aria-label": "Command" }, command);
  const copy = () => {
    box.select();
    // The Clipboard API is withheld from pages on plain HTTP.
    if (document.execCommand("copy")) toast("Copied");
  };
  const advice = `Set RAYKILN_TOKEN to your token, and run this${
    names.length ? " in the folder of the job's files" : ""
  }.`;
  ask("The job as a command", [h("p", {}, advice), box], [
    button("Copy", copy, { kind: "primary" }),
    button("Close", () => {}),
  ]);
}
