"""Write the archive of the symgeo that is imported: ``python -m tests.pickles.write``.

Run it once for each release, on the lowest allowed versions of the libraries, and never again.
Each object is stored as it is made and, if that fills its caches, as it is after use.
"""

import json
import pickle
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

import symgeo
from tests.pickles.objects import CASES, plain


def write(path):
    with ZipFile(path, "x", ZIP_DEFLATED) as archive:
        values = {}
        for name, (make, use) in CASES.items():
            made = make()
            fresh = pickle.dumps(made)
            archive.writestr(f"{name}/fresh.pickle", fresh)
            values[name] = plain(use(made))
            if len(used := pickle.dumps(made)) > len(fresh):
                archive.writestr(f"{name}/used.pickle", used)
        archive.writestr("values.json", json.dumps(values))


if __name__ == "__main__":
    write(Path(__file__).with_name(f"{symgeo.__version__}.zip"))
