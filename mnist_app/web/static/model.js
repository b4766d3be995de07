// A model to draw for. Its graph holds the pen and the network: segments go in, and an image and
// the model's answer come out.
import { DIGITS } from "../pad/answer.js";
import { addressOf, fetchBytes, notLoaded } from "./files.js";
import rules, { settings } from "./rules.js";
import { load } from "./safetensors.js";
import { softmax } from "./scoring.js";

/** @import { InferenceSession, Tensor } from "onnxruntime-web" */
/** @import { Ort } from "./files.js" */
/** @typedef {{segments: number[][], lean: number}} Ink */

const { FINE_PEN, UPRIGHT, MAX_LEAN } = rules.symbol;
const { PEN_WIDTH } = rules.pen;
const REMEMBERED = 500; // looks; as a number grows, only its newest digit is new

/** The run that was exported. Its weights and temperature are in its graph. @param {Ort} ort */
export async function exportedModel(ort) {
  const graph = await fetchBytes(addressOf("model.onnx"));
  const session = await ort.InferenceSession.create(graph).catch(() => {
    throw notLoaded("model.onnx");
  });
  const probabilities = (/** @type {Float32Array} */ data) => [...data];
  return { ...settings.run, ...looker(ort, session, {}, probabilities) };
}

/** A run that was trained in this browser. @param {Ort} ort @param {import("./runs.js").Run} run */
export async function trainedModel(ort, { reader, weights, state, scores }) {
  const { temperature = 1, threshold = 0.5 } = scores ?? {};
  const saved = load(weights);
  const session = await ort.InferenceSession.create(reader);
  const wanted = state.filter(({ name }) => session.inputNames.includes(name));
  const inputs = wanted.map(({ name, key }) => {
    const { dtype, data, shape } = saved[[key].flat()[0]]; // tied weights have several
    return [name, new ort.Tensor(/** @type {Tensor.Type} */ (dtype), data, shape)];
  });
  const looks = looker(ort, session, Object.fromEntries(inputs), (x) => softmax(x, temperature));
  return { classes: DIGITS, readsNumbers: true, threshold, ...looks };
}

/** @param {Ort} ort @param {InferenceSession} session @param {Record<string, Tensor>} weights
 * @param {(output: Float32Array) => number[]} toProbabilities */
function looker(ort, session, weights, toProbabilities) {
  /** @param {Ink} ink @param {boolean} inNumber */
  async function ask(ink, inNumber) {
    const shear = inNumber ? UPRIGHT * Math.min(Math.max(ink.lean, -MAX_LEAN), MAX_LEAN) : 0;
    const width = inNumber ? FINE_PEN : PEN_WIDTH;
    const rows = ink.segments.map(([a, b, c, d]) => [a + shear * b, b, c + shear * d, d, width]);
    const segments = new ort.Tensor("float32", rows.flat(), [rows.length, 5]);
    const outputs = await session.run({ ...weights, segments });
    const [answer, image] = [outputs.probabilities ?? outputs.logits, outputs.image].map(
      ({ data }) => /** @type {Float32Array} */ (data),
    );
    const probabilities = toProbabilities(answer);
    if (!probabilities.every(Number.isFinite))
      throw new Error("The module gave NaN for this input.");
    return { probabilities, pixels: Array.from(image, (ink) => Math.round(255 * ink)) };
  }

  const looks = new Map();
  /** A session takes one call at a time. @type {Promise<unknown>} */
  let queue = Promise.resolve();
  /** @param {() => unknown} next */
  const inTurn = (next) => {
    queue = queue.then(next, next);
    return queue;
  };

  /** @param {Ink} ink @param {boolean} inNumber */
  function look(ink, inNumber) {
    const key = `${inNumber} ${ink.segments}`;
    if (looks.size > REMEMBERED) looks.clear();
    const seen = looks.get(key) ?? inTurn(() => ask(ink, inNumber));
    looks.set(key, seen);
    return seen;
  }
  return { look, release: () => inTurn(() => session.release()) };
}
