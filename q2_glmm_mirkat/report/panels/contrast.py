"""What was tested: its ordination, and its size in each distance."""

from dataclasses import replace
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.patches import Patch

from ...stats.data.columns import Column
from ...stats.followup.pictures import Picture
from ...stats.followup.timelines import Timeline
from ...stats.results import AssociationResult
from .. import style
from ..layout import Key, Panel, titled
from .courses import MOST_LINES, time_panels
from .ordination import Titles, in_brief, label_axes, leading_distances

MOST_WITH_SAMPLES = 30  # averages, behind which their samples are drawn
_STEP_MARKERS = "osDP"
_MOST_REGIONS, _MOST_FILLED = 24, 6


def contrast_panel(picture: Picture, result: AssociationResult, titles: Titles) -> Panel:
    view, groups = picture.view, Key.of(picture.view.groups, picture.units_per_group)
    scale = Key.of(view.colour).scale if view.groups.name == view.colour.name else None
    key, steps = replace(groups, scale=scale), _step_styles(view.steps)
    regions = len(picture.means) <= _MOST_REGIONS
    if regions and any(mean.region is not None for mean in picture.means):
        key = key.adding((Patch(facecolor="#dde1e6", edgecolor="grey"), "95% region of the mean"))
    if view.steps is not None:
        labels = style.distinct(view.steps.labels or (), 30)
        grey: dict[str, Any] = {"color": style.GREY, "mec": "black", "mew": 0.7}
        key = key.adding(
            *((style.mark(6, **grey | look), f"mean at {labels[at]}") for at, look in steps.items())
        )

    def draw(axes: Axes) -> None:
        _draw_points(axes, picture, scale)
        if regions:
            _draw_regions(axes, picture)
        _draw_means(axes, picture, steps)
        label_axes(axes, picture.explained)
        titled(axes, style.shortened(titles(picture.distance), 44), in_brief(result))

    return Panel(draw, key, width=2.3, height=2.1)


def _step_styles(steps: Column | None) -> dict[int, dict[str, Any]]:
    """A shape for each of a few steps; of many, only the first and the last stand out."""
    count = 0 if steps is None else len(steps.labels or ())
    shown = range(count) if count <= len(_STEP_MARKERS) else (0, count - 1)
    return {step: {"marker": marker} for step, marker in zip(shown, _STEP_MARKERS)}


def beside_contrast(
    result: AssociationResult, timeline: Timeline | None, titles: Titles
) -> dict[str, Panel]:
    panels = time_panels(timeline, titles)
    if timeline and timeline.groups and len(timeline.groups.labels or ()) > MOST_LINES:
        panels.pop("baseline", None)
    if panels:
        return panels
    return (
        {"sizes": effect_size_panel(result, titles)}
        if result.effect_sizes["low"].notna().any()
        else {}
    )


def _draw_points(axes: Axes, picture: Picture, scale: object) -> None:
    view, points = picture.view, picture.coordinates.to_numpy()
    colour = view.colour if scale is not None else view.groups
    crowded = view.steps is not None or len(picture.means) > 6
    size = style.point_size(len(points))
    if picture.averages is None or picture.averaged_rows is None:
        style.scatter(axes, points, colour, size, 0.2 if crowded else 0.55, scale)
        return
    if len(picture.averages) <= MOST_WITH_SAMPLES:
        style.scatter(axes, points, colour, 0.55 * size, 0.25, scale)
    averaged = colour.rows(picture.averaged_rows)
    style.scatter(
        axes,
        picture.averages,
        averaged,
        style.point_size(len(averaged.values)),
        0.4 if crowded else 0.7,
        scale,
    )


def _draw_regions(axes: Axes, picture: Picture) -> None:
    before, fill = np.array([axes.get_xlim(), axes.get_ylim()]), len(picture.means) <= _MOST_FILLED
    for mean in picture.means:
        if mean.region is not None:
            colour = style.group_style(picture.view.groups, mean.group)["color"]
            face = to_rgba(colour, 0.16 * fill)
            axes.fill(
                *mean.region.T,
                facecolor=face,
                edgecolor=colour,
                linewidth=0.7 if fill else 0.5,
                zorder=3,
            )
    # A wide region is cut off, rather than shrink the points to a blot.
    x, y = before + np.ptp(before, axis=1)[:, None] * [-0.2, 0.2]
    axes.set(xlim=np.clip(axes.get_xlim(), *x), ylim=np.clip(axes.get_ylim(), *y))


def _draw_means(axes: Axes, picture: Picture, steps: dict[int, dict[str, Any]]) -> None:
    size = 6.5 if len(picture.means) <= 4 else 5
    for group, own in groupby(picture.means, lambda mean: mean.group):
        means, look = list(own), style.group_style(picture.view.groups, group)
        if len(means) > 1:
            path = np.array([mean.centre for mean in means])
            axes.plot(*path.T, ".-", color=look["color"], linewidth=1.3, markersize=4, zorder=4)
        for mean in means:
            if not steps or mean.step in steps:
                shape = look | steps.get(mean.step, {})
                axes.plot(*mean.centre, markersize=size, mec="black", mew=0.7, zorder=5, **shape)


def effect_size_panel(result: AssociationResult, titles: Titles, most: int = 12) -> Panel:
    sizes: pd.DataFrame = result.effect_sizes.loc[leading_distances(result, most)]
    labels = style.distinct(map(titles, sizes.index), 34)

    def draw(axes: Axes) -> None:
        rows = np.arange(len(sizes))
        axes.axvline(0, color=style.GREY, linewidth=0.8)
        low, high = sizes[["low", "high"]].fillna(0).to_numpy().T
        axes.hlines(rows, low, high, colors=style.INK, linewidth=1.1)
        axes.plot(sizes["corrected"], rows, "o", color=style.INK, markersize=4)
        axes.set_yticks(rows, labels)
        axes.set(ylim=(len(rows) - 0.4, -0.6), xlabel="share of the variation")
        axes.xaxis.set(major_locator=style.ticks(), major_formatter=style.percents)
        titled(axes, "Effect size", "corrected R², 95% interval")

    height = min(2.1, 0.3 + 0.3 * len(sizes))
    return Panel(draw, width=2.0, height=height, left=style.inches(labels) + 0.45, right=0.2)
