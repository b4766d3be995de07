"""The lessons in the page: a row of their titles, and the open one's text and buttons."""

import gradio as gr

from mnist_app.lessons import LESSONS, Lesson
from mnist_app.ui.events import Page
from mnist_app.ui.train.wiring import button, script

TITLES = [lesson.title for lesson in LESSONS]


def lesson_titles(page: Page) -> list[gr.Button]:
    with gr.Row(elem_id="lessons"):
        gr.HTML("<b>Lessons</b>", js_on_load=None, apply_default_css=False)
        titles = [button(title, scale=0) for title in TITLES]
    for title in titles:
        page.on(title.click, None, js=script("toggleLesson", title.value))
    return titles


def lesson_texts(page: Page, titles: list[gr.Button]) -> None:
    texts = [_text(page, lesson) for lesson in LESSONS]
    page.on(page.shell.lesson, None, [], [*titles, *texts], script("lessons", *TITLES))


def _text(page: Page, lesson: Lesson) -> gr.Column:
    with gr.Column(visible=False, elem_classes="lesson") as text:
        gr.Markdown(f"**{lesson.question}**\n\n{lesson.look_for}")
        with gr.Row():
            for label, keys in lesson.links.items():
                follow = script("follow", *(f"{key}={value}" for key, value in keys.items()))
                page.on(button(label, variant="primary", min_width=240).click, None, js=follow)
            close = button("Close", scale=0, min_width=70)
    page.on(close.click, None, js=script("toggleLesson", lesson.title))
    return text
