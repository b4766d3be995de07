// One run from start to finish, as in training/session.py and following.py. Each run has a worker
// of its own, because WebAssembly gives its memory back only when its thread ends.
import { addressOf, fetchBytes, startRuntime } from "./files.js";
import { fit, stepsAnEpoch } from "./loop.js";
import { imageOf, loadSplit, PIXELS } from "./mnist.js";
import { dataUrl, filtersOf } from "./pictures.js";
import { save } from "./safetensors.js";
import { argmax, calibrate, measure, tested } from "./scoring.js";
import { Stepper } from "./stepper.js";

/** @import { Split } from "./mnist.js" */
/** @import { Model, Settings } from "./rules.js" */
/** @typedef {{model: Model, recipe: import("./loop.js").Recipe, address: string,
 *   runtime: import("./files.js").Runtime} & Pick<Settings, "mnist" | "rules">} Job */
/** @typedef {{stage: string, fraction: number, curves?: import("../figures/curves.js").Run,
 *   peek?: import("../figures/curves.js").Peek}} Progress */
/** @typedef {Awaited<ReturnType<typeof train>>} Result */

const REPORT_MILLISECONDS = 150;
const STOPPED = "It was stopped early.";
const DIVERGED = "It ended early, because the loss diverged. Try a lower learning rate.";

/** @type {(stop: boolean) => void} */
let onReply = () => {};

/** The first message is the job. Each later one answers a report.
 * @param {{job?: Job, stop: boolean}} message */
export function receive({ job, stop }) {
  if (!job) return onReply(stop);
  train(job).then(
    (result) => postMessage({ result }),
    (error) => postMessage({ problem: error?.message ?? `The training failed (${error}).` }),
  );
}

/** @param {Progress} progress @returns {Promise<boolean>} whether to stop */
function tell(progress) {
  postMessage({ progress });
  return new Promise((resolve) => {
    onReply = resolve;
  });
}

/** @param {Job} job */
async function train(job) {
  const { model, recipe, rules } = job;
  const { QUICK_VALIDATION, MAX_PAUSES, PEEK_TILES } = rules.following;
  const [training, validation, test] = await loadMnist(job);
  await tell({ stage: "Preparing", fraction: 0 });
  const load = (/** @type {string} */ file) =>
    fetchBytes(addressOf(model.folder + file, job.address), { integrity: model.hashes[file] });
  const reader = await load(model.manifest.read);
  const { optimizer, seed, weight_decay: weightDecay } = recipe;
  const ort = await startRuntime(job.runtime);
  const stepper = await Stepper.create(ort, model.manifest, load, { optimizer, seed, weightDecay });

  /** @type {import("../figures/curves.js").Run} */
  const curves = { training: [], validation: [] };
  const shown = Array.from({ length: 10 }, (_, label) => validation.labels.indexOf(label));
  const images = shown.map((row) => dataUrl(imageOf(validation, row)));
  const filters = (/** @type {number} */ count) =>
    filtersOf(stepper.weights()[`${model.layer}.weight`], count);

  /** Add a point to the validation curve, and peek. @param {number} epoch @param {number} count */
  async function validate(epoch, count) {
    const logits = await logitsOf(stepper, validation, count);
    const point = [epoch, ...measure(logits, validation.labels)];
    curves.validation = curves.validation.filter(([earlier]) => earlier < epoch);
    if (point.every(Number.isFinite)) curves.validation.push(point);
    const guesses = shown.map((row) => `${argmax(logits[row])}`);
    const digits = images.map((image, n) => ({ image, label: `${n}`, guess: guesses[n] }));
    return { logits, peek: { digits, layer: model.layer, filters: filters(PEEK_TILES) } };
  }

  const total = recipe.epochs * stepsAnEpoch(recipe);
  const pauseEvery = Math.ceil(total / Math.min(MAX_PAUSES, 4 + 2 * recipe.epochs));
  let { peek } = await validate(0, QUICK_VALIDATION);
  const started = performance.now();
  let [epoch, fraction, ending, reported] = [0, 0, "", -Infinity];
  let pending = { steps: 0, loss: 0, accuracy: 0 }; // sums, for the training curve's next point

  for await (const { done, loss, accuracy } of fit(stepper, training, recipe)) {
    [epoch, fraction] = [done / stepsAnEpoch(recipe), done / total];
    if (!(loss < rules.loop.HOPELESS_LOSS)) {
      ending = DIVERGED;
      break;
    }
    const steps = pending.steps + 1;
    pending = { steps, loss: pending.loss + loss, accuracy: pending.accuracy + accuracy };
    if (steps >= Math.min(total / rules.curves.POINTS, done / 4) || done === total) {
      curves.training.push([epoch, pending.loss / steps, pending.accuracy / steps]);
      pending = { steps: 0, loss: 0, accuracy: 0 };
    }
    if (done === total) break;
    if (done % pauseEvery === 0) ({ peek } = await validate(epoch, QUICK_VALIDATION));
    if (performance.now() - reported > REPORT_MILLISECONDS) {
      if (await tell({ stage: "Training", fraction, curves, peek })) ending = STOPPED;
      reported = performance.now();
    }
    if (ending) break;
  }
  const seconds = (performance.now() - started) / 1000;

  await tell({ stage: "Scoring", fraction, curves, peek });
  const last = await validate(epoch, validation.labels.length);
  const testLogits = await logitsOf(stepper, test, test.labels.length);
  const hasScore = [...last.logits, ...testLogits].every((row) => row.every(Number.isFinite));
  return {
    ending,
    seconds,
    fraction,
    curves,
    peek: last.peek,
    filters: filters(rules.figures.MAX_FILTERS),
    scores: hasScore ? score(last.logits, validation, testLogits, test, rules) : null,
    weights: await save(stepper.weights()),
    reader,
  };
}

/** @param {Job} job */
function loadMnist({ mnist, recipe, address }) {
  const counts = [recipe.train_size, mnist.sizes.validation, mnist.sizes.test];
  const wanted = ["train", "validation", "test"].map((split, n) =>
    mnist.files[split].slice(0, Math.ceil(counts[n] / mnist.imagesPerFile)),
  );
  let loaded = 0;
  const onFile = () => tell({ stage: "Loading MNIST", fraction: ++loaded / wanted.flat().length });
  const urls = wanted.map((files) => files.map((file) => addressOf(file, address)));
  return Promise.all(urls.map((its, n) => loadSplit(its, counts[n], onFile)));
}

/** @param {Stepper} stepper @param {Split} split @param {number} count */
async function logitsOf(stepper, split, count) {
  const logits = await stepper.logits(split.images.subarray(0, count * PIXELS), count);
  return Array.from({ length: count }, (_, n) => logits.subarray(10 * n, 10 * (n + 1)));
}

/** @param {Float32Array[]} validationLogits @param {Split} validation
 * @param {Float32Array[]} testLogits @param {Split} test @param {Job["rules"]} rules */
function score(validationLogits, validation, testLogits, test, rules) {
  const fitted = calibrate(validationLogits, validation.labels, rules.calibration.UNSURE_SHARE);
  const { confusion, mistakes } = tested(testLogits, test.labels, fitted.temperature);
  const boldest = mistakes.slice(0, rules.scoring.MAX_MISTAKES).map((mistake) => ({
    image: dataUrl(imageOf(test, mistake.row)),
    label: `${mistake.label}`,
    guess: `${mistake.guess}`,
    confidence: mistake.confidence,
  }));
  const count = testLogits.length;
  const accuracy = (count - mistakes.length) / count;
  return { ...fitted, accuracy, count, confusion, mistakes: boldest };
}
