"""Results in plain words: the answer, and the text of each caution."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from string import Formatter
from typing import TYPE_CHECKING, Any

import numpy as np

from .design.change import Aspect, Change
from .distances.catalogue import measure_of
from .errors import counted, examples, option, percent
from .methods import METHODS
from .methods.pvalues import SIGNIFICANCE
from .notes import Note

if TYPE_CHECKING:
    from .results import AssociationResult, ByIndividual, Retest

_LITTLE_POWER = "so the test has little power: a large p-value says little."
_DEPTH = "If depth is related to the trait, presence and log-ratios will show a false association."
_SPREAD = "The groups differ in spread (p = {p_value:p}). {finding:note}"
_MULTIPLY = "Two effects that merely multiply abundances can cause that"


def _left_out(counts: dict[tuple[str, str], int], share: float) -> str:
    of_reads = f"; {percent(share)} of the reads"
    parts = [
        f"{counted(count, kind)} ({why}{of_reads if kind == 'feature' else ''})"
        for (kind, why), count in counts.items()
    ]
    return f"Left out: {'; '.join(parts)}."


def _retested(trait: str, column: str, role: str, p_value: float) -> str:
    finding = f"{column} is associated with both {trait} and the microbiome."
    recommendation = f"Run again with {column} as {option(role)}."
    if p_value >= SIGNIFICANCE:
        return f"{finding} {recommendation} The other results here are not adjusted for {column}."
    return (
        f"{finding} The result remains significant after adjusting for it "
        f"(p = {format_p(p_value)}). {recommendation}"
    )


def _by_individual(found: "ByIndividual", cluster: str, individual: str) -> str:
    differ = f"How much one {cluster} differs from another cannot be told here."
    if not np.isnan(found.cluster_share):
        differ = (
            f"Differences by {cluster} make up {percent(found.cluster_share)} of the variation "
            f"({measure_of(found.distance).title}; p = {format_p(found.p_clusters)}); with so few, "
            "a large p-value does not show that there are none."
        )
    return (
        f"By {individual} (n = {found.n_individuals:,}), p = {format_p(found.p_value)}. That "
        f"assumes that sharing a {cluster} makes individuals no more alike, and is too small if it "
        f"does. {differ}"
    )


def _differ_at(trait: str, places: list[str], of: int) -> str:
    where = f"{len(places)} of the {of}" if len(places) > 4 else "; ".join(places)
    where = f"each of the {of}" if len(places) == of else where
    return f"Tested level by level, the microbiome is associated with {trait} at {where}."


def _hopeless_pairs(floor: float, has_reference: bool) -> str:
    fewer = "" if has_reference else f", or fewer pairs by naming a {option('reference')}"
    return (
        f"No pair of groups can reach 0.05 once all are allowed for: none can go below "
        f"{format_p(floor)}. That would take more in each group{fewer}."
    )


def _too_few(which: str) -> Callable[..., str]:
    def text(count: int, noun: str, **values: str) -> str:
        return (
            f"The study has only {counted(count, noun)} {which.format(**values)}, {_LITTLE_POWER}"
        )

    return text


# Templates may format a value as a `p` value, an `option` name, a list of `names` or a `note`.
_TEXTS: dict[str, str | Callable[..., str]] = {
    # Power
    "draws_floor": "With {draws:,} draws no p-value below {floor:p} is possible.",
    "design_floor": "With this design no p-value below {floor:p} is possible.",
    "hopeless_floor": (
        "With this design no p-value below {floor:p} is possible. It cannot reach 0.05, however "
        "strong the association."
    ),
    "fixed_trait": (
        "{trait} has one value per {cluster}, so for this question n is {clusters:,}, not "
        "{samples:,}."
    ),
    "hopeless_pairs": _hopeless_pairs,
    "few_in_all": _too_few("in all"),
    "few_in_group": _too_few("with {trait} = {label}"),
    "few_above_zero": _too_few("with {trait} above 0"),
    "few_events": _too_few("with an event"),
    # What it would take to reach 0.05
    "needs_units": "at least 6 {noun}s that bear on it, beyond any that the covariates use up",
    "needs_larger_groups": "{count} {noun}s in each group",
    "needs_strata": "more individuals to compare within a {cluster}, or more of those",
    "needs_draws": "more {name:option}",
    "needs_flips": "{name:option} 'sign-flip', as too few {noun}s can be exchanged",
    # The design
    "no_clusters": (
        "No cluster column was given, so every sample is taken to be independent. If some share a "
        "person, family or cage, name that column, or the p-value will be too small."
    ),
    "time_ignored": "This method does not adjust for {time}, unless that is also a covariate.",
    "follows_size": (
        "{trait} is related to the number of samples in a cluster. If whatever decides that number "
        "also shapes the microbiome, add {covariate} to {role:option}."
    ),
    "retested": _retested,
    "inseparable": (
        "The microbiome differs by {column} enough to explain its association with {trait}, and "
        "this design cannot test {trait} while accounting for {column}. The other results here "
        "are not adjusted for {column}."
    ),
    "minor_column": (
        "{column} is associated with both {trait} and the microbiome, but its effect is too small "
        "to explain the result. The p-value is not adjusted for {column}."
    ),
    "selected": "Only the samples selected by this query were used: {query}",
    "units_are_rows": "Each {noun} is a unit (n = {count:,}), as no grouping was named.",
    "units_hold_value": "Each {unit} is a unit (n = {count:,}), as it has one value of {term}.",
    "units_hold_comparison": (
        "Each {unit} is a unit (n = {count:,}), as its samples are not independent."
    ),
    "units_are_shared": (
        "Each {cluster} is a unit (n = {count:,}), as {term} is the same for every {individual} in "
        "it{at}."
    ),
    "units_are_enough": (
        "Each {cluster} is a unit (n = {count:,}): {term} varies within {mixed:,} of them, which "
        "is enough to judge its effect in others like them."
    ),
    "units_change_alike": (
        "Each {cluster} is a unit (n = {count:,}), as those of one group in one {cluster} change "
        "together."
    ),
    "units_differ_mostly": (
        "Each {cluster} is a unit (n = {count:,}): {term} varies within only {mixed:,} of them, "
        "and mostly differs between them."
    ),
    "units_are_individuals": (
        "Each {individual} is a unit (n = {count:,}), compared with others of its {cluster}: "
        "{term} varies within only {mixed:,} of those, too few to be the units. So the result "
        "holds for these {mixed:,}, and may not for another {cluster}."
    ),
    "by_individual": _by_individual,
    "left_out": _left_out,
    "uninformative": "Not used, because they cannot tell these {noun}s apart: {names:names}.",
    # The table
    "stacked_ranks": (
        "The table lists several taxonomic ranks, so only its terminal features were analysed. The "
        "{count:,} clades that include them were excluded."
    ),
    "recovered": "The table's proportions were turned back into the counts they came from.",
    "depth_unknown": (
        "The table does not show each sample's sequencing depth, because it was rescaled or "
        "already rarefied. So that depth does not cause an association, relative abundances below "
        "about {threshold:percent} were treated as undetected in every sample. Raw counts need no "
        "such estimate."
    ),
    "abundance_only": (
        "The table holds proportions whose counts cannot be recovered, so this method uses only "
        "distances weighted by abundance, and ignores the rarest features."
    ),
    "min_count": (
        "The table lacks its smallest counts, as after denoising or filtering. So that depth does "
        "not cause an association, rarefied counts below {min_count:,} were treated as undetected."
    ),
    "presence": "The table holds only presence, so it had to be rarefied beforehand. " + _DEPTH,
    "not_rarefied": "The table was not rarefied. " + _DEPTH,
    "uneven_depth": (
        "The table was not rarefied, and its samples have {least:,.0f} to {most:,.0f} reads. "
        + _DEPTH
    ),
    # The metadata
    "numeric_ids": (
        "The IDs in {column} were loaded as numbers, which merges IDs such as 1.1 and 1.10. "
        "Declare the column categorical (a '#q2:types' row) to keep them apart."
    ),
    "trait_as_groups": (
        "The {count} whole numbers in {column} may be codes, so they were read as groups."
    ),
    "name_the_family": "If {column} holds amounts, say which kind in {name:option}.",
    "covariate_as_groups": (
        "The {count} values of {column} may stand for runs or other groups, so each was adjusted "
        "for separately. That is valid for amounts too."
    ),
    "read_as_amounts": (
        "{column} was read as amounts. If its few values are codes for groups, declare the column "
        "categorical and leave any missing cells empty."
    ),
    "evenly_spaced": "The labels in {column} were taken to be evenly spaced.",
    "redundant": "Dropped from the model, because other terms already say the same: {names:names}.",
    # Centre and spread
    "neither": (
        "There is no clear evidence that the groups differ in centre, or in spread "
        "(p = {p_value:p})."
    ),
    "either": (
        "It is not clear whether the groups differ in centre or in spread (p = {p_value:p})."
    ),
    "centre_only": (
        "The groups differ in centre; there is no clear evidence that they differ in spread "
        "(p = {p_value:p})."
    ),
    "spread_only": _SPREAD + " There is no clear evidence that they differ in centre.",
    "centre_and_spread": (
        "The groups differ in centre (p = {p_centre:p}, without assuming equal dispersion) and in "
        "spread (p = {p_value:p}). {finding:note}"
    ),
    # Interactions
    "folds_differ": "Fold changes differ too, in {features:,} common features (p = {p_value:p}).",
    "folds_alike": (
        f"{_MULTIPLY}, and there is no clear evidence that the fold changes of "
        "{features:,} common features differ (p = {p_value:p})."
    ),
    "folds_too_rare": _MULTIPLY + ", and too few features are common throughout to tell.",
    "folds_need_counts": _MULTIPLY + ", and it takes a table of counts to tell.",
    "differ_at": _differ_at,
    # Change
    "landmark": (
        "Individuals with earlier events have fewer samples, so the pattern of change uses only "
        "the first {sample_count} samples of each. The amount of change uses all of them."
    ),
    "pooled": "Any samples of one individual at one time were pooled.",
    "no_amount": "Without counts, the amount of change cannot be told from sampling noise.",
    "larger": "It is larger {where}.",
    "largest": "It is largest {where}.",
    "averages_differ": (
        "But the average communities differ too (p = {p_value:p}), which alone can cause that."
    ),
    "taxa_may_differ": "Holding different taxa can alone cause that.",
    **{code: text for method in METHODS.values() for code, text in method.wording.items()},
}
_CHANGE_CLAIMS = {
    Aspect.AMOUNT: "the microbiome's {amount} {span} is associated with {trait}",
    Aspect.DIRECTION: "the microbiome's direction of change {span} is associated with {trait}",
    Aspect.PATTERN: "the pattern of which features vary {span} differs by {trait}",
}


class _Formatter(Formatter):
    def format_field(self, value: Any, format_spec: str) -> str:
        special: dict[str, Callable[[Any], str]] = {
            "p": format_p,
            "percent": format_small_percent,
            "option": option,
            "note": in_words,
            "names": partial(examples, limit=10),
        }
        return special[format_spec](value) if format_spec in special else format(value, format_spec)


def in_words(remark: Note) -> str:
    text = _TEXTS[remark.code]
    if isinstance(text, str):
        return _Formatter().format(text, **remark.values)
    return text(**remark.values)


def sentence(result: "AssociationResult") -> str:
    """One claim, and how far the data support it."""
    claim, retest = _claim(result), result.overturned_by
    if retest is not None:
        return (
            f"There is no clear evidence that {claim}: the association {_numbers(result)} "
            f"{format_retest(retest)}."
        )
    text = f"{_verdict(result, claim)} {_numbers(result)}"
    if result.remedy is not None:
        return (
            f"{text}: no p-value below {format_p(result.smallest_p)} is possible, and it would "
            f"take {in_words(result.remedy)}."
        )
    if result.finding is not None and result.p_value < SIGNIFICANCE:
        return f"{text}. {in_words(result.finding)}"
    return f"{text}."


def format_retest(retest: "Retest") -> str:
    """Return what an omitted column does to an association, as the predicate of a sentence."""
    if retest.result is None or not retest.is_separable:
        levels = f"{retest.level_count:,} {'values' if retest.role == 'time' else 'levels'}"
        return f"cannot be separated from differences among the {levels} of {retest.column}"
    adjustment = f"after adjusting for {retest.column}"
    if retest.role == "cluster":
        adjustment = f"once {retest.result.setting.row_noun}s are grouped by {retest.column}"
    return f"is not significant {adjustment} (p = {format_p(retest.p_value)})"


def factorial_sentences(
    results: Mapping[str, "AssociationResult"],
    terms: Sequence[str],
    fold_changes: Mapping[str, "AssociationResult | None"],
) -> list[str]:
    """Which terms have evidence, which have none, and which the design cannot test.

    `fold_changes` has an entry for each interaction: its test of fold changes, if there is one.
    """
    kinds: dict[str, list[str]] = {
        "There is evidence for {}.": [],
        "There is no clear evidence for {}.": [],
        "This design cannot tell about {}.": [],
    }
    clear, unclear, hopeless = kinds.values()
    for name in terms:
        if (result := results.get(name)) is None or result.smallest_p >= SIGNIFICANCE:
            hopeless.append(name)
            continue
        text = f"{name} (p = {format_p(result.p_value)})"
        if (retest := result.overturned_by) is not None:
            text += f", which {format_retest(retest)}"
        elif result.holds and name in fold_changes:
            text = _format_interaction(name, result.p_value, fold_changes[name])
        (clear if result.holds else unclear).append(text)
    return [text.format(joined(names)) for text, names in kinds.items() if names]


def _format_interaction(name: str, p_value: float, fold_change: "AssociationResult | None") -> str:
    distances = f"{name} in distances (p = {format_p(p_value)})"
    if fold_change is None or fold_change.smallest_p >= SIGNIFICANCE:
        return f"{distances}, though its fold changes could not be tested"
    link = "and" if fold_change.holds else "but not"
    return f"{distances} {link} in fold changes (p = {format_p(fold_change.p_value)})"


def _claim(result: "AssociationResult") -> str:
    if (change := result.setting.change) is None:
        return result.setting.claim
    trait = change.trait if change.event is None else f"the time to {change.event}"
    amount = "amount of change" if change.pairs else "amount of change (volatility)"
    return _CHANGE_CLAIMS[change.aspect].format(amount=amount, span=_span(change), trait=trait)


def _span(change: Change) -> str:
    if not change.pairs:
        return f"over {change.time}"
    if len(change.pairs) > 1:
        return f"between {'consecutive ' if change.consecutive else ''}values of {change.time}"
    ((first, second),) = change.pairs
    if change.directed:
        return f"from {change.time} {first} to {second}"
    return f"between {change.time} {first} and {second}"


def _verdict(result: "AssociationResult", claim: str) -> str:
    if result.smallest_p >= SIGNIFICANCE:
        return f"This design cannot tell whether {claim}"
    evidence = "evidence" if result.p_value < SIGNIFICANCE else "no clear evidence"
    return f"There is {evidence} that {claim}"


def _numbers(result: "AssociationResult") -> str:
    setting = result.setting
    size = counted(result.n_samples, setting.row_noun)
    if setting.unit_noun != setting.row_noun:
        link = "in" if setting.unit_noun == "cluster" else "of"
        size += f" {link} {counted(result.n_clusters, setting.unit_noun)}"
    adjusted = f"adjusted for {joined(names)}" if (names := setting.adjusted_for) else "unadjusted"
    return f"(p = {format_p(result.p_value)}; {size}; {adjusted})"


def format_share(share: float) -> str:
    return f"{share:.1%}".replace("-0.0%", "0.0%")


def format_small_percent(proportion: float) -> str:
    """Return a proportion as a percentage with two significant digits."""
    return f"{np.format_float_positional(100 * proportion, 2, fractional=False, trim='-')}%"


def format_p(value: float) -> str:
    """Two significant digits, or more where those would round across 0.05."""
    for digits in range(2, 10):
        text = np.format_float_positional(value, digits, fractional=False, trim="-")
        text = f"{value:#.{digits}g}" if value >= 0.01 else text  # 0.50, but 0.0001
        if (float(text) < SIGNIFICANCE) == (value < SIGNIFICANCE):
            break
    return f"{value:.1e}" if 0 < abs(value) < 1e-6 else text


def joined(items: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))
