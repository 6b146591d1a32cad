"""A grouping or a time that the user forgot to name, and sound studies with spare columns."""

from functools import cache, partial

import numpy as np
import pandas as pd

from q2_glmm_mirkat import stats

from .experiment import DRAWS, Experiment, default_distances, studies_folder
from .lognormal import make_grid, make_metadata, simulate_distances, simulate_level_effects
from .ordinary import growth
from .real_microbiomes import microbiome_of
from .worlds import assigned, clusters_of, fold_changes, gaussian, people, sequenced


def ask(distances, metadata, random, **question):
    """The metadata also has the kinds of column that every study has."""
    subject = pd.factorize(metadata["subject"])[0]
    spare = {
        f"spare{levels}": random.integers(levels, size=subject.max() + 1)[subject]
        for levels in (2, 3, 5, 9)
    }
    metadata = metadata.assign(**spare, weight=random.normal(size=len(metadata)), note="n/a")
    options = {"permutations": DRAWS, "seed": int(random.integers(2**31)), "threads": 1}
    return stats.association_test(distances, metadata, "y", **options, **question)


def claims(name, result):
    yield name, "default", {"adaptive": 1.0 if result.overturned_by else result.p_value}
    yield name, "first test alone", {"adaptive": result.p_value}


def farm(pens, pigs, pen_effect, random, visits=3, shifts=0.0):
    subject = np.repeat(np.arange(pens * pigs), visits)
    pen = subject // pigs
    shifts = shifts + fold_changes(pen, pen_effect, random)
    table = sequenced(people(pens * pigs, random)[subject], random, shifts)
    columns = {"subject": subject, "pen": pen, "week": np.tile(np.arange(visits), pens * pigs)}
    return default_distances(table), pd.DataFrame(columns, table.index)


def treated_pens(pens, pigs, pen_effect):
    name = f"pigs named, {pens} pens of {pigs} treated; pens differ by {pen_effect}"

    def trial(_, random):
        distances, metadata = farm(pens, pigs, pen_effect, random)
        y = random.permutation(np.arange(pens) % 2)[metadata["pen"]]
        yield from claims(name, ask(distances, metadata.assign(y=y), random, cluster="subject"))

    return Experiment("forgotten", name, lambda random: None, trial)


def weak_trend_trial(_, random):
    subjects = clusters_of([4] * 24)
    shifts = fold_changes(np.zeros(96), 0.08, random) * (np.arange(96) % 4)[:, None]
    distances, metadata = farm(6, 4, 0.0, random, 4, shifts)
    metadata = metadata.assign(y=growing(subjects, 4, random))
    name = "a growing trait and a weak trend, no time named"
    yield from claims(name, ask(distances, metadata, random, cluster="subject"))


@cache
def two_distances(study):
    microbiome = microbiome_of(study)[1]
    ids = list(microbiome.metadata.index)
    return {name: microbiome.distances[name].filter(ids) for name in ("jaccard", "braycurtis")}


def real_trial(study, _, random):
    groups, microbiome = microbiome_of(study)
    metadata = microbiome.metadata.rename(columns={"time": "day"})
    distances = two_distances(study)
    if study == "ecam":
        y = gaussian(groups, random, 0.7) + 4 * growth(metadata["day"])
        name, question = "ecam, a growing trait, no time named", {"cluster": "subject"}
    elif study == "twins-mz":
        y, name, question = (
            gaussian(groups, random),
            "twins-mz, a familial trait, no family named",
            {},
        )
    else:
        y = assigned(groups, [groups.count - 15, 15], random)
        name, question = "flores-gut, 15 random students, no person named", {}
    yield from claims(name, ask(distances, metadata.assign(y=y), random, **question))


def sound(name, pens, pigs, pen_effect, trait, strength, visits=3, trend=0.0):
    """A true effect, with every column that matters named."""
    subjects = clusters_of([visits] * (pens * pigs))

    def trial(_, random):
        y, week = trait(subjects, pigs, random), np.tile(np.arange(visits), pens * pigs)
        shifts = (
            fold_changes(np.zeros(len(y)), strength, random) * ((y - y.mean()) / y.std())[:, None]
        )
        shifts += fold_changes(week, trend, random)
        distances, metadata = farm(pens, pigs, pen_effect, random, visits, shifts)
        result = ask(distances, metadata.assign(y=y), random, cluster="subject")
        yield (
            name,
            "default",
            {"adaptive": result.p_value, "qualified": float(bool(result.overturned_by))},
        )

    return Experiment("sound", name, lambda random: None, trial)


