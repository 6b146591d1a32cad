"""A forecast in plain words."""

from typing import TYPE_CHECKING

import numpy as np

from ..cautions import left_out
from ..distances.catalogue import measure_of
from ..errors import counted, option
from ..notes import note
from ..wording import format_retest, in_words, joined

if TYPE_CHECKING:
    from .results import PowerAnalysis

_SMALL_PILOT = 20


def power_sentences(analysis: "PowerAnalysis") -> list[str]:
    return [*_format_confounding(analysis), *_format_forecast(analysis)]


def _format_confounding(analysis: "PowerAnalysis") -> list[str]:
    """Return a sentence for an omitted column that explains the pilot's effect, if any does."""
    retest = analysis.overturned_by
    if retest is None or analysis.is_named or not analysis.sizes.expected.any():
        return []
    return [
        "This forecast is probably too optimistic: the pilot's effect of "
        f"{analysis.pilot.design.trait.name} {format_retest(retest)}."
    ]


def _format_forecast(analysis: "PowerAnalysis") -> list[str]:
    usual, more = analysis.needed(0.8), analysis.needed(0.9)
    if not analysis.sizes.expected.any():
        text = "With no effect, no study has more power than its significance level."
        if analysis.is_named:
            return [text]
        least = (
            ""
            if np.isnan(usual["fewest"])
            else (
                " Even the largest effect that it allows takes "
                f"{design_words(analysis, usual['fewest'])}."
            )
        )
        return [
            "The pilot shows no effect beyond chance, so it cannot say how large a study must be.",
            f"Name the smallest effect worth finding, in {option('r_squared')}.{least}",
        ]
    if np.isnan(usual["clusters"]):
        return [
            f"Even 10,000 {analysis.noun}s would not give 80% power for {effect_words(analysis)}."
        ]
    ninety = "over 10,000" if np.isnan(more["clusters"]) else f"{more['clusters']:,.0f}"
    sentences = [
        f"It takes {design_words(analysis, usual['clusters'])} for 80% power to find "
        f"{effect_words(analysis)}, and {ninety} for 90%."
    ]
    if not analysis.is_named and usual["fewest"] != usual["most"]:
        most = (
            "cannot rule out needing over 10,000"
            if np.isnan(usual["most"])
            else f"up to {usual['most']:,.0f}"
        )
        link = ", and it" if np.isnan(usual["most"]) else " or"
        sentences.append(
            "The pilot's effect is uncertain: 80% could take as few as "
            f"{usual['fewest']:,.0f}{link} {most}."
        )
    return sentences


def design_words(analysis: "PowerAnalysis", clusters: float) -> str:
    design, plan = analysis.pilot.design, analysis.pilot.plan
    groups = " + ".join(f"{size:,}" for size in plan.sizes(int(clusters))) if plan.shares else ""
    notes = "; ".join(filter(None, [design.cluster_name, groups]))
    each = f" with {counted(analysis.samples[0], 'sample')} each" if design.cluster_name else ""
    return f"{counted(int(clusters), analysis.noun)}{f' ({notes})' if notes else ''}{each}"


def effect_words(analysis: "PowerAnalysis") -> str:
    pilot = analysis.pilot
    size, low, high = (f"{100 * value:.2g}%" for value in analysis.effect.loc[pilot.distance])
    where = f"{pilot.effect.variation} in {measure_of(pilot.distance).title}".lstrip()
    if analysis.is_named:
        return f"an R² of {size} {where}"
    predictor = pilot.effect.predictor(pilot.design.question)
    return f"the pilot's effect of {predictor} (R² = {size} {where}, 95% CI {low} to {high})"


def trade_words(analysis: "PowerAnalysis") -> str:
    if analysis.trade is None:
        return ""
    (now, more, power, wider, deeper), noun = analysis.trade, analysis.noun
    verdict = f"Another {noun} buys more than another visit."
    if deeper > wider - 0.02:
        verdict = (
            f"Another visit buys {'more than' if deeper > wider + 0.02 else 'as much as'} another "
            f"{noun}."
        )
    return (
        f"{verdict} From {_chance(power)} power with {design_words(analysis, now)}, one more "
        f"sample of each gives {_chance(deeper)}; as many samples from "
        f"{counted(more, f'new {noun}')} give {_chance(wider)}."
    )


def power_cautions(analysis: "PowerAnalysis") -> list[str]:
    pilot, design = analysis.pilot, analysis.pilot.design
    adjusted = f", adjusted for {joined(names)}" if (names := design.fixed.sources) else ""
    texts = [
        f"The forecast is for the default adaptive test of the {pilot.effect.name} effect at the "
        f"{analysis.forecast.alpha:g} level{adjusted}, in a population like the pilot's, sequenced "
        "as deeply and with no dropouts.",
        "It comes from a model, and can be over ten points from the true power, so allow a margin.",
    ]
    if analysis.is_named and len(pilot.distances) > 1:
        spread = (
            "as random fold changes in all features would" if np.ptp(pilot.shape) else "equally"
        )
        texts.append(f"The effect is taken to show in the other distances {spread}.")
    if not analysis.is_named:
        texts.append(
            "A trait that was picked for its small p-value has a smaller effect than it seems."
        )
    if design.units.count < _SMALL_PILOT:
        texts.append(
            f"With {counted(design.units.count, analysis.noun)}, even the pilot's noise is only "
            "roughly known."
        )
    if len(analysis.samples) > 1:
        texts.append(
            "More samples are taken to span the same time as the pilot's, and to leave R² as it is."
        )
    notes = [*left_out(design.variables.exclusions), *design.variables.notes]
    notes += [note("no_clusters")] * design.assumes_independent_samples
    return [*map(in_words, analysis.notes), *texts, *map(in_words, notes)]


def proposal_words(analysis: "PowerAnalysis") -> str:
    """Of the one planned design, or else the smallest with 80% power; empty if there is none."""
    count, samples = analysis.needed(0.8)["clusters"], analysis.samples[0]
    count = analysis.planned[0] if len(analysis.planned) == 1 else count
    if np.isnan(count) or not analysis.sizes.expected.any():
        return ""
    count, ends = int(count), (analysis.sizes.low, analysis.sizes.high)
    text = (
        f"With {design_words(analysis, count)}, we expect "
        f"{_chance(analysis.power(count, samples))} "
        f"power at the {analysis.forecast.alpha:g} level to detect {effect_words(analysis)}."
    )
    if not analysis.is_named:
        low, high = (analysis.power(count, samples, end) for end in ends)
        text += f" Over that interval, power runs from {_chance(low)} to {_chance(high)}."
    return " ".join([text, *_format_confounding(analysis)])


def _chance(power: float) -> str:
    return "over 99%" if power > 0.995 else f"{power:.0%}"
