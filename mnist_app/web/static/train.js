// The Train tab: starts a worker, shows its progress, and then its run.
import { find } from "../pad/dom.js";
import { blobUrl } from "./files.js";
import { field, recipeOf, showModel } from "./form.js";
import { settings } from "./rules.js";
import { FORMAT, forget, freeName, keep, otherTabs, restore, runs } from "./runs.js";
import { showModule, shownRun, showProgress, showRun } from "./shown.js";

/** @import { Runtime } from "./files.js" */
/** @import { Run } from "./runs.js" */
/** @import { Job, Result } from "./worker.js" */

const WORKER = blobUrl(`const loaded = ${settings.worker};
  onmessage = ({ data }) => loaded.then((worker) => worker.receive(data), reportError);`);

const chosenModel = () => settings.models[Number(field("model").value)];

/** Ends the training that is under way, if there is one. @type {(() => void) | null} */
let stop = null;

/** @param {() => Promise<Runtime>} runtime
 * @param {(run?: Run) => void} onRuns hears that the runs changed, and which one to draw for */
export function trainTab(runtime, onRuns) {
  field("model").onchange = () => {
    find("#refusal").textContent = "";
    show(shownRun()?.source === chosenModel().source ? shownRun() : undefined);
  };
  field("run").onchange = () => show(shownRun());
  find("#stop-button").onclick = () => stop?.();
  find("#draw-button").onclick = () => {
    onRuns(shownRun());
    find("#draw-tab").click();
  };
  find("#delete-button").onclick = async () => {
    const run = shownRun();
    if (!run || !confirm(`Delete ${run.name} for good?`)) return;
    await forget(run);
    show(runs.at(-1));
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
    show(run ?? runs.find(({ id }) => id === before?.id));
    if (run) onRuns(run.scores ? run : undefined);
  };
  otherTabs.onmessage = async () => {
    await restore();
    if (!stop) show(shownRun());
    onRuns();
  };
  show(runs.at(-1));
}

/** A run with its own module, or else the module that is chosen. @param {Run | undefined} run */
function show(run) {
  const its = settings.models.findIndex(({ source }) => source === run?.source);
  if (its >= 0 && run?.source !== chosenModel().source) field("model").value = `${its}`;
  showModel(chosenModel());
  showModule(run ?? chosenModel());
  showRun(run);
  setStop(stop);
}

/** @param {(() => void) | null} newStop */
function setStop(newStop) {
  stop = newStop;
  field("train-button").disabled = Boolean(stop || chosenModel().problem);
  field("model").disabled = Boolean(stop);
  field("stop-button").disabled = !stop;
  window.onbeforeunload = stop && ((event) => event.preventDefault());
}

/** @param {() => Promise<Runtime>} runtime
 * @returns {Promise<Run | undefined>} nothing, if it was stopped before its first step */
async function train(runtime) {
  const [model, { mnist, rules }] = [chosenModel(), settings];
  const [recipe, name] = [recipeOf(model), freeName(model.name)];
  show(undefined);
  showProgress(name, recipe, { stage: "Preparing", fraction: 0 });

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
      showProgress(name, recipe, progress);
    };
    runtime().then((runtime) => {
      /** @type {Job} */
      const job = { model, recipe, mnist, rules, runtime, address: location.href };
      worker.postMessage({ job });
    }, reject);
  }).finally(() => worker.terminate());

  const { layer, download, source, diagram, manifest } = model;
  const id = `${new Date().toISOString()} ${Math.random()}`; // the store sorts by it
  const about = { format: FORMAT, id, name, recipe, state: manifest.state };
  return result && { ...result, ...about, layer, download, source, diagram };
}
