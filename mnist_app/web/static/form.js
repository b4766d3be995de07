// The Train tab's settings. An empty field has its default, which shows in grey.
import { find } from "../pad/dom.js";
import { settings } from "./rules.js";

/** @import { Recipe } from "./loop.js" */
/** @import { Model } from "./rules.js" */

/** @param {string} id */
export const field = (id) => /** @type {HTMLInputElement} */ (find(`#${id}`));

const NUMBERS = /** @type {const} */ (["epochs", "lr", "train_size", "seed"]);

/** @param {Model} model */
export function showModel({ recipe, notes, problem }) {
  for (const name of NUMBERS) field(name).placeholder = `${recipe[name]}`;
  find("#optimizer option").textContent = `Default (${recipe.optimizer})`;
  find("#notes").textContent = notes.join(" ");
  find("#problems").textContent = problem;
}

/** Throws an Error that names the bad setting, as runs/recipe.py does.
 * @param {Model} model @returns {Recipe} */
export function recipeOf(model) {
  const optimizer = field("optimizer").value || model.recipe.optimizer;
  const recipe = { ...model.recipe, optimizer, weight_decay: model.decays[optimizer] };
  for (const name of NUMBERS) {
    const { title, least, most, whole } = settings.limits[name];
    const value = Number(field(name).value.trim() || recipe[name]);
    if (!Number.isFinite(value) || (whole && !Number.isInteger(value)))
      throw new Error(`${title} must be a ${whole ? "whole " : ""}number.`);
    if (value < least) throw new Error(`${title} must be at least ${least}.`);
    if (value > most) throw new Error(`${title} must be at most ${most.toLocaleString("en")}.`);
    recipe[name] = value;
  }
  return recipe;
}

/** @param {Recipe} recipe */
export const summary = (recipe) =>
  [
    `${recipe.epochs} ep`,
    `${recipe.optimizer} ${recipe.lr}`,
    `batch ${recipe.batch_size}`,
    recipe.schedule,
    `decay ${recipe.weight_decay}`,
    `${recipe.train_size.toLocaleString("en")} images`,
    `seed ${recipe.seed}`,
  ].join(", ");
