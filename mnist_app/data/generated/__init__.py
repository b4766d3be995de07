"""Digits and scribbles made from stroke templates."""
