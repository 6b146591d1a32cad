"""Many traits and clades, tested one by one on shared distances."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby, product
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from skbio import DistanceMatrix

from ..options import Default
from ..scan_columns import SCAN_EXTRA_NUMBERS, SCAN_EXTRAS, SCAN_NUMBERS, SCAN_TEXT
from .answering import answer
from .asking import ask
from .comparison import Comparison
from .compute import parallel_map, using_threads
from .data.table import Table, TableLike
from .data.taxonomy import Taxonomy, classify_features
from .data.trees import Tree
from .depth_control import control_depth
from .design.design import Design
from .distances.catalogue import DISTANCES, Distance, choose_distances
from .distances.profiles import Profiles
from .distances.samples import require_room_for_distances
from .docstrings import METRICS_HELP, documented
from .errors import InputError, TooLargeError, UntestableError, examples, require_whole
from .followup.estimates import FoldChanges
from .followup.features import LEAST_PREVALENCE
from .keywords import listed, names
from .measurements import measure_features
from .methods.pvalues import benjamini_hochberg
from .reads import Reads
from .results import AssociationResult
from .study import Study
from .wording import joined

WHOLE_COMMUNITY = "whole community"
CAUTION_SEPARATOR = " | "
_NUMBERS = list(
    dict.fromkeys([*SCAN_NUMBERS, *(f"p_{name}" for name in DISTANCES), *SCAN_EXTRA_NUMBERS])
)
_COLUMNS = [*SCAN_TEXT[:2], *_NUMBERS, *SCAN_TEXT[2:], *SCAN_EXTRAS]


@documented("koh2019", "benjamini1995", metrics=METRICS_HELP)
def scan(
    table: TableLike,
    metadata: pd.DataFrame,
    traits: str | Iterable[str],
    *,
    tree: Tree | None = None,
    taxonomy: Taxonomy | None = None,
    level: int | None = None,
    cluster: str | None = None,
    individual: str | None = None,
    covariates: str | Iterable[str] | None = None,
    time: str | None = None,
    time_order: Iterable[object] | None = None,
    event: str | None = None,
    family: str = Default.FAMILY,
    random_slope: bool = False,
    method: str = Default.METHOD,
    effect: str = Default.EFFECT,
    permutations: int = Default.PERMUTATIONS,
    seed: int = Default.SEED,
    metrics: str | Iterable[str] | None = None,
    sampling_depth: int | None = None,
    ignore_missing_samples: bool = False,
    ignore_missing_features: bool = False,
    part: tuple[int, int] = (Default.PARTITION, Default.PARTITION),
    threads: int | str = Default.THREADS,
) -> pd.DataFrame:
    """The adaptive test of each trait, on the whole community or on each clade at a `level`.

    Returns
    -------
    pandas.DataFrame
        One row per test, with Benjamini-Hochberg q-values. A trait or clade that cannot be tested
        has the reason in `not_tested`.

    Examples
    --------
    >>> from q2_glmm_mirkat import stats
    >>> study = stats.simulate(30, samples_per_cluster=3)
    >>> found = stats.scan(study.table, study.metadata, ["trait", "x1"], cluster="subject")
    >>> dict(zip(found["trait"], found["family"]))
    {'trait': 'gaussian', 'x1': 'binomial'}
    """
    traits = names(traits)
    if not traits:
        raise InputError("Name at least one trait to scan.")
    if taxonomy is not None and level is None:
        raise InputError("To scan clades, give both a taxonomy and a level.")
    require_whole("The number of partitions", part[1], 1)
    require_whole("The partition", part[0], 1, part[1])
    shared = ask(
        "",
        cluster=cluster,
        individual=individual,
        covariates=covariates,
        time=time,
        time_order=time_order,
        event=event,
        family=family,
        random_slope=random_slope,
        method=method,
        effect=effect,
        permutations=permutations,
        seed=seed,
    )
    counts = Table.read(table)
    study = Study.read(metadata, shared, counts, None, ignore_missing_samples, traits)
    once = shared.method.rarefies_once
    metrics = listed(metrics)
    wanted = choose_distances(metrics, tree is not None, papers_only=once)
    require_room_for_distances(len(study.variables.ids), wanted)
    reads = Reads.of(counts.select(study.variables.ids), sampling_depth)
    reads = reads.matched(tree, ignore_missing_features).rarefied(seed, once)

    def build_design(study: Study, trait: str) -> Design:
        return study.design(replace(shared, trait=trait))

    rarefied_study = study.with_reads(reads)
    reads = control_depth(reads, (partial(build_design, rarefied_study, t) for t in traits))
    wanted = reads.usable(wanted, required=bool(metrics))
    study = replace(study.with_reads(reads), skewed=level is not None)
    profiles = reads.profiles(reads.table.samples)
    shares = profiles.shares
    groups, abundances = {WHOLE_COMMUNITY: shares.features}, None
    if level is not None and (
        classification := classify_features(taxonomy, shares.features, level)
    ):
        groups = classification.clades
        abundances = _clade_abundances(reads, groups)

    def test(clade: str, study: Study, trait: str) -> dict[str, Any]:
        row = {"trait": trait, "clade": clade, "n_features": len(groups[clade])}
        try:
            if not study.distances:
                raise UntestableError(f"Found in under {LEAST_PREVALENCE:.0%} of the samples.")
            comparison = study.test(build_design(study, trait))
            row |= _summary(answer(study, comparison), comparison.best)
            return row if abundances is None else row | _abundance(comparison, abundances[clade])
        except TooLargeError:
            raise
        except InputError as error:
            return row | {"not_tested": str(error)}

    tests = list(product(groups, traits))
    first, last = (len(tests) * share // part[1] for share in (part[0] - 1, part[0]))
    found = []
    # Large studies run one test at a time, each on every thread, to bound the memory.
    small = len(shares.samples) < 2000 and permutations < 100_000
    work = permutations * len(shares.samples) ** 2 if small else 0
    with using_threads(threads, part[1]):
        for clade, pairs in groupby(tests[first:last], key=lambda pair: pair[0]):
            own = replace(study, distances=clade_distances(profiles, groups[clade], reads, wanted))
            mine = [trait for _, trait in pairs]
            found += parallel_map(partial(test, clade, own), mine, work * len(mine), "Traits")
    ids = [f"test-{number:0{len(str(len(tests)))}d}" for number in range(first + 1, last + 1)]
    frame = pd.DataFrame(found, pd.Index(ids, name="id"), _COLUMNS)
    frame["depth"] = reads.depth or np.nan
    options = (shared, reads.depth, [one.name for one in wanted])
    frame["scan"] = f"{len(tests)}:{_fingerprint(tests, options, study, reads)}"
    return _corrected([frame])


@documented("benjamini1995")
def merge_scans(parts: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Join all the parts of one scan, and correct across all of its tests.

    Returns
    -------
    pandas.DataFrame
        What `scan` gives in one part.

    Examples
    --------
    >>> from q2_glmm_mirkat import stats
    >>> study = stats.simulate(30, samples_per_cluster=3)
    >>> inputs = (study.table, study.metadata, ["trait", "x1"])
    >>> parts = [stats.scan(*inputs, cluster="subject", part=(number, 2)) for number in (1, 2)]
    >>> list(stats.merge_scans(parts)["trait"])
    ['trait', 'x1']
    """
    if sum(map(len, parts)) == 0:
        raise InputError("There are no results to merge.")
    merged = _corrected(parts)
    scans = merged["scan"].fillna("")
    # Results stored by 0.1.0 do not name their scan, and can only be checked for gaps and clashes.
    alike = merged[["depth", "effect"]].nunique().max() <= 1
    if scans.nunique() > 1 or not alike:
        raise InputError("These results come from different scans; merge the parts of only one.")
    if merged.index.has_duplicates or merged.duplicated(["trait", "clade"]).any():
        raise InputError("These results overlap; merge each part of a single scan once.")
    numbers = {int(name.removeprefix("test-")) for name in merged.index}
    total = int(scans.iloc[0].split(":")[0]) if scans.iloc[0] else max(numbers)
    if absent := sorted(set(range(1, total + 1)) - numbers):
        raise InputError(
            f"{len(absent):,} of the scan's {total:,} tests are missing (numbers "
            f"{examples(absent)}), and q-values need them all. Give every partition."
        )
    return merged


