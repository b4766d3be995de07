"""Work in child processes, and the queue for it."""
