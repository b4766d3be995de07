"""The components' JavaScript and CSS, shared by the app, the static page and the notebook."""

import json
import posixpath
import re
from pathlib import Path

WEB = Path(__file__).parent
IMPORT = re.compile(r'(?<=from )"(\.\.?/[\w./-]+\.js)"')

# Gives each source an address in the browser's memory, and points its imports at those.
LOADER = """(async (sources) => {
  const urls = (globalThis.mnistModules ??= {});
  for (const [name, source] of sources) {
    const linked = source.replace(/(?<=from ")web:([^"]+)/g, (_, other) => urls[other]);
    const parts = [linked, `//# sourceURL=${name}`];
    urls[name] ??= URL.createObjectURL(new Blob(parts, { type: "text/javascript" }));
  }
  return import(urls[sources.at(-1)[0]]);
})"""


def module(name: str) -> str:
    """A JavaScript expression: the promise of one of our ES modules, such as "pad/reader.js".

    It carries the module's source and imports, so it needs no route and no build step.
    """
    sources = json.dumps(list(_with_imports(name, {}).items()))
    return f"{LOADER}({sources})".replace("</", "<\\/")


def read(*names: str) -> str:
    return "\n".join((WEB / name).read_text("utf-8") for name in names)


def _with_imports(name: str, sources: dict[str, str]) -> dict[str, str]:
    """Each module comes after those that it imports."""

    def link(match: re.Match[str]) -> str:
        other = posixpath.normpath(posixpath.join(posixpath.dirname(name), match[1]))
        _with_imports(other, sources)
        return f'"web:{other}"'

    if name not in sources:
        sources[name] = IMPORT.sub(link, read(name))
    return sources
