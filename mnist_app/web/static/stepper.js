// Trains one module, by running the graphs that sharing/graphs made of it.
// A graph has only the inputs that it uses. Types are named as in onnxruntime: "float32".
import * as safetensors from "./safetensors.js";

/** @import { InferenceSession, Tensor } from "onnxruntime-web" */
/** @typedef {Pick<typeof import("onnxruntime-web"), "InferenceSession" | "Tensor">} Ort */
/** @typedef {(file: string) => Promise<Uint8Array>} Load */
/** @typedef {{optimizer: string, seed: number, weightDecay: number}} Choices */
/** @typedef {safetensors.Weight["data"]} Numbers */
/**
 * @typedef {object} Manifest
 * @property {number} batch_size The number of images that `step` and `evaluate` take.
 * @property {{name: string, shape: number[], dtype: "float32" | "int64" | "int32" | "uint8" | "bool",
 *   key: string | string[] | null}[]} state Tied weights have several keys, the optimiser's none.
 * @property {{file: string, seed: number, shuffle: string[]}} init PyTorch's first weights for
 *   that seed, as safetensors, and the names of those that another seed puts in another order.
 * @property {Record<string, string>} step For each optimiser, a graph from images, labels, hyper
 *   and the state to loss, correct and next_<name>.
 * @property {{beta1: number, beta2: number, epsilon: number}} adam
 * @property {string} evaluate A graph from images and the state to logits.
 * @property {string} read A graph from segments and the state to logits and image.
 */

const PIXELS = 28 * 28;

/** Wait for each call of a method before you make the next. */
export class Stepper {
  /** @type {Record<string, Tensor>} */
  #state = {};
  /** @type {Map<string, InferenceSession>} */
  #sessions = new Map();
  #steps = 0;

  /** @param {Ort} ort @param {Manifest} manifest @param {Load} load @param {Choices} choices */
  static async create(ort, manifest, load, choices) {
    const stepper = new Stepper(ort, manifest, load, choices);
    const first = safetensors.load(await load(manifest.init.file));
    const random = generator(choices.seed);
    const shuffled = choices.seed === manifest.init.seed ? [] : manifest.init.shuffle;
    for (const { name, shape, dtype, key } of manifest.state) {
      const size = shape.reduce((a, b) => a * b, 1);
      const data = key === null ? new Float32Array(size) : first[name].data;
      if (shuffled.includes(name)) shuffle(data, random);
      stepper.#state[name] = new ort.Tensor(dtype, data, shape);
    }
    await stepper.#session(manifest.step[choices.optimizer]);
    return stepper;
  }

  /** @param {Ort} ort @param {Manifest} manifest @param {Load} load @param {Choices} choices */
  constructor(ort, manifest, load, choices) {
    this.ort = ort;
    this.manifest = manifest;
    this.load = load;
    this.choices = choices;
  }

  /** Learn from `batch_size` images and their labels. `correct` is a count.
   * @param {Uint8Array} images @param {ArrayLike<number>} labels @param {number} rate */
  async step(images, labels, rate) {
    const { ort, manifest, choices } = this;
    const numbers = hyper(manifest.adam, rate, choices.weightDecay, ++this.#steps);
    const outputs = await this.#run(manifest.step[choices.optimizer], {
      images: new ort.Tensor("uint8", images, [manifest.batch_size, 1, 28, 28]),
      labels: new ort.Tensor("int32", Int32Array.from(labels)),
      hyper: new ort.Tensor("float32", numbers),
    });
    for (const name in this.#state)
      this.#state[name] = outputs[`next_${name}`] ?? this.#state[name];
    return { loss: Number(outputs.loss.data[0]), correct: Number(outputs.correct.data[0]) };
  }

  /** The logits of any number of images in evaluation mode, one image's after another's.
   * @param {Uint8Array} images @param {number} count */
  async logits(images, count) {
    const size = this.manifest.batch_size;
    const pixels = new Uint8Array(size * PIXELS);
    const batch = { images: new this.ort.Tensor("uint8", pixels, [size, 1, 28, 28]) };
    let all = new Float32Array();
    for (let start = 0; start < count; start += size) {
      const end = Math.min(start + size, count);
      pixels.set(images.subarray(start * PIXELS, end * PIXELS));
      const { data, dims } = (await this.#run(this.manifest.evaluate, batch)).logits;
      const classes = dims[1];
      if (start === 0) all = new Float32Array(count * classes);
      all.set(
        /** @type {Float32Array} */ (data).subarray(0, (end - start) * classes),
        start * classes,
      );
    }
    return all;
  }

  /** The module's `state_dict`. */
  weights() {
    const entries = this.manifest.state.flatMap(({ name, shape, dtype, key }) => {
      const data = /** @type {Numbers} */ (this.#state[name].data);
      return [key ?? []]
        .flat()
        .map((each) => /** @type {const} */ ([each, { dtype, shape, data: data.slice() }]));
    });
    return Object.fromEntries(entries);
  }

  async release() {
    const sessions = [...this.#sessions.values()];
    this.#sessions.clear();
    for (const session of sessions) await session.release();
  }

  /** @param {string} file */
  async #session(file) {
    const session =
      this.#sessions.get(file) ?? (await this.ort.InferenceSession.create(await this.load(file)));
    this.#sessions.set(file, session);
    return session;
  }

  /** @param {string} file @param {Record<string, Tensor>} inputs */
  async #run(file, inputs) {
    const session = await this.#session(file);
    const feeds = session.inputNames.map((name) => [name, inputs[name] ?? this.#state[name]]);
    return session.run(Object.fromEntries(feeds));
  }
}

/** As `hyper` in sharing/graphs/step.py.
 * @param {Manifest["adam"]} adam @param {number} rate @param {number} decay @param {number} step */
function hyper({ beta1, beta2, epsilon }, rate, decay, step) {
  const scale = Math.sqrt((1 - beta2 ** step) / (1 - beta2));
  const adamRate = (rate * scale * (1 - beta1)) / (1 - beta1 ** step);
  return Float32Array.of(rate, decay, 1 - rate * decay, adamRate, epsilon * scale);
}

/** Numbers in 0..1: a counter, scrambled by MurmurHash3's finaliser. @param {number} seed */
function generator(seed) {
  let counter = seed;
  return () => {
    counter = (counter + 0x9e3779b9) | 0;
    let bits = Math.imul(counter ^ (counter >>> 16), 0x85ebca6b);
    bits = Math.imul(bits ^ (bits >>> 13), 0xc2b2ae35);
    return ((bits ^ (bits >>> 16)) >>> 0) / 2 ** 32;
  };
}

/** @param {Numbers} numbers @param {() => number} random */
function shuffle(numbers, random) {
  for (let i = numbers.length - 1; i > 0; i--) {
    const j = Math.floor(random() * (i + 1));
    [numbers[i], numbers[j]] = [numbers[j], numbers[i]];
  }
}
