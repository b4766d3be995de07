import random

import pytest

from mnist_app.errors import UserError
from mnist_app.runs.shelf import Shelf
from mnist_app.source import modules
from mnist_app.source.setup import Library, Setup, make_requests
from tests.support import ROOT

TEXT = "# My notes\nimport math\n" + (ROOT / "mnist_app/models/my_module.py").read_text()


def request(name):
    return make_requests(Setup(name), Library(Shelf()))[""]


def test_a_module_is_trained_exactly_as_written_with_the_recipe_of_its_original():
    made = request(modules.save(TEXT, "my_module"))
    assert made.blueprint.files == {"my_module.py": TEXT}
    assert modules.model_named("module:my_module").class_name == "MyModule"
    assert made.recipe == request("MyModule").recipe


def test_of_a_pasted_script_only_the_model_runs_and_a_note_says_so():
    made = request(modules.save(TEXT + "while True:\n    pass\n", "script")).blueprint
    assert "while" not in made.files["script.py"] and made.notes[0][0].line == 20


def test_no_order_of_saves_from_several_tabs_loses_anyones_text():
    chance = random.Random(0)
    tabs = [(modules.save("start", "net"), "start")] * 3
    for number in range(60):
        tab = chance.randrange(3)
        (name, known), text = tabs[tab], f"tab {tab}, save {number}"
        tabs[tab] = modules.save(text, name.removeprefix("module:"), modules.version(known)), text
        edited = [(name, text) for name, text in tabs if text != "start"]
        assert all(modules.listed()[name].text == text for name, text in edited)
    assert len(modules.listed()) == 3


@pytest.mark.parametrize("stem", ["../../outside", "", "1 a/b", ".hidden", "x" * 500])
def test_any_name_gives_a_file_in_the_modules_folder(stem):
    name = modules.save("text", stem)
    assert modules.listed()[name].path.parent == modules.folder()


def test_the_files_that_it_imports_come_along_and_replace_nothing():
    name = modules.save("from sizes import N\n" + TEXT, "net", beside={"sizes.py": "N = 1\n"})
    assert request(name).blueprint.build()
    with pytest.raises(UserError, match="another of that name"):
        modules.save("other", "net", beside={"sizes.py": "N = 2\n"})
    assert (modules.folder() / "sizes.py").read_text() == "N = 1\n"
