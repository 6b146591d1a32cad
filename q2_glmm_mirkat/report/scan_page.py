"""The report of a scan."""

from pathlib import Path

import pandas as pd

from ..stats.distances.catalogue import measure_of
from ..stats.methods.pvalues import SIGNIFICANCE
from ..stats.scanning import CAUTION_SEPARATOR
from .downloads import write_tsv
from .layout import Figures
from .panels.scan import MOST_ROWS, is_by_clade, ranked, scan_panel
from .templating import render

_MOST_LISTED = 200


def write_scan(results: pd.DataFrame, folder: Path) -> None:
    write_tsv(results.reset_index(), folder / "results.tsv")
    tested, by_clade, figures = ranked(results), is_by_clade(results), Figures(folder)
    if len(tested):
        figures.add("heat-map", [scan_panel(results)])
    notes = tested["cautions"].astype(str).str.split(CAUTION_SEPARATOR, regex=False).explode()
    render(
        "scan.html",
        folder,
        results=results,
        tested=tested,
        figures=figures.saved,
        untested=results[results["p_value"].isna()],
        found=int((tested["q_value"] <= SIGNIFICANCE).sum()),
        doubted=tested.loc[tested["q_value"] <= SIGNIFICANCE, "fails_with"].dropna(),
        any_doubt=tested["fails_with"].notna().any(),
        by_clade=by_clade,
        cautions=notes[notes != "nan"].value_counts().head(12).to_dict(),
        measure=measure_of,
        most_listed=_MOST_LISTED,
        most_rows=MOST_ROWS,
    )
