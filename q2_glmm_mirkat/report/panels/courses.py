"""Means with their intervals, over time."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from ...stats.data.columns import Column
from ...stats.followup.timelines import TimeAxis, Timeline
from .. import style
from ..layout import Key, Panel, titled
from .ordination import Titles

MOST_LINES = 6  # more groups than this are a tangle
_MOST_TICKS = 9


def time_panels(timeline: Timeline | None, titles: Titles) -> dict[str, Panel]:
    if timeline is None:
        return {}
    distance = f"{style.shortened(titles(timeline.distance), 24)} distance"
    kinds = {
        "between": (timeline.between, None, "Between groups", "centre to centre"),
        "baseline": (
            timeline.from_baseline,
            timeline.groups,
            "From baseline",
            "each from its first sample",
        ),
    }
    width = 1.55 if timeline.between is not None and timeline.from_baseline is not None else 2.6

    def panel(course: pd.DataFrame, groups: Column | None, title: str, subtitle: str) -> Panel:
        def draw(axes: Axes) -> None:
            draw_course(axes, course, timeline.axis, groups, from_zero=groups is None)
            axes.set_ylabel(distance)
            titled(axes, title, subtitle)

        return Panel(draw, Key.of(groups), width, 2.1, bottom=time_margin(timeline.axis, width))

    return {name: panel(*kind) for name, kind in kinds.items() if kind[0] is not None}


def draw_course(
    axes: Axes, course: pd.DataFrame, axis: TimeAxis, groups: Column | None, from_zero: bool = True
) -> None:
    positions, count = axis.positions, len(groups.labels or ()) if groups else 1
    step = min(np.diff(positions).min() * 0.6, np.ptp(positions) * min(0.03 * count, 0.12)) / count
    for group, own in course.groupby(course.get("group", np.zeros(len(course), int))):
        x, look = (
            positions[own["period"]] + step * (group - (count - 1) / 2),
            style.group_style(groups, int(group)),
        )
        thin = 1 if count <= 6 else 0.6
        known = own["low"].notna().to_numpy()  # one unit gives no interval
        axes.vlines(
            x[known],
            own["low"][known],
            own["high"][known],
            look["color"],
            linewidth=0.9 * thin,
            alpha=thin,
        )
        axes.plot(x, own["mean"], linewidth=1.2 * thin, markersize=4 * thin**0.5, mew=0, **look)
    margin = 0.08 * np.ptp(positions)
    axes.set(
        xlabel=style.shortened(axis.periods.name, 36),
        xlim=(positions[0] - margin, positions[-1] + margin),
    )
    # The interval of two or three units may be many times its mean.
    top = min(axes.get_ylim()[1], 2.5 * course["mean"].max() or np.inf)
    axes.set_ylim(0 if from_zero else max(axes.get_ylim()[0], 0), top)
    axes.yaxis.set_major_locator(style.ticks())
    if axis.is_scale:
        axes.xaxis.set_major_locator(style.ticks())
        return
    places, labels = _ticks(axis)
    slanted = _is_crowded(axis, axes.bbox.width / style.figure_of(axes).dpi)
    axes.set_xticks(places, labels, **(style.SLANT if slanted else {}))


def time_margin(axis: TimeAxis, width: float) -> float:
    crowded = not axis.is_scale and _is_crowded(axis, width)
    return 0.42 + (0.7 * style.inches(_ticks(axis)[1]) if crowded else 0)


def _ticks(axis: TimeAxis) -> tuple[np.ndarray, list[str]]:
    every = -(-len(axis.positions) // _MOST_TICKS)
    return axis.positions[::every], style.distinct((axis.periods.labels or ())[::every], 24)


def _is_crowded(axis: TimeAxis, width: float) -> bool:
    places, labels = _ticks(axis)
    return style.inches(labels) > width * np.diff(places).min() / np.ptp(axis.positions) / 1.16
