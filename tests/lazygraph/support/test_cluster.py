"""A real Dask cluster on loopback, driven by a user's own script."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.fixture(scope="module")
def outcomes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cluster")
    script = shutil.copy(Path(__file__).with_name("cluster_script.py"), folder)
    done = subprocess.run([sys.executable, script], cwd=folder, capture_output=True, text=True, timeout=500)
    assert done.returncode == 0, done.stderr[-3000:]
    assert (folder / "killed").exists()
    return json.loads((folder / "outcomes.json").read_text())


def test_a_cluster_does_the_work_and_gives_the_serial_result(outcomes):
    # One test, so that pytest-xdist starts one cluster.
    for job in (
        "chains",
        "evidence",
        "families",
        "refits",
        "lazygraph compare",
        "gnisi fit",
        "gnisi train",
        "a worker dies",
    ):
        assert outcomes[job]["equal"], job
        assert outcomes[job]["tasks"] >= 2, job
    assert outcomes["failure"] == ["the other task started: True", True]
    assert "cannot be sent" in outcomes["lock"]
    assert "cannot import not_installed" in outcomes["module"]
    assert "killed each worker" in outcomes["fatal"]
    assert outcomes["here"]
