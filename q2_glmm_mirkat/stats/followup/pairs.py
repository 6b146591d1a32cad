"""Which of three or more groups differ."""

from contextlib import suppress
from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd

from ..comparison import Comparison
from ..design.design import Design
from ..design.families import BINOMIAL
from ..design.variables import Variables
from ..errors import UntestableError
from ..methods import auto
from ..methods.pvalues import holm
from ..study import Study
from .parts import compare_parts


def pairs_of(design: Design) -> list[tuple[int, int]]:
    """The codes of every two groups, or of the reference and each other."""
    codes, reference = range(len(design.trait.labels or ())), design.reference_code
    if reference is None:
        return list(combinations(codes, 2))
    return [(reference, other) for other in codes if other != reference]


def select_pair(design: Design, pair: tuple[int, int]) -> Variables:
    """Return the variables of the samples in two groups."""
    return design.variables.take(np.flatnonzero(np.isin(design.trait.values, pair)))


def run_reference_tests(study: Study, design: Design) -> dict[str, Comparison]:
    """Return each group's test against the reference; empty unless several groups have one."""
    tests: dict[str, Comparison] = {}
    if design.reference_code is None or not design.family.compares_many:
        return tests
    question = replace(design.question, family=BINOMIAL)
    for pair in pairs_of(design):
        with suppress(UntestableError):  # which the table of pairs reports
            pair_design = auto.without_permuting(Design.build(select_pair(design, pair), question))
            tests[design.trait.text(pair[1])] = study.test(pair_design)
    return tests


def compare_pairs(study: Study, design: Design) -> pd.DataFrame:
    labels, pairs, whole = design.trait.labels or (), pairs_of(design), design.variables
    parts = [select_pair(design, pair) for pair in pairs]
    question = replace(design.question, family=BINOMIAL, reference=None)
    table = compare_parts(study, whole, parts, question)
    table.insert(2, "p_holm", holm(table["p_value"].to_numpy()))
    names = pd.DataFrame([(labels[a], labels[b]) for a, b in pairs], columns=["group_1", "group_2"])
    return names.join(table)
