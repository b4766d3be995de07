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
  const label = String(digit);
  const digits = [{ digit, label, at: 0, box: [0, 0, 0, 0], probabilities, unsure, pixels }];
  return { text: label, lines: [label], unread: [], unsure, digits };
}

function startStaticPage(runtime) {
  const loading = loadModel(runtime).catch(() => {
    throw new Error("The model could not be loaded. Check your connection, then reload.");
  });
  let queue = loading; // one call at a time
  const reader = new Reader(document, (strokes) => {
    const read = async () => readStrokes(await loading, strokes);
    return (queue = queue.then(read, read));
  });
  loading.catch((error) => reader.answer.clear(error.message, true));
}
