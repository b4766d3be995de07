// A copy of reading/number.py, choice.py, doubt.py and text.py, for strokes from the pad.
// `model` has classes, a threshold, and look(ink, inNumber) for {probabilities, pixels}.
import { cheapest, propose } from "./grouping.js";
import { findLines, findRules, isDash } from "./layout.js";
import { UNREAD, findMarks, isCross, isOutOfLine, percentSign, slashness } from "./marks.js";
import { least, median, merge, most, sortedBy, toPieces } from "./piece.js";
import rules from "./rules.js";

const { MAX_DIGITS, TOO_MANY, MAX_TRIED, PAD_REACH } = rules.number;
const { MODEL_WEIGHT, CLOSE_CALL } = rules.choice;
const { DOUBT_PER_STROKE, DOUBT_IN_NUMBER, TAP_SIZE, JUMBLED, NO_DIGIT } = rules.doubt;
const { SPACE, SPACE_STEP, LONE_STEP, ODD_MARKS } = rules.text;
const { SLASH_DOUBT } = rules.tall_marks;

export async function readStrokes(strokes, model) {
  const pieces = toPieces(strokes);
  if (!pieces.length) return writeOut([], []);
  if (!model.readsNumbers) {
    const ink = merge(pieces);
    return writeOut([[digitSign(ink, await model.look(ink, false), model, 1, false)]], []);
  }

  if (pieces.every(isDash)) return writeOut([[{ text: UNREAD, ink: merge(pieces), unsure: true }]], []);
  const aside = findRules(pieces);
  const writing = pieces.filter((piece) => !aside.includes(piece));
  const lines = findLines(writing, PAD_REACH).map(withoutMarks);
  const proposals = affordable(lines.map(({ rest }) => propose(rest)));
  const signs = [];
  for (const [i, { marks }] of lines.entries()) signs.push(await readLine(marks, proposals[i], model));
  const reading = writeOut(signs, aside);
  if (reading.digits.length > MAX_DIGITS) throw new Error(TOO_MANY);
  return reading;
}

function withoutMarks(line) {
  const percent = percentSign(line);
  const { marks, rest } = findMarks(line.filter((piece) => !percent.includes(piece)));
  if (percent.length) marks.push({ text: UNREAD, ink: merge(percent), unsure: true });
  return { marks, rest };
}

function affordable(proposals) {
  const kept = new Set(proposals.flatMap((line) => cheapest(line, () => 0)));
  if (kept.size > MAX_TRIED) throw new Error(TOO_MANY);
  const rivals = proposals.flat().filter((group) => !kept.has(group));
  const likeliest = sortedBy(rivals, (group) => group.cost).slice(0, MAX_TRIED - kept.size);
  return proposals.map((line) => line.filter((g) => kept.has(g) || likeliest.includes(g)));
}

// The model takes one image at a time here, so it sees a group only when that group could win.
async function choose(groups, model, inNumber) {
  const seen = new Map();
  for (;;) {
    const [best, more, fewer] = [0, -CLOSE_CALL, CLOSE_CALL].map((toll) =>
      cheapest(groups, (group) => toll + (seen.get(group)?.cost ?? 0)),
    );
    const group = [...best, ...more, ...fewer].find((group) => !seen.has(group));
    const isFirm = (group) => more.includes(group) && fewer.includes(group);
    if (!group) return best.map((group) => ({ ...seen.get(group), isFirm: isFirm(group) }));
    const look = await model.look(group.ink, inNumber);
    const [confidence, cross] = [Math.max(...look.probabilities), inNumber && isCross(group.ink)];
    const cost = cross ? 0 : MODEL_WEIGHT * Math.sqrt(Math.max(0, 1 - confidence));
    seen.set(group, { group, look, confidence, cross, cost });
  }
}

