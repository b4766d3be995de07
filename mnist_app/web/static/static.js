// The static page: the app's pad, read in the visitor's browser.
import { loadModel } from "./model.js";
import { readStrokes } from "./number.js";

const { run, runtime } = JSON.parse(document.getElementById("settings").textContent);
const loading = loadModel(run, runtime).catch(() => {
  throw new Error("The model could not be loaded. Check your connection, then reload.");
});

export const read = async (strokes) => readStrokes(strokes, await loading);

const reader = new Reader(document, read);
reader.use(run);
loading.then(
  () => read([[[0, 0], [0, 99]]]), // the first call is slow, so let it not be the visitor's
  (error) => reader.answer.clear(error.message, true),
);
