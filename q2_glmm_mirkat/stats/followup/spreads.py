"""How scattered each group is, between its units and within them."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..arrays import Floats, ratio
from ..clusters import Clusters
from ..comparison import Comparison
from ..data.columns import Column
from ..design.effects.dispersion import Dispersion
from ..distances.kernels import Kernel
from ..notes import Note, note
from ..study import Study


@dataclass(frozen=True)
class Spreads:
    """One row for each unit's part in each group, and one column for each distance."""

    noun: str
    units: list[str]
    groups: Column
    between: pd.DataFrame  # the mean distance to the group's other units
    within: pd.DataFrame  # between the unit's own samples; NaN if it has only one
    best: str  # the distance with the clearest difference

    @property
    def table(self) -> pd.DataFrame:
        """Each group's mean `between` and `within`, by distance."""
        labels = pd.Categorical.from_codes(self.groups.values.astype(int), self.groups.labels)
        kinds = {"between": self.between, "within": self.within}
        means = {
            k: v.groupby(labels, observed=True).mean().sort_index().unstack()
            for k, v in kinds.items()
        }
        return pd.DataFrame(means).rename_axis(["distance", "group"])

    @property
    def finding(self) -> Note:
        means = self.between[self.best].groupby(self.groups.values).mean()
        where = f"in {self.groups.text(means.idxmax())}"
        return note("larger" if len(means) == 2 else "largest", where=where)


def spreads_of(study: Study, comparison: Comparison) -> Spreads:
    design, effect = comparison.design, comparison.design.question.effect
    assert isinstance(effect, Dispersion)
    kernels = {name: study.kernels(design.ids)[name] for name in comparison.kernels}
    order, parts = Clusters.arrange(
        design.units.codes * len(design.ids) + design.trait.values, None
    )
    first, names = order[parts.starts], design.names_of(design.units)
    between = {n: parts.mean(effect.spreads(design, k)[order, 0]) for n, k in kernels.items()}
    within = {name: _within(kernel.take(order), parts) for name, kernel in kernels.items()}
    units = [names[unit] for unit in design.units.codes[first]]
    return Spreads(
        design.unit_noun,
        units,
        design.trait.take(first),
        pd.DataFrame(between),
        pd.DataFrame(within),
        comparison.best,
    )


def _within(kernel: Kernel, parts: Clusters) -> Floats:
    if parts.count == parts.samples:
        return np.full(parts.count, np.nan)
    sums = parts.sum(kernel.distance_sums(np.ones(len(kernel)), parts)[:, 1])
    return np.where(parts.sizes > 1, ratio(sums, parts.sizes * (parts.sizes - 1.0)), np.nan)
