"""Figures show what was tested, survive awkward studies, and can be drawn on any axes."""

import inspect
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure
from matplotlib.path import Path as Outline
from scipy.spatial.distance import cdist

from q2_glmm_mirkat import report, stats
from q2_glmm_mirkat.report import style
from q2_glmm_mirkat.report.layout import Figures, compose
from q2_glmm_mirkat.report.taxa import names_of

from .conftest import CAGED, by_group, caged, count_study, effect_of, euclidean, experiment


def analyze(points, metadata, **options):
    options = {"trait": "y", "cluster": "subject", "permutations": 99, **options}
    return stats.analyze(metadata, distances=euclidean(points, metadata.index), **options)


def explained(coordinates, groups):
    means = coordinates.groupby(groups).transform("mean")
    return means.var().sum() / coordinates.var().sum()


def test_in_a_paired_study_the_picture_shows_the_visit_and_not_the_subject():
    points, metadata = experiment(subject=20, y=2)
    points += effect_of(metadata, "subject", strength=8) + effect_of(metadata, "y", strength=1.5)
    analysis = analyze(points, metadata)
    assert explained(analysis.ordinations["distance"].coordinates, metadata["y"]) < 0.05
    assert explained(analysis.picture.coordinates, metadata["y"]) > 0.6


def test_covariates_are_taken_out():
    points, metadata = experiment(y=2, batch=3, subject=5)
    metadata["subject"] = metadata.index
    pictures = [
        analyze(
            points + strength * effect_of(metadata, "batch"), metadata, covariates="batch"
        ).picture
        for strength in (0, 20)
    ]
    pd.testing.assert_frame_equal(*(picture.coordinates for picture in pictures), atol=1e-5)


def test_the_axes_ignore_the_trait_and_regions_cover_the_true_mean():
    covered = []
    for seed in range(60):
        points, metadata = experiment(seed, y=2, subject=12, copy=3)
        metadata["subject"] += metadata["y"]
        points += effect_of(metadata, "subject", seed=seed)
        points[:, :2] *= 10
        picture = analyze(points, metadata, permutations=19).picture
        origin = np.linalg.lstsq(
            np.c_[points, np.ones(len(points))], picture.coordinates, rcond=None
        )[0][-1]
        covered += [Outline(mean.region).contains_point(origin) for mean in picture.means]
    assert 0.9 <= np.mean(covered) < 1 and picture.units_per_group == [12, 12]
    dealt = metadata.assign(y=np.repeat(np.arange(24) % 2, 3))
    pd.testing.assert_frame_equal(analyze(points, dealt).picture.coordinates, picture.coordinates)


def test_time_courses_are_distances_between_centres_and_from_baseline():
    points, metadata = experiment(y=2, subject=150, time=3)
    metadata["subject"] += metadata["y"]
    points[:, 0] += 2 * metadata["time"].str[-1].astype(int) * (metadata["y"] == "y1")
    timeline = analyze(points, metadata, time="time").timeline
    between = timeline.between
    assert ((between["low"] <= [0, 2, 4]) & (between["high"] >= [0, 2, 4])).all()
    assert (between["high"] - between["low"]).max() < 1
    first, last = (
        points[(metadata["time"] == f"time{at}") & (metadata["y"] == "y1")] for at in (0, 2)
    )
    assert timeline.from_baseline["mean"].iloc[-1] == pytest.approx(
        cdist(first, last).diagonal().mean()
    )


def test_lines_follow_mice_and_never_zigzag_between_them():
    points, metadata = caged(6)
    lines = analyze(points, metadata, trait="diet", **CAGED).points.lines
    assert (lines.name, lines.in_time_order, len(lines.rows)) == ("mouse", True, 24)
    assert not analyze(
        points, metadata, trait="diet", cluster="cage", time="time"
    ).points.lines.in_time_order


@given(
    st.lists(st.text("ab", min_size=1, max_size=3), min_size=2, max_size=9, unique=True),
    st.integers(0, 90),
)
def test_labels_never_collide(middles, length):
    labels = [f"{'x' * length}{middle}{'y' * length}" for middle in middles]
    assert len(set(style.distinct(labels, 20))) == len(labels)
    features = pd.DataFrame({"taxon": "k__B; g__Same"}, labels)
    assert len(set(names_of(features))) == len(labels)


def many_groups(count):
    names = [f"a rather long name for the diet, formulation {at:02d}" for at in range(count)]
    counts, metadata = count_study([2] * 4 * count, y=np.repeat(names, 8))
    table = counts(by_group(metadata["y"], 0.4))
    options = {"cluster": "subject", "time": "time", "reference": names[0], "permutations": 49}
    return stats.analyze(metadata, table=table, trait="y", metrics="braycurtis", **options)


