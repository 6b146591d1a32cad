"""Log-normal communities. With no dominant axis of noise, they expose small biases quickly."""

import numpy as np
import pandas as pd

from q2_glmm_mirkat import stats

from .experiment import DRAWS, sample_ids

FEATURE_COUNT = 120


def make_metadata(**columns):
    metadata = pd.DataFrame(columns)
    return metadata.set_axis(sample_ids(len(metadata)))


def make_grid(**level_counts):
    """Return every combination of the columns' levels, with the last varying fastest."""
    index = pd.MultiIndex.from_product(map(range, level_counts.values()), names=level_counts)
    return make_metadata(**index.to_frame(index=False))


def simulate_level_effects(labels, sd, rng):
    """Return independent log fold changes for each distinct label."""
    codes = pd.factorize(np.asarray(labels))[0]
    return rng.normal(0, sd, (codes.max() + 1, FEATURE_COUNT))[codes]


def simulate_gradient(values, sd, rng):
    """Return log fold changes that are proportional to `values`."""
    return np.outer(values, rng.normal(0, sd, FEATURE_COUNT))


def simulate_counts(log_effects, rng, depths=3000, noise_sd=0.7, abundance_sd=1.5):
    row_count, feature_count = log_effects.shape
    logs = log_effects + rng.normal(0, abundance_sd, feature_count)
    weights = np.exp(logs + rng.normal(0, noise_sd, logs.shape))
    counts = rng.multinomial(depths, weights / weights.sum(axis=1, keepdims=True))
    return pd.DataFrame(counts, sample_ids(row_count)).add_prefix("f")


def make_options(rng):
    return {"permutations": DRAWS, "seed": int(rng.integers(2**31)), "threads": 1}


def simulate_distances(log_effects, rng):
    metrics = ["jaccard", "braycurtis", "aitchison"]
    return stats.sample_distances(simulate_counts(log_effects, rng), metrics=metrics, threads=1)


def run_association_test(metadata, log_effects, rng, trait="y", **design):
    distances = simulate_distances(log_effects, rng)
    return stats.association_test(distances, metadata, trait, **design, **make_options(rng))
