"""A collection's drawings, as thumbnails."""

import numpy as np

from mnist_app.data.classes import MAX_CLASSES, class_name, in_order
from mnist_app.datafiles.collections import Entry
from mnist_app.errors import UserError
from mnist_app.ink.strokes import to_pieces
from mnist_app.ui.views import render

THUMBNAILS = 12  # of each class, the newest; "Show all" raises that for one class
MAX_THUMBNAILS = 1000
THUMBNAIL_POINTS = 80


def by_class(entries: dict[str, Entry], named: list[str]) -> dict[str, list[str]]:
    """The keys of each class's drawings. Classes that the page has `named` may have none yet."""
    saved = in_order(entry.label for entry in entries.values() if entry.label)
    labels = [*map(class_name, named[:MAX_CLASSES]), *saved]
    return {label: [key for key in entries if entries[key].label == label] for label in labels}


def thumbnails(entries: dict[str, Entry], keys: dict[str, list[str]], whole: object) -> str:
    def newest(label: str) -> list[tuple[str, str]]:
        count = MAX_THUMBNAILS if label == whole else THUMBNAILS
        return [(key, _outline(entries[key])) for key in keys[label][-count:]]

    shelves = [(label, len(keys[label]), newest(label)) for label in keys]
    damaged = sum(entry.label is None for entry in entries.values())
    return render("draw/gallery.html", shelves=shelves, whole=whole, damaged=damaged)


def _outline(entry: Entry) -> str:
    """An SVG path of a few points, in a square from 0 to 100."""
    try:
        strokes = [np.vstack([piece[:, 0], piece[-1, 1]]) for piece in to_pieces(entry.strokes)]
        points = np.vstack(strokes)
    except (UserError, ValueError):  # the file was edited by hand
        return ""
    low, high = points.min(axis=0), points.max(axis=0)
    scale, step = 100 / max((high - low).max(), 1e-6), 1 + len(points) // THUMBNAIL_POINTS
    few = (np.vstack([stroke[:-1:step], stroke[-1]]) for stroke in strokes)
    placed = (((stroke - (low + high) / 2) * scale + 50).round().astype(int) for stroke in few)
    return "".join("M" + " ".join(map(str, stroke.flatten().tolist())) for stroke in placed)
