"""A page of the manual, as a derivation builds it."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any


class Data:
    """A generated file, with its path from the project's root."""

    def __init__(self, path: str, content: str) -> None:
        self.path, self.content = path, content
        self.figures: dict[str, Callable[[], Any]] = {}

    def written_by(self, script: str) -> str:
        """Return what the file should hold."""
        return self.content


class Page(Data):
    """Markdown with mathematics, to be stored at ``docs/<name>.md``."""

    def __init__(self, name: str, title: str) -> None:
        super().__init__(f"docs/{name}.md", "")
        self.blocks = [f"# {title}"]

    def written_by(self, script: str) -> str:
        credit = f"This page is written by `python -m derivations {script}`."
        return "\n\n".join([*self.blocks, credit]) + "\n"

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
