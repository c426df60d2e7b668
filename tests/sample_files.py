"""Small invented files, in the forms that other programs and people write."""

from pathlib import Path

SAMPLES = Path(__file__).parent / "files"
