// Changes to collections. Each is one step, and Take back undoes the last step and nothing else.
import * as app from "../app/app.js";

/** `undo` goes to the server. `before` and `after` are the names of the classes.
 * Until the reply comes, `undo` is only the change's name, by which the server can be asked again.
 * @typedef {{collection: string, undo: object[] | string, before: string[], after: string[]}} Step */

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
      const [earlier, change] = [this.#steps, app.randomName()];
      // Kept first, as the server may make a change whose reply is lost, such as by a reload.
      const step = { collection, undo: change, before: [], after: [] };
      this.#keep([...earlier, step]);
      const reply = await this.#post(step, route, body);
      const before = namedIn(collection);
      const after = name(collection, rename(before, reply));
      const joined = joinsLast && Array.isArray(earlier.at(-1)?.undo) ? earlier.pop() : null;
      const undo = [...(reply.undo ?? []), ...(joined?.undo ?? [])];
      this.#keep([...earlier, { collection, undo, before, after }]);
      return reply;
    });
  }

  /** Resolves to the number of drawings that another tab has changed since, and so were left.
   * @param {string} collection */
  takeBack(collection) {
    return this.#inTurn(async () => {
      const step = this.#steps.findLast((step) => step.collection === collection);
      if (!step) throw new Error("There is nothing to take back.");
      const { before, after } = step;
      const undo = Array.isArray(step.undo) ? step.undo : await this.#post(step, "undo-of");
      const reply = await app.post("collect", { changes: undo }, { collection });
      const now = namedIn(collection);
      const kept = before.filter((label) => now.includes(label) || !after.includes(label));
      name(collection, [...kept, ...now.filter((label) => !after.includes(label))]);
      this.#drop(step);
      return undo.length - reply.undo.length;
    });
  }

  /** Ask about a step that has had no reply. One that the server refuses is no step.
   * @param {Step} step @param {string} route @param {unknown} [body] */
  #post(step, route, body) {
    const details = { collection: step.collection, change: String(step.undo) };
    return app.post(route, body, details).catch((error) => {
      if (error.cause < 500) this.#drop(step);
      throw error;
    });
  }

  /** Changes must arrive in the order that they were made.
   * @template T @param {() => Promise<T>} work */
  #inTurn(work) {
    const done = this.settled.then(work);
    this.settled = done.catch(() => {});
    return done;
  }

  /** @param {Step} step */
  #drop(step) {
    this.#keep(this.#steps.filter((other) => other !== step));
  }

  /** @param {Step[]} steps */
  #keep(steps) {
    this.#steps = steps;
    app.inTab.set("steps", null); // if there is no room, an older list must not stay
    if (JSON.stringify(steps).length < MAX_KEPT) app.inTab.set("steps", steps);
  }
}
