// Builds elements. Strings only ever become text nodes, so users' names and words cannot become markup.

import { query } from "./api.js";

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") Object.entries(value).forEach((pair) => element.style.setProperty(...pair));
    else if (value != null && value !== false) element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...nodes(children));
  return element;
}

const nodes = (children) => children.flat(Infinity).filter((child) => child != null && child !== false);

/** `tag` may carry classes, as in "p.muted". */
export function h(tag, attributes = {}, ...children) {
  const [name, ...classes] = tag.split(".");
  const element = fill(document.createElement(name), attributes, children);
  element.classList.add(...classes);
  return element;
}

export const svg = (name, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", name), attributes, children);

/** Replaces an element's content, keeping the focus on, and open, what has the same `data-key`. */
export function show(parent, ...children) {
  const focused = parent.contains(document.activeElement) && document.activeElement.dataset.key;
  const open = [...parent.querySelectorAll("details[open] > summary")].map((summary) => summary.dataset.key);
  parent.replaceChildren(...nodes(children));
  for (const element of parent.querySelectorAll("[data-key]")) {
    if (open.includes(element.dataset.key)) element.parentElement.open = true;
    if (element.dataset.key === focused) element.focus({ preventScroll: true });
  }
}

export const href = (values) => `?${query(values)}`;
export const here = () => Object.fromEntries(new URLSearchParams(location.search));

export function go(values) {
  history.pushState(null, "", href(values));
  dispatchEvent(new PopStateEvent("popstate"));
}

/** Calls `draw` only with data that differs from the last, so that a refresh disturbs nothing. */
export function whenChanged(draw) {
  let last;
  return (data) => {
    const text = JSON.stringify(data);
    if (text !== last) draw(data);
    last = text;
  };
}

/** Cells may be elements. Columns from `firstNumber` on are aligned as numbers. */
export function table(label, header, rows, firstNumber = 1) {
  const align = (at) => (at >= firstNumber ? "number" : null);
  const head = h(
    "tr",
    {},
    header.map((name, at) => h("th", { scope: "col", class: align(at) }, name)),
  );
  const body = rows.map((row) =>
    h(
      "tr",
      {},
      row.map((cell, at) => h("td", { class: align(at) }, cell)),
    ),
  );
  return scrolling(label, h("table", {}, h("thead", {}, head), h("tbody", {}, body)));
}

export const scrolling = (label, content) =>
  h("div.scroll", { tabindex: 0, role: "region", "aria-label": label }, content);

export function select(label, choices, value, onchange) {
  const known = choices.some(([choice]) => choice === value) ? choices : [...choices, [value, value]];
  const options = known.map(([choice, text]) =>
    h("option", { value: choice, selected: choice === value }, text),
  );
  const attributes = {
    "aria-label": label,
    "data-key": label,
    onchange: (event) => onchange(event.target.value),
  };
  return h("label", {}, label, h("select", attributes, options));
}

export const panel = (title, ...children) => h("section.panel", {}, title && h("h2", {}, title), children);
export const problem = (message) => h("p.problem", { role: "alert" }, message);
export const warnings = (list) =>
  list.length > 0 &&
  h(
    "ul.warnings",
    {},
    list.map((text) => h("li", {}, text)),
  );
export const disclosure = (title, ...children) =>
  h("details.panel", {}, h("summary", { "data-key": title }, title), children);

const COLOURS = 8;
export const colour = (index) => `var(--class-${index % COLOURS})`;
export const swatch = (index) => h("span.swatch", { style: { background: colour(index) } });
