"""The leading features: their fold changes, and their abundances."""

import textwrap
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from ...stats.followup.abundances import LEADING, Abundances
from ...stats.methods.pvalues import SIGNIFICANCE
from ...stats.wording import format_p
from .. import style
from ..layout import Key, Panel, titled
from ..taxa import names_of
from .courses import MOST_LINES, draw_course, time_margin
from .strips import strip_panel


def feature_panel(features: pd.DataFrame) -> Panel:
    top = features.head(LEADING)
    labels, folds = style.distinct(names_of(top), 46), top["log2_fold_change"].notna().any()
    values = top["log2_fold_change" if folds else "z"]
    directions = [textwrap.wrap(style.shortened(text, 100), 52) for text in top["direction"]]

    def draw(axes: Axes) -> None:
        rows, passed = np.arange(len(top)), top["q_value"] <= SIGNIFICANCE
        axes.axvline(0, color=style.GREY, linewidth=0.8)
        low, high = (top["low"], top["high"]) if folds else (0, values)
        axes.hlines(rows, low, high, style.INK, linewidth=1)
        axes.scatter(
            values, rows, 20, np.where(passed, style.INK, "white"), edgecolors=style.INK, zorder=3
        )
        axes.set_yticks(rows, labels)
        axes.set(xlabel="log2 fold change" if folds else "z score", ylim=(len(top) - 0.4, -0.6))
        axes.xaxis.set_major_locator(style.ticks())
        beside: dict[str, Any] = {
            "transform": axes.get_yaxis_transform(),
            "va": "center",
            "color": style.MUTED,
        }
        for row, lines in enumerate(directions):
            axes.text(1.03, row, "\n".join(lines), size=6.5, **beside)

    height = 0.1 + len(top) * (0.08 + 0.1 * max(map(len, directions)))
    left, right = style.inches(labels) + 0.2, style.inches(chain(*directions), 6.5) + 0.2
    return Panel(
        draw, Key(), max(1.5, min(2.6, style.WIDTH - left - right)), height, left, right, top=0.1
    )


def abundance_panel(abundances: Abundances, features: pd.DataFrame, feature: str) -> Panel:
    """Over time if there is one, and few enough groups."""
    name = dict(zip(features.index, style.distinct(names_of(features.head(LEADING)), 34)))[feature]
    titles, axis = (name, f"q = {format_p(features.loc[feature, 'q_value'])}"), abundances.axis
    groups = None if axis and axis.periods.name == abundances.groups.name else abundances.groups
    if axis is None or (groups and len(groups.labels or ()) > MOST_LINES):
        return strip_panel(*abundances.by_unit(feature), titles, "relative abundance", shares=True)

    def draw(axes: Axes) -> None:
        shares = abundances.shares[feature].to_numpy()
        draw_course(axes, axis.course(shares, groups, abundances.units), axis, groups)
        axes.set_ylabel("relative abundance")
        axes.yaxis.set_major_formatter(style.percents)
        titled(axes, *titles)

    return Panel(draw, Key.of(groups), 1.7, 1.2, 0.6, bottom=time_margin(axis, 1.7))
