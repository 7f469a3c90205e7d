"""Rewrites files as another editor would save them: resave.py STYLE FILE..."""

import re
import sys
from collections.abc import Callable
from pathlib import Path


def outside_strings(change: Callable[[str], str], text: str) -> str:
    """Applies the change to lines with no quote or preprocessor directive."""
    lines = text.split("\n")
    return "\n".join(line if re.search("['\"#]", line) else change(line) for line in lines)


def windows(text: str) -> bytes:
    """A byte-order mark, CRLF, capitals and no final newline."""
    return outside_strings(str.upper, text).rstrip("\n").replace("\n", "\r\n").encode("utf-8-sig")


def old(text: str) -> bytes:
    """Latin-1, tabs, form feeds, CRLF converted twice, and DOS's end mark."""
    text = re.sub(r"(?m)^     [1&]", "\t1", re.sub(r"(?m)^      ", "\t", text))
    return text.replace("\n\n", "\n\f\n").replace("\n", "\r\r\n").encode("latin-1") + b"\x1a"


def wide(text: str) -> bytes:
    """Lines of 20,000 columns."""
    return outside_strings(lambda line: line.replace(" = ", " =" + " " * 20000), text).encode()


def pasted(text: str) -> str:
    """`~` stands for a non-breaking space."""
    return text.replace("~", "\u00a0")


STYLES: dict[str, Callable[[str], bytes]] = {
    "windows": windows,
    "old": old,
    "wide": wide,
    "pasted": lambda text: pasted(text).encode(),
    "pasted-cp1252": lambda text: pasted(text).encode("cp1252"),
    "utf-16": lambda text: text.encode("utf-16"),
    "utf-16-be": lambda text: text.encode("utf-16-be"),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "nul": lambda text: text.replace("~", "\0").encode(),
}

if __name__ == "__main__":
    for path in map(Path, sys.argv[2:]):
        path.write_bytes(STYLES[sys.argv[1]](path.read_text(encoding="utf-8")))
