// The static page: model.onnx draws the strokes and reads them, in the visitor's browser.

async function loadModel(runtime) {
  const checked = async ({ url, integrity }, type) => {
    const bytes = await (await fetch(url, { integrity })).arrayBuffer();
    return URL.createObjectURL(new Blob([bytes], { type }));
  };
  const [mjs, wasm] = await Promise.all([
    checked(runtime.mjs, "text/javascript"),
    checked(runtime.wasm, "application/wasm"),
  ]);
  Object.assign(ort.env.wasm, { wasmPaths: { mjs, wasm }, numThreads: 1 });
  return ort.InferenceSession.create("model.onnx");
}

async function readStrokes(session, strokes) {
  const pairs = (points) => (points.length > 1 ? points.slice(1) : points).map((end, i) => [points[i], end]);
  const numbers = strokes.map(pairs).flat(3);
  const segments = new ort.Tensor("float32", numbers, [numbers.length / 4, 2, 2]);
  const output = await session.run({ segments });
  const probabilities = [...output.probabilities.data];
  const digit = probabilities.indexOf(Math.max(...probabilities));
  const unsure = Boolean(output.unsure.data[0]);
  const pixels = [...output.image.data].map((ink) => Math.round(255 * ink));
  return { text: String(digit), unsure, digits: [{ digit, probabilities, unsure, pixels }] };
}

async function startStaticPage(runtime) {
  const answer = new Answer(document);
  let session = null;
  let queue = Promise.resolve(); // one call at a time, each on the strokes as they are by then
  let waiting = false;

  async function refresh() {
    waiting = false;
    if (pad.strokes.length) answer.show(await readStrokes(session, pad.strokes));
    if (!pad.strokes.length) answer.clear();
  }
  function request() {
    if (!session || waiting) return;
    waiting = true;
    queue = queue.then(refresh).catch(() => answer.clear("That drawing could not be read.", true));
  }
  const pad = new Pad(document, request);

  answer.clear("Loading the model…");
  try {
    session = await loadModel(runtime);
    request();
  } catch {
    answer.clear("The model could not be loaded. Check your connection, then reload.", true);
  }
}
