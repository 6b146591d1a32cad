"""After an interaction: one factor at each level of the others, as the groups at each visit."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ..arrays import places_of, row_codes
from ..design.effects.term import ModelTerm, Product
from ..design.question import Question
from ..design.time_basis import as_periods
from ..design.variables import Variables
from ..methods.pvalues import SIGNIFICANCE
from ..notes import Note, note
from ..study import Study
from .parts import compare_parts

MOST_SIMPLE_EFFECTS = 60


def focus_of(term: Product, variables: Variables) -> str | None:
    """The factor to test: the first but time, unless another has no levels to test it at."""
    time = variables.time.name if variables.time else None
    untimed = [name for name in term if name != time]
    numbers = [name for name in untimed if variables.named(name).labels is None]
    return None if len(numbers) > 1 else (numbers or untimed)[0]


def simple_effects(
    study: Study, variables: Variables, question: Question, term: Product
) -> pd.DataFrame | None:
    """The question is that of the focus alone. None if there are too many levels."""
    others = [variables.named(name) for name in term if name != question.trait]
    others = [as_periods(c) if c.name == question.time else c for c in others]
    places = places_of(row_codes(np.column_stack([column.values for column in others])))
    if len(places) > MOST_SIMPLE_EFFECTS:
        return None
    parts = [variables.take(rows) for rows in places]
    table = compare_parts(study, variables, parts, question)
    at = [", ".join(f"{c.name} = {c.text(c.values[rows[0]])}" for c in others) for rows in places]
    return pd.DataFrame({"of": question.trait, "at": at}).join(table)


def groups_at_each_visit(
    study: Study, variables: Variables, question: Question
) -> pd.DataFrame | None:
    assert question.time is not None
    alone = replace(question, effect=ModelTerm((question.trait,)), reference=None)
    return simple_effects(study, variables, alone, (question.trait, question.time))


def where_it_differs(table: pd.DataFrame | None) -> list[Note]:
    if table is None or (found := table[table["p_adjusted"] < SIGNIFICANCE]).empty:
        return []
    return [
        note("differ_at", trait=found["of"].iloc[0], places=found["at"].tolist(), of=len(table))
    ]
