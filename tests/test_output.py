"""Reports replace only their own files, and leave a user's plots and settings alone."""

import os
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import matplotlib
import matplotlib.style
import pytest
from ipykernel import kernelspec
from jupyter_client.manager import start_new_kernel

from q2_glmm_mirkat import report, stats
from q2_glmm_mirkat.report import analysis_page


@pytest.fixture
def analysis(table, metadata):
    return stats.analyze(metadata, table=table, trait="x2", cluster="subject", permutations=9)


@pytest.fixture
def results(run):
    return run(permutations=9), run(permutations=19)


def read_files(directory):
    return {path.name: path.read_bytes() for path in directory.iterdir()}


def test_a_home_directory_path_is_checked_where_it_is_written(results, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine" / "results.tsv").write_text("mine")
    with pytest.raises(stats.InputError, match="holds other files"):
        report.write_report(results[0], "~/mine")
    assert read_files(tmp_path / "mine") == {"results.tsv": b"mine"}
    assert report.write_report(results[0], "~/new").samefile(tmp_path / "new" / "index.html")
    assert sorted(os.listdir(tmp_path)) == ["mine", "new"]


def test_a_second_report_replaces_exactly_the_first(analysis, results, tmp_path):
    report.write_report(analysis, tmp_path / "reused")
    (tmp_path / "reused" / "notes.txt").write_text("added")
    (tmp_path / "reused" / "contrast.svg").write_text("edited")
    for name in ("reused", "fresh"):
        report.write_report(results[0], tmp_path / name)
    expected = read_files(tmp_path / "fresh") | {"notes.txt": b"added", "contrast.svg": b"edited"}
    assert read_files(tmp_path / "reused") == expected


def test_an_edited_file_is_never_overwritten(results, tmp_path):
    report.write_report(results[0], tmp_path)
    (tmp_path / "results.tsv").write_text("edited")
    expected = read_files(tmp_path)
    with pytest.raises(stats.InputError, match=r"would overwrite 'results\.tsv'"):
        report.write_report(results[1], tmp_path)
    assert read_files(tmp_path) == expected


def test_a_report_without_checksums_is_replaced(results, tmp_path):
    page = report.write_report(results[0], tmp_path / "reused")
    page.write_text(re.sub("<!-- sha256.*", "", page.read_text("utf-8")), "utf-8")
    for name in ("reused", "fresh"):
        report.write_report(results[1], tmp_path / name)
    assert read_files(tmp_path / "reused") == read_files(tmp_path / "fresh")


@pytest.mark.parametrize("has_earlier_report", [False, True])
@pytest.mark.parametrize(
    ("owner", "function_name", "call_count"), [(analysis_page, "render", 1), (Path, "rename", 5)]
)
def test_an_interrupted_report_changes_nothing(
    has_earlier_report, owner, function_name, call_count, results, tmp_path, monkeypatch
):
    if has_earlier_report:
        report.write_report(results[0], tmp_path)
    expected, original, calls = read_files(tmp_path), getattr(owner, function_name), []

    def call_then_interrupt(*arguments, **keywords):
        calls.append(original(*arguments, **keywords))
        if len(calls) == call_count:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(owner, function_name, call_then_interrupt)
        with pytest.raises(KeyboardInterrupt):
            report.write_report(results[1], tmp_path)
    assert read_files(tmp_path) == expected
    assert report.write_report(results[1], tmp_path).is_file()


def test_a_users_style_neither_enters_a_report_nor_changes(analysis, tmp_path):
    report.write_report(analysis, tmp_path / "default")
    with matplotlib.style.context(["dark_background", {"lines.markeredgewidth": 4}]):
        expected = dict(matplotlib.rcParams.copy())
        with ThreadPoolExecutor(2) as pool:
            list(pool.map(report.write_report, [analysis] * 2, [tmp_path / "a", tmp_path / "b"]))
        assert dict(matplotlib.rcParams.copy()) == expected
    assert read_files(tmp_path / "a") == read_files(tmp_path / "default")
    assert read_files(tmp_path / "b") == read_files(tmp_path / "default")


def test_every_plot_shows_in_a_notebook(tmp_path, monkeypatch):
    monkeypatch.delenv("MPLBACKEND", raising=False)
    for name in ("IPYTHONDIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR"):
        monkeypatch.setenv(name, str(tmp_path))
    kernelspec.install(kernel_name="tested", user=True)  # with this interpreter
    cells = [
        "from q2_glmm_mirkat import report, stats\n"
        "study = stats.simulate(20)\n"
        "distances = stats.sample_distances(study.table)\n"
        "result = stats.association_test(distances, study.metadata, 'trait')\n"
        "report.plot_effect_sizes(result);",
        "from matplotlib import pyplot; pyplot.plot([1, 2]);",
        "report.plot_effect_sizes(result);",
    ]
    manager, client = start_new_kernel(kernel_name="tested")
    try:
        for cell in cells:
            messages = []
            reply = client.execute_interactive(cell, output_hook=messages.append, timeout=600)
            assert reply["content"]["status"] == "ok", reply["content"]
            assert sum("image/png" in m["content"].get("data", {}) for m in messages) == 1
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)
