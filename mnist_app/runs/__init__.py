"""A model's blueprint and recipe, and trained runs on disk."""
