"""A scan's p-values, as a heat map."""

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm

from ...scan_columns import SCAN_EXTRA_NUMBERS, SCAN_EXTRAS
from ...stats.distances.catalogue import DISTANCES
from ...stats.methods.pvalues import SIGNIFICANCE
from ...stats.scanning import WHOLE_COMMUNITY
from .. import style
from ..layout import Key, Panel
from ..taxa import names_of

MOST_ROWS, _MOST_COLUMNS = 50, 20


def ranked(results: pd.DataFrame) -> pd.DataFrame:
    """The tests that could be made, with any column that an older scan lacks."""
    lacking = {name: np.nan for name in (*SCAN_EXTRAS, *SCAN_EXTRA_NUMBERS) if name not in results}
    tested = results.assign(**lacking).dropna(subset=["p_value"])
    return tested.sort_values(["p_value", "r_squared"], ascending=[True, False], kind="stable")


def is_by_clade(results: pd.DataFrame) -> bool:
    return bool((results["clade"] != WHOLE_COMMUNITY).any())


def scan_panel(results: pd.DataFrame) -> Panel:
    by_clade = is_by_clade(results)
    p_values, q_values = _cells(ranked(results), by_clade)
    (count, width), names = p_values.shape, list(p_values.index)
    names = style.distinct(names_of(p_values.rename_axis("taxon")) if by_clade else names, 50)
    headers, height = style.distinct(p_values.columns, 24), max(0.15 * count, 0.3)
    across = min(0.4 * width, 3.6)

    def draw(axes: Axes) -> None:
        scale = LogNorm(min(np.nanmin(p_values.to_numpy()), 1e-3), 1)
        colours = colormaps["Blues_r"].with_extremes(bad="#dddddd")
        mesh = axes.pcolormesh(
            p_values, norm=scale, cmap=colours, edgecolors="white", linewidth=0.5
        )
        row, column = np.nonzero(q_values.to_numpy() <= SIGNIFICANCE)
        axes.plot(column + 0.5, row + 0.5, "o", markersize=4, mfc="white", mec="black", mew=0.6)
        axes.set_yticks(np.arange(count) + 0.5, names)
        axes.xaxis.tick_top()
        axes.set_xticks(
            np.arange(width) + 0.5, headers, rotation=55, ha="left", rotation_mode="anchor"
        )
        axes.invert_yaxis()
        axes.tick_params(length=0)
        axes.spines[:].set_visible(False)
        bar = axes.inset_axes((1 + 0.2 / across, 1 - 1.3 / height, 0.1 / across, 1.3 / height))
        style.figure_of(axes).colorbar(mesh, cax=bar, label="p-value", format="%g").minorticks_off()

    margins = (
        style.inches(names) + 0.2,
        1.0,
        max(1.4 - height, 0.1),
        0.85 * style.inches(headers) + 0.2,
    )
    return Panel(draw, Key(), across, height, *margins)


def _cells(tested: pd.DataFrame, by_clade: bool) -> tuple[pd.DataFrame, pd.DataFrame]:
    """P and q, as clades x traits or, if one of those is single, the others x distances."""
    if by_clade and tested["trait"].nunique() > 1:
        rows, columns = tested["clade"].unique(), tested["trait"].unique()
        p_values, q_values = (
            tested.pivot(index="clade", columns="trait", values=name).loc[
                rows[:MOST_ROWS], columns[:_MOST_COLUMNS]
            ]
            for name in ("p_value", "q_value")
        )
    else:
        top = tested.head(MOST_ROWS).set_index("clade" if by_clade else "trait")
        titles = {f"p_{name}": one.measure.title for name, one in DISTANCES.items()}
        titles = {"p_value": "Adaptive", **titles}
        p_values, q_values = top.reindex(columns=[*titles]).rename(columns=titles), top[["q_value"]]
        p_values = p_values.dropna(axis=1, how="all")
    return p_values, q_values
