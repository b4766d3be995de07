"""A refusal is seen, beside what was pressed."""

import pytest
from playwright.sync_api import expect

from tests.browser.test_train import field, workbench
from tests.support import open_tab, press, server

pytestmark = pytest.mark.slow


def test_a_refusal_is_beside_its_control_and_goes_with_its_cause(visit, home):
    with server(home) as app:
        page = workbench(visit, app, viewport={"width": 390, "height": 844})
        refusal = page.locator("#refusal")
        field(page, "Epochs").fill("-1")
        page.click("#train-button")
        expect(refusal).to_contain_text("Epochs")
        expect(refusal).to_be_in_viewport(ratio=1)
        field(page, "Epochs").fill("1")
        expect(refusal).to_have_count(0)
        open_tab(page, "Draw")
        page.get_by_role("radio", name="Teach it").click()
        press(page, "Download")
        expect(refusal).to_contain_text("no drawings yet")
        field(page, "Collection").fill("Tom's <b>shapes")
        field(page, "Collection").press("Enter")
        expect(refusal).to_contain_text("name")
