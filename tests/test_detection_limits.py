"""Tables that lack their smallest counts, or that no longer show their depths."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure
from scipy.stats import binom

from q2_glmm_mirkat import report, stats
from q2_glmm_mirkat.stats.data.detection import convert_to_counts, estimate_min_count, is_rescaled
from q2_glmm_mirkat.stats.data.rarefaction import Rarefaction, rescale_min_count
from q2_glmm_mirkat.stats.data.table import Table
from validation import depth, runner

from .conftest import get_note_codes

GROUPS = np.repeat([0, 1], 20)
REPLICATE_COUNT = 15


def simulate_table(seed=0, depths=None, effect_sd=0.0):
    rng = np.random.default_rng(seed)
    depths = depth.simulate_depths(GROUPS, depth.DEPTHS, rng) if depths is None else depths
    effects = np.outer(GROUPS, rng.normal(0, effect_sd, depth.FEATURE_COUNT))
    return depth.simulate_table(effects, depths, rng)


def run_analysis(table, **options):
    metadata = pd.DataFrame({"y": GROUPS}, table.index)
    return stats.analyze(metadata, table=table, trait="y", permutations=199, **options)


@pytest.mark.parametrize(
    "name",
    [
        "counts below 10 dropped",
        "denoised, with a tree",
        "denoised, then rarefied",
        "filtered counts per million",
        "scaled to the median depth",
        "percentages above a threshold",
        "scan, counts below 10 dropped",
        "change-test, denoised",
    ],
)
def test_depth_alone_is_not_an_association(name):
    rows = runner.run_chunk(f"depth/{name}", chunk=0, seed=0, trials=REPLICATE_COUNT)
    assert not rows["refused"].any()
    rejections = (rows["adaptive"] <= 0.05).groupby(rows["method"]).sum()
    assert rejections.max() <= binom.isf(0.001, REPLICATE_COUNT, 0.05)


@pytest.mark.parametrize(
    "transform", [depth.denoise, depth.convert_to_filtered_cpm, depth.convert_to_profile]
)
def test_a_true_effect_is_detected_in_every_distance(transform):
    result = run_analysis(transform(simulate_table(effect_sd=0.7), np.random.default_rng(0))).result
    assert list(result.p_values.index) == ["jaccard", "braycurtis", "aitchison"]
    assert result.p_values.max() < 0.05


@given(seed=st.integers(0, 1000), threshold=st.integers(1, 30))
def test_the_minimum_count_is_at_or_just_above_a_hard_threshold(seed, threshold):
    table = simulate_table(seed)
    estimate = estimate_min_count(Table.read(table * (table >= threshold)).values)
    assert threshold <= estimate <= (1 if threshold == 1 else 1.7 * threshold)


@given(seed=st.integers(0, 1000), min_count=st.integers(2, 20))
def test_every_subsample_has_about_the_same_number_of_detected_reads(seed, min_count):
    table = simulate_table(seed)
    table = Table.read(table * (table >= min_count))
    rarefaction = Rarefaction.from_depth(table, 3000, min_count)
    subsample = next(rarefaction.generate_subsamples(table, seed))
    assert subsample.values.data.min() >= min_count
    assert subsample.depths.mean() == pytest.approx(3000, rel=0.01)


def test_the_minimum_count_falls_with_the_fraction_of_reads_kept():
    assert [rescale_min_count(10, fraction) for fraction in (1, 0.5, 0.001)] == [10, 8, 1]


@given(seed=st.integers(0, 1000))
def test_only_scaled_counts_are_rescaled(seed):
    table, rng = simulate_table(seed), np.random.default_rng(seed)
    for transform in (depth.drop_below_ten, depth.denoise, depth.denoise_and_rarefy):
        assert not is_rescaled(Table.read(transform(table, rng)))
    for transform in (depth.convert_to_filtered_cpm, depth.scale_to_median, depth.scale_to_minimum):
        assert is_rescaled(Table.read(transform(table, rng)))


def test_a_rarefied_table_is_not_rescaled_after_filtering_rare_features():
    table = simulate_table(depths=np.full(40, 2000))
    filtered = table.loc[:, table.sum() > 3]
    assert 2 <= (filtered.sum(axis=1) == 2000).sum() < 10
    assert not is_rescaled(Table.read(filtered))


def test_counts_per_million_give_back_their_depths():
    table = simulate_table()
    counts, max_depth, _ = convert_to_counts(Table.read(depth.scale_rows(table, 1e6).round()))
    totals = table.sum(axis=1).to_numpy()
    assert max_depth == pytest.approx(np.quantile(totals, 0.05), rel=0.01)
    assert counts.depths == pytest.approx(totals.clip(min=max_depth), rel=0.01)


def test_unrounded_filtered_counts_per_million_give_the_result_of_their_counts():
    table = simulate_table()
    is_kept = table.sum() < table.sum().nlargest(3).min()
    actual, expected = (
        run_analysis(t.loc[:, is_kept]) for t in (depth.scale_rows(table, 1e6), table)
    )
    assert (actual.depth, actual.result.p_value) == (expected.depth, expected.result.p_value)


@pytest.mark.parametrize(
    ("depths", "options", "is_applied"),
    [
        (np.where(GROUPS, 20_000, 8000), {}, True),
        (np.tile([8000, 20_000], 20), {}, False),
        (np.where(GROUPS, 20_000, 8000), {"method": "published"}, False),
        (np.where(GROUPS, 20_000, 8000), {"sampling_depth": 0}, False),
    ],
)
def test_a_minimum_count_applies_only_where_depth_follows_the_trait(depths, options, is_applied):
    analysis = run_analysis(depth.drop_below_ten(simulate_table(depths=depths), None), **options)
    assert ("min_count" in get_note_codes(analysis.result)) == is_applied
    assert (analysis.depths.min_count >= 10) == is_applied


def test_a_complete_table_has_no_minimum_count():
    assert run_analysis(simulate_table()).depths.min_count == 1


def test_every_report_on_a_table_shows_depth_by_group(table, metadata, tmp_path):
    design = {"table": table, "cluster": "subject"}
    results = [
        stats.analyze(metadata, trait="x2", permutations=9, **design),
        stats.factorial_test(metadata, terms="x2", permutations=9, **design),
        stats.power_analysis(metadata, trait="x2", **design),
        stats.change_test(
            table, metadata, trait="x2", individual="subject", time="day", permutations=9
        ),
    ]
    expected = table.sum(axis=1).groupby(metadata["x2"]).apply(sorted).tolist()
    for index, result in enumerate(results):
        axes = report.plot_depth(result, Figure().add_subplot())
        plotted = [sorted(line.get_xdata()) for line in axes.lines[:2]]
        assert sorted(plotted) == sorted(expected)
        report.write_report(result, tmp_path / str(index))
        assert 'src="depth.svg"' in (tmp_path / str(index) / "index.html").read_text("utf-8")


def test_distances_alone_have_no_depth_to_plot(distances, metadata):
    analysis = stats.analyze(metadata, distances=distances, trait="x2", permutations=9)
    with pytest.raises(stats.InputError, match="no sequencing depths"):
        report.plot_depth(analysis)
