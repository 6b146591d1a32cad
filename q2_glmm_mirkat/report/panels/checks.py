"""What chance alone gives, and the samples that were analysed."""

from collections import Counter

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from ...stats.analysis import Analysis
from ...stats.clusters import Clusters
from ...stats.data.columns import Column
from ...stats.results import AssociationResult
from .. import style
from ..layout import Key, Panel


def null_panel(result: AssociationResult, distance: str, title: str) -> Panel:
    def draw(axes: Axes) -> None:
        null = result.null_distributions[distance]
        axes.stairs(null.counts, null.edges, fill=True, color=style.GREY)
        axes.axvline(result.statistics[distance], color=style.ACCENT, linewidth=1.4)
        axes.set_title(style.shortened(title, 40), fontsize=7)
        axes.set(xticks=[], yticks=[], xlabel="test statistic")
        axes.spines["left"].set_visible(False)

    return Panel(draw, Key(), 2.0, 0.7, 0.3, 0.1, 0.22, 0.28)


def design_panels(analysis: Analysis) -> list[Panel]:
    design, visits = analysis.design, analysis.visits
    owner, time = design.variables.individual or design.variables.cluster, design.variables.time
    trait = design.family.colour(design.trait)
    if visits is not None:
        visits = visits.keep(np.isin(visits.individuals, design.ids)[visits.groups.codes])
        position = pd.Index(design.ids).get_indexer(visits.individuals)
        owner, time, trait = (
            visits.individual,
            visits.time,
            trait.rows(visits.groups.repeat(position)),
        )
    if owner is None or len(owner.distinct) == len(owner.values):
        return []
    order, clusters = Clusters.arrange(owner.values, None if time is None else time.values)
    noun = style.shortened(owner.name, 20)
    schedule = (
        [] if time is None else [_schedule(clusters, time.rows(order), trait.rows(order), noun)]
    )
    return [_sizes(clusters, noun), *schedule]


def _sizes(clusters: Clusters, noun: str) -> Panel:
    def draw(axes: Axes) -> None:
        sizes = Counter(clusters.sizes.tolist())
        axes.bar([*sizes], [*sizes.values()], color=style.GREY, edgecolor=style.GREY, linewidth=0.5)
        axes.set(
            xlabel=f"samples per {noun}", ylabel="count", xlim=(min(sizes) - 1, max(sizes) + 1)
        )
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_locator(MaxNLocator(4, integer=True))

    return Panel(draw, height=1.35, top=0.25)


def _schedule(clusters: Clusters, time: Column, trait: Column, noun: str) -> Panel:
    key = Key.of(trait)

    def draw(axes: Axes) -> None:
        order = np.lexsort((time.values[clusters.bounds[1:] - 1], trait.values[clusters.starts]))
        points = np.column_stack([time.values, clusters.repeat(np.argsort(order))])
        lines = np.insert(points, clusters.starts[1:], np.nan, axis=0)
        many = len(points) > style.MANY_POINTS
        axes.plot(*lines.T, color=style.GREY, linewidth=0.4, zorder=1, rasterized=many)
        style.scatter(
            axes, points, trait, float(np.clip(160 / clusters.count, 1.5, 4)), 1, key.scale
        )
        axes.set(xlabel=style.shortened(time.name, 50), ylabel=f"one row per {noun}", yticks=[])
        if time.labels is not None or time.dates or len(time.distinct) <= 8:
            ticks = time.distinct[:: -(-len(time.distinct) // (4 if time.dates else 8))]
            axes.set_xticks(ticks, [style.shortened(time.text(tick), 12) for tick in ticks])

    height = float(np.clip(0.055 * clusters.count + 0.35, 1.35, 3.6))
    return Panel(draw, key, 4.0, height, right=0.28, top=0.25)
