"""Fill the templates of the exports' scripts and READMEs. A person's names stay text in both."""

import re
from pathlib import Path

import jinja2

from mnist_app.runs import store, wording

MARKUP = re.compile(r"[\\`*\[\]<>&|~$]|(?<![^\W_])_|_(?![^\W_])")  # but not the _ in `my_net`
CONTROLS = re.compile(r"[\x00-\x1f]")
CODE = re.compile(r"(`[^`]+`)(?!`)")


def _as_text(name: str) -> str:
    """A name that Markdown would change is shown as code, which also reads well unrendered."""
    name = CONTROLS.sub(" ", name)
    if not MARKUP.search(name):
        return name
    fence = "`" * (1 + max(map(len, re.findall("`+", name)), default=0))
    space = " " * ("`" in name)
    return f"{fence}{space}{name}{space}{fence}"


def _as_prose(message: str) -> str:
    """One of our messages. What it has between backticks is code already."""
    parts = CODE.split(CONTROLS.sub(" ", message))
    parts[::2] = [MARKUP.sub(r"\\\g<0>", part) for part in parts[::2]]
    return "".join(parts)


TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)
# In a template, the filter `python` makes a literal; `text` and `prose` are for Markdown.
TEMPLATES.filters.update(python=repr, text=_as_text, prose=_as_prose)


def render(template: str, run_folder: Path, **values: object) -> bytes:
    values |= {"name": run_folder.name, "run": store.read(run_folder), "wording": wording}
    return TEMPLATES.get_template(f"{template}.jinja").render(values).encode()
