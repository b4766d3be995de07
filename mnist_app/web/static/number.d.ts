// Lets the checked scripts import number.js. The copies of the grouping rules have no types.
import type { Reading } from "../pad/answer.js";
import type { Strokes } from "../pad/canvas.js";

export function readStrokes(strokes: Strokes, model: object): Promise<Reading>;
