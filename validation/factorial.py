"""Terms of factorial designs while the others have large effects, and fold changes."""

from functools import cache, partial

import numpy as np
import pandas as pd
from skbio import DistanceMatrix

from q2_glmm_mirkat.stats.followup.fold_change import fold_changes
from q2_glmm_mirkat.stats.followup.simple_effects import simple_effects

from . import layouts, peers
from .experiment import Experiment, default_distances, p_values, public_study, studies_folder
from .layouts import Factorial

LARGE = 1.2  # the SD of log fold changes


def terms_of(layout):
    return ["a*b"] if "b" in layout.frame else ["a*time"]


def tested(layout, shifts, random):
    table = layout.table(shifts, random)
    return Factorial(layout.metadata, terms_of(layout), random, table, **layout.question)


def added(layout, one, other, random):
    """Two communities side by side, with one effect in each: their squared distances add."""
    first, second = (default_distances(layout.table(shifts, random)) for shifts in (one, other))
    distances = {
        n: DistanceMatrix(np.hypot(m.data, second[n].data), m.ids) for n, m in first.items()
    }
    return Factorial(
        layout.metadata, terms_of(layout), random, distances=distances, **layout.question
    )


def nulls(layout, first="a", second="b", only=None):
    """Each factor while the other is large, and their interaction while both are."""
    both = f"{first}:{second}"

    def trial(_, random):
        one, other = (layout.shifts(name, LARGE, random) for name in (first, second))
        # A sample shows either effect, so that the two add in every distance.
        either = np.where(random.random((len(one), 1)) < 0.5, one, other)
        for term, shifts in ((first, other), (second, one), (both, either)):
            if only in (None, term):
                test = partial(tested(layout, shifts, random).compare, term)
                yield (
                    f"{layout.name}: {term}{', mixed' * (term == both)}",
                    "default",
                    p_values(test),
                )
        if only is None:
            test = partial(added(layout, one, other, random).compare, both)
            yield f"{layout.name}: {both}", "default", p_values(test)

    return Experiment("factorial", layout.name, lambda random: None, trial)


def power(layout, term, strength, blocks=None, plots=None):
    """vegan permutes whole `plots`, or else samples, within `blocks`."""
    name = f"{layout.name}: {term}"

    def trial(_, random):
        model = tested(layout, layout.shifts(term, strength, random), random)
        yield name, "default", p_values(lambda: model.compare(term))
        factors = [column for column in ("period", "time", "a", "b") if column in layout.frame]
        within = blocks or (plots if ":" in term else None)
        others = [*filter(None, [within]), *(column for column in factors if column != term)]
        distances = model.study.distances["braycurtis"]
        yield from peers.vegan(name, distances, layout.metadata, [*others, term], blocks, plots)

    return Experiment("factorial-power", name, lambda random: None, trial, 0.15)


@cache
def real_study(name):
    """With a real factor `a`, and the distances of `adaptive-test`."""
    table, metadata, tree = public_study(name)
    columns = {
        "nod-mice": {"MouseID": "subject", "SampleTime": "time", "Antibiotics": "a"},
        "ecam": {"host_subject_id": "subject", "day_of_life": "time", "delivery": "a"},
        "flores-gut": {"PersonalID": "subject", "WeeksSinceStart": "time", "Gender": "a"},
    }[name]
    if name == "ecam":
        metadata = metadata[metadata["mom_child"] == "C"]
    distances = default_distances(table.filter(metadata.index, inplace=False), tree)
    ids = list(distances["jaccard"].ids)
    counts = table.to_dataframe(dense=True).T.loc[ids]
    return metadata.loc[ids, list(columns)].rename(columns=columns), distances, counts


