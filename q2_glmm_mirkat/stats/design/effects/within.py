"""Whether a cluster's community changes when its trait does."""

from dataclasses import replace

from ...data.columns import Column
from ..contrasts import Contrast
from ..design import Design
from ..points import Points
from ..variables import Variables
from ..views import View
from .effect import Effect


class Within(Effect):
    name = "within"
    claim = "when {trait} changes within a cluster ({cluster}), so does the microbiome"
    procedure = "The trait and kernels were centred within each {cluster}"
    caption = "Each point is a sample's departure from the average of its {cluster}."
    variation = "within clusters"

    def informative(self, variables: Variables) -> Variables:
        return self._where_it_changes(variables, variables.trait, "'between' or 'trajectory'")

    def contrast(self, design: Design) -> Contrast:
        clusters = design.clusters
        tested = clusters.centre(design.family.tested(design.trait, []))
        adjusted = clusters.centre(design.fixed.matrix)
        contrast = self._least_squares(design, tested, adjusted, design.units)
        return replace(contrast, centred_on=clusters)

    def view(self, design: Design) -> View:
        return self._view(design, design.column_of(design.clusters), None)

    def points(self, design: Design) -> Points:
        trait, clusters = design.family.colour(design.trait), design.clusters
        if trait.labels is None:
            trait = Column(f"{trait.name} - cluster mean", clusters.centre(trait.values))
        return Points(design.ids, trait, clusters, centred=True)


EFFECT = Within()
