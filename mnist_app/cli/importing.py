"""`mnist-app import`: make a run of weights that were trained elsewhere."""
