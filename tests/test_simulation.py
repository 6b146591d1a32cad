import numpy as np
import pytest

from q2_glmm_mirkat import stats
from q2_glmm_mirkat.options import SCENARIOS

SMALL = stats.Community.synthetic(120)


def test_the_default_is_the_papers_design():
    study = stats.simulate()
    sizes = study.metadata["subject"].value_counts()
    assert sizes.value_counts().to_dict() == {2: 17, 3: 17, 4: 16}
    assert study.table.shape == (856, 149)
    assert study.table.sum("sample") == pytest.approx(10_000, rel=0.01)
    assert study.table == stats.simulate().table != stats.simulate(seed=1).table


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_the_trait_follows_the_associated_features(scenario):
    study = stats.simulate(400, scenario=scenario, effect_size=2, community=SMALL)
    signal = study.table.to_dataframe(dense=True).loc[study.associated].sum()
    rows = study.metadata
    predictors = np.column_stack([(signal - signal.mean()) / signal.std(), rows["x1"] + rows["x2"]])
    slope = np.linalg.lstsq(predictors - predictors.mean(axis=0), rows["trait"], rcond=None)[0][0]
    assert slope == pytest.approx(2, abs=0.2)


def test_serial_correlation_dropouts_and_irregular_visits():
    options = {"samples_per_cluster": 6, "effect_size": 0, "cluster_variance": 0, "depth": 50}
    rows = stats.simulate(
        1500, serial_correlation=0.7, dropout=0.2, irregular_visits=True, community=SMALL, **options
    ).metadata
    covariates = rows["x1"] + rows["x2"]
    noise = rows["trait"] - 0.5 * (covariates - covariates.mean()) / covariates.std()
    assert noise.corr(noise.groupby(rows["subject"]).shift()) == pytest.approx(0.7, abs=0.04)
    assert (rows["subject"].value_counts() == 1).mean() == pytest.approx(0.2, abs=0.04)
    assert rows["time"].nunique() > 100
    assert (rows.groupby("subject")["time"].diff().dropna() > 0).all()


def test_a_community_is_recovered_from_its_own_samples():
    study = stats.simulate(500, samples_per_cluster=1, community=SMALL)
    estimated = stats.Community.estimated(study.table, study.tree)
    assert estimated.dispersion == pytest.approx(SMALL.dispersion, rel=0.1)
    truth = dict(zip(SMALL.features, SMALL.proportions))
    assert estimated.proportions == pytest.approx([truth[f] for f in estimated.features], abs=0.01)


def test_clades_partition_the_features():
    clades = SMALL.clades(10)
    assert len(clades) == 10
    assert sorted(np.concatenate(clades)) == list(range(120))


@pytest.mark.parametrize(
    "options", [{"dropout": 1}, {"clusters": 0}, {"family": "gamma"}, {"scenario": "x"}]
)
def test_impossible_designs_are_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        stats.simulate(**options)
