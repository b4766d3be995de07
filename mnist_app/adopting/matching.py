"""Pair saved tensors with a module's, by name and shape."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from torch import nn

from mnist_app.adopting.loading import State

WRAPPERS = re.compile(r"\b(module|_orig_mod)\.")  # DataParallel's and torch.compile's
COUNTERS = ("num_batches_tracked", "total_ops", "total_params")  # no answer depends on them
MAX_NAMED = 4
REPARAMETRISED = re.compile(r"\bparametrizations\.|\bweight_[guv]$")  # weight or spectral norm
APPLY_AGAIN = (
    " It was saved with a parametrization, such as `weight_norm`. Apply the same one to that "
    "layer in `__init__`."
)


@dataclass(frozen=True)
class Match:
    wanted: State  # the module's own tensors
    found: State  # saved ones, under the module's names
    unused: list[str]

    @property
    def missing(self) -> list[str]:
        filled = {id(self.wanted[name]) for name in self.found}  # tied weights are saved once
        return [
            n for n, t in self.wanted.items() if id(t) not in filled and not n.endswith(COUNTERS)
        ]

    @property
    def misshapen(self) -> list[str]:
        return [
            name for name, saved in self.found.items() if saved.shape != self.wanted[name].shape
        ]

    @property
    def wrong_sizes(self) -> list[tuple[int, int]]:
        """The module's size and the saved one, for each dimension that differs."""
        shapes = ((self.wanted[name].shape, self.found[name].shape) for name in self.misshapen)
        return [(a, b) for pair in shapes for a, b in zip(*pair, strict=False) if a != b]

    def problem(self) -> str | None:
        if self.missing:
            instead = f" It has {listed(self.unused)} instead." if self.unused else ""
            fix = APPLY_AGAIN if any(map(REPARAMETRISED.search, self.unused)) else ""
            return f"It lacks {listed(self.missing)}.{instead}{fix}"
        shapes = [
            f"`{name}` is {tuple(self.found[name].shape)} in the file, but "
            f"{tuple(self.wanted[name].shape)} in the model"
            for name in self.misshapen[:MAX_NAMED]
        ]
        return "; ".join(shapes) + "." if shapes else None


def best_match(module: nn.Module, states: list[State]) -> Match:
    """Either side may have a prefix that the other lacks, as Lightning's `model.` is."""
    wanted = {
        name: tensor
        for name, tensor in module.state_dict(keep_vars=True).items()
        if not nn.parameter.is_lazy(tensor)
    }
    pruned = [plain for state in states if len(plain := _masked(state)) < len(state)]
    matches = (
        _match(wanted, ours, state, theirs)
        for state in [*states, *pruned]  # the module may do its own pruning
        for ours in _prefixes(wanted)
        for theirs in _prefixes(state)
        if not (ours and theirs) or all(_plain(name).startswith(ours) for name in wanted)
    )
    return max(matches, key=lambda match: (len(match.found), -len(match.misshapen)))


def listed(names: list[str]) -> str:
    more = f" and {len(names) - MAX_NAMED} more" if len(names) > MAX_NAMED else ""
    return ", ".join(f"`{name}`" for name in names[:MAX_NAMED]) + more


def _masked(state: State) -> State:
    """`torch.nn.utils.prune` saves a `weight` as `weight_orig` and `weight_mask`."""
    plain = dict(state)
    for name in (key.removesuffix("_orig") for key in state if key.endswith("_orig")):
        if (mask := f"{name}_mask") in state and state[mask].shape == state[f"{name}_orig"].shape:
            plain[name] = plain.pop(f"{name}_orig") * plain.pop(mask)
    return plain


def _match(wanted: State, ours: str, state: State, theirs: str) -> Match:
    own_names = {_plain(name): name for name in wanted}
    saved = {name: _plain(name) for name in state if _plain(name).startswith(theirs)}
    renamed = {name: ours + plain.removeprefix(theirs) for name, plain in saved.items()}
    found = {own_names[new]: state[old] for old, new in renamed.items() if new in own_names}
    unused = [old for old, new in renamed.items() if new not in own_names]
    return Match(wanted, found, [name for name in unused if not name.endswith(COUNTERS)])


def _prefixes(names: Iterable[str]) -> Iterator[str]:
    """None, and "model." for "model.fc.bias". A layer's own name counts only if it is alone."""
    owners = dict.fromkeys(_plain(name).rpartition(".")[0] for name in names)
    paths = [owner.split(".")[: None if len(owners) == 1 else -1] for owner in owners if owner]
    starts = (".".join(path[: count + 1]) + "." for path in paths for count in range(len(path)))
    yield from dict.fromkeys(["", *starts])


def _plain(name: str) -> str:
    return WRAPPERS.sub("", name)
