/** The devices, and who is using them. No event tells of these, so they are asked for every two seconds. */
import { button, fill, h, messageOf, setText } from "./dom.js";
import { sleep } from "./latest.js";
import { showState } from "./status.js";
import { bytes, duration, progressOf, titleOf } from "./words.js";

/**
 * @typedef {import("./raykiln.js").Device} Device
 * @typedef {import("./raykiln.js").Job} Job
 * @typedef {import("./session.js").Session} Session
 */

const REFRESH_MS = 2000;

/** @param {Job} job */
function jobItem(job) {
  const link = h("a", { href: `#/jobs/${job.id}`, "data-key": job.id }, titleOf(job));
  return h("li", {}, h("span", { class: "owner" }, job.owner), link, h("small", {}, progressOf(job)));
}

/** @param {Device} device */
function describe({ model, state, slurm }) {
  const job = slurm?.job ? `Job ${slurm.job}` : "A request";
  if (state === "pending") return `${job} waits in Slurm's queue`;
  return slurm?.node ? `${job} on ${slurm.node}${model && `: ${model}`}` : model || "Not started yet";
}

/**
 * A pool may have a hundred places, so only those that have something to show get a card.
 * @param {Device} device
 */
const isUnused = ({ slurm, state, error }) => slurm && state === "asleep" && !error;

/** @param {Device[]} devices */
function poolSummary(devices) {
  const pool = devices.filter(({ slurm }) => slurm);
  const running = pool.filter(({ slurm }) => slurm?.node).length;
  const pending = pool.filter(({ state }) => state === "pending").length;
  const words = `Slurm: ${running} running and ${pending} pending, of at most ${pool.length}`;
  return pool.length ? [h("p", { class: "pool" }, words)] : [];
}

/**
 * @param {Device} device
 * @param {Job[]} jobs
 * @param {((drain: boolean) => Promise<void>) | null} setDrain
 */
function deviceCard(device, jobs, setDrain) {
  const used = device.scene_bytes + device.reserved_bytes;
  const own = jobs.filter(({ id }) => device.jobs.includes(id));
  const idle = device.state === "busy" && !setDrain ? "Other users' jobs are running." : "No job is running.";
  const drain = setDrain && button(device.drain ? "Put back in use" : "Drain", () => setDrain(!device.drain));
  drain?.setAttribute("data-key", device.name);
  return h(
    "li",
    { class: "device card" },
    h("header", {}, h("h2", {}, device.name), showState(h("span"), device.state)),
    h("small", {}, describe(device)),
    device.error && h("p", { class: "complaint" }, device.error),
    h("p", { class: "figure" }, "Memory", h("span", {}, `${bytes(used)} of ${bytes(device.memory_bytes)}`)),
    h("progress", { max: device.memory_bytes || 1, value: used, "aria-label": `Memory of ${device.name} in use` }),
    own.length
      ? h("ul", { class: "tenants" }, ...own.map(jobItem))
      : h("p", { class: "tenants" }, h("small", {}, idle)),
    h("footer", {}, h("small", {}, `Busy for ${duration(device.busy_seconds)} since the daemon started`), drain),
  );
}

/** @param {import("./raykiln.js").User[]} users */
function userTable(users) {
  const titles = ["User", "Running", "Queued", "Device time", "Disk"];
  const rows = [...users].sort((a, b) => b.jobs.running - a.jobs.running || b.device_seconds - a.device_seconds).map(
    (user) => {
      const cells = [
        user.jobs.running,
        user.jobs.queued,
        user.device_seconds ? duration(user.device_seconds) : "0 s",
        bytes(user.disk_bytes),
      ];
      return h("tr", {}, h("th", { scope: "row" }, user.name), ...cells.map((cell) => h("td", {}, String(cell))));
    },
  );
  const head = h("thead", {}, h("tr", {}, ...titles.map((title) => h("th", { scope: "col" }, title))));
  return [h("h2", {}, "Users"), h("div", { class: "card" }, h("table", {}, head, h("tbody", {}, ...rows)))];
}

/**
 * @param {Session} session
 * @param {AbortSignal} until
 */
export function devicesView({ kiln, scope }, until) {
  const isAdmin = scope === "admin";
  const body = h("div", { class: "lab" });
  const complaint = h("p", { class: "complaint", role: "status" });
  const refresh = async () => {
    const [devices, { jobs }, users] = await Promise.all([
      kiln.devices(),
      kiln.jobs({ state: "running", limit: 1000 }),
      isAdmin ? kiln.users() : null,
    ]);
    const cards = devices.filter((device) => !isUnused(device)).map((device) => {
      return deviceCard(device, jobs, isAdmin ? (drain) => kiln.drain(device.name, drain).then(refresh) : null);
    });
    const focused = body.querySelector(":focus")?.getAttribute("data-key");
    fill(body, [...poolSummary(devices), h("ul", { class: "devices" }, ...cards), ...(users ? userTable(users) : [])]);
    for (const control of body.querySelectorAll("a, button")) {
      if (control instanceof HTMLElement && control.dataset.key === focused) control.focus({ preventScroll: true });
    }
  };
  const poll = async () => {
    while (!until.aborted) {
      // A press would be lost if its button were replaced before the release.
      if (!document.hidden && !body.matches(":active")) setText(complaint, await refresh().then(() => "", messageOf));
      await sleep(REFRESH_MS);
    }
  };
  poll();
  return h("div", {}, h("header", {}, h("h1", {}, "Devices")), complaint, body);
}
