// A copy of handwriting/layout.py.
import { least, maxBy, merge, minBy, most, sortedBy, sum } from "./piece.js";
import rules from "./rules.js";

const { TALL, TALL_IF_FLAT, SPECK, LEVEL, LETTERS, STRAIGHT, UNDERLINE, TOO_LONG, SLANT } = rules.layout;

export function findRules(pieces) {
  const tall = tallAmong(pieces);
  return pieces.filter((piece) => isUnderline(piece, tall) || isTooLong(piece, pieces));
}

export function findLines(pieces, reach) {
  const tall = sortedBy(tallAmong(pieces), (piece) => piece.left);
  const found = [];
  for (const piece of tall) {
    const line = found.length && maxBy(found, (line) => level(line, piece));
    if (line && level(line, piece) > 0) line.push(piece);
    else found.push([piece]);
  }

  for (const line of [...found]) {
    if (found.length === 1 || !isOneShape(line)) continue;
    const [shape, near] = [merge(line), reach / line.length ** 2];
    const isBeside = (piece) => boxGap(shape, piece) < near * Math.max(shape.size, piece.size);
    const other = found.find((other) => other !== line && other.some(isBeside));
    if (!other) continue;
    other.push(...line);
    found.splice(found.indexOf(line), 1);
  }

  const letters = pieces.filter((p) => !tall.includes(p) && isLetter(p, nearest(p, tall)));
  if (letters.length >= LETTERS) found.push(...findLines(letters, reach));
  const placed = found.flat();
  for (const piece of pieces.filter((p) => !placed.includes(p))) {
    const neighbour = nearest(piece, placed);
    found.find((line) => line.includes(neighbour)).push(piece);
  }
  return sortedBy(found, (line) => sum(line.map((piece) => piece.y)) / line.length);
}

export function isDash(piece) {
  const length = sum(piece.segments.map(([x0, y0, x1, y1]) => Math.hypot(x1 - x0, y1 - y0)));
  return piece.width > 2 * piece.height && piece.bend < 2 * STRAIGHT && length < 2 * piece.width;
}

export function boxGap(a, b) {
  const across = Math.max(a.left - b.right, b.left - a.right, 0);
  const down = Math.max(a.top - b.bottom, b.top - a.bottom, 0);
  return across + 2 * down;
}

function tallAmong(pieces) {
  const largest = most(pieces, (piece) => piece.size);
  const large = pieces.filter((piece) => piece.size >= SPECK * largest);
  const usual = sortedBy(large, (piece) => piece.height)[Math.floor(0.8 * large.length)].height;
  return pieces.filter((piece) => piece.height >= (piece.isFlat ? TALL_IF_FLAT : TALL) * usual);
}

function level(line, piece) {
  const end = line.slice(-2);
  const [top, bottom] = [least(end, (p) => p.top), most(end, (p) => p.bottom)];
  return Math.min(bottom, piece.bottom) - Math.max(top, piece.top) - LEVEL * piece.height;
}

function nearest(piece, others) {
  return minBy(others, (other) => boxGap(piece, other));
}

function isUnderline(stroke, tall) {
  if (stroke.width <= UNDERLINE * stroke.height) return false;
  const above = tall
    .filter((p) => stroke.left < p.x && p.x < stroke.right)
    .filter((p) => Math.abs(stroke.y - p.bottom - p.height / 4) < p.height / 2);
  const span = most(above, (p) => p.x) - least(above, (p) => p.x);
  return above.length > 0 && span > most(above, (p) => p.height) / 2;
}

function isTooLong(stroke, pieces) {
  if (stroke.bend > STRAIGHT) return false;
  const sizes = pieces.filter((p) => p.bend > 2 * STRAIGHT).map((p) => TOO_LONG * p.size);
  const couldBeOne = stroke.height > stroke.width;
  const beside = pieces
    .filter(({ size }) => SPECK * stroke.size < TOO_LONG * size && TOO_LONG * size < stroke.size)
    .filter(({ y }) => stroke.top < y && y < stroke.bottom);
  const isBetween = least(beside, (p) => p.x) < stroke.x && stroke.x < most(beside, (p) => p.x);
  if (couldBeOne && stroke.lean > SLANT && isBetween) return false;
  const isLargest = sizes.every((size) => size < stroke.size);
  return isLargest && sizes.filter((size) => size > SPECK * stroke.size).length > couldBeOne;
}

function isLetter(piece, digit) {
  const isApart = piece.bottom < digit.top || piece.top > digit.bottom;
  return isApart && !piece.isFlat && piece.size > SPECK * digit.height;
}

function isOneShape(line) {
  const touching = line.slice(1).every((piece) => line[0].distance(piece) < SPECK * piece.size);
  return line.length === 1 || (touching && !merge(line).isFlat);
}
