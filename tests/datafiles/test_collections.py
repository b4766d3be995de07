import errno
import os
import random
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mnist_app.datafiles import collections
from mnist_app.datafiles.collections import Change, Collections, key_of
from mnist_app.errors import UserError
from mnist_app.ink.drawing_files import drawings_in


def drawn(number, label="star"):
    strokes = [[[0, 0], [number, 1.5]]]
    return Change(key_of(strokes), label, strokes)


def labels(folder):
    return {key: entry.label for key, entry in Collections(folder).entries("mine").items()}


changes = st.lists(st.builds(drawn, st.integers(0, 4), st.sampled_from(["a", "\u2028é", None])))


@given(changes, changes)
def test_any_changes_can_be_undone(tmp_path_factory, first, second):
    mine = Collections(tmp_path_factory.mktemp("collections"))
    mine.change("mine", first)
    before = labels(mine.folder)
    mine.change("mine", mine.change("mine", second))
    assert labels(mine.folder) == before


def any_change(chance, entries):
    """As the page makes them: save, upload, move, delete, or delete a class."""
    label, keys = chance.choice("abc"), list(entries)
    some = chance.sample(keys, chance.randint(0, len(keys)))
    return chance.choice(
        [
            [drawn(chance.randrange(9), label)],
            [drawn(chance.randrange(9), chance.choice("abc")) for _ in range(4)],
            [Change(key, label) for key in some],
            [Change(key, None) for key in some],
            [Change(key, None) for key in keys if entries[key].label == label],
        ]
    )


@pytest.mark.parametrize("seed", range(10))
def test_taking_back_restores_the_file_byte_for_byte(tmp_path, monkeypatch, seed):
    monkeypatch.setattr(os, "fsync", lambda _: None)
    chance, mine, file = random.Random(seed), Collections(tmp_path), tmp_path / "mine.jsonl"
    by_hand = b'{"label":"a","strokes":[[[1,2]]],"by":"Ada"}\n'
    file.write_bytes(by_hand * 3 + b"{broken\n" + b'{"label":"b","strokes":[[[3,4]]],"age":9}\n')
    history = []
    for _ in range(60):
        if history and chance.random() < 0.45:
            before, undo = history.pop()
            mine.change("mine", undo)
            assert file.read_bytes() == before
        else:
            changes = any_change(chance, mine.entries("mine"))
            history.append((file.read_bytes(), mine.change("mine", changes)))


@pytest.mark.parametrize("seed", range(40))
def test_taking_back_leaves_what_another_tab_has_changed_since(tmp_path, monkeypatch, seed):
    monkeypatch.setattr(os, "fsync", lambda _: None)
    chance, mine = random.Random(seed), Collections(tmp_path)
    mine.change("mine", [drawn(number, chance.choice("abc")) for number in range(5)])
    states, undos = [labels(tmp_path)], []
    for _ in range(2):
        undos.append(mine.change("mine", any_change(chance, mine.entries("mine"))))
        states.append(labels(tmp_path))
    mine.change("mine", undos[0])
    first, ours, theirs = states
    for key in first | ours | theirs:
        wanted = first if theirs.get(key) == ours.get(key) else theirs
        assert labels(tmp_path).get(key) == wanted.get(key)


def test_a_collection_is_an_ordinary_stroke_file_and_holds_a_drawing_once(tmp_path):
    mine = Collections(tmp_path)
    mine.change("mine", [drawn(1), drawn(2), drawn(1, "heart")])
    read = [(one.label, one.strokes) for one in drawings_in(mine.path("mine"))]
    assert read == [("heart", drawn(1).strokes), ("star", drawn(2).strokes)]


def test_many_writers_lose_nothing(tmp_path):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: Collections(tmp_path).change("mine", [drawn(n)]), range(16)))
    assert len(labels(tmp_path)) == 16


def test_a_full_disk_leaves_the_collection_as_it_was(tmp_path, monkeypatch):
    def no_space(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    Collections(tmp_path).change("mine", [drawn(1)])
    monkeypatch.setattr(os, "fsync", no_space)
    with pytest.raises(UserError, match="disk is full"):
        Collections(tmp_path).change("mine", [drawn(2)])
    assert list(labels(tmp_path)) == [drawn(1).key]


def test_lines_that_were_edited_by_hand_survive_a_change(tmp_path):
    lines = [b'{"label": 7, "strokes": [[[1, 2]]], "by": "Ada"}'] * 2 + [b"{broken \xff"]
    (tmp_path / "mine.jsonl").write_bytes(b"\xef\xbb\xbf" + b"\r\n".join(lines))
    Collections(tmp_path).change("mine", [drawn(1)])
    assert (tmp_path / "mine.jsonl").read_bytes().splitlines()[:3] == lines
    assert list(labels(tmp_path).values()) == ["7", "7", None, "star"]


@pytest.mark.parametrize(
    ("limit", "cause"), [("MAX_DRAWINGS", "drawings"), ("MAX_CLASSES", "classes")]
)
def test_a_full_collection_refuses_more_but_can_shrink(tmp_path, monkeypatch, limit, cause):
    mine = Collections(tmp_path)
    mine.change("mine", [drawn(n, str(n)) for n in range(3)])
    monkeypatch.setattr(collections, limit, 1)
    with pytest.raises(UserError, match=cause):
        mine.change("mine", [drawn(9)])
    mine.change("mine", [drawn(0, None)])
    assert len(labels(tmp_path)) == 2


def test_a_name_cannot_reach_a_file_outside(tmp_path):
    (tmp_path / "secret.jsonl").write_text("{}")
    (tmp_path / "mine").mkdir()
    mine = Collections(tmp_path / "mine")
    for use in (mine.path, mine.entries):
        with pytest.raises(UserError):
            use("../secret")
