"""One value for each unit, by group: spreads, and amounts of change."""

import numpy as np
from matplotlib.axes import Axes

from ...stats.analysis import Analysis
from ...stats.arrays import Floats
from ...stats.data.columns import Column
from ...stats.distances.catalogue import measure_of
from ...stats.followup.spreads import Spreads
from ...stats.wording import format_p
from .. import style
from ..layout import Key, Panel, titled
from .ordination import in_brief

_MOST_ROOM = 0.9  # inches: longer names of groups go in the key instead


def strip_panel(
    values: Floats, groups: Column, titles: tuple[str, str], axis: str, shares: bool = False
) -> Panel:
    """A row of points for each group, with a bar at its mean."""
    labels, known = style.distinct(groups.labels or (), 56), ~np.isnan(values)
    keyed = style.inches(labels) > _MOST_ROOM

    def draw(axes: Axes) -> None:
        jitter = np.random.default_rng(0).uniform(-0.22, 0.22, len(values))
        size = min(style.point_size(len(values)), 4 if len(labels) <= 8 else 2.6)
        style.scatter(axes, np.column_stack([values, groups.values + jitter]), groups, size, 0.7)
        rows = np.unique(groups.values[known])
        means = [values[known & (groups.values == row)].mean() for row in rows]
        axes.vlines(means, rows - 0.38, rows + 0.38, style.INK, linewidth=1.4, zorder=3)
        axes.set_yticks(*(([], []) if keyed else (range(len(labels)), labels)))
        axes.set(ylim=(len(labels) - 0.5, -0.5), xlabel=axis)
        axes.xaxis.set_major_locator(style.ticks())
        if shares:
            _as_shares(axes, np.nanmax(values))
        titled(axes, *titles)

    left = 0.3 if keyed else max(0.3, style.inches(labels) + 0.16)
    height = float(np.clip(0.3 * len(labels), 0.75, 2.1))
    return Panel(draw, Key.of(groups) if keyed else Key(), 2.25 - left, height, left, 0.15)


def _as_shares(axes: Axes, largest: float) -> None:
    """Logarithmic over two decades, and linear from there to zero."""
    top = 10 ** np.ceil(np.log10(largest or 1))
    axes.set_xscale("symlog", linthresh=top / 100, linscale=0.8)
    axes.set_xticks(top * np.array([0, 0.01, 0.1, 1]))
    axes.set_xlim(-top / 1000, top)
    axes.xaxis.set_major_formatter(style.percents)


def spread_panels(spreads: Spreads) -> dict[str, Panel]:
    axis = f"{style.shortened(measure_of(spreads.best).title, 26)} distance"
    kinds = {"between": spreads.between[spreads.best], "within": spreads.within[spreads.best]}
    return {
        kind: strip_panel(
            values.to_numpy(), spreads.groups, (f"Spread {kind} {spreads.noun}s", ""), axis
        )
        for kind, values in kinds.items()
        if values.notna().any()
    }


def amount_panel(analysis: Analysis, distance: str, overall: bool = False) -> Panel:
    assert analysis.amount is not None and analysis.amounts is not None
    values, design = analysis.amounts[distance].to_numpy(), analysis.design
    trait, event = design.family.colour(design.trait), design.variables.event
    titles = (
        analysis.measure(distance).title,
        f"p = {format_p(analysis.amount.p_values[distance])}",
    )
    titles = (titles[0], in_brief(analysis.amount)) if overall else titles
    if trait.labels is not None:
        return strip_panel(values, trait, titles, "amount of change")

    def draw(axes: Axes) -> None:
        style.scatter(axes, np.column_stack([trait.values, values]), trait, 3.5, 0.85)
        if event is not None:
            censored = event.values == 0
            axes.plot(trait.values[censored], values[censored], "wo", markersize=2, mew=0)
        axes.set(xlabel=style.shortened(trait.name, 36), ylabel="amount of change")
        axes.yaxis.set_major_locator(style.ticks())
        titled(axes, *titles)

    return Panel(draw)
