"""A quick, seeded part of `make validate`: the designs on which the R packages go wrong.

Each limit is the count that a test of exactly 5% exceeds once in a thousand runs. A true
rate of 10% passes it once in twenty, and one of 7% in all the designs together hardly ever.
"""

import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom

from q2_glmm_mirkat.options import SCENARIOS
from tools import page_sections
from validation import charts, ordinary, page, runner
from validation.__main__ import main
from validation.experiment import Experiment

REPLICATES = 600
NULLS = [
    "ordinary/serial correlation",
    "ordinary/shared non-linear time trend",
    "ordinary/no cluster variance",
    "ordinary/irregular visits, random slope",
    "ordinary/fixed trait, arms sampled 2 and 4 times",
    "ordinary/fixed continuous trait",
    "ordinary/binary trait in 5 of 30 clusters",
    "ordinary/covariate widens both, pairs",
    "ordinary/overdispersed counts",
    "ordinary/6 clusters",
    "ordinary/10 clusters, fixed binary trait",
    "effects/three groups, fixed",
    "effects/between",
    "effects/within",
    "effects/trajectory",
]


def default_p_values(key):
    rows = runner.run_chunk(key, chunk=0, seed=0, trials=REPLICATES)
    return rows.query("method == 'default'")["adaptive"]


def test_the_default_rejects_few_true_nulls(monkeypatch):
    monkeypatch.delitem(ordinary.METHODS, "published")
    rejected = {}
    for key in NULLS:
        p_values = default_p_values(key)
        assert p_values.notna().sum() == REPLICATES
        assert (p_values <= 0.5).sum() >= REPLICATES / 4  # it is not simply always large
        rejected[key] = (p_values <= 0.05).sum()
    assert max(rejected.values()) <= binom.isf(0.001, REPLICATES, 0.05), rejected
    assert sum(rejected.values()) <= binom.isf(0.001, REPLICATES * len(NULLS), 0.05), rejected


def test_the_published_procedure_fails_under_serial_correlation(monkeypatch):
    monkeypatch.setattr(ordinary, "some_methods", lambda random: {"published": "published"})
    rows = runner.run_chunk("ordinary/serial correlation", chunk=0, seed=0, trials=100)
    assert (rows.query("method == 'published'")["adaptive"] <= 0.05).sum() > binom.isf(
        0.001, 100, 0.05
    )


@pytest.mark.parametrize("effect", ["three groups, fixed", "between", "within", "trajectory"])
def test_each_effect_is_found_where_it_exists(effect):
    rows = runner.run_chunk(f"effects-power/{effect}", chunk=0, seed=0, trials=20)
    assert (rows["adaptive"] <= 0.05).mean() > 0.5


def test_features_hold_their_false_discovery_rate():
    rows = runner.run_chunk("features/12 clusters, 16 true features", chunk=0, seed=0, trials=100)
    assert rows["false_share"].mean() <= 0.05 + 3 * rows["false_share"].sem()
    assert rows["found"].mean() > 0.1


@pytest.mark.parametrize(
    "key", ["koh-size/20", "koh-power/20 clade", "pldist-size/50", "pldist-power/100"]
)
def test_the_papers_experiments_give_p_values(key):
    assert runner.run_chunk(key, chunk=0, seed=0, trials=1)["adaptive"].between(0.001, 1).all()


def test_a_run_resumes_where_it_stopped(tmp_path):
    key = "ordinary/6 clusters"
    runner.run([key], 100, 0, tmp_path, 1)
    (first,) = tmp_path.rglob("*.csv")
    written = first.stat().st_mtime_ns
    runner.run([key], 200, 0, tmp_path, 1)
    assert first.stat().st_mtime_ns == written
    assert len(runner.load(tmp_path).query("method == 'default'")) == 200


def test_only_a_finished_suite_is_written_to_the_page(tmp_path, monkeypatch):
    def trial(world, random):
        yield "design", "default", {"adaptive": 0.5, "clusters": 30}

    keys = ["changes/one", "tables/one", "tables/other"]
    known = {key: Experiment(*key.split("/"), lambda random: None, trial) for key in keys}
    monkeypatch.setattr(runner, "experiments", lambda: known)
    monkeypatch.setattr(runner, "ProcessPoolExecutor", ThreadPoolExecutor)
    written = []
    monkeypatch.setattr(page, "write", lambda rows, sections: written.append(set(sections)))
    for only in ("one", "other"):
        options = ["--only", only, "--replicates", "200", "--processes", "1", "--write"]
        monkeypatch.setattr("sys.argv", ["validation", "--runs", str(tmp_path), *options])
        main()
    assert written == [{"changes"}, {"changes", "tables"}]


def test_the_page_is_written_with_both_of_its_figures(tmp_path, monkeypatch):
    shutil.copy(page_sections.DOCS / "validation.md", tmp_path)
    (tmp_path / "images").mkdir()
    for module in (page_sections, charts):
        monkeypatch.setattr(module, "DOCS", tmp_path)
    power = [runner.run_chunk(f"koh-power/50 {one}", 0, 0, trials=1) for one in SCENARIOS]
    sizes = pd.DataFrame(
        {"suite": suite, "design": f"{suite} design", "method": method, "adaptive": p_value}
        for suite in ("ordinary", "real")
        for method, p_value in (("default", 0.5), ("published", 0.001))
    )
    rows = pd.concat([*power, sizes.assign(clusters=30)], ignore_index=True)
    page.write(rows, page.sections(rows))
    assert "| real design | 0.0 | 0.0 | 100.0 |" in page_sections.section("validation.md", "real")
    assert {path.stem for path in (tmp_path / "images").iterdir()} == {"false-positives", "power"}


@pytest.mark.parametrize(
    ("refused_count", "method", "criteria", "failure_count"),
    [
        (6, "default", {}, 1),
        (6, "amount", {}, 1),
        (5, "default", {}, 0),
        (10, "published", {}, 0),
        (10, "default", {"refusal_expected": True}, 0),
    ],
)
def test_a_mostly_refused_design_fails(refused_count, method, criteria, failure_count, monkeypatch):
    p_values = iter([np.nan] * refused_count + [0.5] * 10)

    def trial(world, rng):
        yield "design", method, {"adaptive": next(p_values), "clusters": 30, **criteria}

    experiment = Experiment("ordinary", "design", lambda rng: None, trial)
    monkeypatch.setattr(runner, "experiments", lambda: {"key": experiment})
    assert len([*page.failures(runner.run_chunk("key", 0, 0, trials=10))]) == failure_count


@pytest.mark.parametrize(
    ("suite", "criteria", "significant_count", "failure_count"),
    [
        ("time-power", {"min_power": 90}, 449, 1),
        ("time-power", {"min_power": 90}, 450, 0),
        ("depth", {}, 41, 1),
        ("depth", {}, 40, 0),
    ],
)
def test_power_and_depth_have_limits(suite, criteria, significant_count, failure_count):
    p_values = np.where(np.arange(500) < significant_count, 0.01, 0.5)
    rows = pd.DataFrame({"adaptive": p_values, "suite": suite, "clusters": 30, **criteria})
    assert len([*page.failures(rows.assign(design="a", method="default"))]) == failure_count
