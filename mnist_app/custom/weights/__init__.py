"""Make a run of weights that were trained elsewhere."""
