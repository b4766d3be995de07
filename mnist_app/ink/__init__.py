"""Strokes and pictures become 28×28 digits. Nothing here knows about models."""
