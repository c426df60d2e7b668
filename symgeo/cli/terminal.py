"""What every command shows in the same way: errors and progress."""

from collections.abc import Iterator
from contextlib import contextmanager

import typer

from symgeo.errors import Progress, SymgeoError


@contextmanager
def usage_errors() -> Iterator[None]:
    """Turn bad input, or a file that cannot be opened, into a message and exit status 2."""
    try:
        yield
    except (SymgeoError, OSError) as error:
        typer.echo(f"Error: {error}", err=True)
        raise typer.Exit(2) from None


@contextmanager
def progress_bar(title: str) -> Iterator[Progress]:
    """Yield a ``progress(done, total)`` callback that draws a bar, if stderr is a terminal."""
    from rich.console import Console
    from rich.progress import Progress as Bar

    console = Console(stderr=True)
    with Bar(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task(title, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
