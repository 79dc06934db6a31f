// The frame of the HTML report: its title, its theme, and which view the address chooses.
import { factText, isDiff, packedTimeline, rowsOf, subjectName, summary } from "./data.js";
import { diffView } from "./diff.js";
import { find, hideTip, html, refill } from "./dom.js";
import { flameView } from "./flame.js";
import { memoryView } from "./memory.js";
import { modulesView } from "./modules.js";
import { rooflinePoints, rooflineView } from "./roofline.js";
import { summaryView } from "./summary.js";
import { listedTables, tablesView } from "./tables.js";
import { timelineView, visitTimeline } from "./timeline.js";
import { layersView, trainedLayers } from "./training.js";

/**
 * `part` is what follows a slash in the address.
 * @typedef {object} View
 * @property {string} id
 * @property {string} label
 * @property {(part?: string) => import("./dom.js").Child} build
 * @property {(part?: string) => void} [visit] A view that has this is built once for all parts, and moves to each.
 */

/** @type {View[]} Those that have data. */
const views = [
  { id: "summary", label: "Summary", build: summaryView, size: Number(!isDiff) },
  { id: "diff", label: "Diff", build: diffView, size: Number(isDiff) },
  { id: "tables", label: "Tables", build: tablesView, size: listedTables.length },
  { id: "modules", label: "Modules", build: modulesView, size: rowsOf("modules").length },
  { id: "layers", label: "Layers", build: layersView, size: trainedLayers.length },
  { id: "flame", label: "Flame graph", build: flameView, size: rowsOf("tree").length },
  { id: "timeline", label: "Timeline", build: timelineView, visit: visitTimeline, size: packedTimeline.lanes.length },
  { id: "roofline", label: "Roofline", build: rooflineView, size: rooflinePoints.length },
  {
    id: "memory",
    label: "Memory",
    build: memoryView,
    size: rowsOf("step_memory").length + rowsOf("allocators").length,
  },
].filter((view) => view.size > 0);

const main = document.querySelector("main");
const tabs = views.map((view) => html("a", { href: `#${view.id}` }, view.label));

/** @type {Map<string, HTMLElement>} A view is built when it is first shown, and then keeps its zoom and order. */
const built = new Map();

function route() {
  const [id, part] = location.hash.slice(1).split("/");
  const view = views.find((each) => each.id === id) ?? views[0];
  const key = view.visit ? view.id : `${view.id}/${part}`;
  if (!built.has(key)) built.set(key, html("div", { class: "view" }, view.build(part)));
  const focusWasInView = main.contains(document.activeElement);
  hideTip();
  document.querySelector("dialog").close();
  refill(main, built.get(key));
  if (focusWasInView) find("[aria-current]", main)?.focus();
  view.visit?.(part);
  for (const tab of tabs) tab.ariaCurrent = tab.hash === `#${view.id}` ? "page" : null;
}

function offerThemes() {
  const system = matchMedia("(prefers-color-scheme: dark)");
  const toggle = document.getElementById("theme");
  const { style } = document.documentElement;
  const use = (dark) => {
    style.colorScheme = dark ? "dark" : "light";
    toggle.textContent = dark ? "Light" : "Dark";
    dispatchEvent(new Event("themechange"));
  };
  toggle.addEventListener("click", () => use(style.colorScheme !== "dark"));
  system.addEventListener("change", () => use(system.matches));
  use(system.matches);
}

const profileName = subjectName.replace(/\S*\/(?=\S)/g, "") || (factText("Profile") ?? "Profile");
document.title = `${profileName} · optally`;
refill(document.querySelector("h1"), profileName, html("span", {}, summary.device));
refill(find("header nav"), tabs);
offerThemes();
route();
addEventListener("hashchange", route);
// In a notebook's frame, a link to `#view` is relative to the notebook's address, and would load the notebook.
addEventListener("click", (event) => {
  const link = event.target.closest("a[href^='#']");
  if (!link || event.defaultPrevented || location.protocol !== "about:") return;
  event.preventDefault();
  location.hash = link.getAttribute("href");
});
addEventListener("keydown", (event) => {
  const search = find("[type=search]", main);
  if (event.key !== "/" || !search || event.target === search) return;
  event.preventDefault();
  search.focus();
});