@pytest.mark.parametrize("count", [2, 8, 20])
def test_no_text_is_clipped_and_each_group_has_one_colour_of_its_own(count, tmp_path, monkeypatch):
    figures, colours = {}, {}
    monkeypatch.setattr(
        Figures,
        "add",
        lambda self, name, panels, columns=None, alone=True: (
            self.saved.update({name: []}),
            figures.update({name: (panels, columns)}),
        ),
    )
    report.write_report(many_groups(count), tmp_path)
    assert {"contrast", "ordination", "spread", "features", "abundances"} <= set(figures)
    for name, (panels, columns) in figures.items():
        with style.settings():
            figure = compose(panels, columns)
            drawn = figure.get_tightbbox(figure._get_renderer())
        assert (drawn.min >= -0.01).all() and (
            drawn.max <= figure.get_size_inches() + 0.01
        ).all(), name
        assert figure.get_figwidth() <= style.WIDTH + 0.1
        for mark, label in (entry for panel in panels for entry in panel.key.entries):
            if "formulation" in label:
                colours.setdefault(label.split(" (")[0], set()).add(mark.get_color())
    assert (
        len(colours)
        == count
        == sum(map(len, colours.values()))
        == len(set.union(*colours.values()))
    )


@pytest.fixture(scope="module")
def results():
    counts, metadata = count_study([3] * 16, y=np.repeat(["a", "b"] * 8, 3))
    table, options = counts(by_group(metadata["y"])), {"time": "time", "permutations": 99}
    return {
        "test": stats.analyze(metadata, table=table, trait="y", cluster="subject", **options),
        "plot_amounts": stats.change_test(
            table, metadata, trait="y", individual="subject", **options
        ),
        "plot_shares": stats.factorial_test(
            metadata, table=table, terms="y*time", cluster="subject", **options
        ),
        "plot_power": stats.power_analysis(metadata, table=table, trait="y", cluster="subject"),
        "plot_scan": stats.scan(table, metadata, "y", cluster="subject", **options),
    }


@pytest.mark.parametrize("name", [name for name in report.__all__ if name.startswith("plot_")])
def test_a_plot_draws_on_the_given_axes_and_refuses_what_it_cannot_draw(name, results):
    plot, axes = getattr(report, name), Figure().add_subplot()
    assert plot(results.get(name, results["test"]), axes) is axes and axes.has_data()
    if "term" in inspect.signature(plot).parameters:
        term = "y" if name == "plot_spread" else "y:time"
        assert plot(results["plot_shares"], Figure().add_subplot(), term=term).has_data()
    with pytest.raises(stats.InputError):
        plot(results["test" if name == "plot_scan" else "plot_scan"], axes)


def test_each_panel_is_a_file_and_the_coordinates_can_redraw_it(results, tmp_path):
    analysis = results["test"]
    report.write_report(analysis, tmp_path)
    alone = set(ElementTree.parse(tmp_path / "ordination-B.svg").getroot().itertext())
    assert {"Bray-Curtis", "a", "b"} <= alone and "Jaccard" not in alone
    saved = (
        pd.read_csv(tmp_path / "coordinates.tsv", sep="\t")
        .query("distance == 'braycurtis'")
        .set_index("id")
    )
    ordination = analysis.ordinations["braycurtis"]
    pd.testing.assert_frame_equal(saved[["pco1", "pco2"]], ordination.coordinates)
    assert saved.loc["s0004", ["trait", "cluster", "time"]].tolist() == ["b", "p1", 1]
    assert saved["explained1"].iloc[0] == pytest.approx(ordination.explained[0])


def test_a_report_never_overwrites_other_files(results, tmp_path):
    for _ in range(2):
        assert report.write_report(results["test"].result, tmp_path / "new").is_file()
    (tmp_path / "results.tsv").write_text("mine")
    with pytest.raises(stats.InputError, match="holds other files"):
        report.write_report(results["test"], tmp_path)
    assert (tmp_path / "results.tsv").read_text() == "mine"


def test_results_show_as_html_with_labels_as_text(results):
    points, metadata = experiment(y=3, subject=6)
    metadata["y"] = metadata["y"].replace({"y0": "<b>x"})
    shown = analyze(points, metadata)._repr_html_()
    assert "<table" in shown and "&lt;b&gt;x" in shown and "<b>x" not in shown
    assert "y:time" in results["plot_shares"]._repr_html_()
