from pathlib import Path

import pytest

from mnist_app.cli.grammar import make_parser


def parse(line):
    return make_parser().parse_args(line.split())


@pytest.mark.parametrize(
    "line",
    [
        "train MyModule --freeze-n",
        "train MyModule --epoch 1",
        "serve --pub",
        "share A me/a --priv",
        "runs --del A",
        "report A out --js",
    ],
)
def test_no_flag_is_abbreviated(line, capsys):
    with pytest.raises(SystemExit):
        parse(line)
    assert "unrecognized arguments" in capsys.readouterr().err


def test_freeze_names_layers_and_is_not_freeze_norm():
    args = parse("train --from A --freeze fc1,conv1")
    assert (args.freeze, args.freeze_norm) == ("fc1,conv1", None)


def test_a_switch_has_an_opposite_and_no_flag_is_given_twice(capsys):
    assert [parse(f"train A {flag}").augment for flag in ("--augment", "--no-augment")] == [1, 0]
    with pytest.raises(SystemExit):
        parse("train A --lr 1 --lr 2")
    assert "--lr is given twice" in capsys.readouterr().err


def test_a_report_takes_runs_and_then_a_folder():
    args = parse("report A B out")
    assert (args.runs, args.folder) == (["A", "B"], Path("out"))
