// Prevalence over time: uPlot draws the axes, lines and cursor, and the rest is painted under them.

import { colour, h } from "./dom.js";
import { CLOCK, DATE, format } from "./words.js";

const DAY = 86_400_000;
const FONT = "12px system-ui, sans-serif";
const charts = new Set();

/** The colour that a CSS value comes to in the present theme, which a canvas cannot look up. */
function resolved(value) {
  const probe = document.body.appendChild(h("span", { style: { color: value } }));
  const { color } = getComputedStyle(probe);
  probe.remove();
  return color;
}

/** Each point's own stretch of time. The versions in one window share it out. */
function stretches(points) {
  const sharing = Map.groupBy(points, (point) => point.time);
  return points.map((point) => {
    const [start, peers] = [Date.parse(point.time), sharing.get(point.time)];
    const width = (Date.parse(point.end) - start) / peers.length;
    const from = start + width * peers.indexOf(point);
    return { point, from, to: from + width, x: from + width / 2 };
  });
}

/** Windows with too few rows stay out of the lines and bands, whose swings they would dominate. */
function soundOf(points) {
  const sound = points.filter((point) => point.state !== "few_rows");
  return new Set(sound.length > 1 ? sound : points);
}

function paintStates(plot, spans, paint) {
  const { ctx, bbox } = plot;
  for (const state of ["drift", "poor_fit"]) {
    const [area, strip] = [new Path2D(), new Path2D()];
    for (const { from, to } of spans.filter(({ point }) => point.state === state)) {
      const [left, right] = [from, to].map((x) => Math.round(plot.valToPos(x, "x", true)));
      area.rect(left, bbox.top, Math.max(right - left, 1), bbox.height);
      strip.rect(left, bbox.top, Math.max(right - left, 1), 3 * devicePixelRatio);
    }
    ctx.fillStyle = paint[state];
    ctx.globalAlpha = 0.09;
    ctx.fill(area);
    ctx.globalAlpha = 1;
    ctx.fill(strip);
  }
}

function paintClass(plot, spans, sound, name, stroke) {
  const { ctx } = plot;
  const at = (x, y) => [plot.valToPos(x, "x", true), plot.valToPos(y, "y", true)];
  const having = spans.filter(({ point }) => Object.hasOwn(point.interval, name));
  const own = having.filter(({ point }) => sound.has(point));
  const edge = (side) =>
    own.flatMap(({ point, from, to, x }) =>
      (own.length === 1 ? [from, to] : [x]).map((time) => at(time, point.interval[name][side])),
    );
  ctx.fillStyle = ctx.strokeStyle = stroke;
  ctx.beginPath();
  [...edge(0), ...edge(1).reverse()].forEach((corner) => ctx.lineTo(...corner));
  ctx.globalAlpha = 0.16;
  ctx.fill();
  ctx.globalAlpha = 0.9;
  ctx.beginPath();
  for (const { point, from, to } of own.filter(({ point }) => point.reference)) {
    ctx.lineTo(...at(from, point.reference[name]));
    ctx.lineTo(...at(to, point.reference[name]));
  }
  ctx.setLineDash([4 * devicePixelRatio, 4 * devicePixelRatio]);
  ctx.stroke();
  ctx.setLineDash([]);
  ctx.globalAlpha = 0.55;
  for (const { point, x } of having.filter(({ point }) => !sound.has(point))) {
    const [left, top] = at(x, point.prevalence[name]);
    ctx.beginPath();
    ctx.arc(left, Math.max(top, plot.bbox.top), 2 * devicePixelRatio, 0, 2 * Math.PI);
    ctx.stroke();
  }
  ctx.globalAlpha = 1;
}

