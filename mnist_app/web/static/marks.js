// A copy of handwriting/marks.py and handwriting/tall_marks.py.
import { boxGap } from "./layout.js";
import { least, maxBy, median, merge, minBy, most, sortedBy } from "./piece.js";
import rules from "./rules.js";

const { SPECK, STRAIGHT } = rules.layout;
const { BODY, BLOB, DOT, ROUND, COMMA, CLEAR, GRAZE, HAT, NEAR, HIGH, LOW, FOOT, BELOW } = rules.marks;
const { SLASH, LEAN_WEIGHT, GAP_WEIGHT, WIDEST_GAP, BRACKET, BOW, IN_LINE, ARM, CROSS } = rules.tall_marks;
const { SMALLEST_RING, MAX_RING, RING_GAP, RING_BEND, PERCENT_LEAN } = rules.tall_marks;
export const UNREAD = "";

export function findMarks(pieces) {
  const heights = pieces.map((piece) => piece.height);
  const usual = median(heights.filter((height) => height >= DOT * Math.max(...heights)));
  const line = sortedBy(pieces, (piece) => piece.x);
  const bodies = line
    .filter((piece) => isBody(piece, usual))
    .filter((piece, _, all) => !isLongComma(piece, all));
  const short = line.filter((p) => !bodies.includes(p) && p.height > DOT * usual && !p.isFlat);

  const stacks = [];
  for (const piece of line.filter((p) => !bodies.includes(p) && standsApart(p, bodies, short))) {
    if (stacks.length && piece.x - stacks.at(-1).at(-1).x < DOT * usual) stacks.at(-1).push(piece);
    else stacks.push([piece]);
  }
  const named = stacks.map((stack) => name(stack, bodies));
  const taken = stacks.filter((_, i) => named[i]).flat();

  const [marks, rest] = [named.filter(Boolean), []];
  for (const piece of line.filter((p) => !taken.includes(p))) {
    const gapTo = (body) => Math.min(boxGap(piece, body), piece.distance(body));
    const gap = bodies.includes(piece) || short.includes(piece) ? 0 : least(bodies, gapTo);
    if (gap <= (piece.size >= SPECK * usual ? NEAR : CLEAR) * usual) rest.push(piece);
    else if (piece.size > DOT * usual) marks.push({ text: UNREAD, ink: piece, unsure: true });
  }
  return { marks, rest };
}

function bandAround(ink, bodies) {
  const before = bodies.filter((body) => body.x <= ink.x).reverse();
  const after = bodies.filter((body) => body.x > ink.x);
  const digit = (side) => side.slice(0, 3).filter((p) => Math.abs(p.x - side[0].x) <= side[0].height / 2);
  const sides = [before, after].filter((side) => side.length).map((side) => merge(digit(side)));
  const top = median(sides.map((side) => side.top));
  const height = Math.max(median(sides.map((side) => side.height)), 1e-6);
  return { height, level: (y) => (y - top) / height };
}

function isBody(piece, usual) {
  if (piece.height >= BODY * usual) return true;
  return piece.height >= BLOB * usual && piece.width > DOT * usual && piece.bend > ROUND;
}

function isLongComma(piece, bodies) {
  if (piece === bodies[0] || piece === bodies.at(-1)) return false;
  const others = bodies.filter((body) => body !== piece);
  if (piece.bend > ROUND && others.some(({ left, right }) => left < piece.x && piece.x < right)) {
    return false;
  }
  const band = bandAround(piece, others);
  return band.level(piece.top) > LOW && piece.height < FOOT * band.height;
}

function standsApart(piece, bodies, short) {
  const band = bandAround(piece, bodies);
  const level = band.level(piece.y);
  if (level <= -HIGH || level >= 1 + NEAR) return false;
  const others = [...bodies, ...short.filter((other) => other.height > piece.height)];
  const near = sortedBy(others, (body) => boxGap(piece, body)).slice(0, 3);
  if (piece.isFlat && near.some(({ x }) => piece.left < x && x < piece.right)) return false;
  const gap = least(near, (body) => piece.distance(body)) / band.height;
  const reachIn = most(near, (body) => Math.min(body.right - piece.left, piece.right - body.left));
  const isMidway = DOT < level && level < FOOT;
  if (reachIn < piece.width / 4) {
    const isDash = piece.isFlat && piece.height < SPECK * band.height && isMidway;
    return gap > CLEAR || (isDash && gap > GRAZE);
  }
  if (reachIn < piece.width / 2 && isMidway && gap > CLEAR) return true;
  if (piece.x <= bodies[0].x || piece.x >= bodies.at(-1).x) return false;
  if (piece.size < DOT * band.height) return gap > (level > LOW ? CLEAR : 2 * CLEAR);
  const isFoot = piece.isFlat && level > LOW && reachIn > piece.width / 2;
  return gap > 2 * CLEAR && level > HIGH && !isFoot;
}

