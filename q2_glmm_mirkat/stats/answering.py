"""From a test to its result: the sensitivity analysis, pairs of groups, and a plain summary."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from .cautions import cautions_of, instead_of, remedy_for
from .comparison import Comparison
from .data.contents import Contents
from .design.null import describe_null
from .followup.by_individual import by_individual
from .followup.effect_sizes import effect_sizes
from .followup.fold_change import fold_changes
from .followup.pairs import compare_pairs
from .followup.sensitivity import run_sensitivity_analysis
from .methods.pvalues import SIGNIFICANCE
from .notes import Note, note
from .reads import Reads
from .results import AssociationResult, NullDistribution, Retest, Setting
from .study import Study

_BINS = 40
OMITTED_VARIABLE_CODES = ("retested", "inseparable")


def check_omitted_variables(
    study: Study, comparison: Comparison
) -> tuple[tuple[Retest, ...], tuple[Note, ...]]:
    """Return the refits with omitted columns, and the notes about those columns."""
    retests, notes = [], []
    for refit in run_sensitivity_analysis(study, comparison):
        column, role = refit.candidate.column, refit.candidate.role
        values = {"trait": comparison.design.trait.name, "column": column.name}
        if not (refit.is_dominant or refit.is_significant):
            notes.append(note("minor_column", **values))
            continue
        result = None if refit.comparison is None else summarize(refit.comparison)
        retests.append(retest := Retest(column.name, len(column.distinct), role, result))
        if not retest.is_separable:
            notes = [note("inseparable", **values)]
        else:
            earlier = notes if retest.is_significant else []  # which a failed refit supersedes
            notes = [*earlier, note("retested", role=role, p_value=retest.p_value, **values)]
    return tuple(retests), tuple(notes)


def answer(study: Study, comparison: Comparison) -> AssociationResult:
    is_checked = comparison.significant and comparison.method.follows_up
    retests, notes = check_omitted_variables(study, comparison) if is_checked else ((), ())
    result = summarize(comparison)
    design, instead = comparison.design, None
    if comparison.outcome.smallest_p >= SIGNIFICANCE:
        measured = comparison.measurement_design
        instead = by_individual(study, measured.variables, measured.question)
    notes += tuple(instead_of(design.variables, instead))
    return replace(
        result, omitted_columns=retests, by_individual=instead, notes=(*notes, *result.notes)
    )


def answer_with_pairs(study: Study, comparison: Comparison) -> AssociationResult:
    result, design = answer(study, comparison), comparison.design
    if not design.family.compares_many:
        return result
    pairs = compare_pairs(study, design)
    notes = result.notes
    if (floor := pairs["smallest_p"].min()) >= SIGNIFICANCE:
        notes += (
            note(
                "hopeless_pairs", floor=floor, has_reference=design.question.reference is not None
            ),
        )
    return replace(result, pairwise=pairs, notes=notes)


def after(result: AssociationResult, leading: Sequence[AssociationResult]) -> AssociationResult:
    """The result, with other claims that its answer and its cautions give first."""
    retested = (
        one for other in leading for one in other.notes if one.code in OMITTED_VARIABLE_CODES
    )
    return replace(result, leading=tuple(leading), notes=(*retested, *result.notes))


def summarize(comparison: Comparison) -> AssociationResult:
    design, outcome = comparison.design, comparison.outcome
    question, variables = design.question, design.variables
    index = pd.Index(list(comparison.kernels), name="distance")
    drawn = [] if outcome.pool is None else outcome.pool.histograms(_BINS)
    return AssociationResult(
        p_value=outcome.p_value,
        p_values=pd.Series(outcome.p_values, index, name="p_value"),
        r_squared=pd.Series(np.array([*comparison.r_squared.values()]), index, name="r_squared"),
        effect_sizes=effect_sizes(comparison.contrast, comparison.kernels),
        statistics=pd.Series(outcome.statistics.copy(), index, name="statistic"),
        null_distributions={name: NullDistribution(*h) for name, h in zip(index, drawn)},
        method=comparison.method.name,
        family=design.family.name,
        effect=question.effect.name,
        draws=outcome.draws,
        exact=outcome.exact,
        smallest_p=outcome.smallest_p,
        n_samples=len(design.ids),
        n_clusters=design.units.count,
        exclusions=variables.exclusions,
        uninformative=comparison.uninformative,
        null_models=describe_null(design, comparison.contrast.fits),
        setting=Setting(
            claim=question.effect.claim_of(design),
            variation=question.effect.variation,
            predictor=question.effect.predictor(question),
            trait=question.trait,
            cluster=design.cluster_name,
            time=question.time,
            event=question.event,
            adjusted_for=question.effect.adjusted_for(design),
            random_slope=question.random_slope,
            seed=int(question.seed),
            row_noun=variables.row_noun,
            unit_noun=design.unit_noun,
            clustered=design.clustered,
            change=variables.change,
            nesting=variables.nesting,
        ),
        notes=tuple(cautions_of(comparison)),
        remedy=remedy_for(comparison),
    )


def fold_change_answer(
    comparison: Comparison, reads: Reads | None
) -> tuple[AssociationResult | None, Note]:
    """For an interaction: the test of whether fold changes differ, and what to make of both."""
    if (found := fold_changes(comparison, reads)) is None:
        has_counts = reads is not None and reads.table.contents is Contents.COUNTS
        return None, note("folds_too_rare" if has_counts else "folds_need_counts")
    test, features = found
    result = summarize(test)
    claim = f"in the fold changes of {features:,} common features, {result.setting.claim}"
    code = "folds_differ" if test.significant else "folds_alike"
    verdict = note(code, p_value=test.p_value, features=features)
    return replace(result, setting=replace(result.setting, claim=claim)), verdict
