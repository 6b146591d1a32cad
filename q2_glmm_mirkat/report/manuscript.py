"""A methods paragraph and its references, for pasting into a manuscript."""

from collections import Counter
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import groupby

import numpy as np

from .. import __version__
from ..stats.analysis import Analysis
from ..stats.changes.visits import Visits
from ..stats.design.change import Change
from ..stats.design.design import Design
from ..stats.design.variables import Variables
from ..stats.distances.catalogue import DISTANCES, Measure, measure_of
from ..stats.errors import counted
from ..stats.factorial_answers import FactorialAnalysis
from ..stats.followup.depths import SampleDepths
from ..stats.followup.features import LEAST_PREVALENCE
from ..stats.followup.fold_change import LEAST_COUNT
from ..stats.methods import METHODS
from ..stats.methods.method import Method
from ..stats.power.results import PowerAnalysis
from ..stats.results import Setting
from ..stats.wording import format_retest, format_small_percent, in_words, joined
from .citations import Cite, with_references
from .taxa import format_rank

SCALE_NAMES = {"clr": "centred log-ratio", "proportion": "proportion", "presence": "presence"}

_EXPECTED = "expected presence and log counts"
_STEP_DOWN = "with Westfall and Young's step-down min-p correction"
_EFFECT_SIZES = (
    "The effect size is PERMANOVA's R², less the part expected by chance, with a 95% interval from "
    "leaving out one independent unit at a time."
)


def methods_paragraph(analysis: Analysis) -> tuple[str, list[str]]:
    return with_references(partial(_sentences, analysis))


def factorial_methods(analysis: FactorialAnalysis) -> tuple[str, list[str]]:
    return with_references(partial(_factorial_sentences, analysis))


def proposal_paragraph(analysis: PowerAnalysis) -> tuple[str, list[str]]:
    def sentences(cite: Cite) -> Iterator[str]:
        design = analysis.pilot.design
        adjusted = f", adjusting for {joined(names)}" if (names := design.fixed.sources) else ""
        yield (
            f"We will test the association with adaptive GLMM-MiRKAT{cite('koh2019')} as "
            f"implemented in q2-glmm-mirkat {__version__}{adjusted}, using "
            f"{_titles(map(measure_of, analysis.pilot.distances), cite)}."
        )
        depth = f", rarefied to {analysis.depth:,} reads" if analysis.depth else ""
        units = f" in {counted(design.units.count, 'cluster')}" if design.clustered else ""
        yield (
            "Its power was forecast from how communities varied in a pilot study of "
            f"{counted(len(design.ids), 'sample')}{units}{depth}."
        )
        yield analysis.proposal or analysis.sentences[0]

    return with_references(sentences)


def _sentences(analysis: Analysis, cite: Cite) -> Iterator[str]:
    result = analysis.result
    design, method, change = analysis.design, METHODS[result.method], result.setting.change
    several = len(result.p_values) > 1
    yield from _samples(design.variables, analysis.visits)
    if analysis.depth:
        yield _rarefying(analysis, cite)
    yield from _describe_detection(analysis.depths)
    if change is not None:
        yield (
            f"For each individual we took each feature's {_definition(change)}, and compared "
            f"individuals with pldist dissimilarities{cite('plantinga2019')}."
        )
        yield from (in_words(one) for one in design.variables.notes if one.code == "landmark")
    subject = design.question.effect.response if change is None else "this pattern of change"
    trait, event = design.question.trait, design.question.event
    trait = f"the time to {event} ({trait})" if event else trait
    test, source = ("GLMM-MiRKAT", "koh2019") if design.clustered else design.family.test
    yield (
        f"Association of {subject} with {trait} was tested with "
        f"{'adaptive ' if several else ''}{test}{cite(source)} as implemented in q2-glmm-mirkat "
        f"{__version__}, using {'these distances' if several else 'this distance'}: "
        f"{_titles(map(analysis.measure, result.p_values.index), cite)}."
    )
    yield _model(design, method)
    yield from _describe_time(design)
    if result.setting.nesting is not None:
        yield _units(result.setting)
    draws = method.description(design, result.draws, result.exact)
    yield f"P-values came from {draws}{cite(*method.citations)}."
    if several:
        yield f"Distances were combined by {method.combination}{cite(*method.combination_sources)}."
    if result.pairwise is not None:
        reference = design.question.reference
        which = (
            "Pairs of groups were compared"
            if reference is None
            else f"Each group was compared with {reference}"
        )
        yield f"{which}, {_STEP_DOWN}."
    if analysis.features is not None and len(analysis.features):
        tested = "Features"
        if analysis.level:
            tested += f" and {format_rank(analysis.level, analysis.rank_code)}"
        yield (
            f"{tested} found in at least {LEAST_PREVALENCE:.0%} of samples were tested one by one "
            f"on the {SCALE_NAMES[analysis.feature_scale]} scale, {method.features_by}, and "
            f"corrected for the false discovery rate{cite('benjamini1995')}."
        )
    if design.question.effect.of_features:
        yield _EFFECT_SIZES
    if analysis.spread is not None:
        yield _spread(design.clustered, design.unit_noun, cite)
    if analysis.fold_change is not None:
        yield _describe_fold_changes(analysis.depths)
    if analysis.simple_effects is not None:
        yield f"The trait was also tested at each visit, {_STEP_DOWN}."
    if analysis.amount is not None:
        net = ", adjusted for the distance expected of its own taxa under study-wide fluctuations"
        titles = _titles(map(analysis.measure, analysis.amount.p_values.index), lambda *keys: "")
        adjustment = "with the same covariates"
        if analysis.amount.setting.adjusted_for != result.setting.adjusted_for:
            adjustment = (
                "with the schedule adjusted for in each interval, rather than per individual,"
            )
        yield (
            "The amount of change was each individual's mean distance between the compared "
            f"samples ({titles}){net if analysis.amounts_adjusted else ''}, "
            f"and was tested {adjustment} by "
            f"{METHODS[analysis.amount.method].guarded_name}."
        )
    if analysis.direction is not None:
        yield (
            "The direction of change was tested as the interaction of the trait with "
            f"{analysis.direction.setting.time} within individuals, by "
            f"{METHODS[analysis.direction.method].short_name}."
        )
    if (retest := result.overturned_by) is not None:
        yield f"In a check of the unused metadata, the association {format_retest(retest)}."
    yield f"The random seed was {result.setting.seed}."


