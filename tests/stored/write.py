"""Write the stored files with release 0.1.0, taken from the git history.

Run ``python -m tests.stored.write`` from the repository's root.
"""

import io
import json
import os
import pickle
import subprocess
import sys
import tarfile
import tempfile
import warnings
import zipfile
from importlib.metadata import version
from pathlib import Path

RELEASE = "7adacfe"
HERE = Path(__file__).parent
ROOT = HERE.parents[1]


def versions():
    """Give the versions of the libraries whose objects the pickles hold."""
    return {
        name: version(name) for name in ("scikit-learn", "numpy", "scipy", "pandas")
    }


def has_release():
    command = ["git", "cat-file", "-e", RELEASE]
    return not subprocess.run(command, cwd=ROOT, capture_output=True).returncode


def run_in_release(function, path):
    """Call a function of this module in a process that imports the release."""
    command = ["git", "archive", RELEASE, "competitive_sklearn"]
    archive = subprocess.check_output(command, cwd=ROOT)
    with tempfile.TemporaryDirectory() as folder:
        with tarfile.open(fileobj=io.BytesIO(archive)) as files:
            files.extractall(folder, filter="data")
        code = (
            f"from tests.stored import write; write.{function.__name__}({str(path)!r})"
        )
        environment = os.environ | {"PYTHONPATH": os.pathsep.join([folder, str(ROOT)])}
        command = [sys.executable, "-c", code]
        subprocess.run(command, cwd=folder, env=environment, check=True)


def write_golden(path):
    from .golden import CASES
    from .objects import plain

    warnings.simplefilter("ignore")
    lines = []
    for name, case in CASES.items():
        text = json.dumps(plain(case()))
        short = json.loads(text, parse_float=lambda x: float(f"{float(x):.10g}"))
        lines.append(f'"{name}": {json.dumps(short)}')
    Path(path).write_text("{\n" + ",\n".join(lines) + "\n}\n")


def write_pickles(path):
    from .objects import OBJECTS, values

    warnings.simplefilter("ignore")
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as files:
        files.writestr("versions.json", json.dumps(versions()))
        for name, make in OBJECTS.items():
            thing = make()
            files.writestr(f"{name}.pickle", pickle.dumps(thing, protocol=4))
            files.writestr(f"{name}.json", json.dumps(values(name, thing)))


if __name__ == "__main__":
    run_in_release(write_golden, HERE / "golden.json")
    run_in_release(write_pickles, HERE / "pickles.zip")
