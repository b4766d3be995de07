import json
import shutil

import pytest

from mnist_app.datafiles.collections import key_of
from mnist_app.errors import UserError
from mnist_app.hosting import visitors
from mnist_app.runs import store
from mnist_app.ui.draw import teach
from tests.ui.draw.handmade import make_run, symbol

ADA, BOB = "a" * 32, "b" * 32


def add(post, label, seed=0, collection="shapes", **details):
    changes = [{"label": label, "strokes": symbol("star", seed)}]
    return post("collect", {"changes": changes}, collection=collection, **details)


def state(collection="shapes"):
    shown = {"named": [], "whole": None, "isTeaching": True, "turn": 1, "run": ""}
    return {"collection": collection, **shown}


def counts(post, **details):
    choices = post.ask(teach.show_collection, state(), **details)[5]["choices"]
    return {label: int(title.removeprefix(label).strip(" ()")) for title, label in choices}


def test_every_change_can_be_taken_back(post):
    for seed, label in enumerate(["star", "star", "heart"]):
        add(post, label, seed)
    key = key_of(symbol("star", 2))
    for body, after in [
        ({"changes": [{"key": key, "label": "star"}]}, {"star": 3}),
        ({"changes": [{"key": key, "label": None}]}, {"star": 2}),
        ({"empty": True, "label": "star"}, {"heart": 1}),
        ({"empty": True}, {}),
    ]:
        undo = post("collect", body, collection="shapes").json()["undo"]
        assert counts(post) == after
        post("collect", {"changes": undo}, collection="shapes")
        assert counts(post) == {"heart": 1, "star": 2}


def test_a_download_can_be_pooled_and_a_bad_line_costs_only_itself(post):
    add(post, "星", 1, collection="ada")
    add(post, "星", 2)
    adas = post.ask(teach.download, state("ada"))["text"]
    assert json.loads(adas) == {"label": "星", "strokes": symbol("star", 1)}

    file = "\ufeff" + adas + 'nonsense\r\n{"strokes": [[[1, 2]]]}\r\n' + adas
    reply = post("collection-upload", file.encode(), collection="shapes").json()
    assert [problem[:6] for problem in reply["problems"]] == ["Line 2", "Line 3"]
    assert counts(post) == {"星": 2}


def test_bad_names_and_drawings_are_refused_and_save_nothing(post, home):
    assert "name is up to" in add(post, "star", collection="../runs/x").text
    assert "must be a name" in add(post, " ").text
    for changes in ([{"label": "a", "strokes": [[]]}], [{"label": "a", "strokes": 3}], [7], 7):
        assert post("collect", {"changes": changes}, collection="shapes").status_code == 400
    assert not list(home.rglob("*.jsonl"))


def test_in_public_mode_collections_are_private_and_bounded(start, home, monkeypatch):
    post = start(public=True)
    add(post, "star", token=ADA)
    assert counts(post, token=ADA) == {"star": 1} and counts(post, token=BOB) == {}
    with pytest.raises(UserError, match="no drawings"):
        post.ask(teach.download, state(), token=BOB)
    assert "token" in add(post, "star").text
    assert not list(home.rglob("*.jsonl"))

    monkeypatch.setattr(visitors, "COLLECTIONS_EACH", 1)
    assert "Delete one" in add(post, "star", collection="more", token=ADA).text
    monkeypatch.setattr(visitors, "COLLECTORS", 1)
    assert "no room" in add(post, "star", token=BOB).text
    monkeypatch.setattr(visitors, "DRAWING_BYTES_EACH", 400)
    assert "MB of drawings" in add(post, "star", 1, token=ADA).text
    assert counts(post, token=ADA) == {"star": 1}


def test_the_page_fine_tunes_a_child_without_the_correction_that_was_deleted(post, home):
    def hearts(*names):
        dataset = post.ask(lambda caller: caller.access.dataset(names, parent))
        return dataset.own.labels.count("heart"), dataset

    for seed, label in enumerate(["star", "star", "heart", "heart"]):
        add(post, label, seed)
    wrong = add(post, "heart", 9, collection="corrections-old").json()
    parent = None
    _, learnt = hearts("collection:shapes", "collection:corrections-old")
    parent = make_run(home, "child", classes=learnt.classes, own=learnt.own, data=learnt.sources)
    add(post, "star", 8, collection="corrections-new")
    assert hearts("collection:corrections-new")[0] == 3
    post("collect", {"changes": wrong["undo"]}, collection="corrections-old")
    assert hearts("collection:corrections-new")[0] == 2


def test_fine_tuning_is_refused_for_a_run_that_only_has_the_chosen_ones_name(post, home):
    add(post, "7")
    asked = state() | {"run": f"mine/{store.read(make_run(home, 'mine')).id}"}
    assert post.ask(teach.fine_tuning, asked) == {"from": "mine", "data": "collection:shapes"}
    shutil.rmtree(home / "runs/mine")
    make_run(home, "mine")
    with pytest.raises(UserError, match="was deleted"):
        post.ask(teach.fine_tuning, asked)
