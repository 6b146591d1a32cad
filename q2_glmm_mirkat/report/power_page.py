"""The report of a power analysis."""

from pathlib import Path

from ..stats.distances.catalogue import measure_of
from ..stats.power.results import PowerAnalysis
from .downloads import write_power_downloads
from .layout import Figures
from .manuscript import proposal_paragraph
from .panels.depth import build_depth_panel
from .panels.power import power_panel
from .readings import readings_of
from .templating import render


def write_power(analysis: PowerAnalysis, folder: Path) -> None:
    figures, design = Figures(folder), analysis.pilot.design
    figures.add("power", [power_panel(analysis)])
    if analysis.depths is not None:
        figures.add("depth", [build_depth_panel(analysis.depths)])
    paragraph, references = proposal_paragraph(analysis)
    render(
        "power.html",
        folder,
        analysis=analysis,
        design=design,
        figures=figures.saved,
        title_of=lambda name: measure_of(name).title,
        readings=[reading for reading in readings_of(design, None) if reading[0]],
        paragraph=paragraph,
        references=references,
        downloads=write_power_downloads(analysis, folder),
    )
