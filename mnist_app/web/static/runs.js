// The visitor's runs, kept in IndexedDB. A run holds all that is needed to show it, draw for it
// and download it, so it outlives the export that it was trained on.
import { find } from "../pad/dom.js";
import { settings } from "./rules.js";

/** A change to Run, or to the inputs of its `reader` graph, needs a new format. */
export const FORMAT = 2;

/** @typedef {import("./worker.js").Result
 *   & Pick<import("./rules.js").Model, "layer" | "download" | "source" | "diagram">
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
/** Every tab of this page has the same store, and tells the others when it has changed that. */
const STORE = `mnist-app ${new URL(".", location.href).pathname}`;
export const otherTabs = new BroadcastChannel(STORE);

/** Make `runs` what the store has now. */
export async function restore() {
  const saved = runs.filter((run) => !unsaved.has(run)).map(({ id }) => id);
  /** @type {Run[] | undefined} */
  const kept = await transact("readonly", (store) => store.getAll());
  if (!kept) return;
  const known = await Promise.all(kept.filter((run) => run.format <= FORMAT).map(upgraded));
  const recent = runs.filter(({ id }) => !saved.includes(id)); // the store may not have had these
  runs.length = 0;
  runs.push(...new Map([...known, ...recent].map((run) => [run.id, run])).values());
  for (const run of runs.toReversed()) run.name = ownName(run, runs); // format 1 let two share one
  if (known.length < kept.length) find("#storage").textContent = NEWER;
}

/** Format 1 kept Blobs, which WebKit's private windows refuse, and its source only as a download.
 * @param {any} run @returns {Promise<Run>} */
async function upgraded(run) {
  if (run.format === FORMAT) return run;
  const [weights, reader] = await Promise.all(
    [run.weights, run.reader].map(async (blob) => new Uint8Array(await blob.arrayBuffer())),
  );
  const { file, url } = run.download;
  const model = settings.models.find(({ download }) => download?.url === url);
  const text = file.endsWith(".py")
    ? await (await fetch(url)).text()
    : `# It is in ${file}, below.`;
  return {
    ...run,
    weights,
    reader,
    source: model?.source ?? text,
    diagram: model?.diagram ?? null,
  };
}

/** If another tab has taken its name meanwhile, the run gets the next one. @param {Run} run */
export function keep(run) {
  run.name = ownName(run, runs);
  runs.push(run);
  unsaved.add(run);
  return saveAll();
}

/** @param {Run} run */
export async function forget(run) {
  runs.splice(0, runs.length, ...runs.filter((other) => other.id !== run.id));
  unsaved.delete(run);
  await transact("readwrite", (store) => store.delete(run.id));
  otherTabs.postMessage("changed");
  await saveAll(); // there may be room now
}

async function saveAll() {
  for (const run of unsaved) {
    // In one transaction, so that no other tab can take the name in between.
    const isSaved = await transact("readwrite", async (store) => {
      run.name = ownName(run, await outcome(store.getAll()));
      return store.put(run);
    });
    if (!isSaved) return;
    unsaved.delete(run);
    otherTabs.postMessage("changed");
  }
}

/** @param {string} stem @param {Run[]} others */
export function freeName(stem, others = runs) {
  const taken = [settings.run, ...others].map(({ name }) => name);
  let number = 1;
  while (taken.includes(`${stem}-${number}`)) number += 1;
  return `${stem}-${number}`;
}

/** @param {Run} run @param {Run[]} others */
function ownName({ id, name }, others) {
  const isTaken = others.some((other) => other.name === name && other.id !== id);
  return isTaken ? freeName(name.replace(/-\d+$/, ""), [...others, ...runs]) : name;
}

/** @param {Run} run */
export const scoreOf = ({ scores }) =>
  scores
    ? `${(100 * scores.accuracy).toFixed(2)}% on ${scores.count.toLocaleString("en")} test images`
    : "no test score, as its answers are not numbers";

/** If it fails, the page says so, and the runs live on in memory.
 * @param {IDBTransactionMode} mode
 * @param {(store: IDBObjectStore) => IDBRequest | Promise<IDBRequest>} act */
async function transact(mode, act) {
  /** @type {IDBDatabase | undefined} */
  let database;
  try {
    const opening = indexedDB.open(STORE);
    opening.onupgradeneeded = () => opening.result.createObjectStore("runs", { keyPath: "id" });
    database = await outcome(opening);
    const transaction = database.transaction("runs", mode);
    const request = await act(transaction.objectStore("runs"));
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

/** @template T @param {IDBRequest<T>} request @returns {Promise<T>} */
const outcome = (request) =>
  new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });
