// The Train tab: starts a worker, shows its progress, and then its run.
import { Curves } from "../figures/curves.js";
import { Network } from "../figures/network.js";
import { Report } from "../figures/report.js";
import { DIGITS } from "../pad/answer.js";
import { find, tag } from "../pad/dom.js";
import { blobUrl } from "./files.js";
import { field, recipeOf, showModel, summary } from "./form.js";
import { settings } from "./rules.js";
import { FORMAT, forget, freeName, keep, runs, scoreOf } from "./runs.js";

/** @import { Runtime } from "./files.js" */
/** @import { Run } from "./runs.js" */
/** @import { Job, Progress, Result } from "./worker.js" */

const WORKER = blobUrl(`const loaded = ${settings.worker};
  onmessage = ({ data }) => loaded.then((worker) => worker.receive(data), reportError);`);

const curves = new Curves(find("#watch"));
const network = new Network(find("#network"));
const report = new Report(find("#report"));
const chosenModel = () => settings.models[Number(field("model").value)];
const shownRun = () => runs.find(({ id }) => id === field("run").value);

/** Ends the training that is under way, if there is one. @type {(() => void) | null} */
let stop = null;

/** @param {() => Promise<Runtime>} runtime
 * @param {(run?: Run) => void} onRuns hears that the runs changed, and which one to draw for */
export function trainTab(runtime, onRuns) {
  field("model").onchange = () => {
    showModel(chosenModel());
    network.show(chosenModel().diagram);
    find("#refusal").textContent = "";
    setStop(stop);
  };
  field("model").dispatchEvent(new Event("change"));
  field("run").onchange = () => showRun(shownRun());
  find("#stop-button").onclick = () => stop?.();
  find("#draw-button").onclick = () => {
    onRuns(shownRun());
    find("#draw-tab").click();
  };
  find("#delete-button").onclick = async () => {
    const run = shownRun();
    if (!run || !confirm(`Delete ${run.name} for good?`)) return;
    await forget(run);
    showRun(runs.at(-1));
    onRuns();
  };
  find("#controls").onsubmit = async (event) => {
    event.preventDefault();
    if (stop) return;
    const before = shownRun();
    find("#refusal").textContent = "";
    const run = await train(runtime).catch((error) => {
      find("#refusal").textContent = error.message;
    });
    if (run) await keep(run);
    setStop(null);
    showRun(run ?? before);
    if (run) onRuns(run.scores ? run : undefined);
  };
  showRun(runs.at(-1));
}

/** @param {(() => void) | null} newStop */
function setStop(newStop) {
  stop = newStop;
  field("train-button").disabled = Boolean(stop || chosenModel().problem);
  field("stop-button").disabled = !stop;
  window.onbeforeunload = stop && ((event) => event.preventDefault());
}

/** @param {() => Promise<Runtime>} runtime
 * @returns {Promise<Run | undefined>} nothing, if it was stopped before its first step */
async function train(runtime) {
  const [model, { mnist, rules }] = [chosenModel(), settings];
  const [recipe, name] = [recipeOf(model), freeName(model.name)];
  /** @param {Progress} progress */
  const show = ({ stage, fraction, curves: its, peek }) => {
    const status = `${name}: ${stage}… ${fraction ? `${Math.floor(100 * fraction)}%` : ""}`;
    const shown = its ? { [name]: its } : {};
    curves.show({ status, fraction, epochs: recipe.epochs, runs: shown, peek: peek ?? null });
  };
  showRun(undefined);
  find("#result").hidden = true;
  show({ stage: "Preparing", fraction: 0 });

  const worker = new Worker(WORKER);
  /** @type {Result | undefined} */
  const result = await new Promise((resolve, reject) => {
    let [hasLearnt, isStopping] = [false, false];
    setStop(() => {
      isStopping = true;
      if (!hasLearnt) resolve(undefined);
    });
    worker.onerror = ({ message }) => reject(new Error(`The training failed. ${message ?? ""}`));
    worker.onmessage = ({ data: { progress, result, problem } }) => {
      if (!progress) return problem ? reject(new Error(problem)) : resolve(result);
      worker.postMessage({ stop: isStopping });
      hasLearnt = Boolean(progress.curves);
      show(progress);
    };
    runtime().then((runtime) => {
      /** @type {Job} */
      const job = { model, recipe, mnist, rules, runtime, address: location.href };
      worker.postMessage({ job });
    }, reject);
  }).finally(() => worker.terminate());

  const { layer, download, manifest } = model;
  const id = `${new Date().toISOString()} ${Math.random()}`; // the store sorts by it
  const about = { format: FORMAT, id, name, recipe, layer, download, state: manifest.state };
  return result && { ...result, ...about };
}

/** @param {Run | undefined} run */
function showRun(run) {
  const options = runs.map(({ id, name }) => new Option(name, id, false, id === run?.id));
  field("run").replaceChildren(...options.reverse());
  find("#result").hidden = find("#details").hidden = !run;
  if (!run) {
    const status = "Press Train, and watch the loss fall.";
    return curves.show({ status, fraction: 0, epochs: 1, runs: {}, peek: null });
  }

  const { name, recipe, scores, download, fraction, peek, layer, filters } = run;
  const status = `${name} trained for ${run.seconds.toFixed(1)} s. ${run.ending}`;
  const epochs = fraction * recipe.epochs;
  curves.show({ status, fraction, epochs, runs: { [name]: run.curves }, peek });
  const { confusion = [], mistakes = [] } = scores ?? {};
  if (scores) report.show({ name, classes: DIGITS, confusion, mistakes, layer, filters });
  find("#report").hidden = field("draw-button").disabled = !scores;
  const [figure, basis] = scores ? scoreOf(run).split(/(?= on)/) : ["", `It has ${scoreOf(run)}.`];
  find("#test-accuracy").replaceChildren(tag("b", {}, figure), basis);
  find("#recipe").textContent = `${summary(recipe)}. ${run.ending}`;

  const [weights, file] = [find("#weights-link"), `${name}.safetensors`];
  URL.revokeObjectURL(weights.getAttribute("href") ?? "");
  Object.assign(weights, { href: URL.createObjectURL(run.weights), download: file });
  const source = { href: download.url, download: download.file, textContent: download.file };
  Object.assign(find("#source-link"), source);
  weights.textContent = file;
  const unzip = download.file.endsWith(".zip") ? `python -m zipfile -e ${download.file} .\n` : "";
  const command = `mnist-app import ${download.model} ${file} --scaling=${download.scaling}`;
  find("#import-command").textContent = unzip + command;
}
