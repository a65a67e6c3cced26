// Dropping in a file, to train on or to estimate.

import { api } from "./api.js";
import { colour, disclosure, go, h, href, panel, problem, show, swatch, table, warnings } from "./dom.js";
import { movedTable } from "./readout.js";
import { between, count, counted, percent, STATES } from "./words.js";

const field = (label, name, placeholder, more = {}) =>
  h("label", {}, label, h("input", { name, placeholder, autocomplete: "off", ...more }));
const otherOptions = (example) => field("Other options, as in the API", "more", example);

/** The file input covers the zone, so clicks and keys reach it. */
function dropZone(onfile = () => {}) {
  const text = h("b", {}, "Drop a file here, or choose one");
  const chosen = () => {
    const [file] = input.files;
    if (!file) return;
    show(text, `${file.name} (${count(Math.ceil(file.size / 1024))} KB)`);
    onfile(file);
  };
  const input = h("input", {
    type: "file",
    name: "file",
    required: true,
    "aria-label": "Data file",
    onchange: chosen,
  });
  const hovering = (on) => (event) => {
    event.preventDefault();
    zone.classList.toggle("over", on);
  };
  const ondrop = (event) => {
    hovering(false)(event);
    input.files = event.dataTransfer.files;
    chosen();
  };
  const formats = h("span.muted", {}, "CSV, Excel, JSON, Parquet, text, GCT and more");
  const zone = h(
    "div.drop",
    { ondragover: hovering(true), ondragleave: hovering(false), ondrop },
    text,
    formats,
    input,
  );
  return zone;
}

/** `send` gets the files as a body, the other fields as options, and the element for its outcome. */
function uploadForm(action, fields, send) {
  const outcome = h("div.stack", { "aria-live": "polite" });
  const button = h("button.primary", {}, action);
  const onsubmit = async (event) => {
    event.preventDefault();
    const { file, labels, more, ...options } = Object.fromEntries(new FormData(event.target));
    const body = new FormData();
    body.append("file", file);
    if (labels?.name) body.append("labels", labels);
    button.disabled = true;
    show(outcome, panel(null, h("label", {}, "Sending the file", h("progress"))));
    try {
      await send(body, { ...options, ...Object.fromEntries(new URLSearchParams(more)) }, outcome);
    } catch (error) {
      show(outcome, problem(error.message));
    }
    button.disabled = false;
  };
  return h(
    "div.stack.narrow",
    {},
    h("form.panel.stack", { onsubmit }, fields, h("div", {}, button)),
    outcome,
  );
}

async function follow(job, outcome) {
  const [stage, bar] = [h("span"), h("progress", { max: 1 })];
  const cancel = () =>
    api(["jobs", job.id], { method: "DELETE" }).catch((error) => outcome.append(problem(error.message)));
  show(
    outcome,
    panel(
      null,
      h("div.row", {}, h("label.grow", {}, stage, bar), h("button", { onclick: cancel }, "Cancel")),
    ),
  );
  while (outcome.isConnected && ["queued", "running"].includes(job.state)) {
    show(stage, job.state === "queued" ? "Waiting for a worker" : `Training: ${job.stage}`);
    bar.value = job.progress;
    await new Promise((resume) => setTimeout(resume, 300));
    // The job goes on through a restart of the service, so a failed look is no failed job.
    job = await api(["jobs", job.id]).catch((error) =>
      error.status === 0 || error.status >= 500 ? job : Promise.reject(error),
    );
  }
  if (!outcome.isConnected) return;
  if (job.state === "succeeded") go({ model: job.model, view: "card", version: job.version });
  else show(outcome, problem(job.error ?? "The training was cancelled."));
}

