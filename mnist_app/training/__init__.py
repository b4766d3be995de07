"""From a module and a recipe to a trained, scored run."""
