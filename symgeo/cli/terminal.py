"""What every command does in the same way: options, errors, exit statuses and progress."""

import os
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup, TyperOption

from symgeo.errors import Progress, SymgeoError

REFUTED, FAILED = 1, 2
"""The exit statuses, beside 0."""

Encoding = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="Such as cp1251, for text that is not UTF or Latin-1."),
]
Plot = Annotated[
    Path | None, typer.Option(metavar="OUT", help="Draw to this PNG, PDF or SVG file.")
]


class Refuted(Exception):
    """A check has refuted a claim. Nothing else ends a command with status 1."""


class Command(TyperCommand):
    """A command that refuses an option given twice, where the last would silently win."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Count the options, and then parse as usual."""
        *_, given = self.make_parser(ctx).parse_args(list(args))
        for option, count in Counter(given).items():
            if count > 1 and isinstance(option, TyperOption) and not option.is_flag:
                ctx.fail(f"{option.opts[0]} takes one value, and is given {count} times.")
        return super().parse_args(ctx, args)


class CommandGroup(TyperGroup):
    """The commands together. Whatever fails ends in a message and status 2."""

    def main(self, *args: Any, **options: Any) -> Any:
        """Run a command line, and see that its output has been written."""
        try:
            try:
                return super().main(*args, **options)
            finally:
                _flush_output()
        except Refuted:
            sys.exit(REFUTED)
        except SystemExit as stop:  # typer and rich answer a closed pipe with status 1.
            sys.exit(FAILED if stop.code == REFUTED else stop.code)
        except Exception as error:
            _explain(error)
            sys.exit(FAILED)


def _flush_output() -> None:
    try:
        if sys.stdout is not None:
            sys.stdout.flush()
    except OSError:
        _discard(sys.stdout.fileno())
        raise


def _discard(descriptor: int) -> None:
    """Drop what a stream could not write, or Python would try again at exit and fail again."""
    with open(os.devnull, "wb") as nowhere:
        os.dup2(nowhere.fileno(), descriptor)


def _explain(error: Exception) -> None:
    """Say why a command failed. A reader who closed the pipe needs no telling."""
    if isinstance(error, BrokenPipeError):
        return
    expected = isinstance(error, SymgeoError | OSError)
    message = str(error) if expected else f"{type(error).__name__}: {error}".removesuffix(": ")
    try:
        typer.echo(f"Error: {message}", err=True)
    except OSError:
        _discard(sys.stderr.fileno())


def protect_inputs(output: Path | None, *inputs: Path | None) -> None:
    """Raise if an output file is one of the inputs, under any of its names."""
    for path in inputs:
        with suppress(OSError):  # A file that does not exist is no other file.
            if output is not None and path is not None and output.samefile(path):
                raise SymgeoError(f"{output} would overwrite the input {path}; choose another name")


@contextmanager
def progress_bar(title: str) -> Iterator[Progress]:
    """Draw a progress bar for the length of a ``with`` block, if standard error is a terminal.

    Parameters
    ----------
    title : str
        The words before the bar.

    Yields
    ------
    callable
        A function of ``(done, total)``, to pass as any function's ``progress``.

    Examples
    --------
    >>> with progress_bar("Simulating") as progress:
    ...     found = sg.simulate_risk(sg.Sphere(3), 0.1, samples=1000, progress=progress)
    """
    from rich.console import Console
    from rich.progress import Progress as Bar

    console = Console(stderr=True)
    with Bar(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task(title, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
