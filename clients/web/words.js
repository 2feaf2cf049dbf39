/** Numbers and jobs, as people read them. */

/** @typedef {import("./raykiln.js").Job} Job */

/** @param {number} seconds */
export function duration(seconds) {
  if (seconds < 0.9995) return `${Math.round(seconds * 1000)} ms`;
  if (seconds < 9.95) return `${seconds.toFixed(1)} s`;
  if (seconds < 99.5) return `${Math.round(seconds)} s`;
  return seconds < 5970 ? `${Math.round(seconds / 60)} min` : `${(seconds / 3600).toFixed(1)} h`;
}

/** @param {number} count */
export function bytes(count) {
  const power = Math.min(4, Math.floor(Math.log2(Math.max(count, 1)) / 10));
  const value = count / 1024 ** power;
  return `${value.toFixed(power && value < 10 ? 1 : 0)} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

/**
 * @param {number} count
 * @param {string} noun
 */
export function counted(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

/** @param {string} time */
export function moment(time) {
  const date = new Date(time);
  const isToday = date.toDateString() === new Date().toDateString();
  return date.toLocaleString([], {
    ...(!isToday && { month: "short", day: "numeric" }),
    hour: "numeric",
    minute: "2-digit",
  });
}

/** @param {Job} job */
export function titleOf(job) {
  return job.name || `Job ${job.id.slice(0, 8)}`;
}

/**
 * A name for a saved file, less its extension, which is safe in any folder and any command.
 * @param {unknown} name A job's.
 */
export function fileStem(name) {
  const plain = typeof name === "string" ? name.replace(/\.\w{2,4}$/, "").replace(/[^\p{L}\p{N}]+/gu, "-") : "";
  return [...plain].slice(0, 60).join("").replace(/^-|-$/g, "") || "render";
}

/** @param {Job} job */
export function sizeOf(job) {
  const parts = [`${job.width} × ${job.height}`];
  if (job.samples > 1) parts.push(counted(job.samples, "sample"));
  if (job.frames > 1) parts.push(counted(job.frames, "frame"));
  return parts.join(" · ");
}

/**
 * What there is to say beside the job's state.
 * @param {Job} job
 */
export function progressOf(job) {
  const share = job.frames > 1 ? `${job.frames_done} of ${job.frames}` : `${Math.floor(job.progress * 100)}%`;
  switch (job.state) {
    case "queued":
      return job.waiting_for
        ? `Waiting for ${job.waiting_for}`
        : job.queue_position
        ? `Number ${job.queue_position} of yours`
        : "";
    case "running":
      return job.eta_seconds ? `${share} · ${duration(Math.max(1, job.eta_seconds))} left` : share;
    case "done":
      return `in ${duration(job.stats.load_seconds + job.stats.render_seconds)}`;
    case "failed":
      return "";
    default:
      return `at ${share}`;
  }
}
