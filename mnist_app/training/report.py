"""Precision and recall for each class, from a run's confusion matrix."""

import numpy as np

from mnist_app.runs.record import Run


def report(run: Run) -> list[tuple[str, float, float, float, int]]:
    """A row for each class: its name, precision, recall, F1 score and number of test images."""
    from sklearn.metrics import precision_recall_fscore_support  # takes a second to import

    counts = np.array(run.confusion)
    labels, guesses = np.indices(counts.shape).reshape(2, -1)
    *rates, support = precision_recall_fscore_support(
        labels, guesses, average=None, sample_weight=counts.flatten(), zero_division=0
    )
    columns = [rate.tolist() for rate in rates]
    return list(zip(run.classes, *columns, support.astype(int).tolist(), strict=True))
