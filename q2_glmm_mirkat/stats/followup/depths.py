"""Each sample's sequencing depth by group, and how depth was controlled."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from ..data.columns import Column
from ..data.contents import Contents
from ..reads import Reads


@dataclass(frozen=True)
class SampleDepths:
    """`values` are read counts; or detection limits, if the table does not show its depths."""

    values: pd.Series
    groups: Column
    are_limits: bool
    threshold: float | None  # the rarefaction depth, or the detection limit applied to all samples
    min_count: int

    @property
    def table(self) -> pd.DataFrame:
        name = "detection_limit" if self.are_limits else "reads"
        return self.values.rename_axis("id").to_frame(name).assign(group=self.groups.cells)


def summarize_depths(
    reads: Reads | None, samples: Sequence[str], groups: Column
) -> SampleDepths | None:
    """Return the depths of `samples`; None if there is no table, or it says nothing of depth."""
    if reads is None or reads.table.contents is not Contents.COUNTS:
        return None
    if reads.detection_limits is not None:
        limits = reads.detection_limits[list(samples)]
        return SampleDepths(limits, groups, True, reads.detection_threshold, reads.min_count)
    counts = reads.read_counts[list(samples)]
    return SampleDepths(counts, groups, False, reads.depth, reads.min_count)
