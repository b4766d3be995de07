import re

import pytest
from playwright.sync_api import expect

from tests.support import CHROMIUM, chromium

expect.set_options(timeout=90_000)  # a training on a busy machine can take that long


@pytest.fixture(scope="package")
def browser():
    if not CHROMIUM:
        pytest.skip("Chromium is not on PATH")
    with chromium() as browser:
        yield browser


@pytest.fixture
def visit(browser):
    """Open a page as a new visitor. A script error or a request to another host fails the test."""
    contexts, problems = [], []

    def visit(url, prepare=lambda page: None, query="", **options):
        def refuse(route):
            problems.append(route.request.url)
            route.abort()

        contexts.append(browser.new_context(**options))
        contexts[-1].route(re.compile(f"^(?!{re.escape(url)})"), refuse)
        page = contexts[-1].new_page()
        page.on("pageerror", lambda error: problems.append(error))
        prepare(page)
        page.goto(url + query)
        expect(page.locator(".bars li")).to_have_count(10)
        return page

    yield visit
    for context in contexts:
        context.close()
    assert problems == []
