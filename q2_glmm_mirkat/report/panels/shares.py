"""How the variation divides."""

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from ...stats.distances.catalogue import measure_of
from ...stats.factorial_answers import FactorialAnalysis
from .. import style
from ..layout import Key, Panel

_NOT_TERMS = ["#f0e6d2", "#5f6b78", "#9aa3ad", "#d5d9de"]  # covariates, groupings and the rest


def shares_panel(analysis: FactorialAnalysis) -> Panel:
    shares, terms = analysis.shares, len(analysis.results)
    # Not the groups' colours, which would suggest that a term is a group.
    own = colormaps["tab20b"]((4 * np.arange(terms) + np.arange(terms) // 5 * 2) % 20)
    colours = [*own, *_NOT_TERMS[: len(shares) - terms - 1], _NOT_TERMS[-1]]
    labels = style.distinct((measure_of(name).title for name in shares), 22)

    def draw(axes: Axes) -> None:
        rows, starts = np.arange(len(labels)), shares.cumsum() - shares
        for values, left, colour in zip(shares.to_numpy(), starts.to_numpy(), colours):
            axes.barh(rows, values, 0.72, left, color=colour, edgecolor="white", linewidth=0.4)
        axes.set_yticks(rows, labels)
        axes.set(xlim=(0, 1), ylim=(len(rows) - 0.5, -0.5), xlabel="share of the variation")
        axes.xaxis.set_major_formatter(style.percents)

    key = Key(
        entries=tuple(zip((Patch(color=c) for c in colours), style.distinct(shares.index, 56)))
    )
    return Panel(
        draw, key, 4.6, 0.1 + 0.24 * len(labels), style.inches(labels) + 0.2, 0.25, top=0.1
    )
