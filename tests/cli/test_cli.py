import json
import shutil
import socket
import subprocess
import sys

import pytest

from mnist_app.cli.grammar import main
from tests.support import ROOT, picture, strokes


def line(text, label=None):
    return json.dumps({"label": label or text, "strokes": strokes(text)})


def test_help_imports_no_torch():
    command = [sys.executable, "-X", "importtime", "-m", "mnist_app", "--help"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert "train" in result.stdout and "torch" not in result.stderr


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


def test_check_prints_only_json_and_exits_1_on_an_error(cli, tmp_path):
    source = (ROOT / "examples/my_net.py").read_text()
    noisy = source.replace("x = x.flatten(1)", "print(x.shape)")
    for text, number in ((noisy, 20), (source.replace("(nn.Module):", "(nn.Module)"), 7)):
        (tmp_path / "net.py").write_text(text)
        result = cli("check", f"{tmp_path}/net.py:Net")
        (finding,) = result.json[0]["findings"]
        assert (result.returncode, finding["level"], finding["line"]) == (1, "error", number)


def test_one_bad_file_does_not_lose_the_others(cli, tmp_path):
    picture("42").save(tmp_path / "a.png")
    (tmp_path / "b.png").write_text("no picture")
    lines = [line("7"), "", "{oops", '{"strokes": []}', line("20")]
    (tmp_path / "c.jsonl").write_text("\n".join(lines), encoding="utf-8-sig", newline="\r\n")
    result = cli("predict", *(tmp_path / name for name in ("a.png", "b.png", "c.jsonl", "d.png")))
    assert [answer["text"] for answer in result.json] == ["42", "7", None, "20"]
    assert result.returncode == 1 and len(result.stderr.splitlines()) == 3
    assert "c.jsonl:3" in result.stderr


def test_evaluate_scores_stroke_files_and_folders(cli, tmp_path):
    tap = json.dumps({"label": None, "strokes": [[[1, 1]]]})
    (tmp_path / "set.jsonl").write_text("\n".join([line("7", 7), line("25"), line("4", "9"), tap]))
    (score,) = cli("evaluate", tmp_path / "set.jsonl").json
    assert (score["count"], score["accuracy"], score["unsure"]) == (4, 0.5, 0.25)

    (tmp_path / "set/20 7").mkdir(parents=True)
    (tmp_path / "set/20 7/.DS_Store").touch()
    picture("20 7").save(tmp_path / "set/20 7/a.jpg")
    (score,) = cli("evaluate", tmp_path / "set").json
    assert (score["count"], score["accuracy"]) == (1, 1)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("train Nope", "no model"),
        ("train absent.py:Net", "absent.py"),
        ("train MyModule --lr nan", "Learning rate"),
        ("train MyModule --name ../up", "path"),
        ("train MyModule --name DigitNet", "taken"),
        ("train MyModule --arg hidden_size", "NAME=VALUE"),
        ("evaluate --run absent", "no run"),
        ("evaluate absent.jsonl", "does not exist"),
        ("serve absent.py", "absent.py"),
    ],
)
def test_a_mistake_gets_one_line(capsys, words, cause):
    assert main(words.split()) == 1
    output = capsys.readouterr()
    assert output.out == "" and output.err.count("\n") == 1 and cause in output.err


def test_a_taken_port_is_named(capsys):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert main(["--port", str(taken.getsockname()[1])]) == 1
    assert "already in use" in capsys.readouterr().err
