"""Simulated null traits against real microbiomes, with their real clusters and schedules."""

from functools import cache, partial

import pandas as pd

from q2_glmm_mirkat.stats.clusters import Clusters

from .experiment import Experiment, Microbiome, default_distances, public_study, studies_folder
from .ordinary import growth, some_methods
from .worlds import gaussian

COLUMNS = {
    "ecam": ("host_subject_id", "day_of_life"),
    "twins-mz": ("familyid", None),
    "flores-gut": ("PersonalID", "WeeksSinceStart"),
}


@cache
def microbiome_of(study):
    table, metadata, tree = public_study(study)
    subject, time = COLUMNS[study]
    if study == "ecam":  # mothers share their child's ID
        metadata = metadata[metadata["mom_child"] == "C"]
    columns = pd.DataFrame({"subject": metadata[subject]})
    columns["time"] = pd.to_numeric(metadata[time], errors="coerce") if time else 0
    distances = default_distances(table.filter(columns.dropna().index, inplace=False), tree)
    columns = columns.loc[list(distances["jaccard"].ids)].sort_values(["subject", "time"])
    groups = Clusters(columns.groupby("subject").size().to_numpy())
    return groups, Microbiome(distances, columns)


def trial(study, _, random):
    groups, microbiome = microbiome_of(study)
    timed = COLUMNS[study][1] is not None
    traits = {
        "continuous": gaussian(groups, random, drift=0.7 * timed),
        "fixed binary": groups.repeat(random.random(groups.count) < 0.3) * 1,
    }
    if study == "ecam":
        traits["growth curve"] = traits["continuous"] + 4 * growth(microbiome.metadata["time"])
    methods = some_methods(random)
    for kind, y in traits.items():
        for label, method in methods.items():
            p_values = microbiome.test(
                {"y": y}, random, method=method, time="time" if timed else None
            )
            yield f"{study}, {kind} trait", label, p_values


def experiments():
    for study in COLUMNS if studies_folder() else []:
        yield Experiment("real", study, lambda random: None, partial(trial, study))
