// model.onnx holds the pen and the network: segments go in, an image and probabilities come out.
import rules from "./rules.js";

const { FINE_PEN, UPRIGHT, MAX_LEAN } = rules.symbol;
const { PEN_WIDTH } = rules.pen;
const REMEMBERED = 500; // looks; as a number grows, only its newest digit is new

// `run` has classes, threshold and readsNumbers. `runtime` says where onnxruntime's files are.
export async function loadModel(run, runtime) {
  const [mjs, wasm] = await Promise.all([
    fetchChecked(runtime.mjs, "text/javascript"),
    fetchChecked(runtime.wasm, "application/wasm"),
  ]);
  Object.assign(ort.env.wasm, { wasmPaths: { mjs, wasm }, numThreads: 1 });
  const session = await ort.InferenceSession.create("model.onnx");

  const looks = new Map();
  let queue = Promise.resolve(); // a session takes one call at a time
  function look(ink, inNumber) {
    const key = `${inNumber} ${ink.segments}`;
    if (looks.size > REMEMBERED) looks.clear();
    if (!looks.has(key)) {
      const next = () => ask(session, ink, inNumber);
      looks.set(key, (queue = queue.then(next, next)));
    }
    return looks.get(key);
  }
  return { ...run, look };
}

async function fetchChecked({ url, integrity }, type) {
  const bytes = await (await fetch(url, { integrity })).arrayBuffer();
  return URL.createObjectURL(new Blob([bytes], { type }));
}

async function ask(session, ink, inNumber) {
  const shear = inNumber ? UPRIGHT * Math.min(Math.max(ink.lean, -MAX_LEAN), MAX_LEAN) : 0;
  const width = inNumber ? FINE_PEN : PEN_WIDTH;
  const rows = ink.segments.map(([x0, y0, x1, y1]) => [x0 + shear * y0, y0, x1 + shear * y1, y1, width]);
  const segments = new ort.Tensor("float32", rows.flat(), [rows.length, 5]);
  const output = await session.run({ segments });
  const probabilities = [...output.probabilities.data];
  if (!probabilities.every(Number.isFinite)) throw new Error("The module gave NaN for this input.");
  return { probabilities, pixels: Array.from(output.image.data, (ink) => Math.round(255 * ink)) };
}