def assign_two_batches(metadata, rng, agreement=0.85):
    return (metadata["y"] == (rng.random(30) < agreement)[metadata["subject"]]) * 1


def assign_three_batches(metadata, rng):
    return metadata["subject"] // 10


def assign_crossed_batches(metadata, rng):
    """Return six batches in order of collection, as subjects are recruited one after another."""
    return (3 * metadata["subject"] + 8 * metadata["week"]) * 6 // 106


def assign_nested_batches(metadata, rng):
    return np.digitize(metadata["subject"], [15, 22])


def make_batch_null(name, assign_batches):
    """Return an experiment in which only the unused column `centre` has an effect."""

    def trial(_, rng):
        metadata = make_grid(subject=30, week=3)
        metadata["y"] = (metadata["subject"] < 15) * 1
        metadata["centre"] = rng.permutation(list("abcdef"))[assign_batches(metadata, rng)]
        effects = simulate_level_effects(metadata["subject"], 0.7, rng)
        effects += simulate_level_effects(metadata["centre"], 0.4, rng)
        distances = simulate_distances(effects, rng)
        yield from claims(name, ask(distances, metadata, rng, cluster="subject", time="week"))

    return Experiment("forgotten", name, lambda rng: None, trial)


def make_sound_study(name, simulate_study):
    """Return an experiment with a true effect, in which no unused column explains it."""

    def trial(_, rng):
        metadata, effects = simulate_study(rng)
        result = ask(simulate_distances(effects, rng), metadata, rng)
        qualified = float(result.overturned_by is not None)
        yield name, "default", {"adaptive": result.p_value, "qualified": qualified}

    return Experiment("sound", name, lambda rng: None, trial)


def simulate_subtypes(rng):
    metadata = make_metadata(subject=range(80), y=np.arange(80) % 2, subtype=np.arange(80) % 4)
    effects = simulate_level_effects(metadata["y"], 0.75, rng)
    return metadata, effects + simulate_level_effects(metadata["subtype"], 0.25, rng)


def simulate_proxies(rng):
    """A weak effect, beside five columns that nearly repeat the trait and two that act alone."""
    y, sex, site = np.arange(60) % 2, rng.integers(2, size=60), rng.integers(4, size=60)
    proxies = {f"proxy{index}": y ^ (rng.random(60) < 0.05 * index) for index in range(1, 6)}
    metadata = make_metadata(subject=range(60), y=y, sex=sex, site=site, arm=2 * y + sex, **proxies)
    effects = sum(simulate_level_effects(column, 0.2, rng) for column in (sex, site))
    return metadata, effects + simulate_level_effects(y, 0.12, rng)


def by_pen(subjects, pigs, random):
    return subjects.repeat(np.arange(subjects.count) // pigs % 2)


def by_pig(subjects, pigs, random):
    return assigned(subjects, [subjects.count // 2] * 2, random)


def growing(subjects, pigs, random):
    return 0.7 * (np.arange(subjects.samples) % 4) + gaussian(subjects, random, 0.5, 0.3)


def drifting(subjects, pigs, random):
    return gaussian(subjects, random, 0.7)


def experiments():
    for pens, pigs, pen_effect in ((10, 3, 0.8), (10, 3, 0.4), (6, 8, 0.4), (4, 10, 0.6)):
        yield treated_pens(pens, pigs, pen_effect)
    yield Experiment("forgotten", "weak trend", lambda random: None, weak_trend_trial)
    for study in ("flores-gut", "twins-mz", "ecam") if studies_folder() else ():
        yield Experiment("forgotten", study, lambda random: None, partial(real_trial, study))
    yield make_batch_null("two batches, 85% confounded", assign_two_batches)
    yield make_batch_null("two batches, 70% confounded", partial(assign_two_batches, agreement=0.7))
    yield make_batch_null("three batches", assign_three_batches)
    yield make_batch_null("three batches, nested in the arms", assign_nested_batches)
    yield make_batch_null("six batches that cross subjects", assign_crossed_batches)
    yield make_sound_study(
        "two subtypes in each arm, with a third of its effect", simulate_subtypes
    )
    yield make_sound_study("a weak effect, beside proxies of the trait", simulate_proxies)
    yield sound("6 pens treated, which do not differ", 6, 6, 0.0, by_pen, 0.3)
    yield sound("pigs treated, in 8 pens that differ", 8, 5, 0.6, by_pig, 0.3)
    yield sound("the trait grows, and time has no other effect", 6, 4, 0.0, growing, 0.08, 4)
    yield sound(
        "the microbiome changes with time, and the trait does not",
        6,
        4,
        0.0,
        drifting,
        0.15,
        4,
        0.3,
    )
