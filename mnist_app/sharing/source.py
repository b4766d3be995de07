"""What a run's source needs in order to work away from this app."""

import ast
import sys
from collections.abc import Mapping
from importlib import metadata

from mnist_app.runs.importer import OneDevice, parse


def packages(files: Mapping[str, str]) -> set[str]:
    """The installed packages that these files import, as pip names them."""
    imported = set()
    for node in (node for text in files.values() for node in ast.walk(parse(text))):
        if isinstance(node, ast.Import):
            imported |= {alias.name.partition(".")[0] for alias in node.names}
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            imported.add(node.module.partition(".")[0])
    imported -= {path.partition("/")[0].removesuffix(".py") for path in files}
    imported -= {"torch", *sys.stdlib_module_names}
    providers = metadata.packages_distributions() if imported else {}  # slow
    return {"torch", *(providers[name][0] for name in imported if name in providers)}


def for_cpu(text: str) -> str:
    """The app redirects a source's `.cuda()` as it runs it. An export needs that written down."""
    redirected = ast.unparse(ast.fix_missing_locations(OneDevice("cpu").visit(parse(text))))
    return text if redirected == ast.unparse(parse(text)) else redirected + "\n"
