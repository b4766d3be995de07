// Trains one module by running the graphs that sharing/graphs made of it. Their manifest has:
//   batch_size  the number of images that `step` and `evaluate` take; `logits()` takes any number
//   state       {name, shape, dtype, key} of each tensor; `key` is null for the optimiser's
//   init        {file, seed, shuffle}: PyTorch's first weights for that seed, as safetensors, and
//               the names of those that another seed puts in another order
//   step        for each optimiser, a graph from images, labels, hyper and the state
//               to loss, correct and next_<name>
//   evaluate    a graph from images and the state to logits
//   read        a graph from segments and the state to logits and image
// A graph has only the inputs that it uses. Types are named as onnxruntime names them: "float32".

const PIXELS = 28 * 28;
const [BETA1, BETA2, EPSILON] = [0.9, 0.99, 1e-8];
const ARRAYS = { float32: Float32Array, int64: BigInt64Array, int32: Int32Array, uint8: Uint8Array, bool: Uint8Array };

export class Stepper {
  /** `load(file)` resolves to a Uint8Array. Wait for each call of a method before the next. */
  static async create(ort, manifest, load, { optimizer, seed, weightDecay }) {
    const first = tensorBytes(await load(manifest.init.file));
    const random = generator(seed);
    const state = {};
    for (const { name, shape, dtype, key } of manifest.state) {
      const data = new ARRAYS[dtype](key === null ? shape.reduce((a, b) => a * b, 1) : first(name));
      if (seed !== manifest.init.seed && manifest.init.shuffle.includes(name)) shuffle(data, random);
      state[name] = new ort.Tensor(dtype, data, shape);
    }
    const stepper = Object.assign(new Stepper(), { ort, manifest, load, state, weightDecay });
    stepper.stepFile = manifest.step[optimizer];
    await stepper.#session(stepper.stepFile);
    return stepper;
  }

  #sessions = new Map();
  #steps = 0;

  /** Learn from `batch_size` images (bytes) and their labels. `correct` is a count. */
  async step(images, labels, rate) {
    const size = this.manifest.batch_size;
    const outputs = await this.#run(this.stepFile, {
      images: new this.ort.Tensor("uint8", images, [size, 1, 28, 28]),
      labels: new this.ort.Tensor("int32", Int32Array.from(labels), [size]),
      hyper: new this.ort.Tensor("float32", hyper(rate, this.weightDecay, ++this.#steps)),
    });
    for (const name in this.state) this.state[name] = outputs[`next_${name}`] ?? this.state[name];
    return { loss: outputs.loss.data[0], correct: outputs.correct.data[0] };
  }

  /** The logits of the first `count` images in evaluation mode, one image's after another's. */
  async logits(images, count) {
    const size = this.manifest.batch_size;
    const batch = new this.ort.Tensor("uint8", new Uint8Array(size * PIXELS), [size, 1, 28, 28]);
    let all = new Float32Array();
    for (let start = 0; start < count; start += size) {
      const end = Math.min(start + size, count);
      batch.data.set(images.subarray(start * PIXELS, end * PIXELS));
      const { logits } = await this.#run(this.manifest.evaluate, { images: batch });
      const classes = logits.dims[1];
      if (start === 0) all = new Float32Array(count * classes);
      all.set(logits.data.subarray(0, (end - start) * classes), start * classes);
    }
    return all;
  }

  /** The module's `state_dict`. */
  weights() {
    const entries = this.manifest.state.flatMap(({ name, shape, dtype, key }) =>
      [key ?? []].flat().map((each) => [each, { dtype, shape, data: this.state[name].data.slice() }]),
    );
    return Object.fromEntries(entries);
  }

  async release() {
    const sessions = [...this.#sessions.values()];
    this.#sessions.clear();
    for (const session of sessions) await session.release();
  }

  async #session(file) {
    if (!this.#sessions.has(file)) {
      this.#sessions.set(file, await this.ort.InferenceSession.create(await this.load(file)));
    }
    return this.#sessions.get(file);
  }

  async #run(file, inputs) {
    const session = await this.#session(file);
    return session.run(Object.fromEntries(session.inputNames.map((name) => [name, inputs[name] ?? this.state[name]])));
  }
}

/** As `hyper` in sharing/graphs/step.py. */
function hyper(rate, decay, step) {
  const scale = Math.sqrt((1 - BETA2 ** step) / (1 - BETA2));
  const adamRate = (rate * scale * (1 - BETA1)) / (1 - BETA1 ** step);
  return Float32Array.of(rate, decay, 1 - rate * decay, adamRate, EPSILON * scale);
}

/** For a safetensors file, a function from a tensor's name to a copy of its bytes. */
function tensorBytes(file) {
  const start = 8 + new DataView(file.buffer, file.byteOffset).getUint32(0, true);
  const header = JSON.parse(new TextDecoder().decode(file.subarray(8, start)));
  return (name) => new Uint8Array(file.subarray(...header[name].data_offsets.map((at) => start + at))).buffer;
}

/** Numbers in 0..1: a counter, scrambled by MurmurHash3's finaliser. */
function generator(seed) {
  let counter = seed;
  return () => {
    counter = (counter + 0x9e3779b9) | 0;
    let bits = Math.imul(counter ^ (counter >>> 16), 0x85ebca6b);
    bits = Math.imul(bits ^ (bits >>> 13), 0xc2b2ae35);
    return ((bits ^ (bits >>> 16)) >>> 0) / 2 ** 32;
  };
}

function shuffle(numbers, random) {
  for (let i = numbers.length - 1; i > 0; i--) {
    const j = Math.floor(random() * (i + 1));
    [numbers[i], numbers[j]] = [numbers[j], numbers[i]];
  }
}
