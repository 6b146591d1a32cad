"""A study that is prepared once, and answers any number of questions."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

import pandas as pd

from .comparison import Comparison
from .data.matrices import Distances, shared_samples
from .data.metadata import SampleRows
from .data.table import Table
from .design.design import Design
from .design.question import Question
from .design.variables import Variables
from .distances.kernels import Kernel, kernels_of
from .followup.unused import Unused
from .reads import Reads


@dataclass(frozen=True)
class Study:
    """Distances between rows, and the metadata that goes with them."""

    rows: SampleRows
    variables: Variables  # complete rows, with the trait if there is only one
    unused: Unused
    distances: Distances = field(default_factory=dict)
    skewed: bool = False  # each distance rests on few numbers, as a clade's does
    _kernels: dict[tuple[str, ...], dict[str, Kernel]] = field(default_factory=dict, init=False)

    @classmethod
    def read(
        cls,
        metadata: pd.DataFrame,
        question: Question,
        table: Table | None = None,
        distances: Distances | None = None,
        ignore_missing_samples: bool = False,
        traits: Sequence[str] = (),
    ) -> "Study":
        """Match the inputs by ID, and read the metadata. `traits` are for a question without."""
        sources: dict[str, Iterable[str]] = {n: m.ids for n, m in (distances or {}).items()}
        if table is not None:
            table.check_orientation(metadata)
            sources["the table"] = table.samples
        ids, unshared = shared_samples(sources, ignore_missing_samples)
        rows = SampleRows.match(metadata, ids, ignore_missing_samples)
        for trait in traits:
            rows[trait]  # a mistyped name is an error, not a test that cannot be made
        variables = Variables.context(rows, question)
        if question.trait:
            variables = variables.with_trait(rows, question)
        unused = Unused(rows, [*question.columns, *traits])
        return cls(rows, variables.noting(unshared).complete(), unused, distances=distances or {})

    def with_reads(self, reads: Reads) -> "Study":
        """Without the samples that rarefying left out."""
        notes = (*self.variables.notes, *reads.notes)
        variables = replace(self.variables.noting(reads.exclusions), notes=notes)
        rows = SampleRows.match(self.rows.frame, variables.ids)
        return replace(self, rows=rows, variables=variables)

    def design(self, question: Question) -> Design:
        variables = self.variables
        if variables.trait.name != question.trait:
            variables = variables.with_trait(self.rows, question).complete()
        return Design.build(variables, question)

    def kernels(self, ids: Sequence[str]) -> dict[str, Kernel]:
        """The latest are kept, since what is costly to work out from a kernel is kept with it."""
        kernels = self._kernels.get(order := tuple(ids))
        if kernels is None:
            self._kernels.clear()
            kernels = self._kernels[order] = kernels_of(self.distances, ids)
        return kernels

    def test(self, design: Design) -> Comparison:
        return Comparison.run(design, self.kernels(design.ids), self.skewed)
