"""The still figures of a report, drawn with Matplotlib."""
