// The static page: the app's pad, read in the visitor's browser.
import { Pad } from "../pad/canvas.js";
import { Reader } from "../pad/reader.js";
import { sampleStrokes } from "../pad/samples.js";
import { loadModel } from "./model.js";
import { readStrokes } from "./number.js";
import { settings } from "./rules.js";

const loading = loadModel(settings.run, settings.runtime).catch(() => {
  throw new Error("The model could not be loaded. Check your connection, then reload.");
});

/** @param {import("../pad/canvas.js").Strokes} strokes */
export const read = async (strokes) => readStrokes(strokes, await loading);

const reader = new Reader(new Pad(document), document, ({ strokes }) => read(strokes));
reader.use(settings.run);
loading.then(
  () => read(sampleStrokes(0)), // the first call is slow, so let it not be the visitor's
  (error) => reader.answer.clear(error.message, true),
);
