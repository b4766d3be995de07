"""Exports, and publishing them as Hugging Face Spaces."""
