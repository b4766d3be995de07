import re
import tomllib
from pathlib import Path

ROOT = Path(__file__).parent.parent
PACKAGE = ROOT / "mnist_app"


def paths_in_table(heading):
    text = (ROOT / "docs/development.md").read_text("utf-8")
    section = text.partition(f"## {heading}\n")[2].partition("\n## ")[0]
    cells = re.findall(r"^\| (`[^|]+) \|", section, re.MULTILINE)
    return re.findall(r"`(.+?)`", " ".join(cells))


def test_the_reading_tour_is_short_and_has_no_hosting():
    paths = paths_in_table("A reading tour")
    texts = [(PACKAGE / path).read_text("utf-8") for path in paths]
    assert "training/loop.py" in paths and len(paths) <= 8
    assert sum(text.count("\n") for text in texts) <= 700
    assert not any(re.search(r"\b(hosting|gradio|fastapi)\b", text) for text in [*paths, *texts])


def test_the_layout_table_follows_the_enforced_layers():
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
    layers = settings["tool"]["importlinter"]["contracts"][0]["layers"]
    names = [name for layer in reversed(layers) for name in re.findall(r"\w+", layer)]
    assert [Path(path).stem for path in paths_in_table("Layout")] == names


def test_ci_runs_the_readmes_test_command_before_it_installs_anything_of_its_own():
    readme, script = ((ROOT / name).read_text("utf-8") for name in ("README.md", ".ci/run"))
    (command,) = re.findall(r"^python3 .*pytest$", readme, re.MULTILINE)
    before, found, _ = script.partition(command)
    assert found and not re.search(r"(npm|pip) install|micromamba create", before)