export function trainView(root, model) {
  const rule = {
    required: true,
    value: model,
    pattern: "[a-z0-9][a-z0-9._\\-]{0,63}",
    title: "Lower-case letters, digits, '.', '_' and '-'",
  };
  const name = field("Model name", "name", "tickets", rule);
  const suggest = (file) => {
    const stem = file.name
      .toLowerCase()
      .split(".")[0]
      .replace(/[^a-z0-9_]+/g, "-")
      .replace(/^[-_]+|-+$/g, "");
    name.control.value ||= stem.slice(0, 64);
  };
  const choice = (label, name, values) =>
    h(
      "label",
      {},
      label,
      h(
        "select",
        { name },
        h("option", { value: "" }, "Automatic"),
        values.map((value) => h("option", {}, value)),
      ),
    );
  const classifier = choice("Classifier", "classifier", []);
  const fields = [
    dropZone(suggest),
    h(
      "div.fields",
      {},
      name,
      field("Label column", "label", "label"),
      field("Text column", "text", "Automatic"),
    ),
    disclosure(
      "More options",
      h(
        "div.fields",
        {},
        choice("Kind", "kind", ["text", "table", "expression", "counts", "scores", "predictions"]),
        classifier,
        field("Columns to ignore", "ignore", "a,b"),
        otherOptions("decimal=comma&seed=1"),
        field("Labels file", "labels", null, { type: "file" }),
      ),
    ),
  ];
  const send = async (body, { name, ...options }, outcome) =>
    follow(await api(["models", name, "train"], { method: "POST", body, options }), outcome);
  const lead = model
    ? "Train a new version. It goes live unless it differs from the live one or is clearly worse."
    : "Each row needs a label: the class that it belongs to.";
  show(
    root,
    !model && h("h1", {}, "Train a model"),
    h("p.muted", {}, lead),
    uploadForm("Train", fields, send),
  );
  return async () => {
    const { classifiers } = await api(["methods"]);
    if (classifier.control.length > 1) return;
    classifier.control.append(
      ...classifiers.filter(({ name }) => name !== "auto").map(({ name }) => h("option", {}, name)),
    );
  };
}

function shareTable(answer) {
  const row = (name, index) => {
    const [low, high] = answer.interval[name].map((bound) => 100 * bound);
    const bar = h(
      "span.bar",
      {},
      h("span.fill", { style: { width: `${100 * answer.prevalence[name]}%`, background: colour(index) } }),
      h("span.whisker", { style: { left: `${low}%`, width: `${high - low}%` } }),
    );
    return [
      [swatch(index), name],
      bar,
      h("b", {}, percent(answer.prevalence[name])),
      between(answer.interval[name]),
    ];
  };
  const header = ["Class", "", "Share", `${Number((100 * answer.confidence).toFixed(2))}% interval`];
  return table("Shares", header, Object.keys(answer.prevalence).sort().map(row), 2);
}

function result(answer, stream) {
  const link = h("a", { href: href({ model: answer.model, stream }) }, "See it over time");
  const recorded = answer.repeat ? "The history already held this file. " : "Recorded. ";
  const segment = ([name, part]) => panel(`${name}: ${counted(part.n, "row")}`, shareTable(part));
  return [
    !answer.fit.ok && problem(STATES.poor_fit[1]),
    warnings(answer.warnings),
    panel(
      `Estimate for ${counted(answer.n, "row")}`,
      shareTable(answer),
      h(
        "p.muted",
        {},
        `Version ${answer.version}, method ${answer.method}. `,
        answer.recorded && [recorded, link],
      ),
    ),
    answer.shift.moved.length > 0 && panel("What else moved", movedTable(answer.shift.moved)),
    Object.entries(answer.segments ?? {}).map(segment),
  ];
}

export function estimateView(root, model) {
  const fields = [
    dropZone(),
    h(
      "div.fields",
      {},
      field("Record in stream", "stream", "Not recorded"),
      field("Time column", "time_column", "None"),
      field("Segment column", "by", "None"),
    ),
    disclosure(
      "More options",
      h(
        "div.fields",
        {},
        field("Text column", "text", "Automatic"),
        otherOptions("method=hdy&confidence=0.9"),
      ),
    ),
  ];
  const send = async (body, options, outcome) => {
    const answer = await api(["models", model, "estimate"], { method: "POST", body, options });
    show(outcome, result(answer, options.stream || "default"));
  };
  const lead =
    "What share of a file's rows is in each class? With a stream or a time column, it also enters the history.";
  show(root, h("p.muted", {}, lead), uploadForm("Estimate", fields, send));
  return () => api(["models", model]);
}
