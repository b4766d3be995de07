import numpy as np
import pytest
from sklearn.metrics import classification_report, confusion_matrix

from mnist_app.figures import result


@pytest.mark.parametrize("seed", range(3))
def test_the_classification_report_is_scikit_learns(run_with, seed):
    labels, guesses = np.random.default_rng(seed).integers(0, [[7], [8]], (2, 60))
    run = run_with(0).with_(confusion=confusion_matrix(labels, guesses, labels=range(10)).tolist())
    ours = result.class_table(run).set_index("class")
    theirs = classification_report(labels, guesses, output_dict=True, zero_division=0)
    del theirs["accuracy"]
    for name, row in theirs.items():
        assert ours.loc[name.replace("avg", "average")].tolist() == pytest.approx([*row.values()])
