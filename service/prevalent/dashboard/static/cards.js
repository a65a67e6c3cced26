// Streams and segments side by side.

import { ceiling, smallChart } from "./chart.js";
import { h, swatch } from "./dom.js";
import { badge, percent, staleBadge } from "./words.js";

/** Every class that the points have, each with its colour's index. */
export function classesOf(points) {
  const names = new Set(points.toReversed().flatMap((point) => Object.keys(point.prevalence).sort()));
  return [...names].map((name, index) => [name, index]);
}

/** At most `most` classes: those that raised an alarm, then the largest. Of two, the rarer says it all. */
export function telling(points, most) {
  const [classes, last] = [classesOf(points), points.at(-1)];
  if (classes.length === 2) {
    const total = ([name]) => points.reduce((sum, point) => sum + point.prevalence[name], 0);
    return [classes[total(classes[0]) < total(classes[1]) ? 0 : 1]];
  }
  const rank = ([name]) => last.changed.includes(name) + (Number(last.prevalence[name]) || 0);
  const chosen = classes.toSorted((a, b) => rank(b) - rank(a)).slice(0, most);
  return classes.filter((entry) => chosen.includes(entry));
}

/** Each entry has a `title`, a `link` and a drift `answer`, and may have a `state` and `stale`. */
export function cards(entries, shown = null) {
  const all = entries.flatMap(({ answer }) => answer.points).sort((a, b) => a.time.localeCompare(b.time));
  // With classes in common, the charts get scales in common.
  const layout = shown &&
    all.length > 0 && {
      top: ceiling(all, shown),
      extent: [Date.parse(all[0].time), Date.parse(all.at(-1).end)],
    };
  const card = ({ title, link, answer, state, stale }) => {
    const last = answer.points.at(-1);
    const classes = last ? (shown ?? telling(answer.points, 4)) : [];
    const share = ([name, index]) =>
      Object.hasOwn(last.prevalence, name) &&
      h("li", {}, swatch(index), h("span.name", {}, name), h("b", {}, percent(last.prevalence[name])));
    return h(
      "a.panel.card",
      { href: link, "data-key": link },
      h("div.row", {}, h("h3", {}, title), staleBadge(stale), last && badge(state ?? last.state)),
      last ? smallChart(answer, classes, layout || {}) : h("p.muted", {}, "No batches in this range."),
      h("ul.shares", {}, classes.map(share)),
    );
  };
  return h("div.grid", {}, entries.map(card));
}
