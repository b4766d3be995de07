import json
import shutil
import socket
import subprocess
import sys

import pytest

from mnist_app.cli.grammar import main
from mnist_app.runs import store
from mnist_app.runs.shelf import Shelf
from tests.runs.making import drawing_file
from tests.support import ROOT, picture, strokes


def line(text, label=None):
    return json.dumps({"label": label or text, "strokes": strokes(text)})


def test_help_imports_no_torch():
    command = [sys.executable, "-X", "importtime", "-m", "mnist_app", "--help"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert "train" in result.stdout and "torch" not in result.stderr


@pytest.mark.slow
def test_a_learners_module_trains_and_outlives_its_file(cli, tmp_path):
    file = shutil.copy(ROOT / "examples/my_net.py", tmp_path)
    assert cli("check", f"{file}:Net").json == [{"findings": []}]
    (trained,) = cli("train", f"{file}:Net", "--arg", "channels=8", "--train-size", 4000).json
    assert trained["run"] == "Net-1" and trained["arguments"]["channels"] == "8"
    assert trained["test_accuracy"] > 0.85 and trained["train_seconds"] > 0

    (tmp_path / "my_net.py").unlink()
    (scored,) = cli("evaluate", "--run", "Net-1").json
    assert scored["accuracy"] == pytest.approx(trained["test_accuracy"], abs=2e-4)
    assert "Net-1" in [run["run"] for run in cli("runs").json]


@pytest.mark.slow
def test_check_prints_only_json_and_exits_1_on_an_error(cli, tmp_path):
    source = (ROOT / "examples/my_net.py").read_text()
    noisy = source.replace("x = x.flatten(1)", "print(x.shape)")
    for text, number in ((noisy, 20), (source.replace("(nn.Module):", "(nn.Module)"), 7)):
        (tmp_path / "net.py").write_text(text)
        result = cli("check", f"{tmp_path}/net.py:Net")
        (finding,) = result.json[0]["findings"]
        assert (result.returncode, finding["level"], finding["line"]) == (1, "error", number)


@pytest.mark.slow
def test_one_bad_file_does_not_lose_the_others(cli, tmp_path):
    picture("42").save(tmp_path / "a.png")
    (tmp_path / "b.png").write_text("no picture")
    lines = [line("7"), "", "{oops", '{"strokes": []}', line("20")]
    (tmp_path / "c.jsonl").write_text("\n".join(lines), encoding="utf-8-sig", newline="\r\n")
    result = cli("predict", *(tmp_path / name for name in ("a.png", "b.png", "c.jsonl", "d.png")))
    assert [answer["text"] for answer in result.json] == ["42", "7", None, "20"]
    assert result.returncode == 1 and len(result.stderr.splitlines()) == 3
    assert "c.jsonl:3" in result.stderr


@pytest.mark.slow
def test_evaluate_scores_stroke_files_and_folders(cli, tmp_path):
    tap = json.dumps({"label": None, "strokes": [[[1, 1]]]})
    (tmp_path / "set.jsonl").write_text("\n".join([line("7", 7), line("25"), line("4", "9"), tap]))
    (score,) = cli("evaluate", tmp_path / "set.jsonl").json
    assert (score["count"], score["accuracy"], score["unsure"]) == (4, 0.75, 0.25)

    (tmp_path / "set/20 7").mkdir(parents=True)
    (tmp_path / "set/20 7/.DS_Store").touch()
    picture("20 7").save(tmp_path / "set/20 7/a.jpg")
    (score,) = cli("evaluate", tmp_path / "set").json
    assert (score["count"], score["accuracy"]) == (1, 1)


@pytest.mark.slow
def test_vary_trains_each_value_even_after_one_diverges(cli):
    short = ("--epochs", 1, "--train-size", 3000)
    wild, tame = cli("train", "MyModule", *short, "--vary", "lr=100,0.1").json
    assert [found["kind"] for found in wild["diagnoses"]] == ["diverged"]
    assert (tame["run"], tame["recipe"]["lr"], tame["diagnoses"]) == ("MyModule-2", 0.1, [])
    sized = cli("train", "MyModule", *short, "--vary", "hidden_size=2,30", "--name", "size").json
    found = [(run["run"], run["arguments"]["hidden_size"]) for run in sized]
    assert found == [("size-1", "2"), ("size-2", "30")]


@pytest.mark.slow
def test_own_classes_go_from_a_file_to_a_run_to_its_child(cli, tmp_path):
    shapes = drawing_file(tmp_path / "shapes.jsonl", each=8)
    (run,) = cli("train", "QuickNet", "--data", shapes, "--epochs", 80, "--name", "shapes").json
    assert (run["classes"], run["test_count"]) == (["heart", "house", "star"], 3)
    others = drawing_file(tmp_path / "others.jsonl", first_seed=50)
    assert cli("evaluate", others, "--run", "shapes").json[0]["accuracy"] == 1
    [digit] = cli("predict", others, "--run", "shapes").json[0]["digits"]
    assert (digit["label"], digit["digit"], len(digit["probabilities"])) == ("star", 2, 3)
    (child,) = cli("train", "--from", "shapes", "--data", others, "--epochs", 2).json
    assert child["parent"] == "shapes" and list(child["data"]) == ["shapes.jsonl", "others.jsonl"]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("train Nope", "no model"),
        ("train absent.py:Net", "absent.py"),
        ("train MyModule --lr nan", "Learning rate"),
        ("train MyModule --name ../up", "path"),
        ("train MyModule --name DigitNet", "taken"),
        ("train MyModule --arg hidden_size", "NAME=VALUE"),
        ("train", "Name a model"),
        ("train MyModule --from DigitNet", "Name a model"),
        ("train --from DigitNet --arg channels=4", "channels cannot change"),
        ("train MyModule --train-size 60000", "55000"),
        ("train MyModule --data absent", "absent is no data set"),
        ("train MyModule --vary lr", "--vary lr=0.1,0.01"),
        ("train MyModule --vary lr=0.1,fast", "Learning rate"),
        ("train MyModule --vary depth=1,2", "depth"),
        ("evaluate --shift nan", "Shift"),
        ("evaluate --run absent", "no run"),
        ("evaluate absent.jsonl", "does not exist"),
        ("serve absent.py", "absent.py"),
    ],
)
def test_a_mistake_gets_one_line(capsys, words, cause):
    assert main(words.split()) == 1
    output = capsys.readouterr()
    assert output.out == "" and output.err.count("\n") == 1 and cause in output.err


