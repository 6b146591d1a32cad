"""change-test keeps amount, direction and pattern apart."""

import numpy as np
import pandas as pd
import pytest

from q2_glmm_mirkat import stats
from q2_glmm_mirkat.stats.changes.usual import usual_distances
from q2_glmm_mirkat.stats.data.table import Table
from q2_glmm_mirkat.stats.distances.catalogue import choose_distances

from .conftest import assert_same, by_group, count_study

QUESTION = {"individual": "subject", "time": "time", "trait": "y", "permutations": 999}


def study(visits, seed=0, labels=("calm", "stormy")):
    return count_study([visits] * 30, seed, y=np.repeat(labels, 30 * visits // len(labels)))


def test_groups_that_only_hold_different_taxa():
    claims = {"amount": 0, "direction": 0, "pattern": 0}
    for seed in range(20):
        counts, metadata = study(2, seed)
        analysis = stats.change_test(
            counts(by_group(metadata["y"], 1.5, seed)), metadata, **QUESTION
        )
        for claim, result in zip(claims, [analysis.amount, analysis.direction, analysis.result]):
            claims[claim] += result.p_value <= 0.05
    assert claims["pattern"] >= 18 and max(claims["amount"], claims["direction"]) <= 3
    assert analysis.result.answer.startswith(
        f"{analysis.direction.answer} {analysis.amount.answer}"
    )
    assert "the average communities differ too" in analysis.result.answer


@pytest.mark.parametrize("visits", [2, 4])
@pytest.mark.parametrize("labels", [("calm", "stormy"), ("stormy", "tame"), ("a", "stormy", "z")])
def test_who_changes_more(visits, labels):
    counts, metadata = study(visits, labels=labels)
    stormy = (metadata["y"] == "stormy").to_numpy()
    analysis = stats.change_test(
        counts(by_group(metadata.index, 0.7) * stormy[:, None]), metadata, **QUESTION
    )
    assert analysis.amount.p_value < 0.01
    assert analysis.amount.answer.endswith(("larger in stormy.", "largest in stormy."))
    assert analysis.result.answer.startswith(analysis.amount.answer) == (visits == 4)
    assert (analysis.direction is None) == (visits == 4)
    means = analysis.amounts.groupby(metadata.groupby("subject")["y"].first()).mean()
    assert (means.idxmax() == "stormy").all()


def test_direction_is_the_trajectory_test():
    counts, metadata = study(2)
    table = counts(by_group(metadata["y"], 0.3) * metadata[["time"]].to_numpy())
    direction = stats.change_test(table, metadata, **QUESTION).direction
    options = {"trait": "y", "cluster": "subject", "time": "time", "permutations": 999}
    assert direction.p_value < 0.05
    assert_same(
        direction, stats.analyze(metadata, table=table, effect="trajectory", **options).result
    )


def test_amounts_are_the_mean_distance_between_consecutive_samples(
    table, tree, metadata, distances
):
    options = {"individual": "subject", "time": "day", "trait": "x2", "sampling_depth": 0}
    shares = table.div(table.sum(axis=1), axis=0)  # whose amounts are not adjusted
    amounts = stats.change_test(shares, metadata, tree=tree, permutations=9, **options).amounts
    for subject, rows in metadata.sort_values("day").groupby("subject"):
        for name, matrix in distances.items():
            steps = [matrix[a, b] for a, b in zip(rows.index, rows.index[1:])]
            assert amounts.loc[subject, name] == pytest.approx(np.mean(steps))


@pytest.mark.parametrize("spread", [0, 0.5])
def test_the_usual_distance_is_that_of_communities_that_change_as_usual(spread):
    random = np.random.default_rng(0)
    logs = np.repeat(random.normal(0, 1, (60, 150)) * np.repeat([1, 2.5], 30)[:, None], 2, axis=0)
    weights = np.exp(logs + random.normal(0, spread, logs.shape))
    counts = pd.DataFrame(random.multinomial(2000, weights / weights.sum(axis=1, keepdims=True)))
    usual = usual_distances(
        Table.read(counts), None, choose_distances(None, False), np.arange(120).reshape(60, 2), 0
    )
    for name, matrix in stats.sample_distances(counts, metrics=list(usual)).items():
        observed = matrix.data.diagonal(1)[::2]
        for half in (slice(30), slice(30, None)):
            assert usual[name][half].mean() == pytest.approx(observed[half].mean(), rel=0.08)
        if name != "aitchison":  # a sum over features, which evenness changes little
            assert abs(np.log(observed[:30].mean() / observed[30:].mean())) > 0.1


@pytest.mark.parametrize("gamma", [0, 0.5])
def test_one_gamma_needs_no_list(gamma, table, tree, metadata):
    options = {"metrics": "unifrac", "scales": "clr", "individual": "subject", "time": "day"}
    found = stats.change_distances(table, metadata, tree=tree, gammas=gamma, **options)
    assert list(found) == [f"unifrac_clr_{gamma}"]
