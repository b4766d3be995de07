"""Names and messages stay text in Markdown, and read well in an editor too."""

import html
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from mnist_app.sharing.texts import TEMPLATES

as_text, as_prose = TEMPLATES.filters["text"], TEMPLATES.filters["prose"]
AWKWARD = st.text("a_*`[]()<>&#;\\!|~$/:", min_size=1)


def shown(markdown):
    """What a reader sees, if it has no other element than code."""
    page = MarkdownIt().enable("strikethrough").renderInline(markdown)
    assert set(re.findall(r"</?(\w+)", page)) <= {"code"}
    return html.unescape(re.sub("</?code>", "", page))


@given(AWKWARD, AWKWARD)
def test_names_are_shown_as_they_are(first, second):
    assert shown(f"{as_text(first)} · {as_text(second)}") == f"{first} · {second}"


@given(AWKWARD)
def test_a_message_makes_no_link_or_element(message):
    assert shown(as_prose(message)).replace("`", "") == message.replace("`", "")


@pytest.mark.parametrize("words", ["my_net.py, line 3: `x = x[:, :4] * 2` cannot train.", "moon"])
def test_usual_messages_are_left_alone(words):
    assert as_prose(words) == words
