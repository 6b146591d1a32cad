"""The tested contrast as an ordination. The trait is never used to choose its axes."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import fdtri

from ..arrays import Floats, Ints, places_of, row_codes
from ..clusters import Clusters
from ..comparison import Comparison
from ..design.design import Design
from ..design.views import View
from ..distances.catalogue import familiar
from ..distances.kernels import Kernel
from .ordination import AXES, EXPLAINED, Projected

FEWEST_FOR_A_REGION = 4  # with three units it is 28 standard errors wide


@dataclass(frozen=True)
class GroupMean:
    group: int
    step: int
    centre: Floats
    region: Floats | None  # the outline of Hotelling's 95% ellipse over the units


@dataclass(frozen=True)
class Picture:
    distance: str
    view: View
    coordinates: pd.DataFrame  # of each row
    explained: Floats
    averages: Floats | None  # of each `averaged_over`, whose axes these then are
    averaged_rows: Ints | None  # one row of each
    means: list[GroupMean]
    units_per_group: list[int]
    unit: str

    @property
    def table(self) -> pd.DataFrame:
        """All that is needed to draw it again."""
        view, frame = self.view, self.coordinates.copy()
        described = {"value": view.colour, "group": view.groups, "step": view.steps}
        for name, column in (described | {"averaged_over": view.averaged_over}).items():
            if column is not None:
                frame[name] = column.cells
        shares = dict(zip(EXPLAINED, self.explained))
        return frame.assign(distance=self.distance, **shares)


def lead_distance(comparison: Comparison) -> str:
    """The clearest; but with no association, choosing it would show chance at its best."""
    return comparison.best if comparison.significant else familiar(comparison.kernels)


def picture_of(design: Design, distance: str, kernel: Kernel) -> Picture:
    view, averages, averaged_rows = design.question.effect.view(design), None, None
    grouping = view.centred_on or view.averaged_over
    order, groups = Clusters.arrange(grouping.values if grouping else np.arange(len(kernel)), None)
    removed = (column[order] for column in view.removed.values())
    projected = Projected.of(kernel.take(order), groups if view.centred_on else None, removed)
    if view.averaged_over:
        averages, explained, coordinates = projected.axes_of_means(groups)
        averaged_rows = order[groups.starts]
    else:
        coordinates, explained = projected.axes()
    frame = pd.DataFrame(coordinates[np.argsort(order)], pd.Index(design.ids, name="id"), AXES)
    units = pd.Series(design.units.codes).groupby(view.groups.values).nunique()
    sizes = units.reindex(range(len(view.groups.labels or ())), fill_value=0).tolist()
    means, unit = _means(frame, view, design.units), design.cluster_name or design.unit_noun
    return Picture(distance, view, frame, explained, averages, averaged_rows, means, sizes, unit)


def _means(frame: pd.DataFrame, view: View, units: Clusters) -> list[GroupMean]:
    steps = np.zeros(len(frame)) if view.steps is None else view.steps.values
    turn, means = np.linspace(0, 2 * np.pi, 61), []
    for rows in places_of(row_codes(np.column_stack([view.groups.values, steps]))):
        own = frame.iloc[rows].groupby(units.codes[rows]).mean().to_numpy()
        count, centre, region = len(own), own.mean(axis=0), None
        if count >= FEWEST_FOR_A_REGION:
            reach = 2 * (count - 1) / (count - 2) * fdtri(2, count - 2, 0.95) / count
            variances, axes = np.linalg.eigh(np.cov(own.T))
            radii = np.sqrt(reach * variances.clip(min=0))
            region = centre + (np.column_stack([np.cos(turn), np.sin(turn)]) * radii) @ axes.T
        means.append(
            GroupMean(int(view.groups.values[rows[0]]), int(steps[rows[0]]), centre, region)
        )
    return means
