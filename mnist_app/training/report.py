"""What a model's answers on the test set say about it."""

from typing import Any

from sklearn.metrics import classification_report, confusion_matrix
from torch import Tensor

from mnist_app.runs.record import Mistake

MISTAKES_KEPT = 20


def report(probabilities: Tensor, labels: Tensor) -> dict[str, Any]:
    """The fields of a Run that describe its test scores."""
    confidence, guesses = probabilities.max(dim=1)
    truth, said = labels.numpy(), guesses.numpy()
    rows = classification_report(truth, said, output_dict=True, zero_division=0)
    wrong = (guesses != labels).nonzero().flatten()
    boldest = wrong[confidence[wrong].argsort(descending=True)][:MISTAKES_KEPT].tolist()
    return {
        "test_accuracy": rows.pop("accuracy"),
        "report": rows,
        "confusion": confusion_matrix(truth, said).tolist(),
        "mistakes": [
            Mistake(i, int(labels[i]), int(guesses[i]), round(float(confidence[i]), 4))
            for i in boldest
        ],
    }
