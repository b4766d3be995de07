"""From pen-up to answer in a learner's own `gr.Interface`, with our pad and with Gradio's."""

from statistics import median

import gradio as gr

import mnist_app
from mnist_app.runs import shelf, store
from tests import support

LAPS = 10
STOPWATCH = """() => { window.lap = new Promise((resolve) => {
    addEventListener("pointerup", () => {
        const started = performance.now();
        const observer = new MutationObserver(() => {
            if (document.querySelector(".output-class")?.textContent.trim() !== "2") return;
            observer.disconnect();
            requestAnimationFrame(() => resolve(performance.now() - started));
        });
        observer.observe(document.body, {subtree: true, childList: true, characterData: true});
    }, {once: true, capture: true});
}); }"""


def pen_up(browser, url):
    """On a new page each time, so that no earlier answer is taken for this one."""
    with browser.new_context() as context:
        page = context.new_page()
        page.goto(url)
        page.wait_for_selector("canvas")
        page.wait_for_timeout(2000)
        for brush in page.get_by_role("button", name="Brush", exact=True).all():
            brush.click()  # gr.Sketchpad starts with no tool
            page.wait_for_timeout(500)
        box = page.locator("canvas").first.bounding_box()
        [stroke] = support.strokes("2", size=1, left=box["width"] / 2 - 30, top=box["height"] / 4)
        page.mouse.move(box["x"] + stroke[0][0], box["y"] + stroke[0][1])
        page.mouse.down()
        for x, y in stroke[1:]:
            page.mouse.move(box["x"] + x, box["y"] + y, steps=4)
        page.evaluate(STOPWATCH)
        page.mouse.up()
        page.wait_for_selector(".output-class:has-text('2')")
        return page.evaluate("lap")


def run(home):
    model = store.load(shelf.shipped()["DigitNet"])

    def predict(image):
        if image is not None:
            return dict(zip(model.classes, model(image)[0].tolist(), strict=True))
        return None

    apps = {
        "mnist_app.DigitPad": (predict, mnist_app.DigitPad()),
        "gr.Sketchpad": (lambda value: predict(mnist_app.preprocess(value)), gr.Sketchpad()),
    }
    times = []
    with support.chromium() as browser:
        for name, (function, pad) in apps.items():
            app = gr.Interface(function, pad, gr.Label(), live=True, analytics_enabled=False)
            _, url, _ = app.launch(prevent_thread_lock=True, quiet=True)
            times.append(median(pen_up(browser, url) for _ in range(LAPS)))
            app.close(verbose=False)
            yield f"Pen-up to answer, {name}", f"{times[-1]:.0f} ms"
    yield "DigitPad is faster by", f"{times[1] / times[0]:.1f} times"