function paintVersions(plot, spans, paint) {
  const { ctx, bbox } = plot;
  ctx.fillStyle = paint.muted;
  ctx.font = FONT.replace("12", 11 * devicePixelRatio);
  [ctx.textAlign, ctx.textBaseline] = ["left", "top"];
  let free = 0;
  spans.forEach(({ point, from }, index) => {
    const left = Math.round(plot.valToPos(from, "x", true));
    // Where two versions serve side by side, a mark at every change would be a fence.
    if (index === 0 || point.version === spans[index - 1].point.version || left < free) return;
    ctx.fillRect(left, bbox.top, devicePixelRatio, bbox.height);
    ctx.fillText(`v${point.version}`, left + 4 * devicePixelRatio, bbox.top + 7 * devicePixelRatio);
    free = left + 32 * devicePixelRatio;
  });
}

function paintRows(plot, spans, paint) {
  plot.ctx.fillStyle = paint.bar;
  for (const { point, from, to } of spans) {
    const [left, right] = [from, to].map((x) => plot.valToPos(x, "x", true));
    const [top, width] = [plot.valToPos(point.n, "y", true), Math.max(0.8 * (right - left), 1)];
    plot.ctx.fillRect((left + right - width) / 2, top, width, plot.bbox.top + plot.bbox.height - top);
  }
}

function timeLabels(tz) {
  return (plot, ticks, axis, space, step) =>
    ticks.map((tick) => {
      if (step >= 28 * DAY) return format(tick, tz, { month: "short", year: "numeric" });
      const clock = format(tick, tz, CLOCK);
      return step < DAY && clock !== "00:00" ? clock : format(tick, tz, { ...DATE, year: undefined });
    });
}

/** A chart that follows its element's size and the theme. `configure` gives uPlot's options and data. */
function mount(element, configure) {
  const chart = { element, plot: null };
  chart.draw = () => {
    chart.plot?.destroy();
    const names = ["muted", "line", "bar", "drift", "poor_fit"];
    const [options, data] = configure(Object.fromEntries(names.map((n) => [n, resolved(`var(--${n})`)])));
    const size = { width: element.clientWidth, height: element.clientHeight };
    chart.plot = new uPlot({ ...size, ms: 1, legend: { show: false }, ...options }, data, element);
  };
  chart.observer = new ResizeObserver(() => {
    sweep();
    if (element.clientWidth) chart.draw();
  });
  chart.observer.observe(element);
  charts.add(chart);
  return chart;
}

function sweep() {
  for (const chart of [...charts].filter(({ element }) => !element.isConnected)) {
    chart.observer.disconnect();
    chart.plot?.destroy();
    charts.delete(chart);
  }
}

export function redrawCharts() {
  sweep();
  charts.forEach((chart) => chart.draw());
}

function frame(spans, tz, paint, { extent, top, times, values, size }) {
  const axis = {
    stroke: paint.muted,
    font: FONT,
    ticks: { show: false },
    grid: { stroke: paint.line, width: 1 },
  };
  return {
    tzDate: (time) => uPlot.tzDate(new Date(time), tz),
    padding: [8, 24, times ? 0 : 8, 0],
    scales: { x: { range: extent ?? [spans[0].from, spans.at(-1).to] }, y: { range: [0, top] } },
    axes: [
      { ...axis, show: times, grid: { show: false }, size: 30, gap: 10, space: 72, values: timeLabels(tz) },
      { ...axis, size, space: 30, values: (plot, ticks) => ticks.map(values) },
    ],
  };
}

/** The top of a scale that holds the intervals and references of the `shown` classes. */
export function ceiling(points, shown) {
  const high = (point, [name]) =>
    Object.hasOwn(point.interval, name) ? Math.max(point.interval[name][1], point.reference?.[name] ?? 0) : 0;
  const highest = [...soundOf(points)].reduce(
    (most, point) => Math.max(most, ...shown.map((c) => high(point, c))),
    0.001,
  );
  return Math.min(1, 1.1 * highest);
}

