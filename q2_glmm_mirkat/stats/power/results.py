"""A power analysis: its tables, and its answer in words."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ..arrays import Floats
from ..errors import require_whole
from ..followup.depths import SampleDepths
from ..notes import Note
from ..results import Retest
from ..summary import Summary
from .effects import Sizes
from .forecast import Forecast
from .pilot import Pilot
from .words import power_cautions, power_sentences, proposal_words, trade_words

TARGETS = (0.8, 0.9)
FEWEST, MOST = 4, 10_000  # clusters


@dataclass(frozen=True, repr=False, eq=False)
class PowerAnalysis:
    """Forecasts of the default test's power.

    Attributes
    ----------
    table
        For each number of `clusters` and of `samples_per_cluster`: the `power`, from `low` to
        `high` over the effect's 95% interval, and the `detectable_r_squared` at 80% power.
    smallest
        The `clusters` that reach each `target`, from `fewest` to `most`; NaN is over 10,000.
    effect
        By distance, the R^2 that is assumed, with `low` and `high`.
    overturned_by
        The omitted `column` that explains the pilot's effect, or None.
    """

    pilot: Pilot
    forecast: Forecast
    sizes: Sizes
    is_named: bool  # by the user, rather than measured
    planned: tuple[int, ...]  # numbers of clusters; none to choose them
    samples: tuple[int, ...]  # per cluster; the first is the one to speak of
    depth: int | None
    rarefactions: int
    depths: SampleDepths | None = None
    omitted_columns: tuple[Retest, ...] = ()
    notes: tuple[Note, ...] = ()  # about omitted columns

    def power(
        self, clusters: int, samples_per_cluster: int, r_squared: Floats | None = None
    ) -> float:
        require_whole("clusters", clusters, 1)
        require_whole("samples_per_cluster", samples_per_cluster, self.pilot.plan.fewest_samples)
        sizes = self.sizes.expected if r_squared is None else r_squared
        return self.forecast.power(clusters, samples_per_cluster, self.pilot.shifts(sizes))

    @property
    def overturned_by(self) -> Retest | None:
        return next((r for r in self.omitted_columns if not r.is_significant), None)

    @property
    def effect(self) -> pd.DataFrame:
        sizes = {"r_squared": self.sizes.expected, "low": self.sizes.low, "high": self.sizes.high}
        return pd.DataFrame(sizes, pd.Index(self.pilot.distances, name="distance"))

    @cached_property
    def table(self) -> pd.DataFrame:
        table = self._powers(self.planned or _spread_out(self._reach, 10))
        designs = zip(table["clusters"], table["samples_per_cluster"])
        return table.assign(detectable_r_squared=[self._detectable(*design) for design in designs])

    @cached_property
    def curves(self) -> pd.DataFrame:
        return self._powers(_spread_out(max(self._reach, *self.planned, 0), 32))

    @cached_property
    def smallest(self) -> pd.DataFrame:
        kinds = (self.sizes.expected, self.sizes.high, self.sizes.low)
        rows = [
            (samples, target, *(self._clusters(samples, target, sizes) for sizes in kinds))
            for samples in sorted(self.samples)
            for target in TARGETS
        ]
        return pd.DataFrame(
            rows, columns=["samples_per_cluster", "target", "clusters", "fewest", "most"]
        )

    @property
    def noun(self) -> str:
        return self.pilot.design.unit_noun

    @property
    def answer(self) -> str:
        return " ".join(self.sentences)

    @property
    def sentences(self) -> list[str]:
        return power_sentences(self)

    @property
    def cautions(self) -> list[str]:
        return power_cautions(self)

    @property
    def trade_sentence(self) -> str:
        return trade_words(self)

    @property
    def proposal(self) -> str:
        """The sentences of a proposal that give the result."""
        return proposal_words(self)

    def needed(self, target: float) -> pd.Series:
        table = self.smallest.set_index(["samples_per_cluster", "target"])
        return table.loc[self.samples[0], target]

    @cached_property
    def trade(self) -> tuple[int, int, float, float, float] | None:
        """Clusters now; those that one more sample of each would buy; and the three powers."""
        samples = self.samples[0]
        if self.pilot.noise.within is None or not self.sizes.expected.any():
            return None
        now = (
            self.planned[0]
            if len(self.planned) == 1
            else self._clusters(samples, 0.5, self.sizes.expected)
        )
        if np.isnan(now):
            return None
        now, more = int(now), max(1, round(now / samples))
        return (
            now,
            more,
            self.power(now, samples),
            self.power(now + more, samples),
            self.power(now, samples + 1),
        )

    @cached_property
    def _shape(self) -> Floats:
        """The other distances keep their part in the effect that is assumed."""
        named = self.effect.loc[self.pilot.distance, "r_squared"]
        return self.sizes.expected / named if named > 0 else self.pilot.shape

    @cached_property
    def _reach(self) -> int:
        """How far the curves go."""
        needs = self.smallest["clusters"].fillna(self.smallest["fewest"]).fillna(0)
        usual = needs[self.smallest["samples_per_cluster"] == self.samples[0]].max()
        return int(np.clip(min(1.15 * needs.max(), 2.5 * usual) or 100, 16, MOST))

    def _powers(self, counts: Sequence[int]) -> pd.DataFrame:
        rows = []
        for samples in sorted(self.samples):
            for count in counts:
                power = self.power(count, samples)
                ends = (
                    [power] * 2
                    if self.is_named
                    else [
                        self.power(count, samples, end) for end in (self.sizes.low, self.sizes.high)
                    ]
                )
                rows.append((count, samples, power, min(power, ends[0]), max(power, ends[1])))
        return pd.DataFrame(
            rows, columns=["clusters", "samples_per_cluster", "power", "low", "high"]
        )

    def _clusters(self, samples: int, target: float, sizes: Floats) -> float:
        return _least(
            range(FEWEST, MOST + 1), lambda count: self.power(count, samples, sizes) >= target
        )

    def _detectable(self, clusters: int, samples: int) -> float:
        return _least(
            _R_SQUARED,
            lambda size: self.power(clusters, samples, size * self._shape) >= TARGETS[0],
        )

    def _summary(self) -> Summary:
        table = self.table.pivot(index="clusters", columns="samples_per_cluster", values="power")
        return Summary(
            [*self.sentences, *filter(None, [self.trade_sentence])], [table], self.cautions
        )

    def __repr__(self) -> str:
        return self._summary().text()

    def _repr_html_(self) -> str:
        return self._summary().html()


_R_SQUARED = np.geomspace(1e-5, 0.9, 512).tolist()


def _least(candidates: Sequence[Any], is_enough: Callable[[Any], bool]) -> float:
    at = bisect_left(candidates, True, key=is_enough)
    return candidates[at] if at < len(candidates) else np.nan


def _spread_out(most: int, steps: int) -> list[int]:
    """Even numbers, so that two groups can be equal; rounder as they grow."""
    counts = FEWEST + (most - FEWEST) * np.linspace(0, 1, steps) ** 1.6
    unit = np.maximum(2, 10 ** np.floor(np.log10(counts) - 0.7))
    tiny = range(FEWEST, 12, 2) if most <= 40 else ()
    return sorted({*tiny, *map(int, np.round(counts / unit) * unit)})
