"""Say what a script does that its model, taken alone, will not."""

import ast
import re
from collections.abc import Mapping

from mnist_app.findings import Place
from mnist_app.source.scope import Scope
from mnist_app.source.statements import Statement

Note = tuple[Place, str]
OTHER_DATA = re.compile(
    r"fashion[-_]?mnist|(?<![a-z])[ek]mnist|cifar(100?)?|svhn|stl10", re.IGNORECASE
)


def left_out(statement: Statement, advice: str) -> Note:
    return statement.place, f"This changes the model after it is made, and is left out. {advice}"


def assumed(lines: Mapping[Statement, str]) -> list[Note]:
    message = "This line may do more than set a constant, so `{}` stands in for it."
    sizes = {statement: text for statement, text in lines.items() if text[-1].isdigit()}
    return [(statement.place, message.format(text)) for statement, text in sizes.items()]


def other_data(end: Scope) -> list[Note]:
    found = []
    for cell in end.project.cells[end.file]:
        for call in ast.walk(cell.tree):
            if isinstance(call, ast.Call):
                called = getattr(call.func, "attr", getattr(call.func, "id", ""))
                if called == "MNIST":
                    return []
                paths = [str(a.value) for a in call.args if isinstance(a, ast.Constant)]
                if match := OTHER_DATA.search(" ".join([called, *paths * ("csv" in called)])):
                    found.append((Place(cell.file, call.lineno, cell.number), match[0]))
    return [
        (
            place,
            f"This script was written for {name}. Only its model is used, on the data that you "
            "choose here, which is MNIST unless you say otherwise.",
        )
        for place, name in found[:1]
    ]
