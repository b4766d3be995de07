"""A learner's own data: collections, stroke files, CSV files and folders of pictures."""
