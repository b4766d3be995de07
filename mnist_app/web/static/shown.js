// What the Train tab shows: a module, a run or a training, and the runs to compare with.
import { Curves } from "../figures/curves.js";
import { Network } from "../figures/network.js";
import { Report } from "../figures/report.js";
import { DIGITS } from "../pad/answer.js";
import { find, tag } from "../pad/dom.js";
import { blobUrl } from "./files.js";
import { field, summary } from "./form.js";
import { runs, scoreOf } from "./runs.js";

/** @import { Value } from "../figures/curves.js" */
/** @import { Run } from "./runs.js" */

const COMPARED = 4; // the latest runs are on the plot, until the visitor says otherwise

const curves = new Curves(find("#watch"));
const network = new Network(find("#network"));
const report = new Report(find("#report"));
/** The boxes that the visitor has ticked or unticked, by their run's id.
 * @type {Map<string, boolean>} */
const ticks = new Map();

export const shownRun = () => runs.find(({ id }) => id === field("run").value);

/** @param {Pick<Run, "name" | "source" | "diagram">} module a run, or a model to train */
export function showModule({ name, source, diagram }) {
  const lines = source.trimEnd().split("\n");
  find("#module-source").replaceChildren(...lines.map((line) => tag("span", {}, `${line}\n`)));
  find("#module-name").textContent = name;
  find("#network").hidden = !diagram;
  network.show(diagram);
}

/** @param {string} name @param {Run["recipe"]} recipe
 * @param {import("./worker.js").Progress} progress */
export function showProgress(name, { epochs }, { stage, fraction, curves: its, peek }) {
  const status = `${name}: ${stage}… ${fraction ? `${Math.floor(100 * fraction)}%` : ""}`;
  find("#result").hidden = true;
  plot({ status, fraction, epochs, runs: its ? { [name]: its } : {}, peek: peek ?? null });
}

/** @param {Run | undefined} run */
export function showRun(run) {
  const options = runs.map(({ id, name }) => new Option(name, id, false, id === run?.id));
  if (!run && runs.length) options.push(new Option("Choose one", "", false, true));
  field("run").replaceChildren(...options.reverse());
  find("#result").hidden = !runs.length;
  find("#score").hidden = find("#details").hidden = !run;

  const value = curvesOf(run);
  const others = runs.filter(({ id }) => id !== run?.id).reverse();
  find("#compare").hidden = !others.length;
  find("#compare div").replaceChildren(...others.map((other) => box(other, value)));
  plot(value);
  if (!run) return;

  const { name, recipe, scores, layer, filters } = run;
  const { confusion = [], mistakes = [] } = scores ?? {};
  if (scores) report.show({ name, classes: DIGITS, confusion, mistakes, layer, filters });
  find("#report").hidden = field("draw-button").disabled = !scores;
  const [figure, basis] = scores ? scoreOf(run).split(/(?= on)/) : ["", `It has ${scoreOf(run)}.`];
  find("#test-accuracy").replaceChildren(tag("b", {}, figure), basis);
  find("#recipe").textContent = `${summary(recipe)}. ${run.ending}`;
  offerDownloads(run);
}

/** @param {Run | undefined} run @returns {Value} */
function curvesOf(run) {
  const idle = "Press Train, and watch the loss fall.";
  if (!run) return { status: idle, fraction: 0, epochs: 1, runs: {}, peek: null };
  const { name, recipe, fraction, peek } = run;
  const status = `${name} trained for ${run.seconds.toFixed(1)} s. ${run.ending}`;
  return { status, fraction, epochs: fraction * recipe.epochs, runs: { [name]: run.curves }, peek };
}

/** @param {Run} run */
const isCompared = (run) => ticks.get(run.id) ?? runs.slice(-COMPARED).includes(run);

/** In the order of their making, so that each keeps its colour. @param {Value} value */
function plot(value) {
  const plotted = runs.filter((run) => isCompared(run) || run.name in value.runs);
  const others = Object.fromEntries(plotted.map((run) => [run.name, run.curves]));
  curves.show({ ...value, runs: { ...others, ...value.runs } });
}

/** @param {Run} run @param {Value} value what else is on the plot */
function box(run, value) {
  const onchange = () => {
    ticks.set(run.id, !isCompared(run));
    plot(value);
  };
  const input = tag("input", { type: "checkbox", checked: isCompared(run), onchange });
  const score = run.scores ? `${(100 * run.scores.accuracy).toFixed(2)}%` : "no score";
  const words = `${run.name}: ${score}, ${run.recipe.optimizer} ${run.recipe.lr}`;
  return tag("label", { title: summary(run.recipe) }, input, words);
}

/** @param {Run} run */
function offerDownloads({ name, weights, download }) {
  const [link, file] = [find("#weights-link"), `${name}.safetensors`];
  URL.revokeObjectURL(link.getAttribute("href") ?? "");
  const href = blobUrl(weights.slice(), "application/octet-stream");
  Object.assign(link, { href, download: file, textContent: file });
  const source = { href: download.url, download: download.file, textContent: download.file };
  Object.assign(find("#source-link"), source);
  const unzip = download.file.endsWith(".zip") ? `python -m zipfile -e ${download.file} .\n` : "";
  const command = `mnist-app import ${download.model} ${file} --scaling=${download.scaling}`;
  find("#import-command").textContent = unzip + command;
}
