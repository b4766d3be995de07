"""The owner's runs and drawings, as a browser on their computer gets them without the key.

It may use them and add to them, but it takes nothing away. Adding never replaces anything: a run
gets a free name, and a drawing is known by its ink.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field

from mnist_app.datafiles.collections import Change, Collections
from mnist_app.errors import UserError
from mnist_app.runs.shelf import Shelf

NO_KEY = "To {}, open the address that mnist-app printed. It holds your key."


class KeylessShelf(Shelf):
    def delete(self, name: object) -> None:
        raise UserError(NO_KEY.format("delete a run"))


@dataclass(frozen=True)
class KeylessCollections(Collections):
    """The browser may still move or take back a drawing that it added itself."""

    added: set[tuple[object, str]] = field(default_factory=set)  # collections' names, and keys

    def change(self, name: object, changes: Iterable[Change]) -> list[Change]:
        changes, entries = list(changes), self.entries(name)
        for change in changes:
            is_owners = change.key in entries and (name, change.key) not in self.added
            if is_owners and change.label != entries[change.key].label:
                raise UserError(NO_KEY.format("move or delete these drawings"))
        undo = super().change(name, changes)
        self.added.update((name, change.key) for change in undo if change.key not in entries)
        return undo
