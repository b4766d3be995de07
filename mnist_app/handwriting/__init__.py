"""Numbers and pictures: lines, marks, grouping and tracing."""
