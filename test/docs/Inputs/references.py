"""Prints each reference in the manual that leads nowhere.

Usage: references.py TOP
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

SOURCE = re.compile(r"`([\w*/]+\.(?:c|h|y|l|def|inc|py|test|cmake))`")
FOREIGN = {"cuda.h", "curand_kernel.h", "mpif.h"}


def anchors(page: Path) -> set[str]:
    """The names that GitHub gives to a page's headings."""
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def links(text: str) -> list[str]:
    prose = re.sub(r"`[^`\n]*`", "", text)
    return [link for link in re.findall(r"\]\(([^)\s]+)\)", prose) if "://" not in link]


def is_generated(folder: Path) -> bool:
    return folder.name == ".git" or (folder / "CMakeCache.txt").exists()


def mistakes(top: Path) -> Iterator[str]:
    readme, pages = top / "README.md", sorted(top.glob("docs/*.md"))
    folders = [path for path in top.iterdir() if path.is_dir() and not is_generated(path)]
    sources = [path for folder in folders for path in folder.rglob("*")]
    listed = links(readme.read_text(encoding="utf-8"))
    for page in pages:
        if not any(link.startswith(f"docs/{page.name}") for link in listed):
            yield f"README.md: no link to docs/{page.name}"
    for page in [readme, *pages]:
        name, text = page.relative_to(top), page.read_text(encoding="utf-8")
        for link in links(text):
            file, _, anchor = link.partition("#")
            target = page.parent / file if file else page
            if not target.exists():
                yield f"{name}: no such file: {link}"
            elif anchor and anchor not in anchors(target):
                yield f"{name}: no such heading: {link}"
        for source in sorted(set(SOURCE.findall(text)) - FOREIGN):
            if not any(path.match(source) for path in sources):
                yield f"{name}: no such source: {source}"


if __name__ == "__main__":
    found = list(mistakes(Path(sys.argv[1])))
    for mistake in found:
        print(mistake)
    sys.exit(bool(found))
