from mnist_app import lessons
from tests.support import ROOT


def test_the_doc_is_what_the_lessons_print():
    written = (ROOT / "docs/lessons.md").read_text("utf-8")
    assert written == lessons.markdown() + "\n", "python -m mnist_app.lessons > docs/lessons.md"
