"""Which collection keeps the corrections of a run."""

import hashlib
import re

from mnist_app.data.classes import DIGITS, in_order
from mnist_app.data.dataset import COLLECTION
from mnist_app.datafiles.collections import Collections
from mnist_app.runs import store
from mnist_app.runs.shelf import Shelf

OF_DIGITS = "corrections"
PREFIX = "corrections-"  # of the others


def holds_corrections(source: str) -> bool:
    return source == COLLECTION + OF_DIGITS or source.startswith(COLLECTION + PREFIX)


def collection_for(name: str, shelf: Shelf, collections: Collections) -> str:
    """Runs with the same classes share one, and so do a run and its descendants.

    Only digits go in that of the digits, or a fine-tune would no longer read numbers.
    """
    run, existing = store.read(shelf.find(name)), collections.names()
    if run.classes == DIGITS:
        return OF_DIGITS
    # Up to 0.3.0, each run had its own. One that is older than the run was a namesake's.
    own = PREFIX + name
    if own in existing and collections.path(own).stat().st_mtime >= run.created.timestamp():
        return own
    if folder := run.parent and shelf.parent_of(run):
        parent = store.read(folder)
        is_akin = parent.classes != DIGITS and not set(parent.classes).isdisjoint(run.classes)
        if is_akin and parent.created < run.created:
            return collection_for(folder.name, shelf, collections)
    learnt = [its for its in existing if its.startswith(PREFIX) and COLLECTION + its in run.data]
    return learnt[0] if learnt else _named_after(in_order(run.classes))


def _named_after(classes: tuple[str, ...]) -> str:
    """Such as "corrections-moon-star-3f2a9c"."""
    words = re.findall(r"\w{1,12}", " ".join(classes))[:3]
    digest = hashlib.sha256("\n".join(classes).encode()).hexdigest()
    return PREFIX + "-".join([*words, digest[:6]])
