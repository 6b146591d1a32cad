"""What limits a result, as codes with values."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from .arrays import residuals, standardize
from .comparison import Comparison
from .data.columns import is_whole
from .data.metadata import Exclusion
from .design.codes import could_be_codes
from .design.design import Design
from .design.nesting import ENOUGH_CLUSTERS
from .design.variables import SAMPLE_COUNT, Variables
from .methods.pvalues import SIGNIFICANCE
from .notes import Note, note
from .results import ByIndividual

_FEW_IN_A_GROUP, _FEW_IN_ALL = 6, 8


def cautions_of(comparison: Comparison) -> Iterator[Note]:
    design, question = comparison.design, comparison.design.question
    yield from _power(design, comparison.outcome.smallest_p)
    yield from left_out(design.variables.exclusions)
    if design.variables.nesting is not None:
        yield units_note(design)
    if design.assumes_independent_samples:
        yield note("no_clusters")
    yield from comparison.method.cautions(design)
    unadjusted = question.time not in (None, question.trait, *question.covariates)
    if unadjusted and not question.adjusts_for_time:
        yield note("time_ignored", time=question.time)
    if design.clustered and question.effect.compares_clusters and _follows_size(design):
        yield note("follows_size", trait=question.trait, covariate=SAMPLE_COUNT, role="covariates")
    yield from design.variables.notes
    if comparison.uninformative:
        yield note("uninformative", noun=design.variables.row_noun, names=comparison.uninformative)
    yield from _reading(design)


def units_note(design: Design) -> Note:
    """What the units are, how many there are, and why."""
    nesting, variables = design.variables.nesting, design.variables
    values = {"term": design.subject, "count": design.units.count, "unit": design.cluster_name}
    if variables.cluster is None:
        return note("units_are_rows", noun=variables.row_noun, **values)
    if nesting is None:
        fixed = not any(
            design.units.varies(c.values).any() for c in design.question.effect.tested(variables)
        )
        return note("units_hold_value" if fixed else "units_hold_comparison", **values)
    values |= {"cluster": nesting.cluster, "individual": nesting.individual, "mixed": nesting.mixed}
    if variables.stratum is not None:
        return note("units_are_individuals", **values | {"mixed": len(variables.stratum.distinct)})
    if nesting.of_clusters or not nesting.mixed:
        values["term"] = " and ".join(nesting.of_clusters) or design.subject
        return note("units_are_shared", at=" at each time" if variables.time else "", **values)
    if nesting.change_alike:
        return note("units_change_alike", **values)
    enough = nesting.mixed >= ENOUGH_CLUSTERS
    return note("units_are_enough" if enough else "units_differ_mostly", **values)


def instead_of(variables: Variables, found: ByIndividual | None) -> Iterator[Note]:
    if found is not None and variables.cluster and variables.individual:
        names = {"cluster": variables.cluster.name, "individual": variables.individual.name}
        yield note("by_individual", found=found, **names)


def remedy_for(comparison: Comparison) -> Note | None:
    """What would let a design reach 0.05, if it cannot."""
    design, floor = comparison.design, comparison.outcome.smallest_p
    if floor < SIGNIFICANCE:
        return None
    if 1 / design.group_assignments >= SIGNIFICANCE:
        enough = 4 if len(design.units_per_group) == 2 else 3
        return note("needs_larger_groups", count=enough, noun=design.unit_noun)
    if floor <= 1 / (design.question.permutations + 1):
        return note("needs_draws", name="permutations")
    if (stratum := design.variables.stratum) is not None:
        return note("needs_strata", cluster=stratum.name)
    return comparison.method.remedy(design)


def _power(design: Design, floor: float) -> Iterator[Note]:
    question, count = design.question, design.units.count
    if floor > 1.5 / (question.permutations + 1):
        yield note("hopeless_floor" if floor >= SIGNIFICANCE else "design_floor", floor=floor)
    elif floor:
        yield note("draws_floor", floor=floor, draws=question.permutations)
    if design.clustered and design.trait_is_fixed and design.variables.nesting is None:
        sizes = {"clusters": count, "samples": len(design.ids)}
        yield note("fixed_trait", trait=design.trait.name, cluster=design.cluster_name, **sizes)
    scarcest = design.family.scarcest(design)
    if scarcest is None or scarcest.values["count"] >= count:
        scarcest = note("few_in_all", count=count)
    if scarcest.values["count"] < _FEW_IN_A_GROUP or count <= _FEW_IN_ALL:
        yield note(scarcest.code, noun=design.unit_noun, **scarcest.values)


def left_out(exclusions: Sequence[Exclusion]) -> Iterator[Note]:
    if exclusions:
        counts = Counter((one.kind, one.explanation) for one in exclusions)
        yield note("left_out", counts=dict(counts), share=sum(one.share for one in exclusions))


def _follows_size(design: Design) -> bool:
    """A sample or two that are missing say nothing, though they alone may correlate perfectly."""
    sizes, count = design.units.sizes, design.units.count
    if (
        count - np.bincount(sizes).max() < _FEW_IN_A_GROUP
        or design.trait.name == design.question.time
    ):
        return False
    if np.abs(residuals(design.units.repeat(sizes * 1.0), design.fixed.basis)).max() < 1e-6:
        return False
    means = np.array([standardize(mean) for mean in design.units.mean(design.responses).T])
    observed = np.abs(means @ standardize(sizes * 1.0)).max()
    if observed < 2.3 * np.sqrt(count - 1):  # too weak to be worth the shuffles
        return False
    shuffled = np.random.default_rng(0).permuted(
        np.tile(standardize(sizes * 1.0), (999, 1)), axis=1
    )
    return bool(np.mean(np.abs(shuffled @ means.T).max(axis=1) >= observed - 1e-9) < 0.01)


def _reading(design: Design) -> Iterator[Note]:
    question, trait, variables = design.question, design.trait, design.variables
    cluster, time = variables.cluster, variables.time
    if cluster is not None and cluster.labels is None and not is_whole(cluster.values):
        yield note("numeric_ids", column=cluster.name)
    if trait.may_be_codes:
        yield note("trait_as_groups", column=trait.name, count=len(trait.distinct))
        if question.effect.takes_family:
            yield note("name_the_family", column=trait.name, name="family")
    for column in variables.covariates:
        if column.may_be_codes:
            yield note("covariate_as_groups", column=column.name, count=len(column.distinct))
    unexamined = [trait] if question.family is None else []
    if not question.method.model.reads_codes_as_groups:
        unexamined += variables.covariates
    for column in filter(could_be_codes, unexamined):
        yield note("read_as_amounts", column=column.name)
    if time is not None and time.evenly_spaced and question.random_slope:
        yield note("evenly_spaced", column=time.name)
    ours = {column.name for column in variables.covariates if column.part_of}
    if redundant := [name for name in design.fixed.redundant if name not in ours]:
        yield note("redundant", names=redundant)
