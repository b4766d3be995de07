"""Small pieces of HTML. Text is escaped here; arguments named `html` are trusted."""

import base64
import io
import re
from collections.abc import Iterable, Sequence
from html import escape
from urllib.parse import quote

from PIL import Image
from torch import Tensor


def note(text: str) -> str:
    return f'<p class="muted">{escape(text)}</p>'


def notice(level: str, text: str) -> str:
    """A warning or an error, with `backticks` shown as code."""
    html = re.sub(r"`([^`]+)`", r"<code>\1</code>", escape(text))
    return f'<p class="notice {level}" role="alert"><b>{level.capitalize()}:</b> {html}</p>'


def table(headings: Sequence[str], rows: Iterable[Sequence[object]], text_columns: int = 1) -> str:
    """The first `text_columns` are aligned left, and the rest, being numbers, right."""

    def row(tag: str, cells: Sequence[object]) -> str:
        kinds = ("text" if index < text_columns else "number" for index in range(len(cells)))
        html = (
            f'<{tag} class="{k}">{escape(str(c))}</{tag}>'
            for k, c in zip(kinds, cells, strict=True)
        )
        return f"<tr>{''.join(html)}</tr>"

    body = "".join(row("td", cells) for cells in rows)
    return f'<div class="scroll" tabindex="0"><table>{row("th", headings)}{body}</table></div>'


def figure(pixels: Tensor, caption: str, width: int) -> str:
    """Show (H, W) grey or (H, W, 3) colour values in 0..1, `width` screen pixels wide."""
    url = data_url(Image.fromarray((pixels * 255).round().byte().numpy()), "PNG")
    image = f'<img src="{url}" width="{width}" alt="{escape(caption)}">'
    return f"<figure>{image}<figcaption>{escape(caption)}</figcaption></figure>"


def text_download(name: str, text: str) -> str:
    link = f'href="data:text/plain;charset=utf-8,{quote(text)}" download="{escape(name)}"'
    return f'<p class="download"><a {link}>Download {escape(name)}</a></p>'


def data_url(image: Image.Image, kind: str) -> str:
    buffer = io.BytesIO()
    image.save(buffer, kind, compress_level=1)
    return f"data:image/{kind.lower()};base64,{base64.b64encode(buffer.getvalue()).decode()}"
