"""Pages and figures, usable without QIIME 2. See docs/library.md.

Nothing here computes a statistic.
"""

from .pages import write_report
from .plots import (
    plot_abundance,
    plot_amounts,
    plot_between_groups,
    plot_contrast,
    plot_depth,
    plot_effect_sizes,
    plot_features,
    plot_from_baseline,
    plot_null,
    plot_ordination,
    plot_power,
    plot_scan,
    plot_shares,
    plot_spread,
)

__all__ = [
    "plot_abundance",
    "plot_amounts",
    "plot_between_groups",
    "plot_contrast",
    "plot_depth",
    "plot_effect_sizes",
    "plot_features",
    "plot_from_baseline",
    "plot_null",
    "plot_ordination",
    "plot_power",
    "plot_scan",
    "plot_shares",
    "plot_spread",
    "write_report",
]
