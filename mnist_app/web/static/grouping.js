// A copy of handwriting/grouping.py.
import { Piece, least, merge, minBy, most, sortedBy } from "./piece.js";
import rules from "./rules.js";

const { MAX_PIECES, CRUMB, FLAT_CRUMB, HOPELESS, CUT_OVERLAP, CUT_WIDTH } = rules.grouping;
const { SHORT, SHORT_COST, WIDE, WIDE_COST, GAP, GAP_COST, HALF, HALVES_COST } = rules.grouping;
const { TOUCH, TOUCH_COST, SLACK, OVERLAP_COST, DROP, DROP_COST } = rules.grouping;

export function propose(line) {
  const pieces = mergeCertain(line).flatMap(cutIfWide);
  const distances = pieces.map(() => new Map());
  const between = (start, cut, end) => {
    const distance = (a, b) => {
      if (!distances[a].has(b)) distances[a].set(b, pieces[a].distance(b));
      return distances[a].get(b);
    };
    const after = pieces.slice(cut, end);
    const before = Array.from({ length: cut - start }, (_, i) => start + i);
    return least(before, (a) => least(after, (b) => distance(a, b)));
  };

  const groups = [];
  for (let end = 1; end <= pieces.length; end++) {
    for (let start = Math.max(0, end - MAX_PIECES); start < end; start++) {
      const ink = merge(pieces.slice(start, end));
      const nearby = sortedBy(pieces.slice(Math.max(0, start - 2), end + 2), (p) => p.height);
      const height = Math.max(ink.height, nearby.at(nearby.length > 2 ? -2 : -1).height, 1e-6);

      let cost = SHORT_COST * Math.max(0, SHORT - ink.height / height);
      if (end - start > 1) cost += WIDE_COST * Math.max(0, ink.width / height - WIDE);
      for (let cut = start + 1; cut < end; cut++) {
        cost += GAP_COST * Math.max(0, between(start, cut, end) / height - GAP);
        const [left, right] = [merge(pieces.slice(start, cut)), merge(pieces.slice(cut, end))];
        const tallness = Math.max(0, Math.min(left.height, right.height) / height - HALF);
        cost += HALVES_COST * tallness * Math.max(0, 1 - overlap(left, right));
      }
      if (end < pieces.length) {
        cost += TOUCH_COST * Math.max(0, TOUCH - between(start, end, end + 1) / height);
        cost += OVERLAP_COST * overlap(ink, pieces[end]) ** 2;
        cost += DROP_COST * Math.max(0, drop(ink, pieces[end]) - DROP);
      }
      if (cost < HOPELESS || end - start === 1) groups.push({ start, end, ink, cost });
    }
  }
  return groups;
}

export function cheapest(groups, extraCost) {
  const best = [{ cost: 0, chosen: [] }];
  for (const group of groups) {
    const before = best[group.start] ?? { cost: Infinity };
    const cost = before.cost + group.cost + extraCost(group);
    if (cost < (best[group.end]?.cost ?? Infinity)) {
      best[group.end] = { cost, chosen: [...before.chosen, group] };
    }
  }
  return best.at(-1).chosen;
}

function mergeCertain(line) {
  const tallest = most(line, (piece) => piece.height);
  const bodies = line.filter((p) => p.height >= (p.isFlat ? FLAT_CRUMB : CRUMB) * tallest);
  const parts = new Map(bodies.map((body) => [body, [body]]));
  for (const piece of line.filter((p) => !parts.has(p))) {
    const points = piece.points.filter(([x]) => x <= piece.x + 1e-3);
    const start = new Piece(points.map((point) => [...point, ...point]));
    const nearest = sortedBy(bodies, (body) => Math.abs(body.x - start.x)).slice(0, MAX_PIECES);
    parts.get(minBy(nearest, (body) => start.distance(body))).push(piece);
  }
  return sortedBy(bodies, (body) => body.x).map((body) => merge(parts.get(body)));
}

function cutIfWide(piece) {
  if (piece.width <= WIDE * piece.height || piece.height === 0) return [piece];
  const { segments, height } = piece;
  // The box of the first segment, of the first two, and so on.
  const growing = (segments) => {
    let box = segments[0];
    return segments.map((segment) => {
      const grown = new Piece([box, segment]);
      box = grown.box;
      return grown;
    });
  };
  const [befores, afters] = [growing(segments), growing([...segments].reverse()).reverse()];

  const cuts = [];
  for (let cut = 1; cut < segments.length; cut++) {
    const [before, after] = [befores[cut - 1], afters[cut]];
    const width = Math.min(before.width, after.width) / height;
    const overlap = (before.right - after.left) / height;
    const areTall = Math.min(before.height, after.height) / height > SHORT;
    if (areTall && width > CUT_WIDTH && overlap < CUT_OVERLAP) {
      cuts.push({ cut, cost: overlap - CUT_WIDTH * width });
    }
  }
  if (!cuts.length) return [piece];
  const { cut } = minBy(cuts, ({ cost }) => cost);
  return [new Piece(segments.slice(0, cut)), new Piece(segments.slice(cut))];
}

function overlap(a, b) {
  const shared = Math.min(a.right, b.right) - Math.max(a.left, b.left);
  const slack = SLACK * Math.max(a.height, b.height) + 1e-6;
  return Math.max(0, shared + slack) / (Math.min(a.width, b.width) + slack);
}

function drop(a, b) {
  return Math.min(b.top - a.top, b.bottom - a.bottom) / Math.max(a.height, b.height, 1e-6);
}
