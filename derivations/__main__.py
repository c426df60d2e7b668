"""``python -m derivations [--check] [script ...]`` writes the generated pages of the manual."""

import argparse
import pkgutil
import sys
from importlib import import_module
from pathlib import Path

HERE = Path(__file__).parent
SCRIPTS = [found.name for found in pkgutil.iter_modules([str(HERE)]) if found.name[0] != "_"]

parser = argparse.ArgumentParser(prog="python -m derivations")
parser.add_argument("scripts", nargs="*", help=f"by default all of: {', '.join(SCRIPTS)}")
parser.add_argument("--check", action="store_true", help="write nothing; fail on a stale page")
arguments = parser.parse_args()

stale = []
for script in arguments.scripts or SCRIPTS:
    for page in import_module(f"derivations.{script}").pages():
        path, content = HERE.parent / page.path, page.written_by(script)
        pictures = {path.with_name(file): draw for file, draw in page.figures.items()}
        if not arguments.check:
            path.parent.mkdir(exist_ok=True)
            path.write_text(content, encoding="utf-8")
            for picture, draw in pictures.items():
                draw().savefig(picture, dpi=110, metadata={"Software": None})
        elif not all(map(Path.exists, [path, *pictures])) or path.read_text("utf-8") != content:
            stale.append(f"{page.path} is stale: run python -m derivations {script}")
sys.exit("\n".join(stale) or None)
