from mnist_app.figures import learning
from mnist_app.runs.record import Epoch


def test_each_split_has_a_line_of_what_was_measured():
    first = Epoch(epoch=1, training_loss=0.9, training_accuracy=0.7, validation_loss=0.8)
    last = Epoch(epoch=2, training_loss=0.5, training_accuracy=0.8, test_loss=0.6)
    table = learning.epoch_table([first, last])
    assert [*table] == [
        "epoch",
        "training_loss",
        "training_accuracy",
        "validation_loss",
        "test_loss",
    ]
    loss, accuracy = learning.by_epoch("Net", table).axes
    assert {line.get_label(): line.get_xydata().tolist() for line in loss.lines} == {
        "training": [[1, 0.9], [2, 0.5]],
        "validation": [[1, 0.8]],
        "test": [[2, 0.6]],
    }
    assert [line.get_ydata().tolist() for line in accuracy.lines] == [[0.7, 0.8]]


def test_a_model_without_classes_has_no_empty_plot_of_accuracy():
    table = learning.epoch_table([Epoch(epoch=1, training_loss=-3)])
    [loss] = learning.by_epoch("Net", table).axes
    assert loss.get_yscale() == "linear"
