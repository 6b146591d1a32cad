"""Whole numbers that may be codes for groups: runs, plates, sites or arms.

Groups are a valid reading of any numbers, and a line is not a valid reading of codes. So groups
are chosen unless they would cost much power and nothing speaks for them.
"""

from dataclasses import replace

import numpy as np
from scipy.special import fdtrc

from ..arrays import Floats, independent_columns, indicators, residuals
from ..clusters import Clusters
from ..data.columns import MOST_CODES, MOST_GROUPS, MOST_LEVELS, Column, is_whole

# The share of the degrees of freedom that a factor may cost: more if the values run 1, 2, 3, ...
_CHEAP, _CHEAP_IF_NUMBERED = 0.1, 0.25
_MOST_LOST_DECLARATIONS = 12  # levels: numerals beside NA may have been declared categorical
_DEPARTURE = 0.05


def could_be_codes(column: Column) -> bool:
    """Whether reading these numbers as groups is both plausible and a different model."""
    levels = column.distinct
    few = len(levels) <= (MOST_GROUPS if _numbered(levels) else MOST_CODES)
    return _plain_whole(column) and len(levels) > 2 and few


def trait_is_groups(trait: Column, units: int) -> bool:
    """Beyond a few values, codes are told from counts and scores by having no thin tail."""
    levels, sizes = np.unique(trait.values, return_counts=True)
    if not could_be_codes(trait) or len(levels) > units / 2:
        return False
    declared = trait.from_text and levels[0] == 1
    return bool(len(levels) <= MOST_CODES or declared or sizes.min() >= sizes.mean() / 3)


def as_groups(column: Column) -> Column:
    return replace(column.as_labels(), may_be_codes=True)


def covariate_is_groups(column: Column, trait: Floats, fixed: Floats, clusters: Clusters) -> bool:
    """`trait` is one or more columns; `fixed` is the model with this covariate as a line."""
    levels = column.distinct
    if not (_plain_whole(column) or column.dates) or not 2 < len(levels) <= MOST_LEVELS:
        return False
    # A cluster's samples at one level are one piece of evidence about that level.
    codes = np.searchsorted(levels, column.values)
    order, cells = Clusters.arrange(clusters.codes * len(levels) + codes, None)
    if len(levels) > cells.count / 2:
        return False
    if not column.dates and _costs_little(column, cells.count):
        return True
    first = order[cells.starts]
    y, line = cells.mean(trait[order]), cells.mean(fixed[order])
    groups = indicators(codes[first], len(levels))
    p_values = lack_of_fit(y, line, groups, 0)
    if cells.count > clusters.count:  # differences between clusters could hide the departure
        centre = Clusters(np.bincount(clusters.codes[first])).centre
        p_values += lack_of_fit(centre(y), centre(line), centre(groups), clusters.count)
    return min(p_values, default=1) * len(p_values or [1]) < _DEPARTURE


def _plain_whole(column: Column) -> bool:
    special = column.computed or column.dates or column.durations
    return column.labels is None and not special and is_whole(column.distinct)


def _numbered(levels: Floats) -> bool:
    """From 0 or 1 upward, though one in five may be absent."""
    return levels[0] in (0, 1) and levels[-1] - levels[0] < 1.25 * len(levels)


def _costs_little(column: Column, units: int) -> bool:
    levels = column.distinct
    extra = len(levels) - 2
    if column.from_text and len(levels) <= _MOST_LOST_DECLARATIONS:
        return True
    if _numbered(levels):
        return extra <= _CHEAP_IF_NUMBERED * units
    return len(levels) <= MOST_GROUPS and extra <= max(1, _CHEAP * units)


def lack_of_fit(trait: Floats, line: Floats, groups: Floats, absorbed: int) -> list[float]:
    """For each column of the trait that varies, the F test of the groups against the line."""
    basis, kept = independent_columns(np.column_stack([line, groups]))
    extra = sum(position >= line.shape[1] for position in kept)
    freedom = len(trait) - absorbed - len(kept)
    if extra == 0 or freedom < 1:
        return []
    gained = ((basis[:, -extra:].T @ trait) ** 2).sum(axis=0)
    left = (residuals(trait, basis) ** 2).sum(axis=0)
    varies = gained + left > 1e-12 * (trait**2).sum(axis=0)
    ratios = (gained / extra)[varies] / (left / freedom)[varies].clip(min=1e-300)
    return fdtrc(extra, freedom, ratios.clip(max=1e100)).tolist()
