// A copy of handwriting/piece.py and ink/strokes.py. Python's files explain the reasons, and
// rules.js gives their constants.
import rules from "./rules.js";

const { SAMPLES } = rules.piece;
const { MAX_STROKES, MAX_POINTS, ENOUGH_POINTS } = rules.strokes;

export const sum = (values) => values.reduce((total, value) => total + value, 0);
export const least = (items, key) => items.reduce((low, item) => Math.min(low, key(item)), Infinity);
export const most = (items, key) => -least(items, (item) => -key(item));
export const sortedBy = (items, key) => [...items].sort((a, b) => key(a) - key(b));
export const minBy = (items, key) => items.reduce((a, b) => (key(b) < key(a) ? b : a));
export const maxBy = (items, key) => minBy(items, (item) => -key(item));

export function median(values) {
  const sorted = sortedBy(values, Number);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

export class Piece {
  #points;

  // Each segment is [x0, y0, x1, y1].
  constructor(segments) {
    this.segments = segments;
    this.left = least(segments, ([x0, , x1]) => Math.min(x0, x1));
    this.top = least(segments, ([, y0, , y1]) => Math.min(y0, y1));
    this.right = most(segments, ([x0, , x1]) => Math.max(x0, x1));
    this.bottom = most(segments, ([, y0, , y1]) => Math.max(y0, y1));
    this.box = [this.left, this.top, this.right, this.bottom];
    this.x = (this.left + this.right) / 2;
    this.y = (this.top + this.bottom) / 2;
    this.width = this.right - this.left;
    this.height = this.bottom - this.top;
    this.size = Math.max(this.width, this.height);
    this.isFlat = this.width > 1.5 * this.height;
  }

  get points() {
    if (this.#points) return this.#points;
    const lengths = this.segments.map(([x0, y0, x1, y1]) => Math.hypot(x1 - x0, y1 - y0) + 1e-6);
    const total = sum(lengths);
    let [index, end] = [0, lengths[0]];
    this.#points = Array.from({ length: SAMPLES }, (_, step) => {
      const wanted = (step / (SAMPLES - 1)) * total;
      while (end < wanted) end += lengths[++index];
      const [x0, y0, x1, y1] = this.segments[index];
      const share = 1 - (end - wanted) / lengths[index];
      return [x0 + (x1 - x0) * share, y0 + (y1 - y0) * share];
    });
    return this.#points;
  }

  get #spread() {
    const mean = (term) => sum(this.points.map(term)) / SAMPLES;
    const [mx, my] = [mean(([x]) => x), mean(([, y]) => y)];
    return [
      mean(([x]) => (x - mx) ** 2),
      mean(([x, y]) => (x - mx) * (y - my)),
      mean(([, y]) => (y - my) ** 2),
    ];
  }

  get lean() {
    const [, xy, yy] = this.#spread;
    return -xy / (yy + 1e-6);
  }

  get bend() {
    const [xx, xy, yy] = this.#spread;
    const across = (xx + yy) / 2 - Math.hypot((xx - yy) / 2, xy);
    return Math.sqrt(Math.max(across, 0)) / (this.size + 1e-6);
  }

  get strokeCount() {
    const lifts = ([x, y], i) => x !== this.segments[i][2] || y !== this.segments[i][3];
    return 1 + this.segments.slice(1).filter(lifts).length;
  }

  distance(other) {
    const nearest = (a) => least(other.points, (b) => (a[0] - b[0]) ** 2 + (a[1] - b[1]) ** 2);
    return Math.sqrt(least(this.points, nearest));
  }
}

export function merge(pieces) {
  return pieces.length === 1 ? pieces[0] : new Piece(pieces.flatMap((piece) => piece.segments));
}

export function toPieces(strokes) {
  const count = sum(strokes.map((stroke) => stroke.length));
  if (strokes.length > MAX_STROKES || count > MAX_POINTS) {
    throw new Error("The drawing has too much ink. Clear it, or undo some.");
  }
  const every = Math.ceil(count / ENOUGH_POINTS);
  const toPiece = (stroke) => {
    const kept = stroke.filter((_, i) => i % every === 0 || i === stroke.length - 1);
    const points = kept.map(([x, y]) => [Math.fround(x), Math.fround(y)]);
    const ends = points.length > 1 ? points.slice(1) : points;
    return new Piece(ends.map((end, i) => [...points[i], ...end]));
  };
  return strokes.filter((stroke) => stroke.length).map(toPiece);
}