def _samples(variables: Variables, visits: Visits | None) -> Iterator[str]:
    size = counted(len(variables.ids), variables.row_noun)
    if visits is not None:
        used = np.isin(visits.individuals, variables.ids)
        size = f"{counted(int(visits.groups.sizes[used].sum()), 'sample')} of {size}"
    outer, *inner = [
        *filter(None, [variables.stratum, variables.cluster, variables.individual]),
        None,
    ]
    for column, link, noun in (
        (inner[0] if inner else None, "of", "individual"),
        (outer, "in", "cluster"),
    ):
        if column and (visits is None or column.name != visits.individual.name):
            size += f" {link} {counted(len(column.distinct), noun)} ({column.name})"
    queries = [one.values["query"] for one in variables.notes if "query" in one.values]
    yield f"We analysed {size}{''.join(f', selected by {query}' for query in queries)}."
    if reasons := Counter((one.kind, one.reason) for one in variables.exclusions):
        lost = [f"{counted(count, kind)} ({reason})" for (kind, reason), count in reasons.items()]
        yield f"We left out {joined(lost)}."


def _factorial_sentences(analysis: FactorialAnalysis, cite: Cite) -> Iterator[str]:
    question, terms = analysis.factors.question, analysis.terms.values()
    yield from _samples(analysis.factors.variables, None)
    if analysis.depth:
        yield _expecting(analysis.depth, analysis.rarefactions, analysis.shares.columns, cite)
    yield from _describe_detection(depths := next((t.depths for t in terms if t.depths), None))
    tested = {name for term in terms for name in term.factors}
    others = [name for name in (question.time, *question.covariates) if name and name not in tested]
    yield (
        f"Association of the microbiome with {joined([*analysis.terms])} was tested with "
        f"q2-glmm-mirkat {__version__}, by a kernel test after GLMM-MiRKAT{cite('koh2019')}, using "
        f"{_titles(map(measure_of, analysis.shares), cite)}. Each term was adjusted for those that "
        f"do not contain it{f', and for {joined(others)}' if others else ''}."
    )
    how: dict[str, list[str]] = {}
    for name, term in analysis.terms.items():
        if term.result is not None:
            unit, method = term.result.setting.cluster or "sample", METHODS[term.result.method]
            nesting = term.result.setting.nesting
            within = f" within each {nesting.cluster}" if nesting and nesting.by_individual else ""
            how.setdefault(f"{method.short_name} with each {unit} as a unit{within}", []).append(
                name
            )
    if how:
        ways = "; ".join(f"{way} ({joined(names)})" for way, names in how.items())
        yield f"P-values came from {ways}."
    if analysis.shares.shape[1] > 1:
        method = question.method
        yield f"Distances were combined by {method.combination}{cite(*method.combination_sources)}."
    yield _EFFECT_SIZES
    if any(term.spread for term in terms):
        clustered = any(one.setting.clustered for one in analysis.results.values())
        yield _spread(clustered, "unit", cite)
    if any(term.fold_change for term in terms):
        yield _describe_fold_changes(depths)
    if any(result.pairwise is not None for result in analysis.results.values()):
        yield f"A factor's groups were compared in pairs, {_STEP_DOWN}."
    if len(analysis.simple_effects):
        yield f"For an interaction, one factor was tested at each level of the rest, {_STEP_DOWN}."
    yield f"Tests made up to {question.permutations:,} draws. The random seed was {question.seed}."


