"""Koh et al.'s figure: plain principal coordinates, one panel per distance."""

from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from ...stats.analysis import Analysis
from ...stats.arrays import Floats
from ...stats.design.points import Lines
from ...stats.results import AssociationResult
from ...stats.wording import format_p
from .. import style
from ..layout import Key, Panel, titled

Titles = Callable[[str], str]  # from a distance's name

MOST_PANELS = 9


def leading_distances(result: AssociationResult, most: int = MOST_PANELS) -> list[str]:
    """In the table's order; if there are too many, those with the smallest p-values."""
    best = result.p_values.nsmallest(most).index
    return [name for name in result.p_values.index if name in best]


def ordination_panel(analysis: Analysis, distance: str) -> Panel:
    points, ordination, result = analysis.points, analysis.ordinations[distance], analysis.result
    xy, event, key = (
        ordination.coordinates.to_numpy(),
        analysis.design.variables.event,
        _key(analysis),
    )
    size, paths = style.point_size(len(xy)), points.periods is not None

    def draw(axes: Axes) -> None:
        if points.lines is not None:
            look: dict[str, Any] = {"linewidth": 0.13 * size, "alpha": 0.17 * size, "zorder": 1}
            axes.plot(
                *_joined(xy, points.lines).T,
                color=style.GREY,
                rasterized=len(xy) > style.MANY_POINTS,
                **look,
            )
        style.scatter(axes, xy, points.colour, size, 0.25 if paths else 0.8, key.scale)
        if event is not None:
            axes.plot(
                *xy[event.values == 0].T,
                "o",
                color="white",
                markersize=0.55 * size,
                mew=0,
                zorder=3,
            )
        for group, path in ordination.centroids.items():
            look = style.group_style(points.colour, group)
            if paths:
                axes.plot(
                    *path.T, linewidth=1.6, markersize=4, mec="white", mew=0.5, zorder=4, **look
                )
                axes.plot(*path[0], markersize=7.5, mfc="white", mew=1.5, zorder=5, **look)
            axes.plot(*path[-1], markersize=7.5, mec="black", mew=0.9, zorder=5, **look)
        label_axes(axes, ordination.explained)
        numbers = (
            f"p = {format_p(result.p_values[distance])}, R² = {result.r_squared[distance]:.1%}"
        )
        titled(axes, style.shortened(analysis.measure(distance).full_title, 40), numbers)

    return Panel(draw, key)


def in_brief(result: AssociationResult) -> str:
    """The p-value to report."""
    test = "adaptive p" if len(result.p_values) > 1 else "p"
    if (retest := result.overturned_by) is None:
        return f"{test} = {format_p(result.p_value)}"
    if not retest.is_separable:
        return f"not separable from {style.shortened(retest.column, 20)}"
    return f"{test} = {format_p(retest.p_value)} allowing for {style.shortened(retest.column, 16)}"


def label_axes(axes: Axes, explained: Floats) -> None:
    for number, axis in enumerate((axes.xaxis, axes.yaxis), 1):
        axis.set_label_text(f"PCo{number} ({explained[number - 1]:.1%})")
        axis.set_major_locator(style.ticks())


def _joined(xy: Floats, lines: Lines) -> Floats:
    gap, parts = np.full((1, 2), np.nan), []
    for rows in lines.rows:
        own = xy[rows]
        if not lines.in_time_order:
            own = np.stack(np.broadcast_arrays(own.mean(axis=0), own), axis=1).reshape(-1, 2)
        parts += [own, gap]
    return np.concatenate(parts)


def _key(analysis: Analysis) -> Key:
    points = analysis.points
    key = Key.of(points.colour)
    if points.periods is not None:
        key = key.adding((style.mark(6, mfc="white", mec="grey", mew=1.5), "group mean, first"))
        key = key.adding((style.mark(6, mfc=style.GREY, mec="black"), "group mean, last"))
    elif key.entries:
        key = key.adding((style.mark(7, mfc="white", mec="black"), "group mean"))
    if points.lines is not None:
        key = key.adding(
            (Line2D([], [], color=style.GREY), f"same {style.shortened(points.lines.name, 22)}")
        )
    if analysis.design.variables.event is not None:
        key = key.adding((style.mark(color="grey", mew=0), "event"))
        key = key.adding((style.mark(4, mfc="white", mec="grey"), "censored"))
    return key
