"""Strokes, and the pen that makes one 28×28 image of them."""
