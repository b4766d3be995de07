from datetime import UTC, datetime

from mnist_app.hosting.hand_in import HandIn, Slip
from mnist_app.runs import store
from mnist_app.runs.record import Curves, Point
from mnist_app.runs.shelf import shipped
from mnist_app.ui import hand_ins
from mnist_app.ui.views import render

SLIP = Slip(student="<b>Ada", note="", handed_in=datetime.now(UTC), visitor="a", run_id="a")
DAMAGED = HandIn("Bob-1", None, problem="It is damaged.")


def handed_in(**fields):
    return HandIn("Ada-1", SLIP, store.read(shipped()["MyModule"]).with_(**fields))


def test_a_score_stands_beside_its_count_and_its_data():
    one = handed_in(test_accuracy=1.0, test_count=3, data={"collection:shapes": 24})
    assert hand_ins.card(one)["score"] == "100.00% on only 3 test images; data: shapes"
    titles, damaged, row = hand_ins.listing([DAMAGED, one])
    assert titles[:5] == ["Run", "Student", "Test", "Test images", "Data"]
    assert row[1:5] == ["<b>Ada", "100.00%", "3", "shapes"] and damaged[2] == "Damaged"
    assert "2 handed in, 1 damaged" in hand_ins.summary([DAMAGED, one])


def test_a_long_run_and_a_short_one_each_fill_their_card():
    for epochs in (1, 900):
        points = [Point(epochs * step / 1000, 1, 0.9) for step in range(1, 1001)]
        card = hand_ins.card(handed_in(curves=Curves(training=points)))
        assert card["training"].endswith(" 100.0,10.0") and card["training"].count(",") < 70
        assert card["length"].startswith(f"{epochs} epoch")


def test_a_name_stays_text():
    cards = render("hand_ins/cards.html", cards=map(hand_ins.card, [handed_in(), DAMAGED]))
    assert "&lt;b&gt;Ada" in cards and "<b>Ada" not in cards and "It is damaged." in cards
