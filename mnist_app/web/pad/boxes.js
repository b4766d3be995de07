// What a reading found, painted over the pad. A box is [left, top, right, bottom].
import { PEN_WIDTH } from "./canvas.js";

/** @typedef {number[]} Box */

const BOX_COLOUR = "#6366f1";
const UNREAD_COLOUR = "#d97706";
const TAG_HEIGHT = 16;
const FINGER = 9; // screen pixels by which it may miss the ink
const LOW = 0.66; // of a digit's height, from its top; a decimal point is lower than this

/** @param {Box} box @param {number} margin */
function grownBox(box, margin) {
  return box.map((edge, index) => edge + (index < 2 ? -margin : margin));
}

/** Unread ink gets a dashed box. A picture's digits get boxes; on a drawing, a line under the
 * selected digit is enough.
 * @param {CanvasRenderingContext2D} context @param {(box: Box) => Box} onScreen
 * @param {import("./answer.js").Reading} reading
 * @param {number} selected @param {boolean} isPicture */
export function paintBoxes(context, onScreen, { digits, unread }, selected, isPicture) {
  /** @param {Box} box */
  const place = (box) => grownBox(onScreen(box), isPicture ? 3 : 12);
  const [boxes, strays] = [digits.map(({ box }) => place(box)), unread.map(place)];
  const taken = [...boxes, ...strays];

  /** @param {Box} box @param {string} text @param {string} colour @param {number} width
   * @param {number[]} dashes */
  function outline(box, text, colour, width, dashes) {
    Object.assign(context, { strokeStyle: colour, lineWidth: width }).setLineDash(dashes);
    context.strokeRect(box[0], box[1], box[2] - box[0], box[3] - box[1]);
    paintTag(context, box, text, colour, taken);
  }

  for (const box of strays) outline(box, "unread", UNREAD_COLOUR, 1.5, [5, 4]);
  if (isPicture) {
    digits.forEach(({ label, unsure }, index) => {
      const width = index === selected ? 3 : 1;
      outline(boxes[index], label + (unsure ? "?" : ""), BOX_COLOUR, width, []);
    });
  } else if (digits.length > 1) {
    const [left, , right, bottom] = boxes[selected];
    context.fillStyle = BOX_COLOUR;
    context.fillRect(left, bottom + 2, right - left, 3);
  }
}

/** A tag goes above its box, or else below. Where both would cover something, it is left out.
 * @param {CanvasRenderingContext2D} context @param {Box} box @param {string} text
 * @param {string} colour @param {Box[]} taken */
function paintTag(context, [left, top, , bottom], text, colour, taken) {
  context.font = "bold 12px system-ui, sans-serif";
  const right = left + context.measureText(text).width + 8;
  /** @param {Box} a @param {Box} b */
  const covers = (a, b) => a[0] < b[2] && b[0] < a[2] && a[1] < b[3] && b[1] < a[3];
  /** @param {Box} tag */
  const isFree = (tag) =>
    tag[1] >= 0 && tag[3] <= context.canvas.clientHeight && !taken.some((box) => covers(box, tag));
  const tag = [
    [left, top - TAG_HEIGHT, right, top],
    [left, bottom, right, bottom + TAG_HEIGHT],
  ].find(isFree);
  if (!tag) return;
  taken.push(tag);
  context.fillStyle = colour;
  context.fillRect(left, tag[1], right - left, TAG_HEIGHT);
  context.fillStyle = "#fff";
  context.fillText(text, left + 4, tag[3] - 4);
}

/** The index of the digit that a tap means, or -1. Of boxes within boxes, the smallest counts.
 * @param {import("./answer.js").Reading} reading @param {number[]} point
 * @param {number[][][] | null} strokes null for a picture
 * @param {number} scale screen pixels to one of the pad's */
export function digitAt(reading, point, strokes, scale) {
  /** @param {Box} box */
  const size = ([left, top, right, bottom]) => Math.max(right - left, bottom - top);
  const hits = reading.digits.filter((digit) => {
    if (!strokes) return holds(grownBox(digit.box, size(digit.box) / 8), point);
    const isLenient = !mayBeMark(point, digit, reading);
    const reach = isLenient ? PEN_WIDTH / 2 + FINGER / scale : 0.75 * PEN_WIDTH;
    return isOnOrInside(point, strokes, digit.box, reach);
  });
  return reading.digits.indexOf(hits.sort((a, b) => size(a.box) - size(b.box))[0]);
}

/** Whether someone might write a dot there, beside a digit: after all that they have written, or
 * low down where there is no mark yet.
 * @param {number[]} point @param {import("./answer.js").Digit} digit
 * @param {import("./answer.js").Reading} reading */
function mayBeMark([x, y], { box: [left, top, right, bottom], at }, { lines, digits }) {
  const isAfter = x > (left + right) / 2;
  if (isAfter && at === digits.at(-1)?.at) return true;
  const neighbour = lines.join("\n")[isAfter ? at + 1 : at - 1];
  return y > top + LOW * (bottom - top) && ![".", ","].includes(neighbour);
}

/** @param {Box} box @param {number[]} point */
function holds([left, top, right, bottom], [x, y]) {
  return left <= x && x <= right && top <= y && y <= bottom;
}

/** Whether a point is by the ink in a box, or has that ink on two opposite sides. The box alone
 * would not do: a decimal point often lies under the arm of a 7.
 * @param {number[]} point @param {number[][][]} strokes @param {Box} box @param {number} reach */
function isOnOrInside([x, y], strokes, box, reach) {
  const sides = new Set();
  for (const stroke of strokes) {
    for (const [index, [x1, y1]] of stroke.entries()) {
      const [x0, y0] = stroke[Math.max(0, index - 1)];
      const steps = Math.ceil(Math.hypot(x1 - x0, y1 - y0)) || 1;
      for (let step = 0; step <= steps; step++) {
        const ink = [x0 + ((x1 - x0) * step) / steps, y0 + ((y1 - y0) * step) / steps];
        if (!holds(grownBox(box, 1), ink)) continue;
        const [across, down] = [ink[0] - x, ink[1] - y];
        if (Math.hypot(across, down) < reach) return true;
        if (Math.abs(down) < 1) sides.add(across < 0 ? "left" : "right");
        if (Math.abs(across) < 1) sides.add(down < 0 ? "above" : "below");
      }
    }
  }
  return (sides.has("left") && sides.has("right")) || (sides.has("above") && sides.has("below"));
}