function name(stack, bodies) {
  const ink = merge(stack);
  const mark = (text, unsure = false) => ({ text, ink, unsure });
  const band = bandAround(ink, bodies);
  const [width, height] = [ink.width / band.height, ink.height / band.height];
  const [size, level] = [Math.max(width, height), band.level(ink.y)];
  const isBetween = bodies[0].x < ink.x && ink.x < bodies.at(-1).x;
  const ahead = bodies[0].left - ink.x;
  const isLeading = 0 < ahead && ahead < NEAR * band.height && level < BELOW;
  const isTrailing = ink.left > bodies.at(-1).right && size > SPECK;

  const [upper, lower] = [minBy(stack, (p) => p.y), maxBy(stack, (p) => p.y)];
  const gap = least(bodies, (body) => ink.distance(body)) / band.height;
  const isBar = stack.length === 1 && ink.isFlat && width > DOT && !isTrailing;
  if (level <= HIGH - (isBar ? Math.max(0, gap - HAT) : 0)) return null;
  if (lower.top - upper.bottom > CLEAR * band.height) {
    const areBars = [upper, lower].every((p) => p.isFlat && p.width > DOT * band.height);
    const areDots = Math.max(upper.size, lower.size) < BLOB * band.height;
    if (isBetween && areDots && !areBars) return mark(":", ink.isFlat);
    return areBars || areDots ? mark(UNREAD, true) : null;
  }

  const hangs = level > LOW && band.level(ink.bottom) > BELOW && height > Math.max(COMMA, width / 2);
  if (hangs && ink.lean > -DOT && (isBetween || isTrailing)) return mark(",", height < BLOB);
  if (level >= BELOW + DOT) return null;
  const isLong = width > (isBetween && level > LOW ? DOT : SPECK);
  if (ink.isFlat && isLong && height < Math.max(COMMA, width / 4)) {
    const mayBeHat = level <= HIGH || (level < 1 - LOW && gap < HAT);
    return mark("-", mayBeHat || (isBetween && level > FOOT));
  }
  if (level > LOW && (isBetween ? size < BLOB : size < DOT && (isLeading || isTrailing))) {
    return mark(".", isTrailing || width > (ink.isFlat && level < FOOT ? SPECK : COMMA));
  }
  if (isTrailing && band.level(ink.top) > BODY && ink.bend < ROUND) return mark(",", true);
  if (isBetween && size < DOT) return width > Math.max(SPECK, height) ? mark("-", gap < HAT) : mark(".", true);
  return null;
}

export function slashness(ink, line) {
  const index = line.indexOf(ink);
  if (index === 0 || index === line.length - 1 || ink.bend > STRAIGHT) return -SLASH;
  const others = line.slice(Math.max(0, index - 3), index + 4).filter((other) => other !== ink);
  const height = Math.max(median(others.map((other) => other.height)), 1e-6);
  const gap = Math.min(ink.distance(line[index - 1]), ink.distance(line[index + 1])) / height;
  const lean = ink.lean - median(others.map((other) => other.lean));
  const excess = ink.height / height - 1 + LEAN_WEIGHT * lean;
  return excess + GAP_WEIGHT * Math.min(gap, WIDEST_GAP) - SLASH;
}

export function isOutOfLine(ink, line, isOne) {
  if (line.length === 1) return false;
  const band = bandAround(ink, line.filter((other) => other !== ink));
  if (!(isOne && ink.height > BRACKET * band.height && ink.bend < 2 * STRAIGHT)) {
    return Math.min(band.level(ink.bottom), 1) - Math.max(band.level(ink.top), 0) < IN_LINE;
  }
  const [[x0, y0], [x1, y1]] = [minBy, maxBy].map((end) => end(ink.points, ([, y]) => y));
  const bow = ink.points
    .filter(([, y]) => Math.abs(y - ink.y) < ink.height / 6)
    .map(([x, y]) => (x - x0 - ((x1 - x0) * (y - y0)) / (y1 - y0)) / ink.height);
  const [opens, closes] = [bow.every((by) => by < -BOW), bow.every((by) => by > BOW)];
  return (opens && ink !== line.at(-1)) || (closes && ink !== line[0]);
}

export function isCross(ink) {
  if (Math.min(ink.width, ink.height) <= ink.size / 2) return false;
  const upright = ink.points.map(([x, y]) => [(x - ink.x) / ink.width, (y - ink.y) / ink.height]);
  const turned = upright.map(([x, y]) => [(x + y) / 2, (x - y) / 2]);
  const arms = [([a]) => a, ([a]) => -a, ([, b]) => b, ([, b]) => -b];
  return [upright, turned].some(
    (points) =>
      points.every(([a, b]) => Math.min(Math.abs(a), Math.abs(b)) < CROSS) &&
      arms.every((arm) => most(points, arm) > ARM),
  );
}

export function percentSign(line) {
  const last = sortedBy(line, (piece) => piece.x).slice(-3);
  const slash = maxBy(last.slice(-2), (piece) => piece.height);
  const sign = last.filter((piece) => piece.x > slash.left);
  const isRing = (ring) =>
    SMALLEST_RING * slash.height < ring.size &&
    ring.size < MAX_RING * slash.height &&
    ring.top > slash.y - SMALLEST_RING * slash.height &&
    slash.x < ring.x &&
    ring.left < slash.right &&
    ring.bend > RING_BEND &&
    ring.distance(slash) > RING_GAP * slash.height;
  return sign.some(isRing) && slash.lean > PERCENT_LEAN && sign.length < line.length ? sign : [];
}
