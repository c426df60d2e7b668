"""Real data that is not part of the project. A test that needs it skips without it."""

from pathlib import Path

import pytest


def shared(name):
    """Return the path of a file in the folder ``shared`` beside the checkout, or skip."""
    path = Path(__file__).parents[2] / "shared" / name
    if not path.exists():
        pytest.skip(f"{name} is not at hand")
    return path