/** `shown` lists each class to draw with its colour's index. */
function shareChart(element, spans, tz, shown, layout, more) {
  const sound = soundOf(spans.map(({ point }) => point));
  return mount(element, (paint) => {
    const strokes = shown.map(([, index]) => resolved(colour(index)));
    const under = (plot) => {
      plot.ctx.save();
      plot.ctx.lineWidth = devicePixelRatio;
      paintStates(plot, spans, paint);
      shown.forEach(([name], at) => paintClass(plot, spans, sound, name, strokes[at]));
      paintVersions(plot, spans, paint);
      plot.ctx.restore();
    };
    const dots = spans.length < element.clientWidth / 16;
    const line = (stroke) => ({
      stroke,
      width: 2,
      spanGaps: true,
      points: { show: dots, size: 5, fill: stroke },
    });
    const values = (share) => `${Number((100 * share).toFixed(3))}%`;
    const top = ceiling(
      spans.map(({ point }) => point),
      shown,
    );
    const options = {
      ...frame(spans, tz, paint, { top, values, size: 48, ...layout }),
      series: [{}, ...strokes.map(line)],
      cursor: more.cursor,
      hooks: { drawAxes: [under], ...more.hooks },
    };
    const shares = ([name]) =>
      spans.map(({ point }) =>
        sound.has(point) && Object.hasOwn(point.prevalence, name) ? point.prevalence[name] : null,
      );
    return [options, [spans.map(({ x }) => x), ...shown.map(shares)]];
  });
}

/** A chart to glance at. Several share their scales through `layout`'s `top` and `extent`. */
export function smallChart(answer, shown, layout = {}) {
  const element = h("div.chart.small", { "aria-hidden": "true" });
  const spans = stretches(answer.points);
  shareChart(element, spans, answer.tz, shown, { times: true, ...layout }, { cursor: { show: false } });
  return element;
}

/** Shares above rows. `onpick` gets the window under the pointer or the arrow keys; `onzoom` a range. */
export function largeChart(answer, shown, { onpick, onzoom }) {
  const spans = stretches(answer.points);
  const [shares, rows] = [h("div.chart.large"), h("div.chart.rows")];
  let picked = null;
  const pick = (index) => {
    if (index !== picked) onpick(answer.points[index] ?? null);
    picked = index;
  };
  const zoom = (plot) => {
    const { left, width } = plot.select;
    if (width > 5) onzoom(...[left, left + width].map((x) => Math.round(plot.posToVal(x, "x"))));
  };
  const hooks = { setCursor: [(plot) => pick(plot.cursor.idx)], setSelect: [zoom] };
  const cursor = { y: false, drag: { x: true, setScale: false } };
  const chart = shareChart(shares, spans, answer.tz, shown, { times: false }, { cursor, hooks });
  mount(rows, (paint) => {
    const top = spans.reduce((most, { point }) => Math.max(most, point.n), 1);
    const values = new Intl.NumberFormat("en", { notation: "compact" }).format;
    const options = frame(spans, answer.tz, paint, { top, times: true, values, size: 48 });
    Object.assign(options.axes[1], { splits: () => [top], grid: { show: false } });
    const hooks = { drawAxes: [(plot) => paintRows(plot, spans, paint)] };
    const data = [spans.map(({ x }) => x), spans.map(({ point }) => point.n)];
    return [
      {
        ...options,
        series: [{}, { paths: () => null, points: { show: false } }],
        cursor: { show: false },
        hooks,
      },
      data,
    ];
  });
  const onkeydown = (event) => {
    const [now, last] = [picked ?? spans.length - 1, spans.length - 1];
    const wanted = { ArrowLeft: now - 1, ArrowRight: now + 1, Home: 0, End: last }[event.key];
    if (wanted === undefined) return;
    event.preventDefault();
    const index = Math.max(0, Math.min(last, wanted));
    chart.plot.setCursor({ left: chart.plot.valToPos(spans[index].x, "x"), top: 1 });
    pick(index);
  };
  const label = "Prevalence over time. The arrow keys step through the windows.";
  return h(
    "div.plot",
    { tabindex: 0, role: "group", "aria-label": label, "data-key": "chart", onkeydown },
    shares,
    rows,
  );
}
