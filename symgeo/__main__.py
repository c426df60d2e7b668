"""The ``symgeo`` program, which also runs as ``python -m symgeo``."""

import gc

YOUNG_OBJECTS = 200_000
"""The new objects between two collections of garbage. Imports make many, and almost no garbage."""


def main() -> None:
    """Run the command as a process of its own."""
    gc.set_threshold(YOUNG_OBJECTS)
    from symgeo.cli import app

    try:
        app(prog_name="symgeo")
    finally:
        gc.freeze()  # Python would search all of SymPy for garbage on its way out.


if __name__ == "__main__":
    main()
