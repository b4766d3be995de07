import asyncio
import csv
import io
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mnist_app.datafiles import sources
from mnist_app.errors import UserError
from mnist_app.hosting.access import Offered
from mnist_app.hosting.site import Site
from mnist_app.runs import store
from mnist_app.runs.recipe import SETTINGS
from mnist_app.runs.shelf import Shelf, shipped
from mnist_app.source import modules
from mnist_app.source.builder import TITLES
from mnist_app.ui.events import Caller
from mnist_app.ui.train import actions, editor, form, setups, tables
from tests.runs.making import OUTLINES, carry_out, drawing_file, request_for
from tests.support import ROOT

MARKUP = "=<img src=x>"


def owner(folder, *offered, **options):
    site = Site(folder, Offered(*offered, **options))
    return Caller(site, "", site.key, "page")


def request(caller, typed):
    return setups.requests_of(typed, caller.access)[""]


def test_the_defaults_follow_the_model_and_the_optimiser(caller):
    fields, arguments = form.describe({}, caller.access)
    assert (fields["lr"]["placeholder"], arguments["hidden_size"]) == ("0.01", "20")
    assert fields["optimizer"]["choices"][0] == ("Default (sgd)", "")
    fields, _ = form.describe({"model": "QuickNet", "optimizer": "adam"}, caller.access)
    assert [fields[key]["placeholder"] for key in ("epochs", "weight_decay")] == ["1", "0"]
    assert not any("value" in update for update in fields.values())


def test_no_data_moves_in_its_list_when_the_model_changes(caller):
    def titles(typed):
        return [title for title, _ in form.describe(typed, caller.access)[0]["data"]["choices"]]

    assert titles({"from": "MyModule"}) == [*titles({}), "What it was trained on"]


def test_a_renamed_class_stays_chosen(tmp_path):
    source = (ROOT / "examples/my_net.py").read_text()
    file = tmp_path / "net.py"
    file.write_text(source + source.replace("Net", "Other"))
    caller, typed = owner(tmp_path, [file]), {"model": "net.py:Net", "arg.channels": "4"}
    assert request(caller, typed).blueprint.class_name == "Net"
    for name in ("Better", "Best"):
        file.write_text(source.replace("Net", name) + source.replace("Net", "Other"))
        blueprint = request(caller, typed).blueprint
        assert (blueprint.class_name, blueprint.arguments["channels"]) == (name, "4")


def test_a_page_can_name_only_the_data_that_is_offered(tmp_path):
    offered, other = (drawing_file(tmp_path / f"{name}.jsonl") for name in ("offered", "other"))
    caller = owner(tmp_path, data=[offered])
    assert len(request(caller, {"data": "mnist,offered.jsonl"}).dataset.classes) == 13
    for name in (str(other), "other.jsonl", "collection:../../other"):
        with pytest.raises(UserError, match="There is no"):
            request(caller, {"data": name})


def test_only_the_owner_sees_more_of_a_served_file_than_its_model(tmp_path):
    file = tmp_path / "net.py"
    file.write_text("PASSWORD = 'secret'\n" + (ROOT / "examples/my_net.py").read_text())
    assert editor.source(owner(tmp_path, [file]), {})["text"] == file.read_text()
    for public in (False, True):
        site = Site(tmp_path, Offered([file]), public)
        shown = editor.source(Caller(site, "a" * 32, site.key * public, "page"), {})
        assert "class Net" in shown["text"] and "secret" not in shown["text"]
        assert not shown["canEdit"]


KEYS = ["model", "data", "from", "vary", "values", "arg.channels", *SETTINGS]
KEYS += [f"build.{name}" for name in TITLES]
TEXTS = ["", "builder", "DigitNet", "run:QuickNet", "fashion", "lr", "3", "-1", "nan", ",", MARKUP]


@given(st.dictionaries(st.sampled_from(KEYS), st.sampled_from(TEXTS), max_size=4))
def test_any_link_gives_a_form_and_at_worst_a_message(tmp_path_factory, typed):
    caller = owner(tmp_path_factory.getbasetemp())
    assert form.describe(typed, caller.access)[0]["model"]["choices"]
    assert editor.source(caller, typed)["model"]
    try:
        setups.requests_of(typed, caller.access)
    except UserError:
        said = asyncio.run(editor.check(caller, typed))[0]
        assert "notice error" in said and "<img" not in said