@pytest.mark.slow
def test_a_taken_port_is_named(capsys):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert main(["--port", str(taken.getsockname()[1])]) == 1
    assert "already in use" in capsys.readouterr().err


@pytest.mark.slow
def test_threads_are_told_to_spin_briefly_before_pytorch_is_loaded(cli, monkeypatch):
    monkeypatch.delenv("GOMP_SPINCOUNT", raising=False)
    monkeypatch.setenv("OMP_DISPLAY_ENV", "verbose")
    assert "GOMP_SPINCOUNT = '1000'" in cli("runs").stderr


@pytest.mark.slow
def test_two_varied_settings_train_a_grid_and_end_with_one_table():
    flags = "--epochs 1 --train-size 200 --vary lr=0.1,0.01 --vary batch-size=32,64"
    command = [sys.executable, "-m", "mnist_app", "train", "MyModule", *flags.split()]
    table = subprocess.check_output(command, text=True).split("\n\n")[-1].splitlines()
    recipes = [store.read(Shelf().find(row.split()[0])).recipe for row in table[1:]]
    assert sorted((r.lr, r.batch_size) for r in recipes) == [
        (0.01, 32), (0.01, 64), (0.1, 32), (0.1, 64)
    ]  # fmt: skip
    assert table[0].split() == ["Run", "Settings", "Validation", "Test"]
    assert "lr 0.1, batch_size 32" in table[1]


@pytest.mark.parametrize(
    "words",
    [
        "train MyModule --lr 1 --lr 2",
        "train MyModule --styles --no-styles",
        "train MyModule --name a --name b",
        "runs --delete a --delete b",
        "predict a.png --run a --run b",
    ],
)
def test_a_repeated_flag_is_refused(words, capsys):
    with pytest.raises(SystemExit):
        main(words.split())
    assert "given twice" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--arg hidden_size=1 --arg hidden_size=2", "given twice"),
        ("--vary lr=1,2 --vary lr=3", "given twice"),
        ("--lr 1 --vary lr=2,3", "both set and varied"),
        ("--vary lr=1,2,3,4,5,6,7,8,9 --vary seed=1,2,3,4,5,6,7,8", "72 runs, and the limit is 64"),
    ],
)
def test_no_value_is_dropped_in_silence(flags, cause, capsys):
    assert main(["train", "MyModule", *flags.split()]) == 1
    assert cause in capsys.readouterr().err
