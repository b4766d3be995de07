"""Learners' own modules: finding them, checking them, building them."""
