"""The report of a factorial test."""

from pathlib import Path

from ..stats.distances.catalogue import measure_of
from ..stats.factorial_answers import FactorialAnalysis
from .captions import contrast_caption
from .downloads import write_factorial_downloads
from .findings import factorial_paragraph
from .layout import Figures
from .manuscript import factorial_methods
from .panels.contrast import beside_contrast, contrast_panel
from .panels.depth import build_depth_panel
from .panels.shares import shares_panel
from .panels.strips import spread_panels
from .readings import factor_readings
from .templating import render

_MAX_DEPTH_PANELS = 8


def write_factorial(analysis: FactorialAnalysis, folder: Path) -> None:
    def title_of(name: str) -> str:
        return measure_of(name).title

    figures, captions = Figures(folder), {}
    figures.add("shares", [shares_panel(analysis)])
    for number, term in enumerate(analysis.terms.values(), 1):
        if term.result is not None and term.picture is not None:
            panels = {"contrast": contrast_panel(term.picture, term.result, title_of)}
            panels |= beside_contrast(term.result, term.timeline, title_of)
            figures.add(f"term-{number}", [*panels.values()])
            captions[number] = contrast_caption(term, [*panels], "sample")
        if term.spread is not None:
            figures.add(f"spread-{number}", [*spread_panels(term.spread.spreads).values()])
    # The lowest-order terms show every factor once.
    terms = [term for term in analysis.terms.values() if term.depths is not None]
    order = min((len(term.factors) for term in terms), default=0)
    depths = [term.depths for term in terms if term.depths and len(term.factors) == order]
    figures.add("depth", [*map(build_depth_panel, depths[:_MAX_DEPTH_PANELS])], 2, alone=False)
    paragraph, references = factorial_methods(analysis)
    render(
        "factorial.html",
        folder,
        analysis=analysis,
        figures=figures.saved,
        captions=captions,
        depths=depths[0] if depths else None,
        title_of=title_of,
        readings=factor_readings(analysis.factors),
        findings=factorial_paragraph(analysis),
        paragraph=paragraph,
        references=references,
        downloads=write_factorial_downloads(analysis, folder),
    )
