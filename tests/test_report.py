"""Every kind of page, in a real browser, with awkward text in every label."""

import json
import os
import re
import shutil
from pathlib import Path
from urllib.parse import unquote, urlparse
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import sync_playwright

from q2_glmm_mirkat import stats
from q2_glmm_mirkat.report import write_report

SCRIPT, MATH, FORMULA, HIDDEN = "<script>x()</script>", "$x_1$", "=1+1", "_東京"
LONG = "the week of the study in which the sample was collected"
SAMPLES = {
    "continuous": {"trait": "gaussian", "covariates": ["x1", "x2"], "time": "day"},
    "slope": {"trait": "count_slope", "time": "visit", "random_slope": True},
    "independent": {"trait": "binary", "cluster": None},
    "groups": {"trait": SCRIPT, "time": "date"},
    "visits": {"trait": LONG, "time": LONG},
    "between": {"trait": "binary", "effect": "between"},
    "between groups": {"trait": SCRIPT, "effect": "between"},
    "within": {"trait": "gaussian", "effect": "within"},
    "trajectory": {"trait": "subject_gaussian", "time": "day", "effect": "trajectory"},
    "randomized": {"trait": "subject_binary", "method": "randomization"},
    "reference": {"trait": SCRIPT, "reference": FORMULA},
    "spread": {"trait": SCRIPT, "effect": "dispersion"},
    "ranks": {"trait": "count", "family": "rank"},
    "by individual": {"trait": "arm", "cluster": "ward", "individual": "subject", "time": "week"},
    "too few wards": {"trait": "wing", "cluster": "ward", "individual": "subject"},
    "published": {"trait": "binary", "method": "published"},
    "cskat": {"trait": "gaussian", "method": "cskat"},
}
CHANGES = {
    "volatility": {"trait": "subject_binary", "time": "day"},
    "paired": {"trait": "arm", "time": "week", "state_1": "W1", "state_2": "W3"},
    "survival": {"trait": "followup", "event": "event", "time": "week", "design": "all-pairs"},
}
FACTORIALS = {
    "factorial": {
        "terms": ["arm*week", f"{SCRIPT}:gaussian"],
        "cluster": "subject",
        "time": "week",
    },
    "split plot": {"terms": ["wing*arm"], "cluster": "ward", "individual": "subject"},
}
POWERS = {"pilot": {"trait": "arm", "time": "week"}, "named": {"r_squared": 0.02, "clusters": 30}}
SCANS = {
    "traits": {"traits": ["gaussian", SCRIPT, FORMULA, "subject"]},
    "clades": {"traits": ["binary", SCRIPT], "level": 2},
    "nothing": {"traits": ["subject"]},
}


@pytest.fixture(scope="module")
def browser():
    program = next(filter(None, map(shutil.which, ["chromium", "google-chrome"])), None)
    if program is None:
        pytest.skip("Chromium is not on PATH")
    with sync_playwright() as playwright:
        # Chromium makes a socket under TMPDIR, and a socket's path must be short.
        environment = {**os.environ, "TMPDIR": "/tmp"}
        yield playwright.chromium.launch(
            executable_path=program, args=["--disable-quic"], env=environment
        )


@pytest.fixture
def write(table, tree, metadata, tmp_path):
    metadata[SCRIPT] = np.array([MATH, FORMULA, HIDDEN])[metadata["count"] % 3]
    metadata["arm"] = metadata["subject_binary"].map({0: FORMULA, 1: SCRIPT})
    metadata[FORMULA] = metadata["x1"]
    metadata["week"] = metadata[LONG] = metadata["visit"].map("W{}".format)
    metadata["date"] = (pd.Timestamp("2020-01-01") + pd.to_timedelta(metadata["day"], "D")).astype(
        str
    )
    ward = metadata["subject"].str[1:].astype(int) // 6
    metadata["ward"], metadata["wing"] = ward.map("w{}".format), np.where(ward % 2, MATH, HIDDEN)
    metadata["subject"] = metadata["subject"].replace({"S01": "@SUM(A1)", "S02": "<img src=x>"})
    metadata.loc["S05.v2", ["gaussian", SCRIPT]] = np.nan
    taxonomy = {name: f"{FORMULA}; {[SCRIPT, MATH][at % 2]}" for at, name in enumerate(table)}
    shared = {"tree": tree, "permutations": 199}

    def report(kind):
        if kind in SCANS:
            clades = {"taxonomy": taxonomy} if "level" in SCANS[kind] else {}
            found = stats.scan(
                table, metadata, cluster="subject", **SCANS[kind], **clades, **shared
            )
            write_report(found, tmp_path)
            return found
        if kind in CHANGES:
            found = stats.change_test(
                table, metadata, individual="subject", **CHANGES[kind], **shared
            )
        elif kind in POWERS:
            found = stats.power_analysis(metadata, table=table, cluster="subject", **POWERS[kind])
        elif kind in FACTORIALS:
            found = stats.factorial_test(metadata, table=table, **FACTORIALS[kind], **shared)
        else:
            question = {"cluster": "subject", **SAMPLES[kind], **shared}
            found = stats.analyze(metadata, table=table, taxonomy=taxonomy, **question)
        write_report(found, tmp_path)
        return found

    return report


