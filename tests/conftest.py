import json
import zlib
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, settings
from scipy.spatial.distance import pdist, squareform
from skbio import DistanceMatrix, TreeNode

from q2_glmm_mirkat import stats
from q2_glmm_mirkat.stats import asking
from q2_glmm_mirkat.stats.data.matrices import named_distances
from q2_glmm_mirkat.stats.study import Study

REFERENCE = Path(__file__).parent / "reference"
FEATURES = 150

settings.register_profile(
    "seeded",
    derandomize=True,
    max_examples=25,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def expected(name):
    return json.loads((REFERENCE / f"{name}.json").read_text())


def subset(distances, ids):
    return {name: matrix.filter(list(ids)) for name, matrix in distances.items()}


@pytest.fixture
def metadata():
    return pd.read_csv(REFERENCE / "metadata.tsv", sep="\t", index_col=0)


@pytest.fixture
def table():
    return pd.read_csv(REFERENCE / "table.tsv", sep="\t", index_col=0).T


@pytest.fixture
def tree():
    return TreeNode.read(str(REFERENCE / "tree.nwk"), convert_underscores=False)


@pytest.fixture
def distances(table, tree):
    return stats.sample_distances(table, tree)


@pytest.fixture
def run(distances, metadata):
    """The default test of the reference study, with any argument replaced."""

    def test(frame=None, **options):
        options = {"trait": "gaussian", "cluster": "subject", "permutations": 999, **options}
        return stats.association_test(distances, metadata if frame is None else frame, **options)

    return test


def compare(distances, metadata, trait, cluster=None, **options):
    """The test with all that it computed, which a result leaves behind."""
    question = asking.ask(trait, cluster=cluster, **options)
    study = Study.read(metadata, question, None, named_distances(distances))
    return study.test(study.design(question))


def euclidean(points, ids):
    return DistanceMatrix(squareform(pdist(points)), list(ids))


def random_study(sizes, seed=0, **columns):
    """Clustered random points, and metadata with `subject`, `time` and a normal trait `y`."""
    random = np.random.default_rng(seed)
    subject = np.repeat(np.arange(len(sizes)), sizes)
    ids = [f"s{row:04d}" for row in range(len(subject))]
    points = random.normal(size=(len(sizes), 6))[subject] + random.normal(size=(len(ids), 6))
    usual = {
        "subject": [f"p{code}" for code in subject],
        "time": np.concatenate([np.arange(size) for size in sizes]),
        "y": random.normal(size=len(sizes))[subject] + random.normal(size=len(ids)),
    }
    return points, pd.DataFrame(usual | columns, index=ids)


def assert_same(result, other):
    assert result.p_value == other.p_value
    assert dict(result.p_values) == dict(other.p_values)
    assert dict(result.r_squared) == pytest.approx(dict(other.r_squared), rel=1e-6)


def ask(points, metadata, **options):
    options = {"trait": "y", "cluster": "subject", "permutations": 999, **options}
    return stats.association_test(euclidean(points, metadata.index), metadata, **options)


def shifted(points, values):
    return points + np.outer(values, np.ones(points.shape[1]))


def count_study(sizes, seed=0, depths=2000, **columns):
    """Like `random_study`, with a function from log fold changes to a table of counts."""
    random = np.random.default_rng([seed, 1])
    metadata = random_study(sizes, seed, **columns)[1]
    lasting = np.repeat(random.normal(0, 0.5, (len(sizes), FEATURES)), sizes, axis=0)
    logs = random.normal(0, 2, FEATURES) + lasting + random.normal(0, 0.3, lasting.shape)

    def counts(shifts=0.0):
        weights = np.exp(logs + shifts)
        drawn = random.multinomial(depths, weights / weights.sum(axis=1, keepdims=True))
        return pd.DataFrame(drawn, metadata.index).add_prefix("f")

    return counts, metadata


def by_group(codes, strength=1.0, seed=0):
    """Log fold changes in one random direction for each distinct value."""
    codes = pd.factorize(np.asarray(codes))[0]
    return np.random.default_rng([seed, 2]).normal(0, strength, (codes.max() + 1, FEATURES))[codes]


def cautions(result):
    return " ".join(result.cautions)


def get_note_codes(result):
    return [note.code for note in result.notes]


def experiment(seed=0, **counts):
    """Every combination of the columns' levels, as labels; and noise in six dimensions."""
    rows = list(
        product(*([f"{name}{at}" for at in range(count)] for name, count in counts.items()))
    )
    metadata = pd.DataFrame(rows, [f"s{row:04d}" for row in range(len(rows))], list(counts))
    return np.random.default_rng(seed).normal(size=(len(rows), 6)), metadata


def effect_of(metadata, *columns, strength=1.0, seed=0):
    """A random point for each combination of these columns."""
    codes = metadata.groupby(list(columns)).ngroup().to_numpy()
    key = zlib.crc32("".join(columns).encode())
    return np.random.default_rng([seed, key]).normal(0, strength, (codes.max() + 1, 6))[codes]


def caged(cages, mice=4, visits=2, seed=0):
    """`diet` is given to cages and `gene` to mice; both levels have lasting differences."""
    points, metadata = experiment(seed, cage=cages, place=mice, time=visits)
    metadata["mouse"] = metadata["cage"] + metadata["place"]
    metadata["diet"] = np.where(metadata["cage"].str[4:].astype(int) % 2, "fat", "lean")
    metadata["gene"] = np.where(metadata.pop("place").str[5:].astype(int) % 2, "ko", "wt")
    lasting = effect_of(metadata, "cage", seed=seed) + effect_of(metadata, "mouse", seed=seed)
    return points + lasting, metadata


CAGED = {"cluster": "cage", "individual": "mouse", "time": "time"}


def factorial(points, metadata, terms, **options):
    distances = euclidean(points, metadata.index)
    options = {"permutations": 999, **options}
    return stats.factorial_test(metadata, terms=terms, distances=distances, **options)