def test_hidden_sizes_can_be_varied_over_lists(caller):
    typed = {"model": "builder", "vary": "build.hidden", "values": "[64, 32], [128]"}
    deep, wide = (r.blueprint.build() for r in setups.requests_of(typed, caller.access).values())
    assert "in_features=64, out_features=32" in str(deep) and "out_features=128" in str(wide)


def test_text_that_the_editor_does_not_show_is_not_trained(caller):
    shown = (ROOT / "examples/my_net.py").read_text()
    setup = {"model": modules.save(shown + "# from another tab\n", "net")}
    for sent in ({"version": modules.version(shown)}, {"isUnsaved": True}):
        assert actions.start(caller, {"setup": setup, **sent}) == actions.NOT_SAVED


def test_a_formula_in_a_name_stays_text_in_the_csv(caller, tmp_path):
    shapes = {MARKUP: [OUTLINES["star"]], "b": [OUTLINES["house"]]}
    dataset = sources.load([str(drawing_file(tmp_path / "=cmd.jsonl", shapes, each=16))])
    name = carry_out(request_for("MyModule", dataset, epochs=1, lr=1e-9)).name
    [row] = csv.DictReader(
        io.StringIO(actions.comparison_csv(caller, {"runs": [{"name": name}]})["text"])
    )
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
def test_use_these_settings_repeats_a_run(caller, home, typed):
    collection = drawing_file(home / "collections/c.jsonl")
    first = request(caller, typed | {"epochs": "1", "train_size": "12"})
    name = carry_out(first).name
    collection.unlink()
    again = request(caller, setups.repeating(name, caller.access))
    assert (again.blueprint.files, again.recipe) == (first.blueprint.files, first.recipe)
    assert again.blueprint.arguments == first.blueprint.arguments
    assert (again.parent and again.parent.run.id) == (first.parent and first.parent.run.id)
    assert again.dataset.train.images.equal(first.dataset.train.images)


def test_a_stranger_with_the_parents_name_is_not_the_parent(caller):
    small = {"epochs": "1", "train_size": "12"}
    parent = carry_out(request(caller, small))
    about = {"name": parent.name, "id": store.read(parent).id}
    child = carry_out(request(caller, {"from": parent.name, **small}))
    Shelf().delete(parent.name)
    assert carry_out(request(caller, small)) == parent
    with pytest.raises(UserError, match="which is gone"):
        setups.repeating(child.name, caller.access)
    with pytest.raises(UserError, match="That run is gone"):
        actions.delete(caller, about)


def test_a_run_whose_file_is_gone_can_still_be_repeated(caller, home):
    old = shutil.copytree(ROOT / "tests/runs/format-1/two-files", home / "runs/old")
    again = request(caller, setups.repeating("old", caller.access))
    assert again.blueprint.files == store.blueprint_of(old).files
    assert again.recipe == store.read(old).recipe


def test_a_comparison_shows_what_differs():
    folders = [shipped()["QuickNet"], shipped()["DigitNet"]]
    titles = [row[0] for row in tables.differences({f.name: store.read(f) for f in folders})]
    assert {"hidden_size", "Epochs", "Test"} <= set(titles) and "Seed" not in titles
    assert "+class DigitNet" in tables.source_differences(folders)


def test_code_is_saved_only_with_the_key_on_a_server_that_is_not_public(tmp_path):
    draft = {"source": {"model": "MyModule", "file": "mine.py"}, "text": "typed"}
    local, public = Site(tmp_path), Site(tmp_path, public=True)
    for site, key in ((local, ""), (local, local.key[:-1]), (public, public.key)):
        assert "error" in editor.save(Caller(site, "", key, ""), draft) and not modules.listed()
    editor.save(Caller(local, "", local.key, ""), draft)
    assert modules.listed()["module:mine"].text == "typed"
    assert "module:mine" not in public.access("a" * 32).models()
