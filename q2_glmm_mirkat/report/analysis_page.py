"""The report of one test."""

from dataclasses import replace
from pathlib import Path

from ..stats.analysis import Analysis
from ..stats.distances.catalogue import familiar, measure_of
from ..stats.followup.abundances import LEADING
from ..stats.followup.features import LEAST_PREVALENCE
from ..stats.results import AssociationResult
from .captions import contrast_caption, fold_change_meaning
from .downloads import write_downloads, write_result_downloads
from .findings import results_paragraph
from .layout import Figures, Panel
from .manuscript import SCALE_NAMES, methods_paragraph
from .panels.checks import design_panels, null_panel
from .panels.contrast import beside_contrast, contrast_panel, effect_size_panel
from .panels.depth import build_depth_panel
from .panels.features import abundance_panel, feature_panel
from .panels.ordination import leading_distances, ordination_panel
from .panels.strips import amount_panel, spread_panels
from .readings import readings_of
from .taxa import format_rank, names_of
from .templating import render

_ABUNDANCES = 6


def write_analysis(analysis: Analysis, folder: Path) -> None:
    result, figures, lead = analysis.result, Figures(folder), _lead_panels(analysis)
    shown = leading_distances(result)
    figures.add("contrast", [*lead.values()])
    figures.add("ordination", [ordination_panel(analysis, name) for name in shown], 3)
    for name, table in (("taxa", analysis.taxa), ("features", analysis.features)):
        if table is not None and len(table):
            figures.add(name, [feature_panel(table)])
    if (abundances := analysis.abundances) is not None:
        leading = abundances.shares.columns[:_ABUNDANCES]
        figures.add(
            "abundances", [abundance_panel(abundances, analysis.leading, n) for n in leading], 3
        )
    if analysis.amount is not None:
        figures.add(
            "amounts", [amount_panel(analysis, n) for n in analysis.amount.p_values.index], 3
        )
    if analysis.spread is not None:
        figures.add("spread", [*spread_panels(analysis.spread.spreads).values()])
    if result.null_distributions:
        nulls = [null_panel(result, name, analysis.title(name)) for name in shown]
        figures.add("null-distributions", nulls, 3, alone=False)
    if analysis.depths is not None:
        figures.add("depth", [build_depth_panel(analysis.depths)])
    figures.add("design", design_panels(analysis), alone=False)
    paragraph, references = methods_paragraph(analysis)
    render(
        "analysis.html",
        folder,
        analysis=analysis,
        result=result,
        design=analysis.design,
        question=analysis.design.question,
        unshown=[n for term in analysis.design.fixed.terms if term.is_nuisance for n in term.names],
        figures=figures.saved,
        caption=contrast_caption(analysis, [*lead], analysis.design.variables.row_noun),
        fold_change_meaning=fold_change_meaning(analysis.design),
        scale_name=SCALE_NAMES[analysis.feature_scale],
        panels=len(shown),
        leading=LEADING,
        names_of=names_of,
        format_rank=format_rank,
        title_of=analysis.title,
        least_prevalence=LEAST_PREVALENCE,
        readings=readings_of(analysis.design, analysis.visits),
        findings=results_paragraph(analysis),
        paragraph=paragraph,
        references=references,
        downloads=write_downloads(analysis, folder),
    )


def write_result(result: AssociationResult, folder: Path) -> None:
    """A result alone has no samples to draw."""

    def title_of(name: str) -> str:
        return measure_of(name).title

    figures, downloads = Figures(folder), write_result_downloads(result, folder)
    figures.add("effect-sizes", [effect_size_panel(result, title_of)])
    render(
        "result.html",
        folder,
        result=result,
        figures=figures.saved,
        title_of=title_of,
        downloads=downloads,
    )


def _lead_panels(analysis: Analysis) -> dict[str, Panel]:
    result, amount = analysis.result, analysis.amount
    panels = {"contrast": contrast_panel(analysis.picture, result, analysis.title)}
    if amount is not None:
        distance = amount.p_values.idxmin() if amount.holds else familiar(amount.p_values.index)
        return {
            "amount": replace(amount_panel(analysis, distance, overall=True), height=2.1),
            **panels,
        }
    if analysis.spread is not None and not analysis.design.question.effect.of_features:
        return panels | {
            "spread": replace(spread_panels(analysis.spread.spreads)["between"], height=2.1)
        }
    return panels | beside_contrast(result, analysis.timeline, analysis.title)