def _units(setting: Setting) -> str:
    assert setting.nesting is not None
    cluster, individual = setting.nesting.cluster, setting.nesting.individual
    if not setting.nesting.by_individual:
        return f"Each {cluster}, and not each {individual}, was taken as an independent unit."
    crossed = f" at each {setting.time}" if setting.nesting.crosses_time else ""
    return f"Each {individual} was a unit, compared with others of its {cluster}{crossed}."


def _spread(clustered: bool, unit: str, cite: Cite) -> str:
    others = "other samples of its own group"
    if clustered:
        others = f"samples of its own group in other {unit}s"
    return (
        f"Spreads were compared by each sample's mean distance to the {others}"
        f"{cite('gijbels2013')}."
    )


def _describe_time(design: Design) -> Iterator[str]:
    """Yield how a time with many values was adjusted for, and how it was tested."""
    time, question = design.variables.time, design.question
    if time is None or design.has_visits:
        return
    if question.adjusts_for_time:
        yield f"We adjusted for {time.name} as {design.fixed.terms[0].reading}."
    if question.effect.draws_time or design.family.build_paths(design.trait) is not None:
        yield (
            f"Change over {time.name} was tested as a natural cubic spline, with most weight on "
            "the linear trend."
        )


def _describe_detection(depths: SampleDepths | None) -> Iterator[str]:
    if depths is not None and depths.are_limits and depths.threshold:
        yield (
            "Because the table did not show sequencing depth, it was subsampled to one detection "
            f"limit for all samples, {format_small_percent(depths.threshold)} relative abundance."
        )
    elif depths is not None and depths.min_count > 1:
        yield (
            f"Because the table lacked its smallest counts, rarefied counts below "
            f"{depths.min_count:,} were treated as undetected."
        )


def _describe_fold_changes(depths: SampleDepths | None) -> str:
    minimum = f"at least {LEAST_COUNT}"
    if depths is not None and depths.min_count > 1:
        minimum = f"about {2 * LEAST_COUNT + 1} times the detection limit or more"
    return (
        "Whether fold changes differ was tested with Aitchison's distance on the features whose "
        f"count, fitted without the interaction, was {minimum} in every sample."
    )


def _rarefying(analysis: Analysis, cite: Cite) -> str:
    assert analysis.depth is not None
    if analysis.visits is None or not analysis.rarefactions:
        return _expecting(
            analysis.depth, analysis.rarefactions, analysis.result.p_values.index, cite
        )
    text = f"Samples were rarefied to {analysis.depth:,} reads"
    if analysis.rarefactions > 1:
        text += f", and changes were averaged over {analysis.rarefactions} random draws"
    if analysis.direction is None:
        return f"{text}."
    return f"{text}; for their direction we took the {_EXPECTED}{cite('hu2022')}."


def _expecting(depth: int, draws: int, distances: Iterable[str], cite: Cite) -> str:
    text = f"Samples were rarefied to {depth:,} reads"
    if not draws:
        return f"{text}."
    expected = f"took the {_EXPECTED}{cite('hu2022')}"
    drawn = any(not DISTANCES[name].has_expectation for name in distances if name in DISTANCES)
    if drawn and draws == 1:
        return f"{text}. We {expected}, and one random draw for other distances."
    averaged = f", and averaged other distances over {draws} random draws" if drawn else ""
    return f"{text}. So that no single draw decides, we {expected}{averaged}."


def _titles(measures: Iterable[Measure], cite: Cite) -> str:
    """Each run of distances with the same sources is followed by them."""
    sources = {measure.title: measure.citations for measure in measures}
    separator = "; " if any("," in title for title in sources) else ", "
    runs = groupby(sources, key=sources.__getitem__)
    return separator.join(separator.join(titles) + cite(*keys) for keys, titles in runs)


def _definition(change: Change) -> str:
    text = "mean absolute change per unit of time"
    if change.pairs:
        text = "signed change between the two states"
    return f"{text}, normalized to its abundance" if change.normalized else text


def _model(design: Design, method: Method) -> str:
    question, names = design.question, design.fixed.sources
    adjusted = f"adjusted for {joined(names)}" if names else "with no covariates"
    if not question.effect.fits_null_model:
        procedure = design.in_words(question.effect.procedure)
        return f"{procedure}, {adjusted}."
    if not method.uses_null_model(design):
        return f"The test was {adjusted}." if names else "The test had no covariates."
    random = ""
    if design.clustered:
        slope = f" and a slope in {question.time}" if question.random_slope else ""
        random = f", and included a random intercept{slope} for each {design.cluster_name}"
    return f"The null model was {design.family.model}, {adjusted}{random}."
