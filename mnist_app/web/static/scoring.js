// A copy of training/calibration.py, and of the measures in curves.py and scoring.py.

/** @typedef {Float32Array[]} Logits a row for each image */

const TEMPERATURES = Array.from({ length: 57 }, (_, n) => 10 ** (-0.7 + (1.4 * n) / 56));

/** @param {Float32Array} row */
export const argmax = (row) => row.indexOf(Math.max(...row));

/** Plain cross-entropy and accuracy. @param {Logits} logits @param {Uint8Array} labels */
export function measure(logits, labels) {
  const right = logits.filter((row, n) => argmax(row) === labels[n]);
  return [crossEntropy(logits, labels, 1), right.length / logits.length];
}

/** The temperature and the threshold that fit these validation logits.
 * @param {Logits} logits @param {Uint8Array} labels @param {number} unsureShare */
export function calibrate(logits, labels, unsureShare) {
  const losses = TEMPERATURES.map((t) => crossEntropy(logits, labels, t));
  const temperature = TEMPERATURES[losses.indexOf(Math.min(...losses))];
  const sorted = logits.map((row) => confidence(row, temperature)).sort((a, b) => a - b);
  const place = unsureShare * (sorted.length - 1);
  const [below, above] = [sorted[Math.floor(place)], sorted[Math.ceil(place)]];
  const quantile = below + (above - below) * (place % 1);
  return { temperature, threshold: Math.min(Math.max(quantile, 0.5), 0.9) };
}

/** The confusion matrix, and every mistake, the most confident first.
 * @param {Logits} logits @param {Uint8Array} labels @param {number} temperature */
export function tested(logits, labels, temperature) {
  const confusion = Array.from(logits[0], () => Array.from(logits[0], () => 0));
  const mistakes = [];
  for (const [row, its] of logits.entries()) {
    const [label, guess] = [labels[row], argmax(its)];
    confusion[label][guess] += 1;
    if (guess !== label)
      mistakes.push({ row, label, guess, confidence: confidence(its, temperature) });
  }
  return { confusion, mistakes: mistakes.sort((a, b) => b.confidence - a.confidence) };
}

/** @param {Float32Array} row @param {number} temperature */
export function softmax(row, temperature) {
  const total = logSumExp(row, temperature);
  return Array.from(row, (logit) => Math.exp(logit / temperature - total));
}

/** @param {Float32Array} row @param {number} temperature */
const confidence = (row, temperature) => Math.max(...softmax(row, temperature));

/** @param {Logits} logits @param {Uint8Array} labels @param {number} t the temperature */
function crossEntropy(logits, labels, t) {
  const sum = logits.reduce((sum, row, n) => sum + logSumExp(row, t) - row[labels[n]] / t, 0);
  return sum / logits.length;
}

/** @param {Float32Array} row @param {number} t the temperature */
function logSumExp(row, t) {
  const top = row.reduce((a, b) => Math.max(a, b));
  return top / t + Math.log(row.reduce((sum, logit) => sum + Math.exp((logit - top) / t), 0));
}
