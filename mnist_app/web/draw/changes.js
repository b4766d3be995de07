// Changes to collections. Each is one step, and Take back undoes the last step and nothing else.
import * as app from "../app/app.js";

/** `undo` goes to the server. `before` and `after` are the names of the classes.
 * @typedef {{collection: string, undo: object[], before: string[], after: string[]}} Step */

const MAX_KEPT = 1e6; // letters; more could leave no room for the editor's drafts

/** A class with no drawing is in no file, so the browser keeps the names that were typed.
 * @param {string} collection @returns {string[]} */
export const namedIn = (collection) => app.inBrowser.get(`classes-${collection}`) ?? [];

/** @param {string} collection @param {string[]} labels */
const name = (collection, labels) =>
  app.inBrowser.set(`classes-${collection}`, [...new Set(labels)]);

export class Changes {
  /** Resolves once every change so far has been answered. @type {Promise<unknown>} */
  settled = Promise.resolve();
  /** The newest last. @type {Step[]} */
  #steps = app.inTab.get("steps") ?? [];

  /** Resolves to the server's reply. Even a change that changes nothing is a step, or Take back
   * would undo the one before it.
   * @param {string} collection @param {string} route @param {unknown} body
   * @param {{rename?: (named: string[], reply: any) => string[], joinsLast?: boolean}} options */
  make(collection, route, body, { rename = (named) => named, joinsLast = false } = {}) {
    return this.#inTurn(async () => {
      const reply = await app.post(route, body, { collection });
      const before = namedIn(collection);
      const after = name(collection, rename(before, reply));
      const joined = joinsLast ? this.#steps.pop() : null;
      const undo = [...(reply.undo ?? []), ...(joined?.undo ?? [])];
      this.#keep([...this.#steps, { collection, undo, before, after }]);
      return reply;
    });
  }

  /** Resolves to the number of drawings that another tab has changed since, and so were left.
   * @param {string} collection */
  takeBack(collection) {
    return this.#inTurn(async () => {
      const step = this.#steps.findLast((step) => step.collection === collection);
      if (!step) throw new Error("There is nothing to take back.");
      const { undo, before, after } = step;
      const reply = await app.post("collect", { changes: undo }, { collection });
      const now = namedIn(collection);
      const kept = before.filter((label) => now.includes(label) || !after.includes(label));
      name(collection, [...kept, ...now.filter((label) => !after.includes(label))]);
      this.#keep(this.#steps.filter((other) => other !== step));
      return undo.length - reply.undo.length;
    });
  }

  /** Changes must arrive in the order that they were made.
   * @template T @param {() => Promise<T>} work */
  #inTurn(work) {
    const done = this.settled.then(work);
    this.settled = done.catch(() => {});
    return done;
  }

  /** @param {Step[]} steps */
  #keep(steps) {
    this.#steps = steps;
    app.inTab.set("steps", null); // if there is no room, an older list must not stay
    if (JSON.stringify(steps).length < MAX_KEPT) app.inTab.set("steps", steps);
  }
}
