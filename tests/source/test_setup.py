import pytest
from hypothesis import given
from hypothesis import strategies as st

from mnist_app.errors import UserError
from mnist_app.runs.shelf import Shelf
from mnist_app.source import modules
from mnist_app.source.setup import MAX_SERIES, Library, Setup, make_requests, split_values

NET = """from torch import nn
class Net(nn.Sequential):
    def __init__(self, drop=0.1, sizes=(3, 3)):
        super().__init__(nn.Flatten(), nn.Dropout(drop), nn.Linear(784, 10))
"""


def request(model="MyModule", **values):
    return make_requests(Setup(model, values=values), Library(Shelf()))[""]


@given(st.integers(1, 9999))
def test_a_decimal_comma_is_a_decimal_point(digits):
    assert request(lr=f"0,{digits:04}").recipe.lr == digits / 10_000


def test_commas_in_other_numbers():
    assert request(train_size="10,000").recipe.train_size == 10_000
    assert (
        "Dropout(0.25)"
        in request("builder", **{"build.dropout": "0,25"}).blueprint.files["built_net.py"]
    )
    arguments = request(
        modules.save(NET, "net"), **{"arg.drop": "0,5", "arg.sizes": "2,5"}
    ).blueprint.arguments
    assert (arguments["drop"], arguments["sizes"]) == ("0.5", "(2, 5)")


@pytest.mark.parametrize("values", [{"lr": "1,000"}, {"lr": "0,1,2"}, {"epochs": "1,5"}])
def test_a_number_that_could_be_misread_is_refused(values):
    with pytest.raises(UserError, match="must be a"):
        request(**values)


@pytest.mark.parametrize("text", ["0,05", "0,1, 0,2", "0.1, 0,01", "0,1 0,2", "0,1;0,2"])
def test_a_decimal_comma_in_a_list_is_refused(text):
    with pytest.raises(UserError, match="with a point"):
        split_values("lr", text)


@pytest.mark.parametrize("text", ["0,10", "0,0.05", "0.1,0.01", "10,0,20", "0, 1, 2"])
def test_a_list_is_split_at_its_commas(text):
    assert split_values("weight_decay", text) == [one.strip() for one in text.split(",")]


def test_a_series_has_a_limit():
    seeds = ", ".join(map(str, range(MAX_SERIES)))
    assert (
        len(make_requests(Setup("MyModule", vary={"seed": seeds}), Library(Shelf()))) == MAX_SERIES
    )
    with pytest.raises(UserError, match="the limit is"):
        make_requests(Setup("MyModule", vary={"seed": f"{seeds}, 99"}), Library(Shelf()))
