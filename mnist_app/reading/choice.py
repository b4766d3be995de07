"""Let the model choose among the groups that geometry proposes for a line."""

from collections.abc import Callable
from dataclasses import dataclass

from torch import Tensor

from mnist_app.handwriting import symbol, tall_marks
from mnist_app.handwriting.grouping import Group, cheapest

# How much the model's doubt counts against the layout. With more, a model that has only ever seen
# digits joins two of them, as one doubt costs less than two.
MODEL_WEIGHT = 3.5

Ask = Callable[[Tensor], Tensor]  # images in, probabilities out


@dataclass(frozen=True)
class Seen:
    """A group, and what the model made of it."""

    group: Group
    image: Tensor
    probabilities: list[float]
    is_cross: bool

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
    might be quite sure of, as they mostly do, it need not see the rivals.
    """
    seen: dict[Group, Seen] = {}

    def best() -> list[Group]:
        return cheapest(groups, {group: each.cost for group, each in seen.items()})

    seen |= _look(best(), ask, in_number)
    if any(group not in seen for group in best()):
        seen |= _look([group for group in groups if group not in seen], ask, in_number)
    return [seen[group] for group in best()]


def _look(groups: list[Group], ask: Ask, in_number: bool) -> dict[Group, Seen]:
    images = symbol.from_each([group.ink for group in groups], in_number)
    return {
        group: Seen(group, image, probabilities, in_number and tall_marks.is_cross(group.ink))
        for group, image, probabilities in zip(groups, images, ask(images).tolist(), strict=True)
    }