@pytest.mark.parametrize("kind", [*SAMPLES, *CHANGES, *FACTORIALS, *POWERS, *SCANS])
def test_page_loads_offline_without_errors_or_broken_links(kind, write, tmp_path, browser):
    found = write(kind)
    page, problems, requests = browser.new_page(offline=True), [], []
    page.on("console", lambda message: problems.append(message.text))
    page.on("pageerror", problems.append)
    page.on("requestfailed", lambda request: problems.append(request.url))
    page.on("request", lambda request: requests.append(request.url))
    page.goto((tmp_path / "index.html").as_uri())

    assert problems == []
    assert all(url.startswith((tmp_path.as_uri(), "data:")) for url in requests)
    assert page.locator("script").count() == 0
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    assert page.evaluate("document.documentElement.scrollWidth <= window.innerWidth")
    for link in map(urlparse, page.evaluate("[...document.links].map(link => link.href)")):
        assert link.scheme == "file" and Path(unquote(link.path)).is_file()
        assert not link.fragment or page.locator(f"#{link.fragment}").count() == 1
    # With the download attribute, Chrome bypasses the service worker of view.qiime2.org.
    files = "a:not([href^='#'])"
    assert page.locator(f"{files}[target=_blank][rel~=noopener]:not([download])").count() == (
        page.locator(files).count()
    )
    if kind not in SCANS:
        assert not page.locator("#columns").is_visible()
        assert page.locator("img").first.bounding_box()["y"] < 500
    page.emulate_media(media="print")
    assert kind in SCANS or page.locator("#columns").is_visible()
    assert not {"nan", "None", "inf"} & set(re.findall(r"\w+", page.inner_text("body")))
    if kind not in SCANS:
        assert page.inner_text("h1") == getattr(found, "result", found).answer
    page.close()


def test_labels_stay_text_in_the_page_figures_and_downloads(write, tmp_path):
    write("groups")
    page = (tmp_path / "index.html").read_text(encoding="utf-8")
    assert SCRIPT not in page and "&lt;script&gt;x()&lt;/script&gt;" in page
    drawn = {
        text.strip() for text in ElementTree.parse(tmp_path / "ordination.svg").getroot().itertext()
    }
    assert {SCRIPT, MATH, FORMULA, HIDDEN} <= drawn
    cells = {
        cell
        for path in tmp_path.glob("*.tsv")
        for cell in pd.read_csv(path, sep="\t").to_numpy().ravel()
        if isinstance(cell, str)
    }
    assert {f"'{FORMULA}", "'@SUM(A1)", MATH} <= cells
    assert not any(cell.startswith(("=", "@", "+", "-")) for cell in cells)


def test_downloads_hold_the_result(write, tmp_path):
    analysis = write("continuous")
    result = analysis.result
    saved = json.loads((tmp_path / "results.json").read_text())
    assert (saved["p_value"], saved["p_values"]) == (result.p_value, dict(result.p_values))
    table, coordinates, exclusions = (
        pd.read_csv(tmp_path / f"{name}.tsv", sep="\t")
        for name in ("results", "coordinates", "exclusions")
    )
    pd.testing.assert_frame_equal(table.set_index("distance"), result.table)
    assert len(coordinates) == 6 * 119
    assert exclusions.to_numpy().tolist() == [["sample", "S05.v2", "no value for gaussian"]]
    assert (tmp_path / "ordination.pdf").read_bytes().startswith(b"%PDF")
    page = (tmp_path / "index.html").read_text(encoding="utf-8")
    for fact in (
        "S05.v2",
        f"rarefied to {analysis.depth:,} reads",
        "Koh et al. 2019",
        "adjusted for as a factor with",
    ):
        assert fact in page
