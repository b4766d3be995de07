import csv
import io
import json
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mnist_app.custom.builder import TITLES
from mnist_app.custom.data import sources
from mnist_app.errors import UserError
from mnist_app.hosting.access import Offered
from mnist_app.hosting.site import Site
from mnist_app.runs import store
from mnist_app.runs.recipe import SETTINGS
from mnist_app.runs.shelf import shipped
from mnist_app.ui.routes import Call
from mnist_app.ui.train import actions
from mnist_app.ui.train.form import form_for
from mnist_app.ui.train.setup import Setup
from mnist_app.ui.train.state import Check, state
from tests.client import SECTIONS
from tests.runs.making import OUTLINES, carry_out, drawing_file, request_for
from tests.support import ROOT

MARKUP = "=<img src=x>"


@pytest.fixture(autouse=True)
def no_check_ups(monkeypatch):
    monkeypatch.setattr("mnist_app.ui.train.state._check", lambda call, form: Check())


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path)


def call(site, **body):
    return Call(site, json.dumps(body).encode(), {})


def setup(site, typed):
    return Setup(call(site), typed)


def test_switching_model_keeps_what_was_typed_and_changes_the_rest(site):
    fields = form_for(setup(site, {"model": "MyModule", "epochs": "7"})).fields
    assert [fields[key].value for key in ("epochs", "lr", "optimizer")] == ["7", "0.01", "sgd"]
    fields = form_for(setup(site, {"model": "QuickNet", "epochs": "7", "optimizer": "adam"})).fields
    assert [fields[key].value for key in ("epochs", "styles", "weight_decay")] == ["7", "true", "0"]


def test_a_renamed_class_stays_chosen(tmp_path):
    source = (ROOT / "examples/my_net.py").read_text()
    file = tmp_path / "net.py"
    file.write_text(source + source.replace("Net", "Other"))
    site, typed = Site(tmp_path, Offered([file])), {"model": "net.py:Net", "arg.channels": "4"}
    assert setup(site, typed).request().blueprint.class_name == "Net"
    for name in ("Better", "Best"):
        file.write_text(source.replace("Net", name) + source.replace("Net", "Other"))
        blueprint = setup(site, typed).request().blueprint
        assert (blueprint.class_name, blueprint.arguments["channels"]) == (name, "4")


def test_a_page_can_name_only_the_data_that_is_offered(tmp_path):
    offered, other = (drawing_file(tmp_path / f"{name}.jsonl") for name in ("offered", "other"))
    site = Site(tmp_path, Offered(data=[offered]))
    assert len(setup(site, {"data": "mnist,offered.jsonl"}).dataset().classes) == 13
    for name in (str(other), "other.jsonl", "collection:../../other"):
        with pytest.raises(UserError, match="There is no"):
            setup(site, {"data": name}).dataset()


KEYS = ["model", "data", "from", "vary", "values", "arg.channels", *SETTINGS]
KEYS += [f"build.{name}" for name in TITLES]
TEXTS = ["", "builder", "DigitNet", "run:QuickNet", "fashion", "lr", "3", "-1", "nan", ",", MARKUP]


@given(st.dictionaries(st.sampled_from(KEYS), st.sampled_from(TEXTS), max_size=4))
def test_any_link_gives_a_page_in_which_its_text_stays_text(tmp_path_factory, typed):
    site = Site(tmp_path_factory.getbasetemp())
    shown = state(call(site, setup=typed, open=["source"]))
    assert "<img" not in shown["html"] and not shown["busy"]


@pytest.mark.slow
def test_class_names_stay_text_in_every_panel(site, tmp_path):
    shapes = {MARKUP: [OUTLINES["star"]], "{{ 7*7 }}": [OUTLINES["house"]]}
    dataset = sources.load([str(drawing_file(tmp_path / "=cmd.jsonl", shapes, each=16))])
    name = carry_out(request_for("MyModule", dataset, epochs=1, lr=1e-9)).name
    html = state(call(site, shown=[name], open=SECTIONS))["html"]
    assert "=&lt;img src=x&gt;" in html and "{{ 7*7 }}" in html and "<img src=x" not in html
    assert "on only 4 test images" in html
    [row] = csv.DictReader(io.StringIO(actions.table(call(site, shown=[name]))))
    assert (row["Data"], row["hidden_size"]) == ("'=cmd.jsonl", "20")


@pytest.mark.slow
@pytest.mark.parametrize(
    "typed",
    [
        {"model": "MyModule", "arg.hidden_size": "5", "optimizer": "adam", "weight_decay": "0.1"},
        {"model": "builder", "build.channels": "", "build.init": "zeros", "data": "collection:c"},
        {"from": "NeuralNetwork", "seed": "4"},
    ],
)
def test_use_these_settings_repeats_a_run(site, home, typed):
    collection = drawing_file(home / "collections/c.jsonl")
    first = setup(site, typed | {"epochs": "1", "train_size": "12"}).request()
    name = carry_out(first).name
    collection.unlink()
    again = setup(site, actions.settings(call(site, run=name))).request()
    assert (again.blueprint.files, again.recipe) == (first.blueprint.files, first.recipe)
    assert again.blueprint.arguments == first.blueprint.arguments
    assert (again.parent and again.parent.run.id) == (first.parent and first.parent.run.id)
    assert again.dataset.train.images.equal(first.dataset.train.images)


def test_a_run_whose_file_is_gone_can_still_be_repeated(site, home):
    old = shutil.copytree(ROOT / "tests/runs/format-1/two-files", home / "runs/old")
    request = setup(site, actions.settings(call(site, run="old"))).request()
    assert request.blueprint.files == store.blueprint_of(old).files
    assert request.recipe == store.read(old).recipe


def test_a_comparison_shows_what_differs_on_an_axis_that_suits_both(site):
    shown = state(call(site, shown=["QuickNet", "DigitNet", "deleted"]))
    differing = shown["html"].partition('id="comparison"')[2].partition("</table>")[0]
    assert ">hidden_size<" in differing and ">Epochs<" in differing and ">Seed<" not in differing
    assert shown["figures"][0]["layout"]["xaxis"]["type"] == "log"
    assert min(x for line in shown["figures"][0]["data"] for x in line["x"]) > 0


def test_only_ones_own_runs_offer_delete(site, home):
    shutil.copytree(shipped()["MyModule"], home / "runs/mine")
    html = state(call(site, open=["runs"]))["html"]
    assert html.count('data-action="delete"') == html.count("Delete mine") == 1
