"""Whether clusters that differ in the trait differ in their average community."""

from dataclasses import replace

import numpy as np

from ...arrays import indicators
from ...clusters import Clusters
from ...data.columns import Column
from ..contrasts import Contrast, Levels
from ..design import Design
from ..points import Points
from ..variables import Variables
from ..views import View, in_ranges
from .effect import Effect


class Between(Effect):
    name = "between"
    claim = "clusters ({cluster}) that differ in {trait} differ in their microbiome"
    procedure = "The trait and kernels were averaged over each {cluster}"
    caption = "Each point is the average of one {cluster}."
    variation = "between cluster averages"
    compares_clusters, compares_samples, of_centres = True, False, True

    def follows_individuals(self, variables: Variables) -> bool:
        return variables.nesting is not None and variables.nesting.mixed > 0

    def contrast(self, design: Design) -> Contrast:
        clusters = design.clusters
        tested = clusters.mean(design.family.tested(design.trait, []))
        adjusted = clusters.standardized_means(design.fixed.matrix)
        units = Clusters(np.bincount(design.units.codes[clusters.starts]))
        return replace(self._least_squares(design, tested, adjusted, units), averaged_over=clusters)

    def deals(self, design: Design) -> bool:
        return design.clusters is design.units

    def levels(self, design: Design, contrast: Contrast) -> Levels:
        of_groups = design.trait.labels is not None and design.trait_is_fixed
        return Levels(contrast.u, np.ones((len(contrast.u), 1)), of_groups)

    def view(self, design: Design) -> View:
        colour = _per_cluster(design).rows(design.clusters.codes)
        view = self._view(design, None, design.column_of(design.clusters))
        return replace(view, colour=colour, groups=in_ranges(colour, 3))

    def points(self, design: Design) -> Points:
        singles = Clusters.singletons(design.clusters.count)
        return Points(design.names_of(design.clusters), _per_cluster(design), singles)


def _per_cluster(design: Design) -> Column:
    trait, clusters = design.family.colour(design.trait), design.clusters
    if not clusters.varies(trait.values).any():
        return trait.take(clusters.starts)
    if trait.labels is None:
        return Column(f"mean {trait.name}", clusters.mean(trait.values))
    shares = clusters.mean(indicators(trait.values, len(trait.labels)))
    if len(trait.labels) == 2:
        return Column(f"share with {trait.name} = {trait.labels[1]}", shares[:, 1])
    usual = replace(trait, name=f"usual {trait.name}", values=shares.argmax(axis=1) * 1.0)
    return replace(usual, words=None)


EFFECT = Between()
