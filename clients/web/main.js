/** The frame around the views, which the address's fragment chooses among. */
import { devicesView } from "./devices_view.js";
import { button, h, report, toasts } from "./dom.js";
import { droppedFiles } from "./files.js";
import { jobsView, jobView } from "./jobs_view.js";
import { brand, forgetToken, isBadToken, signIn } from "./session.js";
import { Studio } from "./studio.js";

const THEME_KEY = "raykiln theme";

function applyTheme() {
  document.documentElement.style.setProperty("color-scheme", localStorage.getItem(THEME_KEY));
}

/** Switching back to the system's theme also goes back to following it. */
function switchTheme() {
  const other = matchMedia("(prefers-color-scheme: dark)").matches ? "light" : "dark";
  if (localStorage.getItem(THEME_KEY) === other) localStorage.removeItem(THEME_KEY);
  else localStorage.setItem(THEME_KEY, other);
  applyTheme();
}

function signOut() {
  forgetToken();
  location.reload();
}

/** @param {Studio} studio */
function acceptDrops(studio) {
  /** @param {boolean} isOver */
  const show = (isOver) => document.body.classList.toggle("dropping", isOver);
  document.ondragenter = document.ondragover = (event) => {
    if (!event.dataTransfer?.types.includes("Files")) return;
    event.preventDefault();
    show(true);
  };
  document.ondragleave = (event) => event.relatedTarget || show(false);
  document.ondrop = (event) => {
    if (!event.dataTransfer?.types.includes("Files")) return;
    event.preventDefault();
    show(false);
    location.hash = "#/";
    droppedFiles(event.dataTransfer).then((files) => studio.take(files)).catch(report);
  };
}

applyTheme();
const session = await signIn();
const studio = new Studio(session);
const tabs = [
  h("a", { href: "#/" }, "Render"),
  h("a", { href: "#/jobs" }, "Jobs"),
  ...(session.scope === "render" ? [] : [h("a", { href: "#/devices" }, "Devices")]),
];
const offline = h(
  "p",
  { class: "offline", role: "status", hidden: true },
  "The server cannot be reached. Trying again…",
);
const other = h("div", { class: "page" });
const main = h("main", { tabindex: -1 }, studio.element, other);
let leaving = new AbortController();

function route() {
  leaving.abort();
  leaving = new AbortController();
  const [, section, id] = location.hash.split("/");
  const tab = tabs.find(({ hash }) => hash === `#/${section}`) ?? tabs[0];
  for (const each of tabs) each.setAttribute("aria-current", each === tab ? "page" : "false");
  document.title = `${tab.textContent} · Raykiln`;
  studio.element.hidden = tab !== tabs[0];
  other.hidden = tab === tabs[0];
  if (other.hidden) other.replaceChildren();
  else if (section === "devices") other.replaceChildren(devicesView(session, leaving.signal));
  else other.replaceChildren(id ? jobView(session, id, leaving.signal) : jobsView(session, leaving.signal));
  if (document.activeElement === document.body) main.focus({ preventScroll: true });
}

document.body.append(
  h(
    "header",
    { class: "top" },
    h("span", { class: "brand" }, ...brand()),
    h("nav", {}, ...tabs),
    h("span", { class: "user" }, session.scope === "render" ? "Visitor" : session.user),
    button("Switch between light and dark", switchTheme, { icon: "theme", kind: "icon" }),
    ...(session.hasToken ? [button("Sign out", signOut, { icon: "leave", kind: "icon" })] : []),
  ),
  offline,
  main,
  toasts,
);
addEventListener("hashchange", route);
acceptDrops(studio);
route();
session.feed.start(
  (connected) => offline.hidden = connected,
  (error) => isBadToken(error) ? location.reload() : report(error),
);
