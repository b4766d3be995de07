"""Fill the templates of the exports' scripts and READMEs. A person's names stay text in both."""

import re
from pathlib import Path

import jinja2

from mnist_app.runs import store, wording

MARKUP = re.compile(r"[\\`*_\[\]<>&|~$\x00-\x1f]")


def _as_text(words: str) -> str:
    return MARKUP.sub(lambda mark: f"&#{ord(mark[0])};", words)


TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)
# In a template, the filter `python` makes a literal, and `text` escapes Markdown and HTML.
TEMPLATES.filters.update(python=repr, text=_as_text)


def render(template: str, run_folder: Path, **values: object) -> bytes:
    values |= {"name": run_folder.name, "run": store.read(run_folder), "wording": wording}
    return TEMPLATES.get_template(f"{template}.jinja").render(values).encode()
