"""A page of the manual, as a derivation builds it."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any


class Page:
    """Markdown with mathematics, to be stored at ``docs/<name>.md``."""

    def __init__(self, name: str, title: str) -> None:
        self.name = name
        self.blocks = [f"# {title}"]
        self.figures: dict[str, Callable[[], Any]] = {}

    def section(self, title: str) -> None:
        """Start a section."""
        self.blocks.append(f"## {title}")

    def text(self, paragraph: str) -> None:
        """Add a paragraph, in which ``$x$`` is mathematics. Line breaks and indents are dropped."""
        self.blocks.append(" ".join(paragraph.split()))

    def math(self, latex: str) -> None:
        """Add a displayed equation."""
        self.blocks.append(f"$$\n{latex}\n$$")

    def table(self, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
        """Add a table. Round the numbers to digits that every platform agrees on."""
        lines = [
            "| " + " | ".join(str(cell).replace("|", r"\|") for cell in row) + " |"
            for row in [columns, *rows]
        ]
        lines.insert(1, "|---" * len(columns) + "|")
        self.blocks.append("\n".join(lines))

    def figure(self, file: str, caption: str, draw: Callable[[], Any]) -> None:
        """Add a picture, stored beside the page. ``draw`` returns a matplotlib figure."""
        self.figures[file] = draw
        self.blocks.append(f"![{caption}]({file})")


def check(holds: object, claim: str) -> None:
    """Stop the derivation unless a claim holds."""
    if not holds:
        raise AssertionError(f"it is false that {claim}")