def _corrected(parts: Sequence[pd.DataFrame]) -> pd.DataFrame:
    types = dict.fromkeys(_COLUMNS, object) | dict.fromkeys(_NUMBERS, float)
    merged = pd.concat(
        [part.reindex(columns=_COLUMNS).astype(types) for part in parts]
    ).sort_index()
    merged["q_value"] = benjamini_hochberg(merged["p_value"].to_numpy())
    return merged


def _fingerprint(tests: list[tuple[str, str]], options: object, study: Study, reads: Reads) -> str:
    """The same for all parts of one scan, and for no other scan."""
    context = study.variables
    traits = [study.rows[trait] for trait in dict.fromkeys(trait for _, trait in tests)]
    digest = hashlib.sha256(repr((tests, options, context.ids, reads.table.features)).encode())
    arrays = [reads.table.values.data, *(column.values for column in context.columns)]
    arrays += [pd.util.hash_pandas_object(trait, index=False).to_numpy() for trait in traits]
    if reads.phylogeny is not None:
        arrays += [reads.phylogeny.parents, reads.phylogeny.lengths]
    for array in arrays:
        digest.update(array.tobytes())
    return digest.hexdigest()[:12]


def clade_distances(
    profiles: Profiles, features: list[str], reads: Reads, wanted: list[Distance]
) -> dict[str, DistanceMatrix]:
    """Shares stay those of the whole sample, so the clade's abundance counts as well as its mix."""
    clade = profiles.keep_features(pd.Index(profiles.shares.features).isin(features))
    found = clade.presence(lambda values: sparse.csr_matrix(values.sum(axis=1)))
    if found.sum() < LEAST_PREVALENCE * found.shape[0]:
        return {}
    if len(features) == 1:  # which has no ratios
        wanted = [one for one in wanted if not one.needs_counts] or wanted
    return reads.distances(clade, wanted)


