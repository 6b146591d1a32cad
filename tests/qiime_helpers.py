"""Running the real `qiime` command and Artifact API."""

import json
import shutil
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

import qiime2
import qiime2.sdk

from .conftest import REFERENCE


@cache
def plugin():
    return qiime2.sdk.PluginManager().get_plugin(id="glmm_mirkat")


def action(name):
    return plugin().actions[name]


def qiime(*arguments, cwd, check=True):
    program = shutil.which("qiime", path=Path(sys.executable).parent) or "qiime"
    finished = subprocess.run(
        [program, *map(str, arguments)], cwd=cwd, capture_output=True, text=True, timeout=600
    )
    assert finished.returncode == 0 or not check, finished.stdout + finished.stderr
    return finished


def table_artifact(frame, kind="Frequency"):
    return qiime2.Artifact.import_data(f"FeatureTable[{kind}]", frame)


def tree_artifact():
    return qiime2.Artifact.import_data("Phylogeny[Rooted]", str(REFERENCE / "tree.nwk"))


def results_of(visualization):
    with tempfile.TemporaryDirectory() as folder:
        visualization.export_data(folder)
        return json.loads((Path(folder) / "results.json").read_text())
