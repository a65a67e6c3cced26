// Every model with its streams.

import { api } from "./api.js";
import { cards } from "./cards.js";
import { h, href, panel, problem, show, whenChanged } from "./dom.js";
import { badge, counted, staleness } from "./words.js";

const MOST_STREAMS = 6;

async function withStreams(model) {
  const { streams } = await api(["models", model.name, "streams"]);
  const alarmsFirst = streams.toSorted((a, b) => Boolean(b.latest?.drift) - Boolean(a.latest?.drift));
  const entry = async (stream) => ({
    title: stream.name,
    link: href({ model: model.name, stream: stream.name }),
    state: stream.latest?.state,
    stale: staleness(stream),
    answer: await api(["models", model.name, "drift"], {
      options: { stream: stream.name, ...glance(stream) },
    }),
  });
  const entries = await Promise.all(alarmsFirst.slice(0, MOST_STREAMS).map(entry));
  return {
    model,
    entries,
    rest: alarmsFirst.slice(MOST_STREAMS).map(({ name, latest }) => [name, latest?.state]),
  };
}

/** About the last sixty windows of the stream's alarms. */
function glance({ latest }) {
  if (!latest) return {};
  const [, size, unit] = latest.window.match(/(\d+)(\D+)/);
  const minutes = size * { m: 1, h: 60, d: 1440, w: 10_080, mo: 44_640 }[unit];
  return {
    window: latest.window,
    from: new Date(Date.parse(latest.end) - minutes * 3_600_000).toISOString(),
  };
}

function section({ model, entries, rest }) {
  const { name } = model;
  const link = ([stream, state]) =>
    h("a", { href: href({ model: name, stream }) }, stream, " ", state && badge(state));
  const facts =
    !model.error &&
    `${model.kind} · ${counted(model.classes.length, "class", "classes")} · version ${model.version}`;
  const empty = h(
    "p.panel.muted",
    {},
    "No batches yet. ",
    h("a", { href: href({ model: name, view: "estimate" }) }, "Estimate a file"),
    ", or ",
    h("a", { href: href({ model: name }) }, "see how to send one"),
    ".",
  );
  return h(
    "section.model",
    {},
    h(
      "div.title",
      {},
      h("h2", {}, h("a", { href: href({ model: name }), "data-key": name }, name)),
      h("span.muted", {}, facts),
    ),
    model.error && problem(model.error),
    entries.length > 0 ? cards(entries) : !model.error && empty,
    rest.length > 0 && h("p.links", {}, rest.map(link)),
  );
}

export function overview(root) {
  const welcome = () =>
    panel(
      "No models yet",
      h(
        "p",
        {},
        "A model learns from labelled rows, and then tells what share of any batch is in each class.",
      ),
      h("a.button.primary", { href: href({ view: "train" }) }, "Train one from a file"),
    );
  const draw = whenChanged((models) => {
    show(root, h("h1", {}, "Models"), models.length > 0 ? models.map(section) : welcome());
  });
  return async () => draw(await Promise.all((await api(["models"])).models.map(withStreams)));
}