def _clade_abundances(reads: Reads, groups: dict[str, list[str]]) -> pd.DataFrame | None:
    """Samples x clades of centred log-ratios, if the table allows them."""
    if reads.scales[-1] != "clr":
        return None
    measured = measure_features(reads, reads.table.samples, groups)
    if len(measured.features) < 2:
        return None
    logs = np.asarray(measured.values.toarray() - measured.means)
    return pd.DataFrame(logs, reads.table.samples, measured.features)


def _abundance(comparison: Comparison, logs: pd.Series) -> dict[str, Any]:
    """The comparison in which the clade's abundance differs most clearly."""
    design, directions = comparison.design, comparison.contrast.directions
    each = np.repeat(logs[design.ids].to_numpy()[:, None], len(directions), axis=1)
    folds = FoldChanges(design, comparison.contrast).of(each, np.arange(len(directions)))
    clearest = (folds["log2_fold_change"].abs() / (folds["high"] - folds["low"])).fillna(0).argmax()
    found = folds.iloc[clearest]
    return {"direction": directions[clearest][int(found["log2_fold_change"] > 0)], **found}


def _summary(result: AssociationResult, best: str) -> dict[str, Any]:
    return {
        "p_value": result.p_value,
        **result.p_values.add_prefix("p_"),
        **dict(zip(["r_squared", *SCAN_EXTRA_NUMBERS[:3]], result.effect_sizes.loc[best])),
        "n_samples": result.n_samples,
        "n_clusters": result.n_clusters,
        "best_distance": best,
        "family": result.family,
        "method": result.method,
        "effect": result.effect,
        "adjusted_for": joined(result.setting.adjusted_for) or np.nan,
        "left_out": ", ".join(e.id for e in result.exclusions if e.kind == "sample") or np.nan,
        "fails_with": result.overturned_by.column if result.overturned_by else np.nan,
        "cautions": CAUTION_SEPARATOR.join(result.cautions),
    }
