"""The rules that name a mistake in a module or a loop."""
