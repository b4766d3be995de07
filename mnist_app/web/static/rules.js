// What the export writes in the page. `rules` are the constants of the Python modules that these
// scripts copy.
import { find } from "../pad/dom.js";

/**
 * @typedef {object} Model one that the Train tab offers; see sharing/static_training.py
 * @property {string} name
 * @property {string} title
 * @property {string} source
 * @property {import("../figures/network.js").Diagram | null} diagram
 * @property {import("./loop.js").Recipe} recipe
 * @property {Record<string, number>} decays the weight decay for each optimiser
 * @property {string[]} notes
 * @property {string} problem why it cannot train here; if it is empty, the rest is there too
 * @property {string} folder
 * @property {Record<string, string>} hashes of its files, so that a damaged one is named
 * @property {any} manifest
 * @property {string} layer
 * @property {{file: string, url: string, model: string, scaling: string}} download
 *
 * @typedef {object} Settings
 * @property {{name: string, score: string, classes: string[], ink: boolean,
 *   warning: string | null, threshold: number, readsNumbers: boolean}} run
 * @property {Parameters<typeof import("./files.js").fetchRuntime>[0]} runtime
 * @property {Record<string, Record<string, number>>} rules
 * @property {Model[]} models
 * @property {Record<string, {title: string, least: number, most: number, whole: boolean}>} limits
 * @property {{files: Record<string, string[]>, sizes: Record<string, number>,
 *   imagesPerFile: number}} mnist
 * @property {string} worker an expression: the promise of worker.js
 */

/** @type {Settings} */
export const settings = JSON.parse(find("#settings").textContent ?? "");
export default settings.rules;
