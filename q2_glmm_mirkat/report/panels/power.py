"""Power curves."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from ...stats.data.columns import Column
from ...stats.power.results import TARGETS, PowerAnalysis
from .. import style
from ..layout import Key, Panel


def power_panel(analysis: PowerAnalysis) -> Panel:
    counts = sorted(analysis.samples)
    name = analysis.pilot.design.cluster_name
    lines = Column(f"samples per {name}", np.arange(len(counts)) * 1.0, tuple(map(str, counts)))
    key = Key.of(lines) if name else Key()
    if not analysis.is_named:
        at = f", with {analysis.samples[0]}" * (len(counts) > 1)
        key = key.adding(
            (Patch(color=style.GREY, alpha=0.5, linewidth=0), f"over the effect's 95% interval{at}")
        )

    def draw(axes: Axes) -> None:
        for target in TARGETS:
            axes.axhline(target, color=style.GREY, linewidth=0.6, linestyle=(0, (3, 2)))
        for samples, curve in analysis.curves.groupby("samples_per_cluster"):
            look = style.group_style(lines, counts.index(samples))
            axes.plot(
                curve["clusters"],
                curve["power"],
                linewidth=1.4,
                markersize=3.5,
                markevery=0.12,
                **look,
            )
            if samples == analysis.samples[0] and not analysis.is_named:
                axes.fill_between(
                    curve["clusters"],
                    curve["low"],
                    curve["high"],
                    color=look["color"],
                    alpha=0.14,
                    linewidth=0,
                )
        label = f"{analysis.noun}s in all" + (f" ({style.shortened(name, 30)})" if name else "")
        axes.set(
            xlabel=label,
            ylabel="power",
            xlim=(0, analysis.curves["clusters"].max()),
            ylim=(0, 1.02),
        )
        axes.set_yticks([0, 0.2, 0.4, 0.6, *TARGETS, 1])
        axes.yaxis.set_major_formatter(style.percents)

    return Panel(draw, key, 4.6, 2.3, 0.6, 0.25, top=0.12)
