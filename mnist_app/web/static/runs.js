// The visitor's runs, kept in IndexedDB. A run holds all that is needed to show it, draw for it
// and download it, so it outlives the export that it was trained on.
import { find } from "../pad/dom.js";
import { settings } from "./rules.js";

/** A change to Run, or to the inputs of its `reader` graph, needs a new format. */
export const FORMAT = 1;

/** @typedef {import("./worker.js").Result & Pick<import("./rules.js").Model, "layer" | "download">
 *   & {format: number, id: string, name: string, recipe: import("./loop.js").Recipe,
 *   state: {name: string, key: string | string[]}[]}} Run */

const BLOCKED =
  "This browser does not let the page keep runs, so they go when you leave it. " +
  "Download the weights to keep one.";
const FULL =
  "The browser’s storage is full, so this run goes when you leave the page. " +
  "Download its weights, and delete some runs to make room.";
const NEWER = "Some runs here were made by a newer version of this page, and are not shown.";

/** Oldest first. @type {Run[]} */
export const runs = [];
/** @type {Set<Run>} */
const unsaved = new Set();

export async function restore() {
  /** @type {Run[]} */
  const kept = (await transact("readonly", (store) => store.getAll())) ?? [];
  runs.unshift(...kept.filter((run) => run.format === FORMAT));
  if (kept.some((run) => run.format > FORMAT)) find("#storage").textContent = NEWER;
}

/** @param {Run} run */
export function keep(run) {
  runs.push(run);
  unsaved.add(run);
  return saveAll();
}

/** @param {Run} run */
export async function forget(run) {
  runs.splice(runs.indexOf(run), 1);
  unsaved.delete(run);
  await transact("readwrite", (store) => store.delete(run.id));
  await saveAll(); // there may be room now
}

async function saveAll() {
  for (const run of unsaved) {
    if (!(await transact("readwrite", (store) => store.put(run)))) return;
    unsaved.delete(run);
  }
}

/** @param {string} stem */
export function freeName(stem) {
  const taken = [settings.run, ...runs].map(({ name }) => name);
  let number = 1;
  while (taken.includes(`${stem}-${number}`)) number += 1;
  return `${stem}-${number}`;
}

/** @param {Run} run */
export const scoreOf = ({ scores }) =>
  scores
    ? `${(100 * scores.accuracy).toFixed(2)}% on ${scores.count.toLocaleString("en")} test images`
    : "no test score, as its answers are not numbers";

/** If it fails, the page says so, and the runs live on in memory.
 * @param {IDBTransactionMode} mode @param {(store: IDBObjectStore) => IDBRequest} act */
async function transact(mode, act) {
  /** @type {IDBDatabase | undefined} */
  let database;
  try {
    const opening = indexedDB.open(`mnist-app ${new URL(".", location.href).pathname}`);
    opening.onupgradeneeded = () => opening.result.createObjectStore("runs", { keyPath: "id" });
    await new Promise((resolve, reject) => {
      Object.assign(opening, { onsuccess: resolve, onerror: () => reject(opening.error) });
    });
    database = opening.result;
    const transaction = database.transaction("runs", mode);
    const request = act(transaction.objectStore("runs"));
    await new Promise((resolve, reject) => {
      Object.assign(transaction, { oncomplete: resolve, onabort: () => reject(transaction.error) });
    });
    find("#storage").textContent = "";
    return request.result;
  } catch (error) {
    const isFull = error instanceof Error && error.name === "QuotaExceededError";
    find("#storage").textContent = isFull ? FULL : BLOCKED;
  } finally {
    database?.close();
  }
}
