"""Find a model in a learner's files, without running them."""
