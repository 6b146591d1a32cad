"""What the user asks, checked for consistency before any data is read."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import pandas as pd

from ...options import MOST_PERMUTATIONS
from ..data.columns import Column
from ..data.reading import read_ordered_levels, read_variable
from ..errors import InputError, examples, option, require_whole

if TYPE_CHECKING:
    from ..methods.method import Method
    from .effects.effect import Effect
    from .families import Family


@dataclass(frozen=True)
class Question:
    """See `association_test` for the meaning of each field, and `ask` for making one."""

    trait: str
    cluster: str | None
    individual: str | None  # only within a cluster
    covariates: tuple[str, ...]
    time: str | None
    time_order: tuple[object, ...]
    event: str | None
    family: "Family | None"  # None: to be chosen from the trait's values
    random_slope: bool
    method: "Method"
    effect: "Effect"
    reference: object
    permutations: int
    seed: int
    trait_order: tuple[object, ...] = field(default=(), repr=False)  # stored scans hash the repr

    def __post_init__(self) -> None:
        require_whole("permutations", self.permutations, 1, MOST_PERMUTATIONS)
        require_whole("The random seed", self.seed, 0)
        self._check_roles()
        self._check_time()
        self.effect.check_question(self)
        self.method.check_question(self)

    @property
    def columns(self) -> list[str]:
        named = [self.trait, self.cluster, self.individual, self.time, self.event, *self.covariates]
        return [name for name in named if name is not None]

    @property
    def adjusts_for_time(self) -> bool:
        return self.time not in (None, self.trait) and self.method.model.adjusts_for_time

    def read_trait(self, series: pd.Series) -> Column:
        if self.trait_order:
            return read_ordered_levels(series, self.trait_order)
        return read_variable(series) if self.family is None else self.family.read_cells(series)

    def _check_roles(self) -> None:
        if self.cluster == self.trait:
            raise InputError(
                f"{self.trait!r} is both the trait and the cluster column. The test treats "
                "differences between clusters as noise, so it cannot also test them. To ask "
                "whether these groups differ, name no cluster column."
            )
        if self.cluster in self.covariates:
            raise InputError(
                f"{self.cluster!r} is both the cluster column and a covariate. Clusters are "
                "already accounted for: remove it from the covariates. To compare samples only "
                "within clusters, set effect to 'within'; for blocks, name the plots or animals "
                f"within them in {option('individual')}."
            )
        if self.individual is not None and self.individual in (
            self.trait,
            self.time,
            *self.covariates,
        ):
            raise InputError(
                f"{self.individual!r} says whose sample it is, so it cannot also be tested, be the "
                "time or be a covariate."
            )
        if self.cluster is not None and self.cluster == self.time:
            raise InputError(f"{self.time!r} cannot be both the cluster and the time column.")
        if outcomes := {self.trait, self.event} & set(self.covariates):
            raise InputError(
                f"{examples(outcomes)} is both tested and a covariate, which leaves nothing to "
                "test. Remove it from the covariates."
            )

    def _check_time(self) -> None:
        if self.trait_order and self.trait == self.time:
            raise InputError(f"The trait is the time, so give its order in {option('time_order')}.")
        if self.time_order and self.time is None:
            raise InputError(f"{option('time_order')} needs {option('time')} too.")
        if self.random_slope and None in (self.cluster, self.time):
            raise InputError("A random slope needs both a cluster column and a time column.")
        if self.random_slope and self.time == self.trait:
            raise InputError("Time is the trait here, so it cannot have a random slope.")
