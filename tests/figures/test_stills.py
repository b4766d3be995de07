from mnist_app.figures import stills
from mnist_app.reading.answer import read_strokes
from tests.support import strokes


def test_the_last_drawing_is_upright_beside_its_answer(digit_net):
    drawing = strokes("7")
    figure = stills.read(drawing, read_strokes(drawing, digit_net), digit_net.classes)
    pad, _, bars = figure.axes
    assert figure.get_suptitle() == "The model reads 7"
    assert pad.yaxis_inverted() and [line.get_xydata().tolist() for line in pad.lines] == drawing
    assert max(range(10), key=lambda row: bars.patches[row].get_width()) == 7
