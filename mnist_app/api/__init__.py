"""The Python calls. Each is a thin shell over the functions that the page and commands use."""
