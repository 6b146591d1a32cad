"""The bias of the corrected R^2, and how often its interval and a fold change's hold the truth."""

from dataclasses import replace
from functools import cache, partial

import numpy as np
import pandas as pd

from q2_glmm_mirkat.stats.asking import ask
from q2_glmm_mirkat.stats.design.design import Design
from q2_glmm_mirkat.stats.errors import UntestableError
from q2_glmm_mirkat.stats.followup.effect_sizes import effect_sizes
from q2_glmm_mirkat.stats.followup.estimates import FoldChanges
from q2_glmm_mirkat.stats.measurements import measure_features
from q2_glmm_mirkat.stats.preparing import Inputs, prepare

from .experiment import Experiment, public_study, studies_folder
from .small import arms, conditions, wandering
from .worlds import clusters_of, fold_changes, people, sequenced

MOST_FEATURES = 40
POPULATION = 1000  # subjects, among whom the plain R^2 is the truth to a tenth of a point


class Population:
    """A whole study, whose effects are the truth for its subsets."""

    def __init__(self, table, metadata, tree=None, simulated=False, **question):
        self.question = ask(**question)
        inputs = Inputs(metadata, table, tree, None, None, None, False, False)
        prepared = prepare(inputs, self.question, lambda study, *_: study.variables.ids)
        self.study, self.whole = prepared.study, prepared.study.design(self.question)
        self.question = replace(self.question, family=self.whole.family)
        measured = measure_features(prepared.reads, self.whole.ids)
        logs = (measured.values.toarray() - measured.means)[:, measured.prevalence >= 0.1]
        self.logs = pd.DataFrame(np.asarray(logs), self.whole.ids)
        self.present = pd.DataFrame(
            measured.values.toarray()[:, measured.prevalence >= 0.1] > np.log(2), self.whole.ids
        )
        sizes, folds = self.estimates(self.whole)
        self.r_squared = sizes["r_squared" if simulated else "corrected"]
        real = folds[folds["low"] * folds["high"] > 0]
        real = real.sample(min(len(real), MOST_FEATURES), random_state=0)
        self.logs, self.folds = self.logs[real.index], real["log2_fold_change"].to_numpy()

    def estimates(self, design):
        contrast = design.question.effect.contrast(design)
        kernels = {n: contrast.kernel(k) for n, k in self.study.kernels(design.ids).items()}
        logs = self.logs.loc[design.ids].to_numpy()
        folds = FoldChanges(design, contrast).of(logs, np.zeros(logs.shape[1], int))
        return effect_sizes(contrast, kernels), folds

    def subset(self, count, random):
        units = self.whole.units
        rows = np.flatnonzero(np.isin(units.codes, random.choice(units.count, count, False)))
        return Design.build(self.whole.variables.take(rows), self.question)


@cache
def real(study, trait, effect):
    table, metadata, tree = public_study(study)
    cluster, time = {
        "nod-mice": ("MouseID", "SampleTime"),
        "twins-mz": ("familyid", None),
        "flores-gut": ("PersonalID", "WeeksSinceStart"),
    }[study]
    return Population(table, metadata, tree, trait=trait, cluster=cluster, time=time, effect=effect)


@cache
def planted(kind, strength):
    random, groups = np.random.default_rng(0), clusters_of([2] * POPULATION)
    make = {
        "two groups": arms(500, 500),
        "three groups": arms(334, 333, 333),
        "two conditions": conditions(2),
        "a measurement": wandering,
    }[kind]
    y = make(groups, None, random)
    values = y[:, None] if y.dtype == float else pd.get_dummies(y).to_numpy(float)
    communities = people(200, random)[random.integers(200, size=POPULATION)][groups.codes]
    shifts = values @ fold_changes(np.arange(values.shape[1]), strength, random)
    table = sequenced(communities, random, shifts + fold_changes(groups.codes, 0.5, random))
    labels = y if y.dtype == float else [f"g{code}" for code in y]
    metadata = pd.DataFrame({"subject": groups.codes, "y": labels}, table.index)
    return Population(table, metadata, simulated=True, trait="y", cluster="subject")


def coverage(name, population, counts):
    def trial(_, random):
        whole = population()
        for count in counts:
            try:
                design = whole.subset(count, random)
                sizes, folds = whole.estimates(design)
            except UntestableError:
                yield f"{name}|{count}", "default", {"adaptive": np.nan}
                continue
            if design.trait.labels != whole.whole.trait.labels or sizes["low"].isna().any():
                continue
            truth, shown = whole.r_squared, "braycurtis"
            # A report has only the features that it finds in a tenth of its samples.
            reported = whole.present.loc[design.ids, whole.logs.columns].mean().to_numpy() >= 0.1
            holds = (folds["low"] <= whole.folds) & (whole.folds <= folds["high"])
            found = {
                "truth": truth[shown],
                "plain": sizes.loc[shown, "r_squared"],
                "corrected": sizes.loc[shown, "corrected"],
                "covers": truth.between(sizes["low"], sizes["high"]).mean(),
                "fold_covers": holds[reported].mean(),
            }
            yield f"{name}|{count}", "default", found

    return Experiment("intervals", name, lambda random: None, trial, 0.5)


def experiments():
    if studies_folder() is None:
        return
    for study, trait, effect, counts in (
        ("nod-mice", "Antibiotics", "overall", (12, 36)),
        ("nod-mice", "SampleTime", "overall", (12, 36)),
        ("nod-mice", "Antibiotics", "trajectory", (12, 36)),
        ("twins-mz", "body_mass_index", "overall", (12, 40)),
        ("flores-gut", "Gender", "overall", (12,)),
    ):
        name = f"{study}, {trait}" + f", {effect}" * (effect != "overall")
        yield coverage(name, partial(real, study, trait, effect), counts)
    for kind, strength in (
        ("two groups", 0.8),
        ("two groups", 1.6),
        ("three groups", 1.2),
        ("two conditions", 0.8),
        ("a measurement", 0.6),
    ):
        yield coverage(f"{kind}, SD {strength}", partial(planted, kind, strength), (12, 48))
