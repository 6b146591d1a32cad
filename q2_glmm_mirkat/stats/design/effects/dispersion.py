"""Whether some groups are more scattered than others (after Gijbels and Omelka 2013)."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ...arrays import Floats, Ints, places_of, row_codes
from ...clusters import Clusters
from ...data.columns import MOST_GROUPS
from ...distances.kernels import Kernel
from ...distances.points import PointKernel
from ...errors import InputError, UntestableError, option
from ..contrasts import Contrast
from ..design import Design
from ..time_basis import as_periods, has_visits
from ..variables import Variables
from .overall import Overall

_FEWEST = 3  # two units are as far from each other as the other way round


class Dispersion(Overall):
    """Samples are compared only with those that share the labels of `factors` too."""

    name = "dispersion"
    claim = "the microbiome's spread differs by {trait}"
    response = "the microbiome's spread"
    variation = "in how far samples lie from their own group"
    permutable, skewed, of_features, of_centres = False, True, False, False

    def __init__(self, factors: tuple[str, ...] = ()) -> None:
        self._factors = factors

    def informative(self, variables: Variables) -> Variables:
        trait = variables.trait
        if trait.labels is None and len(trait.distinct) > MOST_GROUPS:
            raise _not_groups(trait.name)
        if not variables.ids:
            return variables
        owner = (
            np.arange(len(variables.ids)) if variables.cluster is None else variables.cluster.values
        )
        alone = pd.Series(owner).groupby(self.cells(variables)).transform("nunique") < _FEWEST
        noun = variables.cluster.name if variables.cluster else variables.row_noun
        if len(np.unique(trait.values[~alone])) < min(2, len(trait.distinct)):
            raise UntestableError(
                f"Comparing spreads takes two groups of {trait.name!r} with at least {_FEWEST} of "
                f"{noun!r} each, at one visit if there are several."
            )
        if not alone.any():
            return variables
        # Fewer distinct times may remain, which then count as visits and divide the cells.
        reason = f"under {_FEWEST} of {noun} in its group"
        return self.informative(variables.without(alone.to_numpy(), reason))

    def cells(self, variables: Variables) -> Ints:
        return row_codes(np.column_stack([variables.trait.values, self.occasions(variables)]))

    def occasions(self, variables: Variables) -> Ints:
        columns = [*map(variables.named, self._factors)]
        if variables.time is not None and has_visits(variables.time):
            columns.append(as_periods(variables.time))
        return row_codes(
            np.column_stack([np.zeros(len(variables.ids)), *(column.values for column in columns)])
        )

    def contrast(self, design: Design) -> Contrast:
        if design.trait.labels is None:
            raise _not_groups(design.trait.name)

        def measure(kernel: Kernel) -> Kernel:
            return PointKernel.of(self.spreads(design, kernel)[:, 1:])

        return replace(super().contrast(design), measure=measure)

    def spreads(self, design: Design, kernel: Kernel) -> Floats:
        """Per row: its mean distance to the other units of its cell, and its pseudo-value.

        Two rows share a distance, so their means are not independent. Pseudo-values nearly are.
        """
        found = np.empty((len(kernel), 2))
        for rows in places_of(self.cells(design.variables)):
            units = Clusters(np.unique(design.units.codes[rows], return_counts=True)[1])
            m, weights = units.count, units.repeat(1 / units.sizes)
            z = kernel.take(rows).distance_sums(weights, units)[:, 0] / (m - 1)
            mean = z @ weights / m
            found[rows] = np.column_stack([z, mean + 2 * (m - 1) / (m - 2) * (z - mean)])
        return found


def _not_groups(name: str) -> InputError:
    return InputError(
        f"Spreads are compared between groups, but {name!r} was read as numbers. If they are "
        f"groups, set {option('family')} to 'categorical'."
    )


EFFECT = Dispersion()