def some_subjects(metadata, count, random):
    """With a null factor `b` that the last quarter of them have."""
    chosen = random.permutation(metadata["subject"].unique())[:count]
    metadata = metadata[metadata["subject"].isin(chosen)]
    return metadata.assign(b=np.where(metadata["subject"].isin(chosen[: count // 4]), "yes", "no"))


def real_nulls(study, count):
    def trial(_, random):
        metadata, distances, _ = real_study(study)
        metadata = some_subjects(metadata, count, random)
        distances = {name: matrix.filter(metadata.index) for name, matrix in distances.items()}
        question = {"cluster": "subject", "time": "time", "distances": distances}
        model = Factorial(metadata, ["a*b*time"], random, **question)
        for term in ("b", "a:b", "b:time", "a:b:time"):
            found = p_values(partial(model.compare, term))
            yield f"{study}, {count} subjects: {term}", "default", found
        alone, question = model.factors.ask(("b",))
        each = simple_effects(model.study, alone, question, ("b", "time"))
        yield (
            f"{study}, {count} subjects: b at any time",
            "simple",
            {"adaptive": each["p_adjusted"].min()},
        )

    return Experiment("factorial", f"{study}, {count}", lambda random: None, trial)


def folds(model, term, name):
    comparison = model.compare(term)
    found = fold_changes(comparison, model.reads)
    yield name, "distances", {"adaptive": comparison.p_value}
    # Large planted effects often leave too few features that are common in every sample.
    p_value = found[0].p_value if found else np.nan
    yield name, "fold changes", {"adaptive": p_value, "refusal_expected": True}


def multiplied(layout, interaction=0.0):
    name = f"{'power, ' if interaction else ''}{layout.name}"

    def trial(_, random):
        shifts = layout.shifts("a", LARGE, random) + layout.shifts("b", LARGE, random)
        shifts += layout.shifts("a:b", interaction, random)
        yield from folds(tested(layout, shifts, random), "a:b", name)

    return Experiment("folds", name, lambda random: None, trial, 0.15 if interaction else 1)


def multiplied_in(study, count):
    """Real series, in which one group's reads are multiplied, and those of later visits."""
    name = f"{study}, {count} subjects, group x time"

    def trial(_, random):
        metadata, _, counts = real_study(study)
        if study == "nod-mice":  # hardly a feature is common in both arms
            metadata = metadata[metadata["a"] == "Control"]
        metadata = some_subjects(metadata.dropna(), count, random).groupby("subject").head(3)
        metadata = metadata.assign(time=metadata.groupby("subject").cumcount())
        counts = counts.loc[metadata.index]
        counts = counts.loc[:, counts.any()]
        # Reads are only taken away, which leaves every sample as noisy as a real one.
        group, visit = np.exp(-np.abs(random.normal(0, LARGE, (2, 3, counts.shape[1]))))
        kept = group[(metadata["b"] == "yes") * 1] * visit[metadata["time"]]
        table = pd.DataFrame(
            random.binomial(counts.astype(int), kept), counts.index, counts.columns
        )
        model = Factorial(metadata, ["b*time"], random, table, cluster="subject", time="time")
        yield from folds(model, "b:time", name)

    return Experiment("folds", name, lambda random: None, trial)


def experiments():
    if studies_folder() is None:
        return
    small = layouts.crossed("2 x 3, 3 in each", [[3] * 3] * 2)
    unequal = layouts.crossed("3 x 2, 4 to 16 in each", [[4, 8], [8, 12], [16, 12]])
    tiny = layouts.crossed("2 x 2, 2 to 7 in each", [[2, 6], [3, 7]])
    large = layouts.crossed("2 x 2, 12 in each", [[12] * 2] * 2)
    split, many = layouts.split_plot(8), layouts.split_plot(14, own_effects=True)
    plots, caged = layouts.blocks(4, 3), layouts.blocks(3, 2, each=2)
    more_cages = layouts.blocks(7, 2, each=2)
    few, some, more = map(layouts.crossover, (6, 12, 24))
    matched, sites, rare = layouts.matched(10), layouts.body_sites(5, 5), layouts.body_sites(8, 24)
    yield from map(
        nulls, (small, tiny, unequal, large, split, many, few, more, matched, sites, rare)
    )
    yield nulls(plots, "a", "time")
    yield nulls(more_cages, "a", "time")
    yield nulls(caged, "a", "time", only="a")  # three cages are too few for the others
    yield from (real_nulls("nod-mice", 20), real_nulls("nod-mice", 48), real_nulls("ecam", 32))
    yield power(small, "a", 0.55)
    yield power(small, "a:b", 0.85)
    yield power(tiny, "a:b", 1.0)
    yield power(unequal, "a", 0.35)
    yield power(unequal, "a:b", 0.45)
    yield power(split, "a", 1.1, plots="cage")
    yield power(split, "b", 0.13, "cage", "subject")
    yield power(split, "a:b", 0.25, plots="cage")
    yield power(plots, "a", 0.25, "cage", "subject")
    yield power(caged, "a", 0.24, "cage", "subject")
    yield power(some, "a:b", 0.16, "subject", "period")
    yield power(matched, "a", 0.19, "subject")
    yield power(sites, "a:b", 0.3, "subject")
    for layout in (small, large, split, some, rare):
        yield multiplied(layout)
        yield multiplied(layout, 0.8)
    yield from (multiplied_in("nod-mice", 40), multiplied_in("flores-gut", 40))
