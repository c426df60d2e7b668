"""The ``symgeo`` program, which also runs as ``python -m symgeo``."""

import gc

YOUNG_OBJECTS = 200_000
"""The new objects between two collections of garbage. Imports make many, and almost no garbage."""
SPARE_BYTES = 8_000_000
"""Once glibc has freed a block this large, it keeps as much for reuse. Otherwise it may return the
arrays of each pass of a loop to the system, and fetch them again."""


def main() -> None:
    """Run the command as a process of its own."""
    gc.set_threshold(YOUNG_OBJECTS)
    bytes(SPARE_BYTES)
    from symgeo.cli import app

    try:
        app(prog_name="symgeo")
    finally:
        gc.freeze()  # Python would search all of SymPy for garbage on its way out.


if __name__ == "__main__":
    main()
