"""TEMPORARY"""

from mnist_app.findings import Finding  # noqa: F401
