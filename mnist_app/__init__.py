"""Train a PyTorch module on MNIST, then draw digits for it."""
