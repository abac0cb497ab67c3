"""scikit-learn's own tests of its searches, run on ours in a process of their own."""

import os
import re
import subprocess
import sys
from pathlib import Path

import scipy
from packaging.version import Version

ROOT = Path(__file__).parents[2]


def test_the_tests_of_grid_search_pass(tmp_path):
    (tmp_path / "pytest.ini").touch()
    command = [sys.executable, "-m", "pytest", "-q", "--disable-warnings"]
    command += ["-p", "tests.search.substitute"]
    command += ["--pyargs", "sklearn.model_selection.tests.test_search"]
    environment = {k: v for k, v in os.environ.items() if not k.startswith("PYTEST_")}
    environment |= {"PYTHONPATH": str(ROOT), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    # With an older SciPy, scikit-learn cannot run its two array API tests at all.
    array_api = Version(scipy.__version__) >= Version("1.14")
    if array_api:
        environment["SCIPY_ARRAY_API"] = "1"
    run = subprocess.run(
        command, cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert run.returncode == 0, run.stdout + run.stderr
    assert int(re.search(r"(\d+) passed", run.stdout)[1]) >= 118 + 2 * array_api
