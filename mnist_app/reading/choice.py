"""Let the model choose among the groups that geometry proposes for a line."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from torch import Tensor

from mnist_app.handwriting import symbol, tall_marks
from mnist_app.handwriting.grouping import Group, cheapest

# How much the model's doubt counts against the layout. With more, a model that has only ever seen
# digits joins two of them, as one doubt costs less than two.
MODEL_WEIGHT = 3.5
CLOSE_CALL = 0.8  # a digit is in doubt if a toll of this size, either way, would regroup it

Ask = Callable[[Tensor], Tensor]  # images in, probabilities out


@dataclass(frozen=True)
class Seen:
    """A group, and what the model made of it."""

    group: Group
    image: Tensor
    probabilities: list[float]
    is_cross: bool
    is_close_call: bool = False

    @property
    def confidence(self) -> float:
        return max(self.probabilities)

    @property
    def cost(self) -> float:
        """The square root makes small doubts count: 97% is much worse than 99.9%."""
        return 0 if self.is_cross else MODEL_WEIGHT * max(0, 1 - self.confidence) ** 0.5


def choose(groups: list[Group], ask: Ask, in_number: bool) -> list[Seen]:
    """The cheapest way to read the line, from left to right.

    The model first sees only the layout's favourites. If they still win against rivals that it
    might be quite sure of, as they mostly do, it need not see the rivals. A toll on each
    group favours fewer digits, and a negative one more, which shows how close the call was.
    """
    seen: dict[Group, Seen] = {}

    def best(toll: float = 0) -> list[Group]:
        return cheapest(groups, {g: toll + (seen[g].cost if g in seen else 0) for g in groups})

    seen |= _look(best(), ask, in_number)
    if any(group not in seen for toll in (0, -CLOSE_CALL, CLOSE_CALL) for group in best(toll)):
        seen |= _look([group for group in groups if group not in seen], ask, in_number)
    firm = set(best(-CLOSE_CALL)) & set(best(CLOSE_CALL))
    return [replace(seen[group], is_close_call=group not in firm) for group in best()]


def _look(groups: list[Group], ask: Ask, in_number: bool) -> dict[Group, Seen]:
    images = symbol.from_each([group.ink for group in groups], in_number)
    return {
        group: Seen(group, image, probabilities, in_number and tall_marks.is_cross(group.ink))
        for group, image, probabilities in zip(groups, images, ask(images).tolist(), strict=True)
    }
