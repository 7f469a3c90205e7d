"""Holds the list in docs/extensions.md to the compiler's table, or with --write rewrites it.

Usage: extensions.py TOP [--write]
"""

import ast
import re
import sys
from pathlib import Path

STRING = r'"(?:[^"\\]|\\.)*"'
ROW = rf"^// ---- (.*) ----$|^EXTENSION\(\w+,\s*(\w+),\s*({STRING}(?:,\s*{STRING})*)\)"
RESPONSES = {"WARNS": "Warns", "SILENT": "Silent", "ALLOWED": "Allowed"}


def listing(table: str) -> str:
    rows = re.findall(ROW, table, re.MULTILINE)
    assert sum(not heading for heading, _, _ in rows) == table.count("\nEXTENSION(")
    text = ""
    for heading, response, strings in rows:
        if heading:
            text += f"\n### {heading}\n\n| Extension | Meaning | Response |\n|---|---|---|\n"
        else:
            _, example, meaning = ast.literal_eval(f"({strings})")
            text += f"| {example} | {meaning} | {RESPONSES[response]} |\n"
    return text


if __name__ == "__main__":
    top = Path(sys.argv[1])
    page = top / "docs/extensions.md"
    old = page.read_text(encoding="utf-8")
    before, opening, rest = old.partition("## The list\n")
    table = (top / "frontend/support/extensions.def").read_text(encoding="utf-8")
    new = before + opening + listing(table) + rest[rest.index("\n## ") :]
    if "--write" in sys.argv:
        page.write_text(new, encoding="utf-8")
    elif new != old:
        sys.exit(f"{page} differs from the table; run {sys.argv[0]} {top} --write")
