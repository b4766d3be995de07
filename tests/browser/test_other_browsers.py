"""Draw, train and draw again in Firefox and WebKit. Run these with `-m other_browsers`."""

import pytest
from selenium.webdriver import ActionChains
from selenium.webdriver.support.wait import WebDriverWait

from mnist_app.runs.shelf import shipped
from mnist_app.sharing.exports import export
from mnist_app.sharing.static import RUNTIME_FILES, RUNTIME_URL
from tests.browser import other_browsers
from tests.sharing import mock_hub
from tests.support import runtime, server, strokes

pytestmark = [pytest.mark.slow, pytest.mark.other_browsers]

FIND = """const [selector, words] = arguments;
return [...document.querySelectorAll(selector)].find(
  (each) => each.checkVisibility() && !each.disabled && !each.closest('[aria-hidden="true"]')
    && each.textContent.includes(words));"""
BOX = "arguments[0].scrollIntoView({block: 'nearest'}); return arguments[0].getBoundingClientRect()"


@pytest.fixture(scope="module", params=["firefox", "webkit"])
def browser(request, tmp_path_factory):
    with getattr(other_browsers, request.param)(tmp_path_factory.mktemp("profile")) as browser:
        yield browser


def until(browser, script, *arguments):
    wait = WebDriverWait(browser, other_browsers.PATIENCE, poll_frequency=0.1)
    return wait.until(lambda _: browser.execute_script(script, *arguments), str(arguments))


def find(browser, selector, words=""):
    return until(browser, FIND, selector, words)


def drag(browser, element, lines):
    """With the mouse. The points are shares of the element's width."""
    box, actions = browser.execute_script(f"{BOX}.toJSON()", element), ActionChains(browser, 20)
    mouse = actions.w3c_actions.pointer_action
    for line in lines:
        for number, (x, y) in enumerate(line):
            mouse.move_to_location(box["x"] + x * box["width"], box["y"] + y * box["width"])
            if number == 0:
                mouse.pointer_down()
        mouse.pointer_up()
    actions.perform()


def click(browser, selector, words=""):
    element = find(browser, selector, words)
    browser.execute_script(BOX, element)
    ActionChains(browser).click(element).perform()


def reads(browser, digit):
    click(browser, "#clear-button")
    lines = [[(x / 600, y / 600) for x, y in stroke] for stroke in strokes(digit)]
    drag(browser, find(browser, "#pad canvas"), lines)
    find(browser, "#answer", digit)


def draws_trains_and_draws(browser):
    find(browser, ".bars li")
    reads(browser, "0")
    click(browser, '[role="tab"]', "Train")
    find(browser, "#network", "parameters")
    click(browser, "label", "Epochs")
    ActionChains(browser).send_keys("1").perform()
    click(browser, "#train-button")
    find(browser, "#status", "-1 trained")
    find(browser, "#test-accuracy", "on 10,000 test images")
    click(browser, "#draw-button, button.primary", "Draw ")
    chosen = """const chooser = document.querySelector("#run-chooser input, #draw-run");
      return (chooser.selectedOptions?.[0].text ?? chooser.value).endsWith("-1");"""
    until(browser, chosen)
    reads(browser, "2")


def test_the_app(browser, home):
    with server(home) as app:
        browser.get(app.address)
        draws_trains_and_draws(browser)


@pytest.fixture(scope="module")
def space(tmp_path_factory):
    """A private Space. These browsers cannot answer for the CDN, so it has the runtime itself."""
    folder = tmp_path_factory.mktemp("static")
    paths = export(shipped()["MyModule"], folder, "static")
    with mock_hub.running() as hub:
        hub.files, hub.private = {path: (folder / path).read_bytes() for path in paths}, True
        cdn = hub.repos["cdn/runtime"]
        cdn.files = {name: (runtime() / name).read_bytes() for name, _ in RUNTIME_FILES.values()}
        addresses = (RUNTIME_URL.encode(), hub.page("cdn/runtime").encode())
        hub.files["index.html"] = hub.files["index.html"].replace(*addresses)
        yield hub


def test_the_static_page(browser, space):
    address = f"{space.page()}?__sign={mock_hub.SIGN}"
    browser.get(address)
    draws_trains_and_draws(browser)
    browser.get(address)
    click(browser, '[role="tab"]', "Train")
    find(browser, "#status", "MyModule-1 trained")
    assert space.refused == []
