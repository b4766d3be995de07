import pytest
from hypothesis import given
from hypothesis import strategies as st

from mnist_app.checkup.examine import check
from mnist_app.errors import UserError
from mnist_app.source.builder import CHOICES, Design

sizes = st.lists(st.integers(2, 12), max_size=4).map(lambda numbers: ", ".join(map(str, numbers)))
choices = {name: st.sampled_from(options) for name, options in CHOICES.items()}
designs = st.builds(Design, sizes, sizes, dropout=st.sampled_from(["0", "0.3"]), **choices)


@pytest.mark.slow
@given(designs, st.integers(2, 100))
def test_every_design_passes_the_check_up(design, classes):
    checkup = check(design.blueprint(classes), classes)
    is_a_lesson = design.activation == "none" or design.init != "default"
    assert not (checkup.errors if is_a_lesson else checkup.findings)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"channels": "8); import os #"}, "Convolution channels"),
        ({"hidden": "0"}, "Hidden sizes"),
        ({"activation": "ReLU(), print"}, "Activation"),
        ({"pooling": "maxi"}, "Pooling"),
        ({"dropout": "nan"}, "Dropout"),
        ({"channels": "256", "pooling": "none", "hidden": "2048"}, "limit"),
    ],
)
def test_bad_designs_are_refused(fields, cause):
    with pytest.raises(UserError, match=cause):
        Design(**fields).blueprint()
