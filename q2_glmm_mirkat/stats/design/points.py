"""What each point of an ordination is."""

from dataclasses import dataclass

from ..arrays import Floats, Ints
from ..clusters import Clusters
from ..data.columns import Column


@dataclass(frozen=True)
class Lines:
    """Each individual's rows: a series in time, or else spokes from their mean."""

    name: str
    rows: list[Ints]
    in_time_order: bool

    @classmethod
    def of(cls, owner: Column, time: Column | None) -> "Lines | None":
        order, groups = Clusters.arrange(owner.values, None if time is None else time.values)
        if groups.count == len(order):
            return None
        # Samples that mostly share a time are of several animals, and would zigzag.
        series = time is not None and len(set(zip(owner.values, time.values))) >= 0.9 * len(order)
        return cls(owner.name, groups.split(order), series)


@dataclass(frozen=True)
class Points:
    ids: list[str]
    colour: Column
    clusters: Clusters
    centred: bool = False  # on each cluster's centroid
    periods: Floats | None = None  # for a trajectory: the stretch of time that each point is in
    lines: Lines | None = None
