import pytest
from hypothesis import given
from hypothesis import strategies as st

from mnist_app.custom.builder import ACTIVATIONS, POOLINGS, Design
from mnist_app.custom.checkup.examine import check
from mnist_app.errors import UserError

sizes = st.lists(st.integers(2, 12), max_size=4).map(lambda numbers: ", ".join(map(str, numbers)))
choices = st.sampled_from


@given(
    st.builds(
        Design,
        sizes,
        sizes,
        choices(ACTIVATIONS),
        choices(list(POOLINGS)),
        st.booleans(),
        choices([0, 0.3]),
    )
)
def test_every_design_passes_the_check_up(design):
    assert check(design.blueprint()).findings == []


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"channels": "8); import os #"}, "Convolution channels"),
        ({"hidden": "0"}, "Hidden sizes"),
        ({"activation": "ReLU(), print"}, "Activation"),
        ({"pooling": ["max"]}, "Pooling"),
        ({"dropout": float("nan")}, "Dropout"),
        ({"channels": "256", "pooling": "none", "hidden": "2048"}, "limit"),
    ],
)
def test_bad_designs_are_refused(fields, cause):
    with pytest.raises(UserError, match=cause):
        Design(**fields).blueprint()
