import re
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


def prose(page):
    return re.sub(r"^ *```.*?^ *```", "", page.read_text("utf-8"), flags=re.MULTILINE | re.DOTALL)


def anchors(page):
    """As GitHub makes them: in lower case, without punctuation, and with dashes for spaces."""
    headings = re.findall(r"^#+ (.+)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def broken_links(page):
    for link in re.findall(r"\]\(([^)\s]+)", re.sub(r"`[^`]*`", "", prose(page))):
        url = urlsplit(link)
        target = page.parent / unquote(url.path) if url.path else page
        if url.scheme:
            continue
        if not target.exists() or (url.fragment and url.fragment not in anchors(target)):
            yield link


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_relative_link_and_anchor_resolves(page):
    assert list(broken_links(page)) == []


def test_a_missing_file_or_heading_is_found(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "# The `train.py` file\n```sh\n# comment\n```\n"
        "[a](#the-trainpy-file) [b](https://example.com/#x) `layers[0](x)`\n"
        "[c](gone.md) [`d`](page.md#gone) [e](#comment)"
    )
    assert list(broken_links(page)) == ["gone.md", "page.md#gone", "#comment"]
