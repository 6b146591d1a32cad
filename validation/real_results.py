"""The papers' results on real data, beside ours."""

import numpy as np
import pandas as pd

from q2_glmm_mirkat import stats
from q2_glmm_mirkat.stats.distances.catalogue import DISTANCES
from q2_glmm_mirkat.stats.wording import format_p

from .experiment import public_study

TWINS_PAPER = {
    "BMI": "<0.001 <0.001 <0.001 0.005 0.157 <0.001",
    "obese or normal": "0.354 0.107 0.336 0.231 0.333 0.253",
}
STUDENTS_PAPER = "0.060 0.875 0.086 0.116 0.015 0.371 0.012 0.343 0.047"
DRAWS = 99_999


def _p_values(result):
    return [*map(format_p, result.p_values), format_p(result.p_value)]


def twins():
    """Koh et al.'s filters: no one-sample families, and a mean proportion of at least 1e-5."""
    table, metadata, tree = public_study("twins-mz")
    metadata = metadata[metadata["familyid"].duplicated(keep=False)]
    counts = table.to_dataframe(dense=True).T.loc[metadata.index]
    counts = counts.loc[:, counts.div(counts.sum(axis=1), axis=0).mean() >= 1e-5]
    bmi = pd.to_numeric(metadata["body_mass_index"])
    obese = np.select([bmi >= 30, (bmi >= 18.5) & (bmi < 25)], ["obese", "normal"], "")
    metadata = metadata.assign(**{"BMI": bmi, "obese or normal": obese})
    rows = []
    for trait, paper in TWINS_PAPER.items():
        rows.append([trait, "the paper", *paper.split(), ""])
        for label, method in {"`published`": "published", "default": "auto"}.items():
            question = {
                "trait": trait,
                "cluster": "familyid",
                "covariates": "age",
                "method": method,
                "metrics": [name for name, one in DISTANCES.items() if one.in_papers],
            }
            result = stats.analyze(
                metadata, table=counts, tree=tree, permutations=DRAWS, **question
            ).result
            spread = np.sqrt(result.null_models[0].random_covariance[0][0])
            rows.append([trait, label, *_p_values(result), f"{spread:.1f}"])
    distances = ["Jaccard", "Bray-Curtis", "Unweighted", "Generalized", "Weighted"]
    return pd.DataFrame(rows, columns=["Trait", "Method", *distances, "Adaptive", "Family SD"])


def students():
    table, metadata, _ = public_study("flores-gut")
    options = {
        "individual": "PersonalID",
        "time": "WeeksSinceStart",
        "trait": "PersonalIDAntibioticDisturbance",
        "metrics": ["braycurtis", "gower", "jaccard", "kulczynski"],
        "scales": ["presence", "proportion"],
        "permutations": DRAWS,
    }
    as_published = {
        "method": "published",
        "covariates": ["Gender", "n_samples"],
        "sampling_depth": 0,
    }
    published = stats.change_test(table, metadata, **as_published, **options).result
    default = stats.change_test(table, metadata, covariates="Gender", **options).result
    return pd.DataFrame(
        {
            "Dissimilarity": [*published.p_values.index, "omnibus"],
            "The paper": STUDENTS_PAPER.split(),
            "`published`": _p_values(published),
            "Default": _p_values(default),
        }
    )
