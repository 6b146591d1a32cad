"""Each of a report's panels, on any axes."""

from typing import Any

import pandas as pd
from matplotlib.axes import Axes

from ..stats.analysis import Analysis
from ..stats.distances.catalogue import measure_of
from ..stats.errors import InputError, require_choice
from ..stats.factorial_answers import FactorialAnalysis, TermAnswer
from ..stats.power.results import PowerAnalysis
from ..stats.results import AssociationResult
from . import style
from .layout import Panel, draw_on
from .panels.checks import null_panel
from .panels.contrast import contrast_panel, effect_size_panel
from .panels.courses import time_panels
from .panels.depth import build_depth_panel
from .panels.features import abundance_panel, feature_panel
from .panels.ordination import Titles, ordination_panel
from .panels.power import power_panel
from .panels.scan import ranked, scan_panel
from .panels.shares import shares_panel
from .panels.strips import amount_panel, spread_panels

Tested = Analysis | FactorialAnalysis


def plot_contrast(result: Tested, ax: Axes | None = None, *, term: str | None = None) -> Axes:
    """The ordination of what was tested, with group means and their 95% regions."""
    own = _part(result, term)
    return _plot(
        own.picture and own.result and contrast_panel(own.picture, own.result, _titles(result)),
        ax,
        "picture",
    )


def plot_effect_sizes(
    result: Tested | AssociationResult, ax: Axes | None = None, *, term: str | None = None
) -> Axes:
    """The corrected R^2 in each distance, with its 95% interval."""
    own = result if isinstance(result, AssociationResult) else _part(result, term).result
    return _plot(own and effect_size_panel(own, _titles(result)), ax, "effect sizes")


def plot_between_groups(result: Tested, ax: Axes | None = None, *, term: str | None = None) -> Axes:
    """The distance between the groups' centres at each visit."""
    panels = time_panels(_part(result, term).timeline, _titles(result))
    return _plot(panels.get("between"), ax, "groups at several times")


def plot_from_baseline(result: Tested, ax: Axes | None = None, *, term: str | None = None) -> Axes:
    """Each group's mean distance from its individuals' first samples, at each visit."""
    panels = time_panels(_part(result, term).timeline, _titles(result))
    return _plot(panels.get("baseline"), ax, "lasting groups of individuals with ordered times")


def plot_spread(
    result: Tested, ax: Axes | None = None, *, term: str | None = None, within: bool = False
) -> Axes:
    """Each group's spread between clusters, or `within` them."""
    spread = _part(result, term).spread
    panels = {} if spread is None else spread_panels(spread.spreads)
    return _plot(panels.get("within" if within else "between"), ax, "such spread")


def plot_depth(
    result: Tested | PowerAnalysis, ax: Axes | None = None, *, term: str | None = None
) -> Axes:
    """Each sample's reads by group; or its detection limit, if the table hides its depth."""
    depths = (result if isinstance(result, PowerAnalysis) else _part(result, term)).depths
    return _plot(depths and build_depth_panel(depths), ax, "sequencing depths")


def plot_ordination(
    result: Analysis, ax: Axes | None = None, *, distance: str | None = None
) -> Axes:
    """Plain principal coordinates; by default in the distance of `plot_contrast`."""
    distance = distance or _whole(result).picture.distance
    require_choice("distance", distance, _whole(result).ordinations)
    return _plot(ordination_panel(result, distance), ax)


def plot_features(result: Analysis, ax: Axes | None = None, *, taxa: bool = False) -> Axes:
    """The fold changes of the leading features, or `taxa`."""
    table = _whole(result).taxa if taxa else _whole(result).features
    return _plot(
        None if table is None or table.empty else feature_panel(table),
        ax,
        "taxa" if taxa else "features",
    )


def plot_abundance(result: Analysis, ax: Axes | None = None, *, rank: int = 0) -> Axes:
    """By group and over time: one of the 15 leading `taxa`, or else `features`, counting from 0."""
    abundances = _whole(result).abundances
    if abundances is None or not 0 <= rank < abundances.shares.shape[1]:
        return _plot(None, ax, f"abundance of rank {rank}")
    return _plot(abundance_panel(abundances, result.leading, abundances.shares.columns[rank]), ax)


def plot_amounts(result: Analysis, ax: Axes | None = None, *, distance: str | None = None) -> Axes:
    """Each individual's amount of change; by default in the distance with the smallest p-value."""
    if (amount := _whole(result).amount) is None:
        return _plot(None, ax, "amounts of change")
    distance = distance or amount.p_values.idxmin()
    require_choice("distance", distance, amount.p_values.index)
    return _plot(amount_panel(result, distance), ax)


def plot_null(
    result: Analysis | AssociationResult, ax: Axes | None = None, *, distance: str | None = None
) -> Axes:
    """What chance alone gives, with the observed statistic; by default for the smallest p-value."""
    own = result if isinstance(result, AssociationResult) else _whole(result).result
    distance = distance or own.p_values.idxmin()
    require_choice("distance", distance, own.p_values.index)
    panel = null_panel(own, distance, _titles(result)(distance))
    return _plot(panel if own.null_distributions else None, ax, "draws")


def plot_shares(result: FactorialAnalysis, ax: Axes | None = None) -> Axes:
    """The share of the variation that belongs to each term, to the groupings and to the rest."""
    return _plot(
        shares_panel(result) if isinstance(result, FactorialAnalysis) else None, ax, "terms"
    )


def plot_power(result: PowerAnalysis, ax: Axes | None = None) -> Axes:
    """Power over the number of clusters, for each number of samples."""
    return _plot(power_panel(result) if isinstance(result, PowerAnalysis) else None, ax, "forecast")


def plot_scan(result: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """A scan's p-values, as a heat map."""
    tested = isinstance(result, pd.DataFrame) and len(ranked(result))
    return _plot(scan_panel(result) if tested else None, ax, "tests of a scan")


def _whole(result: object) -> Analysis:
    if not isinstance(result, Analysis):
        raise InputError(
            f"This needs what `analyze` or `change_test` gives, not a {type(result).__name__}. "
            "`analyze` takes ready `distances` too."
        )
    return result


def _part(result: Tested, term: str | None) -> Analysis | TermAnswer:
    if not isinstance(result, FactorialAnalysis):
        return _whole(result)
    if term is None and result.lead is not None:
        return result.lead
    require_choice("term", term, result.terms)
    return result.terms[str(term)]


def _titles(result: object) -> Titles:
    return result.title if isinstance(result, Analysis) else lambda name: measure_of(name).title


def _plot(panel: Any, axes: Axes | None, lacking: str = "") -> Axes:
    if not isinstance(panel, Panel):
        raise InputError(f"This result has no {lacking} to plot.")
    if axes is not None:
        with style.settings(keep_user_style=True):
            return draw_on(panel, axes)
    from matplotlib import pyplot  # so that a notebook shows it; pages need no backend

    # The first figure activates a notebook's backend, whose settings must outlast our own.
    size = (max(panel.width, 2.6) * 1.3, max(panel.height, 1.2) * 1.3)
    figure = pyplot.figure(figsize=size, dpi=130)
    with style.settings(keep_user_style=True):
        return draw_on(panel, figure.add_subplot())
