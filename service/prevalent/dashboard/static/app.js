// Shows the view that the address names, and keeps it fresh. A view returns the function that refreshes it.

import { hasKey, setKey } from "./api.js";
import { cardView } from "./card.js";
import { redrawCharts } from "./chart.js";
import { go, h, here, href, problem, show } from "./dom.js";
import { driftView } from "./drift.js";
import { overview } from "./overview.js";
import { estimateView, trainView } from "./upload.js";
import { CLOCK, format } from "./words.js";

const REFRESH_EVERY = 10_000;
const TABS = new Map([
  ["drift", ["Over time", driftView]],
  ["card", ["Model card", cardView]],
  ["estimate", ["Estimate", estimateView]],
  ["train", ["Retrain", trainView]],
]);
const [main, pulse, keyDialog, keyButton] = ["main", "pulse", "key", "key-button"].map((id) =>
  document.getElementById(id),
);

let page = null;
let timer;

function open(model, view) {
  const [notice, root] = [h("div"), h("div")];
  const tab = ([name, [text]]) =>
    h(
      "a",
      { href: href({ model, view: name === "drift" ? "" : name }), "aria-current": name === view && "page" },
      text,
    );
  const heading = model && [h("h1", {}, model), h("nav.tabs", { "aria-label": "Model" }, [...TABS].map(tab))];
  show(main, heading, notice, root);
  document.title = model ? `${model} · Prevalent` : "Prevalent";
  const refresh = (model || view === "train" ? TABS.get(view)[1] : overview)(root, model);
  return { model, view, notice, refresh, updated: null };
}

async function refresh() {
  clearTimeout(timer);
  const current = page;
  let failure = null;
  try {
    await current.refresh();
    current.updated = Date.now();
  } catch (error) {
    failure = error;
  }
  if (current !== page) return;
  const stale =
    failure &&
    current.updated &&
    ` This is how things stood at ${format(current.updated, undefined, CLOCK)}.`;
  const message = failure ? failure.message + (stale || "") : "";
  if (page.notice.textContent !== message) show(page.notice, failure && problem(message));
  pulse.className = `badge ${failure ? "stale" : "steady"}`;
  const text = failure ? "Not updating" : "Live";
  if (pulse.textContent !== text) show(pulse, text);
  clearTimeout(timer);
  timer = setTimeout(() => document.hidden || keyDialog.open || refresh(), REFRESH_EVERY);
}

function route() {
  const { model, view: asked } = here();
  const view = TABS.has(asked) ? asked : "drift";
  if (!page || page.model !== model || page.view !== view) {
    const first = !page;
    page = open(model, view);
    if (!first) main.focus({ preventScroll: true });
    if (!first) scrollTo(0, 0);
  }
  refresh();
}

function followLink(event) {
  const target = event.target.closest("a[href^='?']");
  if (!target || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  go(Object.fromEntries(new URLSearchParams(target.search)));
  scrollTo(0, 0);
}

function askForKey(refused) {
  const message = keyDialog.querySelector(".problem");
  message.hidden = !refused;
  show(message, "The service does not know that key.");
  keyButton.hidden = false;
  if (!keyDialog.open) keyDialog.showModal();
}

function useKey(event) {
  event.preventDefault();
  setKey(event.target.elements.key.value);
  event.target.reset();
  keyDialog.close();
  refresh();
}

const dark = matchMedia("(prefers-color-scheme: dark)");

function applyTheme() {
  document.documentElement.dataset.theme = localStorage.getItem("prevalent-theme") ?? "";
  redrawCharts();
}

function switchTheme() {
  // Switching back returns to following the system.
  if (localStorage.getItem("prevalent-theme")) localStorage.removeItem("prevalent-theme");
  else localStorage.setItem("prevalent-theme", dark.matches ? "light" : "dark");
  applyTheme();
}

addEventListener("popstate", route);
addEventListener("click", followLink);
addEventListener("key-needed", () => askForKey(hasKey()));
// A file dropped beside the zone would replace the page.
for (const type of ["dragover", "drop"])
  addEventListener(type, (event) => event.target.type === "file" || event.preventDefault());
document.addEventListener("visibilitychange", () => document.hidden || refresh());
document.getElementById("theme").addEventListener("click", switchTheme);
dark.addEventListener("change", applyTheme);
keyDialog.addEventListener("submit", useKey);
keyButton.addEventListener("click", () => askForKey(false));
keyButton.hidden = !hasKey();
applyTheme();
route();
