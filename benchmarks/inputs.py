"""Large and awkward inputs."""

import biom
import numpy as np
import pandas as pd
from scipy import sparse
from skbio import TreeNode

from q2_glmm_mirkat.stats.simulation.community import random_tree


def sparse_study(clusters, size, features, per_sample=500, seed=3):
    """About `per_sample` features a sample, with prevalence falling off as in amplicon tables."""
    random, samples = np.random.default_rng(seed), clusters * size
    popularity = random.permutation(1 / np.arange(10, features + 10))
    columns = random.choice(
        features, (samples, int(1.25 * per_sample)), p=popularity / popularity.sum()
    )
    rows = np.repeat(np.arange(samples), columns.shape[1])
    reads = np.ceil(random.lognormal(2, 1.5, columns.size))
    counts = sparse.csr_matrix((reads, (columns.ravel(), rows)), (features, samples))
    names, ids = [f"f{n}" for n in range(features)], [f"s{n}" for n in range(samples)]
    subject = np.repeat(np.arange(clusters), size)
    metadata = {
        "subject": [f"p{code}" for code in subject],
        "time": np.tile(np.arange(size), clusters),
        "trait": random.normal(size=clusters)[subject] + random.normal(size=samples),
        "arm": np.array(["a", "b"])[subject % 2],
        "x1": random.normal(size=samples),
    }
    frame = pd.DataFrame(metadata, pd.Index(ids, name="sample-id"))
    return biom.Table(counts, names, ids), random_tree(names, random), frame


def ladder(names):
    tree = TreeNode(names[0], 0.1)
    for name in names[1:]:
        tree = TreeNode(length=0.1, children=[tree, TreeNode(name, 0.1)])
    return tree
