"""A Results paragraph, for pasting into a manuscript."""

from collections.abc import Callable, Iterator

import pandas as pd

from ..stats.analysis import Analysis
from ..stats.distances.catalogue import familiar, measure_of
from ..stats.errors import counted
from ..stats.factorial_answers import FactorialAnalysis
from ..stats.followup.abundances import LEADING
from ..stats.followup.pictures import Picture
from ..stats.methods.pvalues import SIGNIFICANCE
from ..stats.results import AssociationResult
from ..stats.wording import format_p, joined
from .captions import fold_change_meaning
from .taxa import format_rank, names_of

_MOST_LISTED = 6  # groups
_NAMED = 3  # features or pairs


def results_paragraph(analysis: Analysis) -> str:
    return " ".join(_sentences(analysis))


def factorial_paragraph(analysis: FactorialAnalysis) -> str:
    sentences = []
    for name, term in analysis.terms.items():
        if (result := term.result) is None:
            sentences.append(f"The design could not test {name}.")
        elif result.overturned_by is not None:
            sentences.append(result.answer)
        else:
            sizes = _sizes(result, name, lambda distance: measure_of(distance).title, "")
            groups = _groups(term.picture) if len(term.factors) == 1 else []
            sentences += [result.answer, *groups, *sizes]
    return " ".join(sentences)


def _sentences(analysis: Analysis) -> Iterator[str]:
    result, effect = analysis.result, analysis.design.question.effect
    yield result.answer
    if result.overturned_by is not None:  # everything else ignores that column too
        return
    yield from _groups(analysis.picture)
    if analysis.visits is not None:
        if analysis.direction is not None:
            yield from _sizes(
                analysis.direction, "the direction of change", analysis.title, "within individuals"
            )
        yield from _sizes(
            result, result.setting.predictor, analysis.title, "between patterns of change"
        )
    elif effect.of_features:
        yield from _sizes(result, result.setting.predictor, analysis.title, effect.variation)
    if analysis.spread is not None and not analysis.spread.further and effect.of_centres:
        yield analysis.spread.sentence
    if analysis.spread is not None and analysis.spread.result.holds:
        yield _spreads(analysis)
    if result.pairwise is not None:
        yield _pairs(result.pairwise)
    if analysis.leading is not None and len(analysis.leading):
        yield _features(analysis, analysis.leading)


def _groups(picture: Picture | None) -> Iterator[str]:
    if picture is None or picture.view.groups.computed:
        return
    counts, labels = picture.units_per_group, picture.view.groups.labels or ()
    sizes = joined([f"{count:,} for {label}" for label, count in zip(labels, counts)])
    if len(counts) > _MOST_LISTED:
        span = " to ".join(map(str, sorted({min(counts), max(counts)})))
        sizes = f"{span} in each of {len(counts)} groups"
    yield f"Counting each {picture.unit} once, n was {sizes}."


def _sizes(
    result: AssociationResult, subject: str, title: Callable[[str], str], where: str
) -> Iterator[str]:
    sizes = result.effect_sizes.dropna()
    if sizes.empty:
        return

    def size(name: str) -> str:
        _, corrected, low, high = sizes.loc[name]
        return f"{max(corrected, 0):.1%} (95% CI {low:.1%} to {high:.1%})"

    usual, largest = familiar(sizes.index), sizes["corrected"].idxmax()
    text = (
        f"After correcting for chance, {subject} accounted for {size(usual)} of the variation "
        f"{where + ' ' if where else ''}in {title(usual)}"
    )
    if result.holds and sizes["corrected"][largest].round(3) > sizes["corrected"][usual].round(3):
        text += f"; its share was largest in {title(largest)}, at {size(largest)}"
    yield f"{text}."


def _spreads(analysis: Analysis) -> str:
    assert analysis.spread is not None
    spreads = analysis.spread.spreads
    means = spreads.table.loc[spreads.best, "between"]
    ends = " and ".join(f"{means[g]:.3g} in {g}" for g in (means.idxmax(), means.idxmin()))
    return f"The mean {analysis.title(spreads.best)} distance between {spreads.noun}s was {ends}."


def _pairs(pairs: pd.DataFrame) -> str:
    found = pairs[pairs["p_adjusted"] < SIGNIFICANCE].sort_values("p_adjusted", kind="stable")
    if pairs["smallest_p"].min() >= SIGNIFICANCE:
        return "The groups were too small for any pair of them to differ after correction."
    count = len(found) or "none"
    text = f"Of {counted(len(pairs), 'pair')} of groups, {count} differed after correction"
    named = [
        f"{row.group_1} and {row.group_2} (p = {format_p(row.p_adjusted)})"
        for row in found.itertuples()
    ]
    return f"{text}: {'; '.join(named)}." if 0 < len(named) <= _NAMED else f"{text}."


def _features(analysis: Analysis, table: pd.DataFrame) -> str:
    found = int((table["q_value"] <= SIGNIFICANCE).sum())
    kind = (
        format_rank(analysis.level or 0, analysis.rank_code)
        if table is analysis.taxa
        else "features"
    )
    text = f"Of {len(table):,} common {kind}, {found or 'none'} passed a false discovery rate of 5%"
    top, named = table.head(min(found, _NAMED)), []
    for name, row in zip(names_of(table.head(LEADING)), top.itertuples()):
        fold = (
            ""
            if pd.isna(row.low)
            else f"; {row.log2_fold_change:.2f}, 95% CI {row.low:.2f} to {row.high:.2f}"
        )
        named.append(f"{name} ({row.direction}{fold})")
    if not named:
        return f"{text}."
    folds = f", with log2 fold changes {fold_change_meaning(analysis.design)}," * bool(
        top["low"].notna().any()
    )
    return f"{text}. The clearest{folds} {'was' if len(named) == 1 else 'were'} {joined(named)}."
