// What a reading found, painted over the pad. A box is [left, top, right, bottom].

const BOX_COLOUR = "#6366f1";
const UNREAD_COLOUR = "#d97706";
const TAG_HEIGHT = 16;

function grownBox(box, margin) {
  return box.map((edge, index) => edge + (index < 2 ? -margin : margin));
}

// Unread ink gets a dashed box. A picture's digits get boxes; on a drawing, a line under the
// selected digit is enough.
function paintBoxes(context, onScreen, { digits, unread }, selected, isPicture) {
  const place = (box) => grownBox(onScreen(box), isPicture ? 3 : 12);
  const [boxes, strays] = [digits.map(({ box }) => place(box)), unread.map(place)];
  const taken = [...boxes, ...strays];

  function outline(box, text, colour, width, dashes) {
    Object.assign(context, { strokeStyle: colour, lineWidth: width }).setLineDash(dashes);
    context.strokeRect(box[0], box[1], box[2] - box[0], box[3] - box[1]);
    paintTag(context, box, text, colour, taken);
  }

  strays.forEach((box) => outline(box, "unread", UNREAD_COLOUR, 1.5, [5, 4]));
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

// A tag goes above its box, or else below. Where both would cover something, it is left out.
function paintTag(context, [left, top, , bottom], text, colour, taken) {
  context.font = "bold 12px system-ui, sans-serif";
  const right = left + context.measureText(text).width + 8;
  const covers = (a, b) => a[0] < b[2] && b[0] < a[2] && a[1] < b[3] && b[1] < a[3];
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

// The index of the digit at a point, or -1. Of boxes within boxes, the smallest counts.
function digitAt(digits, x, y) {
  const size = ([left, top, right, bottom]) => Math.max(right - left, bottom - top);
  const holds = ([left, top, right, bottom]) => left <= x && x <= right && top <= y && y <= bottom;
  const hits = digits.filter(({ box }) => holds(grownBox(box, size(box) / 8)));
  return digits.indexOf(hits.sort((a, b) => size(a.box) - size(b.box))[0]);
}
