"""Ink and a run in, an answer out."""