async function readLine(marks, groups, model) {
  const inks = [...groups, ...marks].map(({ ink }) => ink);
  const width = most(inks, (ink) => ink.right) - least(inks, (ink) => ink.left);
  const chosen = await choose(groups, model, inks.length > 1 && width > most(inks, (i) => i.height));
  const hasDigit = chosen.some(({ confidence, cross }) => confidence >= model.threshold && !cross);
  const line = chosen.map(({ group }) => group.ink);

  const signs = chosen.map(({ group: { ink, cost }, look, confidence, cross, isFirm }) => {
    const slash = slashness(ink, line);
    const isCloseCall = Math.abs(slash) < SLASH_DOUBT;
    if (slash > 0) return { text: "/", ink, unsure: isCloseCall };
    if (hasDigit && (cross || confidence < NO_DIGIT)) return { text: UNREAD, ink, unsure: true };
    const factor =
      DOUBT_PER_STROKE ** Math.min(Math.max(ink.strokeCount - 2, 0), 20) *
      (chosen.length + marks.length > 1 ? DOUBT_IN_NUMBER : 1);
    const isJumbled = chosen.length > 1 && cost > JUMBLED;
    const isStray = isOutOfLine(ink, line, look.probabilities.indexOf(confidence) === 1);
    return digitSign(ink, look, model, factor, isCloseCall || !isFirm || isJumbled || isStray);
  });
  return sortedBy([...marks, ...signs], (sign) => sign.ink.x);
}

function digitSign(ink, look, model, factor, isSuspect) {
  const confidence = Math.max(...look.probabilities);
  const digit = look.probabilities.indexOf(confidence);
  const label = model.classes[digit];
  const isDoubtful = (1 - confidence) * factor > 1 - model.threshold;
  const unsure = isDoubtful || isSuspect || ink.size < TAP_SIZE;
  return { text: label, ink, unsure, digit: { digit, label, unsure, box: ink.box, ...look } };
}

function writeOut(signLines, aside) {
  const [digits, lines] = [[], []];
  for (const signs of signLines) {
    const start = lines.map((line) => `${line} `).join("").length;
    const spaced = afterSpaces(signs);
    let text = "";
    for (const sign of signs) {
      if (text && sign.text && spaced.includes(sign)) text += " ";
      if (sign.digit) digits.push({ ...sign.digit, line: lines.length, at: start + text.length });
      text += sign.text;
    }
    if (text) lines.push(text);
  }
  const signs = signLines.flat();
  const unread = [...aside, ...signs.filter(({ text }) => text === UNREAD).map(({ ink }) => ink)];
  const unsure = signs.some((sign) => sign.unsure) || new RegExp(ODD_MARKS).test(lines.join(" "));
  return { text: lines.join(" ") || null, unsure, digits, lines, unread: unread.map((i) => i.box) };
}

function afterSpaces(line) {
  const neighbours = line.slice(1).map((sign, i) => [line[i], sign]);
  const parted = neighbours.filter(([a, b], i) => a.text === UNREAD || isMinus(a, b, line[i + 2]));
  const pairs = neighbours.filter(([a, b]) => a.digit && b.digit);
  const stepOf = ([a, b]) => b.ink.x - a.ink.x;
  const digits = sortedBy(line.filter((sign) => sign.digit), (sign) => sign.ink.height);
  const height = digits.at(pairs.length > 1 ? -2 : -1)?.ink.height;
  const others = sortedBy(pairs, stepOf).slice(0, -1).map(stepOf);
  const step = others.length ? SPACE_STEP * median(others) : LONE_STEP * height;
  const isWide = ([a, b]) => b.ink.left - a.ink.right > SPACE * height && stepOf([a, b]) > step;
  return [...parted, ...pairs.filter(isWide)].map(([, sign]) => sign);
}

function isMinus(before, dash, after) {
  if (dash.text !== "-" || !after) return false;
  const gap = dash.ink.left - before.ink.right;
  const isFar = gap > SPACE * Math.max(before.ink.height, after.ink.height);
  return isFar && after.ink.left - dash.ink.right < gap / 2;
}
