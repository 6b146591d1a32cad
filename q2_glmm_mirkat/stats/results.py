"""The outcome of a test, as plain data."""

import math
from dataclasses import dataclass

import pandas as pd

from .arrays import Floats, Ints
from .data.metadata import Exclusion
from .design.change import Change
from .design.nesting import Nesting
from .design.null import NullModel
from .methods.pvalues import SIGNIFICANCE, monte_carlo_interval
from .notes import Note
from .summary import Summary
from .wording import in_words, sentence


@dataclass(frozen=True)
class Setting:
    """What was asked, in the metadata's own names."""

    claim: str  # in "There is evidence that ..."
    variation: str  # in "R^2 is the share of the variation ..."
    predictor: str  # in "... that ... explains"
    trait: str
    cluster: str | None
    time: str | None
    event: str | None
    adjusted_for: tuple[str, ...]
    random_slope: bool
    seed: int
    row_noun: str  # sample or individual
    unit_noun: str  # what is resampled
    clustered: bool
    change: Change | None
    nesting: Nesting | None


@dataclass(frozen=True)
class NullDistribution:
    """A histogram of the draws, with the observed statistic among them."""

    counts: Ints
    edges: Floats


@dataclass(frozen=True)
class Retest:
    """The test again, with a column that the question left out."""

    column: str
    level_count: int
    role: str  # the keyword under which to give it: "cluster", "covariates" or "time"
    result: "AssociationResult | None"  # None if the design cannot be tested with the column

    @property
    def p_value(self) -> float:
        return math.nan if self.result is None else self.result.p_value

    @property
    def is_separable(self) -> bool:
        """Whether a test with the column could have been significant."""
        return self.result is not None and self.result.smallest_p < SIGNIFICANCE

    @property
    def is_significant(self) -> bool:
        return self.p_value < SIGNIFICANCE


@dataclass(frozen=True)
class ByIndividual:
    """The test that takes individuals in one cluster to be independent."""

    p_value: float
    n_individuals: int
    distance: str
    cluster_share: float  # of the variation in that distance; NaN if clusters are the groups
    p_clusters: float  # for individuals being more alike within clusters; likewise


@dataclass(frozen=True, repr=False, eq=False)
class AssociationResult:
    """A test's result. Print it for a summary; it is small, and can be pickled.

    Attributes
    ----------
    p_value
        The adaptive p-value, which already allows for trying several distances.
    p_values, r_squared, statistics
        By distance. A statistic is comparable only with its own null distribution.
    effect_sizes
        By distance: `r_squared`; that `corrected` for chance, which may be negative; and its 95%
        interval over the units, `low` to `high`.
    null_distributions
        By distance, a histogram of the draws; empty for a method that makes none.
    method, family, effect
        What was used; never "auto".
    draws, exact, smallest_p
        The number of draws, whether the p-values are free of Monte Carlo error, and the smallest
        p-value that this design and these draws can give.
    n_samples, n_clusters, exclusions, uninformative
        What was used, what was left out, and the distances that cannot tell the samples apart.
    null_models
        The fitted model of the trait without the microbiome; one for each of three or more groups.
    notes
        The `cautions` as data: each has a `code` and `values`.
    pairwise
        With three or more groups: each pair's adaptive `p_value`, and `p_adjusted` for all pairs.
    retests
        For a significant result, the test again with each omitted column that matters.
    overturned_by
        The omitted `column` that explains a significant result, or None.
    by_individual
        If clusters are too few to reach 0.05: the `p_value` that ignores them, with the
        `cluster_share` of the variation and `p_clusters`, for clusters differing.
    """

    p_value: float
    p_values: pd.Series
    r_squared: pd.Series
    effect_sizes: pd.DataFrame
    statistics: pd.Series
    null_distributions: dict[str, NullDistribution]
    method: str
    family: str
    effect: str
    draws: int
    exact: bool
    smallest_p: float
    n_samples: int
    n_clusters: int
    exclusions: tuple[Exclusion, ...]
    uninformative: tuple[str, ...]
    null_models: list[NullModel]
    setting: Setting
    notes: tuple[Note, ...]
    remedy: Note | None  # what would let the design reach 0.05, if it cannot
    pairwise: pd.DataFrame | None = None
    omitted_columns: tuple[Retest, ...] = ()
    finding: Note | None = None  # what a significant answer goes on to say
    leading: tuple["AssociationResult", ...] = ()  # other claims, which the answer gives first
    further: tuple[Note, ...] = ()  # sentences that the answer ends with
    by_individual: ByIndividual | None = None

    @property
    def holds(self) -> bool:
        return self.p_value < SIGNIFICANCE and self.overturned_by is None

    @property
    def overturned_by(self) -> Retest | None:
        return next((r for r in self.omitted_columns if not r.is_significant), None)

    @property
    def retests(self) -> tuple[Retest, ...]:
        return tuple(retest for retest in self.omitted_columns if retest.result is not None)

    @property
    def table(self) -> pd.DataFrame:
        """By distance, then "adaptive": p, its 95% Monte Carlo interval, and the `effect_sizes`."""
        p_values = [*self.p_values, self.p_value]
        intervals = [
            (p, p) if self.exact else monte_carlo_interval(p, self.draws) for p in p_values
        ]
        table = pd.DataFrame(intervals, columns=["p_low", "p_high"])
        table.insert(0, "p_value", p_values)
        table.index = pd.Index([*self.p_values.index, "adaptive"], name="distance")
        return table.join(self.effect_sizes)

    @property
    def sentences(self) -> list[str]:
        return [*map(sentence, (*self.leading, self)), *map(in_words, self.further)]

    @property
    def answer(self) -> str:
        """The result in a sentence; for a test of change, one for each claim."""
        return " ".join(self.sentences)

    @property
    def cautions(self) -> list[str]:
        """What limits the answer, in words."""
        return list(dict.fromkeys(map(in_words, self.notes)))

    def _summary(self) -> Summary:
        tables = [self.table]
        if self.pairwise is not None:
            shown = ["n", "p_value", "p_adjusted", "corrected", "not_tested"]
            tables.append(self.pairwise.set_index(["group_1", "group_2"])[shown])
        notes = [f"Method: {self.method}. Family: {self.family}.", *self.cautions]
        return Summary(self.sentences, tables, notes)

    def __repr__(self) -> str:
        return self._summary().text()

    def _repr_html_(self) -> str:
        return self._summary().html()
