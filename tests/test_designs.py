"""Each design in docs/which-test.md, by its route: the effect is found, and no other."""

import numpy as np
import pytest

from q2_glmm_mirkat import stats

from .conftest import CAGED, ask, caged, effect_of, experiment, factorial


def found(analysis):
    return list(analysis.table.index[analysis.table["p_value"] < 0.01])


def interaction(metadata, first, second):
    signs = [np.where(metadata[name] == metadata[name].iloc[0], 1, -1) for name in (first, second)]
    return (signs[0] * signs[1])[:, None]


def test_a_factorial():
    points, metadata = experiment(diet=2, sex=2, copy=5)
    points += effect_of(metadata, "sex", strength=3) + interaction(metadata, "diet", "sex")
    assert found(factorial(points, metadata, "diet*sex")) == ["sex", "diet:sex"]


def test_a_split_plot():
    points, metadata = caged(10)
    points += effect_of(metadata, "gene", strength=2) + interaction(metadata, "diet", "gene")
    assert found(factorial(points, metadata, "diet*gene", **CAGED)) == ["gene", "diet:gene"]


def test_randomized_blocks():
    points, metadata = experiment(block=4, y=3, week=2, core=2)
    metadata["plot"] = metadata["block"] + metadata["y"]
    points += effect_of(metadata, "block", strength=5) + effect_of(metadata, "y", strength=2)
    result = ask(
        points, metadata, cluster="block", individual="plot", time="week", permutations=9999
    )
    assert result.p_value == result.smallest_p == pytest.approx(1 / 216)
    with pytest.raises(stats.InputError, match=r"for blocks, name the plots .* in individual"):
        ask(points, metadata, cluster="block", covariates="block")


@pytest.fixture
def crossover():
    points, metadata = experiment(subject=12, period=2, stage=2)
    order = metadata["subject"].str[7:].astype(int) + (metadata["period"] == "period1")
    metadata["arm"] = np.where(order % 2, "active", "placebo")
    points += effect_of(metadata, "subject", strength=3) + effect_of(metadata, "period", strength=3)
    return points + interaction(metadata, "arm", "stage"), metadata


def test_a_crossover(crossover):
    analysis = factorial(*crossover, "arm*stage", cluster="subject", covariates="period")
    assert found(analysis) == ["arm:stage"]


def test_a_crossover_asked_in_another_way_is_sent_to_its_route(crossover):
    points, metadata = crossover
    with pytest.raises(stats.InputError, match=r"factorial-test with the term 'arm\*stage'"):
        ask(points, metadata, trait="arm", time="stage", effect="trajectory")
    table = metadata.assign(f=1, g=2)[["f", "g"]]
    with pytest.raises(stats.InputError, match="factorial-test compares them"):
        stats.change_test(table, metadata, trait="arm", individual="subject", time="stage")


def test_matched_cases_and_controls():
    points, metadata = experiment(match=10, member=3)
    metadata["y"] = np.where(metadata["member"] == "member0", "case", "control")
    points += effect_of(metadata, "match", strength=10)
    assert ask(points, metadata, cluster="match").p_value > 0.05
    assert ask(points + effect_of(metadata, "y"), metadata, cluster="match").p_value < 0.01


def test_paired_body_sites():
    points, metadata = experiment(group=2, person=7, site=2)
    metadata["person"] += metadata["group"]
    points += effect_of(metadata, "person") + effect_of(metadata, "site", strength=4)
    assert ask(points, metadata, trait="site", cluster="person").p_value < 0.01
    points += interaction(metadata, "group", "site")
    assert found(factorial(points, metadata, "group*site", cluster="person")) == [
        "site",
        "group:site",
    ]
