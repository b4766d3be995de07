"""A module's training step as ONNX graphs, which `web/static/stepper.js` runs in a browser."""

from mnist_app.sharing.graphs.export import Trainable, trainable

__all__ = ["Trainable", "trainable"]
