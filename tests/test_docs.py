"""The manual runs as written, and the packaging files agree with each other."""

import json
import os
import re
import shutil
import subprocess
import sys
from importlib.metadata import requires
from pathlib import Path

import jinja2
import pytest
import qiime2
import yaml

import q2_glmm_mirkat

from .conftest import REFERENCE
from .qiime_helpers import results_of

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    return "\n".join(re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL))


def test_the_tutorial_runs(tmp_path):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    finished = subprocess.run(
        ["bash", "-euc", blocks("tutorial.md", "shell")],
        cwd=tmp_path,
        env={**os.environ, "PATH": path},
        capture_output=True,
        text=True,
    )
    assert finished.returncode == 0, finished.stderr
    assert "There is evidence that the microbiome is associated with trait" in finished.stdout
    assert (tmp_path / "report" / "index.html").is_file()


def test_a_tsv_table_gives_one_result_by_both_routes(tmp_path, monkeypatch):
    for name in ("table.tsv", "metadata.tsv"):
        shutil.copy(REFERENCE / name, tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    subprocess.run(["bash", "-euc", blocks("inputs.md", "shell")], check=True)
    exec(blocks("inputs.md", "python"), {})
    expected = json.loads((tmp_path / "report" / "results.json").read_text())
    actual = results_of(qiime2.Visualization.load("report.qzv"))
    assert actual["p_values"] == expected["p_values"]


def test_the_library_page_runs(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(blocks("library.md", "python"), {})
    assert "associated with trait" in capsys.readouterr().out


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_between_pages_resolve(page):
    for target, _, anchor in re.findall(
        r"\]\((?!https?:)([^)#]*)(#([^)]*))?\)", page.read_text(encoding="utf-8")
    ):
        linked = page.parent / target if target else page
        assert linked.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


@pytest.mark.parametrize(
    ("variant", "command_line"),
    [({}, "rachis-cli 2026.10.*"), ({"qiime2_epoch": "2026.7"}, "q2cli 2026.7.*")],
)
def test_the_recipe_renders_with_every_requirement(variant, command_line):
    template = jinja2.Template((ROOT / "recipe" / "meta.yaml").read_text())
    recipe = yaml.safe_load(template.render(environ={}, python="3.12", **variant))
    assert recipe["test"]["requires"] == [command_line]
    assert recipe["package"]["version"] == q2_glmm_mirkat.__version__
    conda = {line.split()[0].removesuffix("-base") for line in recipe["requirements"]["run"]}
    pip = {
        re.match(r"[\w-]+", line)[0] for line in requires("q2-glmm-mirkat") if "extra" not in line
    }
    assert conda == pip | {"python", "qiime2", "q2-types"}


@pytest.mark.parametrize("file", sorted(ROOT.glob("environment-files/*")), ids=lambda f: f.stem)
def test_an_environment_file_is_of_the_release_that_it_names(file):
    package, distribution, epoch = re.fullmatch(r".*-(\w+-(\w+))-([\d.]+)", file.stem).groups()
    environment = yaml.safe_load(file.read_text())
    assert environment["channels"][0].endswith(f"/{epoch}/{distribution}/released")
    assert environment["dependencies"][:2] == [package, "numba"]
