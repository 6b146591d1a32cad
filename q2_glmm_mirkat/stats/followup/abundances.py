"""The features' own numbers: fold changes, and each group's abundance."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..arrays import Floats, indicators, ratio, spans
from ..clusters import Clusters
from ..comparison import Comparison
from ..data.columns import Column
from ..measurements import Measurements, measure_features
from ..methods.pvalues import benjamini_hochberg
from ..methods.signflip import SignFlip
from ..reads import Reads
from .estimates import COLUMNS as FOLD_COLUMNS
from .estimates import FoldChanges
from .features import feature_tests
from .timelines import TimeAxis

LEADING = 15


@dataclass(frozen=True)
class Abundances:
    """The leading features' shares of each sample."""

    shares: pd.DataFrame
    groups: Column
    units: Clusters
    axis: TimeAxis | None

    def by_unit(self, feature: str) -> tuple[Floats, Column]:
        """Each unit's mean in each group, and those groups."""
        order, parts = Clusters.arrange(
            self.units.codes * len(self.shares) + self.groups.values, None
        )
        return parts.mean(self.shares[feature].to_numpy()[order]), self.groups.rows(
            order[parts.starts]
        )


def described_features(
    comparison: Comparison,
    flips: SignFlip,
    reads: Reads,
    groups: Column,
    reference_tests: Mapping[str, Comparison],
    clades: Mapping[str, list[str]] | None = None,
) -> tuple[pd.DataFrame, Abundances | None]:
    """Return the table of features or `clades`, and the abundances of its first rows.

    Features are tested in the `reference_tests`, if there are any, rather than in `comparison`.
    """
    design = comparison.design
    measured = measure_features(reads, design.ids, clades)
    if reference_tests:
        frame = _compare_with_reference(reference_tests, reads, clades)
    else:
        frame = _estimate_features(comparison, flips, reads, measured)
    columns = pd.Index(measured.features).get_indexer(frame.index)
    frame["prevalence"] = measured.prevalence[columns]
    shares = measured.shares[:, columns]
    members = indicators(groups.values, len(groups.labels or ()))
    weights = ratio(members, members.sum(axis=0))
    kinds = {"mean": shares, "prevalence": measured.presence[:, columns]}
    if reads.scales == ("presence",):
        del kinds["mean"]
    for kind, values in kinds.items():
        frame[[f"{kind}_{label}" for label in groups.labels or ()]] = values.T @ weights
    if "mean" not in kinds or frame.empty:
        return frame, None
    leading = pd.DataFrame(shares[:, :LEADING].toarray(), design.ids, frame.index[:LEADING])
    return frame, Abundances(leading, groups, design.units, TimeAxis.of(design.variables.time))


def _estimate_features(
    comparison: Comparison, flips: SignFlip, reads: Reads, measured: Measurements
) -> pd.DataFrame:
    """Return each feature's test and fold change, with two groups oriented by the reference."""
    design = comparison.design
    frame = feature_tests(comparison, flips, measured)
    columns = pd.Index(measured.features).get_indexer(frame.index)
    comparisons = frame.pop("comparison").to_numpy(int)
    estimates = np.full((len(frame), len(FOLD_COLUMNS)), np.nan)
    if reads.scales[-1] == "clr":
        folds = FoldChanges(design, comparison.contrast)
        for block in spans(len(columns), 2**22 // len(design.ids)):
            logs = np.asarray(measured.values[:, columns[block]].toarray() - measured.means)
            estimates[block] = folds.of(logs, comparisons[block]).to_numpy()
    if design.family.compares_two and design.reference_code == 1:
        frame["z"], estimates = -frame["z"], -estimates[:, [0, 2, 1]]
    frame[FOLD_COLUMNS] = estimates
    return frame


def _compare_with_reference(
    tests: Mapping[str, Comparison], reads: Reads, clades: Mapping[str, list[str]] | None
) -> pd.DataFrame:
    """Return each feature's most significant comparison, with q-values across all comparisons."""
    frames = {}
    for group, test in tests.items():
        frame = _estimate_features(
            test, test.flips(), reads, measure_features(reads, test.design.ids, clades)
        )
        (reference,) = set(test.design.trait.labels or ()) - {group}
        directions = [f"{text}, for {group} against {reference}" for text in frame["direction"]]
        frames[group] = frame.assign(direction=directions)
    stacked = pd.concat(frames, names=["group"])
    stacked["q_value"] = benjamini_hochberg(stacked["p_value"].to_numpy())
    ranked = stacked.iloc[np.lexsort((-stacked["z"].abs(), stacked["p_value"]))].droplevel("group")
    best = ranked[~ranked.index.duplicated()]
    by_group = {
        f"{column}_{group}": values.droplevel("group").reindex(best.index)
        for column in ("log2_fold_change", "q_value")
        for group, values in stacked[column].groupby("group", sort=False)
    }
    return best.assign(**by_group)
