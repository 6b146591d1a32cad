"""Experiments with several factors and levels, laid out on real people's communities."""

from dataclasses import dataclass, field
from itertools import product

import numpy as np
import pandas as pd

from q2_glmm_mirkat.stats.asking import ask
from q2_glmm_mirkat.stats.design.design import Design
from q2_glmm_mirkat.stats.design.factors import Factors
from q2_glmm_mirkat.stats.design.formula import expand
from q2_glmm_mirkat.stats.preparing import Inputs, prepare

from .experiment import DRAWS
from .worlds import fold_changes, people, sequenced

LASTING = 0.6  # the SD of log fold changes at each level below the top


def grid(**counts):
    rows = product(*map(range, counts.values()))
    return pd.DataFrame(rows, columns=list(counts))


def codes(frame, columns):
    return frame.groupby(list(columns)).ngroup().to_numpy()


@dataclass(frozen=True)
class Layout:
    """`levels` are the groupings that have random effects: the first is a person of its own."""

    name: str
    frame: pd.DataFrame
    levels: tuple[tuple[str, ...], ...]
    question: dict = field(default_factory=dict)

    @property
    def metadata(self):
        labelled = [name for name in self.frame if name != "time"]
        frame = self.frame.assign(
            **{name: name + self.frame[name].astype(str) for name in labelled}
        )
        return frame.set_axis([f"s{row:05d}" for row in range(len(frame))])

    def shifts(self, term, strength, random):
        """For an interaction, log fold changes that no sum of main effects holds."""
        names = term.split(":")
        shifts = fold_changes(codes(self.frame, names), strength, random)
        for name in names if len(names) > 1 else ():
            shifts -= pd.DataFrame(shifts).groupby(self.frame[name]).transform("mean").to_numpy()
        return shifts

    def table(self, shifts, random):
        top, *lower = (codes(self.frame, level) for level in self.levels)
        shifts = shifts + sum(fold_changes(level, LASTING, random) for level in lower)
        return sequenced(people(top.max() + 1, random)[top], random, shifts)


class Factorial:
    """What `factorial_test` prepares, so that any one term can be tested alone."""

    def __init__(self, metadata, terms, random, table=None, distances=None, **question):
        model = expand(terms, metadata.columns.__contains__)
        names = sorted({name for term in model for name in term} - {question.get("time")})
        covariates = [*names, *question.pop("covariates", [])]
        seed = int(random.integers(2**31))
        asked = ask("", covariates=covariates, permutations=DRAWS, seed=seed, **question)
        inputs = Inputs(metadata, table, None, distances, None, None, False, False)
        self.prepared = prepare(inputs, asked, lambda study, *_: study.variables.ids)
        self.study, self.reads = self.prepared.study, self.prepared.reads
        self.factors = Factors.of(model, asked, self.study.variables)

    def compare(self, term):
        return self.study.test(Design.build(*self.factors.ask(tuple(term.split(":")))))


def crossed(name, sizes):
    """`sizes` has a row for each level of a, and a column for each of b."""
    cells = np.repeat(np.arange(np.size(sizes)), np.ravel(sizes))
    a, b = np.divmod(cells, len(sizes[0]))
    return Layout(name, pd.DataFrame({"subject": range(len(a)), "a": a, "b": b}), (("subject",),))


CAGED = {"cluster": "cage", "individual": "subject", "time": "time"}


def split_plot(cages, own_effects=False):
    """a is given to cages and b to mice; with `own_effects`, b's effect differs by cage."""
    frame = grid(cage=cages, mouse=4, time=2)
    frame = frame.assign(subject=codes(frame, ["cage", "mouse"]), a=frame["cage"] % 2)
    frame["b"] = frame.pop("mouse") % 2
    levels = (("cage",), ("subject",), ("cage", "time"), *[("cage", "b")] * own_effects)
    return Layout(f"split plot, {cages} cages of 4", frame, levels, CAGED)


def blocks(count, treatments, each=1):
    frame = grid(cage=count, a=treatments, copy=each, time=3)
    frame["subject"] = codes(frame, ["cage", "a", "copy"])
    name = f"{count} blocks of {treatments} treatments" + f" x {each}" * (each > 1)
    levels = (("cage",), ("subject",), ("cage", "time"))
    return Layout(name, frame.drop(columns="copy"), levels, CAGED)


def crossover(subjects):
    """a is the arm, and b tells the sample before it from that after."""
    frame = grid(subject=subjects, period=2, b=2)
    frame["a"] = (frame["subject"] + frame["period"]) % 2
    question = {"cluster": "subject", "covariates": ["period"]}
    levels = (("subject",), ("subject", "period"))
    return Layout(f"crossover, {subjects} subjects", frame, levels, question)


def matched(sets):
    """Each case (a) has two controls; b is their sex, which they share."""
    frame = grid(subject=sets, member=3)
    frame = frame.assign(a=(frame["member"] == 0) * 1, b=frame["subject"] % 2)
    levels = (("subject",), ("subject", "member"))
    return Layout(f"{sets} cases with 2 matched controls", frame, levels, {"cluster": "subject"})


def body_sites(cases, controls):
    frame = grid(subject=cases + controls, b=3)
    frame["a"] = (frame["subject"] < cases) * 1
    name = f"3 body sites, {cases} against {controls}"
    return Layout(name, frame, (("subject",), ("subject", "b")), {"cluster": "subject"})
