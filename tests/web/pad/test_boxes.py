"""The rule for taps: one on or by a digit selects it, and one where a mark belongs is a mark."""

import json
import shutil
import subprocess

import pytest

from mnist_app import web

ONE = [[100, 0], [100, 100]]
RING = [[200, 0], [260, 0], [260, 100], [200, 100], [200, 0]]
SCRIPT = """
const { digitAt } = await import(process.argv[1]);
const taps = JSON.parse(process.argv[2]);
console.log(JSON.stringify(taps.map((tap) => digitAt(...tap))));
"""
TAPS = {  # the text, where, and the digit that it selects
    "on a digit": ("10", [103, 90], 0),
    "in a ring": ("10", [230, 50], 1),
    "a finger's width beside it": ("10", [83, 50], 0),
    "far from both": ("10", [150, 50], -1),
    "where a point belongs": ("10", [185, 95], -1),
    "where a point is already": ("1.0", [185, 95], 1),
    "where a colon begins": ("10", [275, 30], -1),
}


@pytest.mark.skipif(not shutil.which("node"), reason="Node is not on PATH")
def test_a_tap_selects_a_digit_unless_it_may_be_a_mark():
    def reading(text):
        boxes = {0: [100, 0, 100, 100], len(text) - 1: [200, 0, 260, 100]}
        return {"lines": [text], "digits": [{"at": at, "box": box} for at, box in boxes.items()]}

    taps = [[reading(text), point, [ONE, RING], 0.6] for text, point, _ in TAPS.values()]
    module = (web.WEB / "pad/boxes.js").as_uri()
    command = ["node", "--input-type=module", "-e", SCRIPT, module, json.dumps(taps)]
    selected = json.loads(subprocess.check_output(command))
    assert dict(zip(TAPS, selected, strict=True)) == {name: TAPS[name][2] for name in TAPS}
