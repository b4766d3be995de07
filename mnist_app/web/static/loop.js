// A copy of training/loop.py and batches.py. The step itself is an ONNX graph, traced in Python.
import { imageOf, PIXELS } from "./mnist.js";

/** @typedef {{epochs: number, lr: number, batch_size: number, optimizer: string, schedule: string,
 *   weight_decay: number, train_size: number, seed: number}} Recipe */

/** @param {Recipe} recipe */
export const stepsAnEpoch = (recipe) => Math.ceil(recipe.train_size / recipe.batch_size);

/** Train, pausing after each step so that the caller can watch.
 * @param {import("./stepper.js").Stepper} stepper @param {import("./mnist.js").Split} train
 * @param {Recipe} recipe */
export async function* fit(stepper, train, recipe) {
  const random = generator(recipe.seed);
  const order = Uint32Array.from(train.labels.keys());
  const images = new Uint8Array(recipe.batch_size * PIXELS);
  const labels = new Int32Array(recipe.batch_size);
  const total = recipe.epochs * stepsAnEpoch(recipe);
  let done = 0;

  while (done < total) {
    shuffle(order, random);
    for (let start = 0; start < order.length; start += recipe.batch_size) {
      for (const place of labels.keys()) {
        // The graph takes only full batches, so the last is filled up from the first.
        const row = order[(start + place) % order.length];
        images.set(imageOf(train, row), place * PIXELS);
        labels[place] = train.labels[row];
      }
      const rate = learningRate(recipe, (done + 0.5) / total);
      const { loss, correct } = await stepper.step(images, labels, rate);
      done += 1;
      yield { done, loss, accuracy: correct / labels.length };
    }
  }
}

/** One cycle climbs for the first fifth of training, then falls to zero.
 * @param {Recipe} recipe @param {number} progress */
export function learningRate({ lr, schedule }, progress) {
  return schedule === "constant" ? lr : lr * Math.min(progress / 0.2, (1 - progress) / 0.8);
}

/** @param {Uint32Array} order @param {() => number} random */
function shuffle(order, random) {
  for (let i = order.length - 1; i > 0; i--) {
    const j = Math.floor(random() * (i + 1));
    [order[i], order[j]] = [order[j], order[i]];
  }
}

/** Numbers in 0..1, since Math.random takes no seed. @param {number} state */
function generator(state) {
  return () => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return state / 2 ** 32;
  };
}
