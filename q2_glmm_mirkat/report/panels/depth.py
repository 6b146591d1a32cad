"""Sequencing depth by group."""

from dataclasses import replace

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, NullFormatter

from ...stats.followup.depths import SampleDepths
from .. import style
from ..layout import Panel
from .strips import strip_panel


def build_depth_panel(depths: SampleDepths) -> Panel:
    """Return a logarithmic strip plot, with a dashed line where all samples were compared."""
    values = depths.values.to_numpy()
    label = "detection limit (relative abundance)" if depths.are_limits else "reads per sample"
    title = f"Depth by {style.shortened(depths.groups.name, 24)}" if depths.groups.name else "Depth"
    panel = strip_panel(values, depths.groups, (title, ""), label)
    shown = np.append(values, depths.threshold or values[0])
    low, high = shown.min() / 1.5, shown.max() * 1.5

    def draw(axes: Axes) -> None:
        panel.draw(axes)
        if depths.threshold:
            axes.axvline(depths.threshold, color=style.MUTED, linestyle="--", linewidth=0.8)
        axes.set(xscale="log", xlim=(low, high))
        multiples = (1, 2, 5) if high < 20 * low else (1, 3) if high < 100 * low else (1,)
        axes.xaxis.set_major_locator(LogLocator(subs=multiples, numticks=6))
        axes.xaxis.set_major_formatter(style.percents if depths.are_limits else "{x:,.0f}")
        axes.xaxis.set_minor_formatter(NullFormatter())

    return replace(panel, draw=draw, width=panel.width + 0.8, right=0.3)
