"""Try a module on a few batches, and say what is wrong."""
