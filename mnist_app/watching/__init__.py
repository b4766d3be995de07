"""Watch a learner's own training loop from outside, and change nothing in it."""
