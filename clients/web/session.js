/** Who is signed in. The token is kept in this browser, and is never put in an address. */
import { h, messageOf } from "./dom.js";
import { Feed } from "./feed.js";
import { Raykiln, RaykilnError } from "./raykiln.js";

/** @typedef {import("./raykiln.js").Identity & {kiln: Raykiln, feed: Feed, hasToken: boolean}} Session */

/** With the path prefix of any proxy. Several daemons can share an origin, and each has its own token. */
const DAEMON = new URL("..", import.meta.url);
const KEY = `raykiln token ${DAEMON.pathname}`;

/**
 * @param {string} [token]
 * @returns {Promise<Session>}
 */
async function open(token) {
  const kiln = new Raykiln(DAEMON, token);
  const identity = await kiln.me();
  return { ...identity, kiln, feed: new Feed(kiln, identity.user), hasToken: Boolean(token) };
}

/** @param {unknown} error */
export function isBadToken(error) {
  return error instanceof RaykilnError && error.status === 401;
}

export function forgetToken() {
  sessionStorage.removeItem(KEY);
  localStorage.removeItem(KEY);
}

export function brand() {
  return [h("img", { src: "web/icon.svg", alt: "" }), "Raykiln"];
}

/**
 * @param {string} notice
 * @returns {Promise<Session>}
 */
function askForToken(notice) {
  const token = h("input", { id: "token", type: "password", required: true, autocomplete: "current-password" });
  const stay = h("input", { type: "checkbox" });
  const complaint = h("p", { class: "complaint", role: "alert" }, notice);
  const form = h(
    "form",
    { class: "card" },
    h("h1", { class: "brand" }, ...brand()),
    h("p", {}, "Path tracing on your lab's GPUs."),
    h("label", { for: "token" }, "Token"),
    token,
    h("label", { class: "choice" }, stay, "Stay signed in on this device"),
    complaint,
    h("button", { class: "primary" }, "Sign in"),
    h(
      "small",
      {},
      "Your administrator can make you a token. Theirs is in ",
      h("code", {}, "admin.token"),
      ", in the daemon's data folder.",
    ),
  );
  const view = document.body.appendChild(h("main", { class: "sign-in" }, form));
  token.focus();
  return new Promise((resolve) => {
    form.onsubmit = async (event) => {
      event.preventDefault();
      const text = token.value.trim();
      const refusal = "That token is wrong, revoked or expired.";
      try {
        if (!/^[!-~]+$/.test(text)) throw new Error(refusal);
        const session = await open(text);
        (stay.checked ? localStorage : sessionStorage).setItem(KEY, text);
        view.remove();
        resolve(session);
      } catch (error) {
        complaint.textContent = isBadToken(error) ? refusal : messageOf(error);
        token.select();
      }
    };
  });
}

/** A daemon that runs with --no-auth asks for nothing. */
export async function signIn() {
  const token = sessionStorage.getItem(KEY) ?? localStorage.getItem(KEY) ?? undefined;
  try {
    return await open(token);
  } catch (error) {
    if (!isBadToken(error)) return askForToken(messageOf(error));
    forgetToken();
    return askForToken(token ? "Your token has ended. Sign in with another." : "");
  }
}
