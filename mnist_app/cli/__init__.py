"""The command line."""

from mnist_app.cli.grammar import main

__all__ = ["main"]
