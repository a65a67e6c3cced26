// One window or one estimate in numbers.

import { h, swatch, table } from "./dom.js";
import { between, change, percent } from "./words.js";

/** A button for each class, which shows or hides it in the chart. */
export function tiles(point, classes, shown, ontoggle) {
  const tile = ([name, index]) => {
    const share = Object.hasOwn(point.prevalence, name) ? point.prevalence[name] : null;
    const reference = share === null ? undefined : point.reference?.[name];
    const alarm = point.above.includes(name)
      ? "above its limit"
      : reference !== undefined && change(share - reference);
    return h(
      "button.tile",
      {
        "aria-pressed": String(shown.some(([other]) => other === name)),
        "data-key": `class ${name}`,
        title: "Show or hide in the chart",
        onclick: () => ontoggle(name),
      },
      h("span.label", {}, swatch(index), h("span.name", {}, name)),
      h(
        "span.value",
        {},
        share === null ? "–" : percent(share),
        alarm && h(point.changed.includes(name) ? "small.alarm" : "small", {}, alarm),
      ),
      h("span.muted", {}, share === null ? "not in this version" : `95%: ${between(point.interval[name])}`),
    );
  };
  return classes.map(tile);
}

const movedName = ({ feature, condition }) => [h("b", {}, feature), condition && ` ${condition}`];

/** The words or columns whose frequency the shares do not explain. */
export function movedTable(moved) {
  const row = (item) => [
    movedName(item),
    percent(item.expected),
    `${item.direction === "up" ? "▲" : "▼"} ${percent(item.observed)}`,
  ];
  return table("What moved", ["Word or column", "Rows expected", "Rows seen"], moved.map(row));
}
