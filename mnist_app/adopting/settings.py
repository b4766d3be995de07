"""Write into source what it read from the environment or the command line, as those won't last."""

import ast
import os
import re
import sys

CONSTANT = r"(None|-?[\d.e-]+|True|False|'[^'\\]*')"
READS = re.compile(
    rf"os\.(getenv|environ\.get)\('\w+'(, (default=)?{CONSTANT})?\)|os\.environ\['\w+'\]"
    r"|sys\.argv\[-?\d+\]|len\(sys\.argv\)"
)
NO_SECRET = re.compile(r"[\d.,e-]{0,12}|true|false", re.I)


def frozen(text: str) -> str:
    """A run may be shared, so a word is written only if the source has it anyway."""
    try:
        nodes = ast.walk(ast.parse(text))
    except SyntaxError:
        return text
    lines = text.encode().splitlines(keepends=True)
    reads = [node for node in nodes if isinstance(node, ast.Call | ast.Subscript)]
    for node in sorted(reads, key=lambda node: -node.col_offset):
        is_read = isinstance(node, ast.Call) or isinstance(node.ctx, ast.Load)
        if is_read and node.lineno == node.end_lineno and READS.fullmatch(ast.unparse(node)):
            try:
                value = eval(ast.unparse(node), {"os": os, "sys": sys})
            except LookupError:  # then the script did not come this way
                value = None
            is_quoted = f'"{value}"' in text or f"'{value}'" in text
            if not isinstance(value, str) or is_quoted or NO_SECRET.fullmatch(value):
                line = lines[node.lineno - 1]
                before, after = line[: node.col_offset], line[node.end_col_offset :]
                lines[node.lineno - 1] = before + repr(value).encode() + after
    return b"".join(lines).decode()
