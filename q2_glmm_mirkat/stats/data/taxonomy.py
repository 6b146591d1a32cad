"""A taxonomy, as names for features and as clades."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from typing import Any, TypeAlias

import pandas as pd

from ..errors import InputError, counted, examples, option, require_whole
from .lineages import are_lineages, get_rank_code, is_named, parse_lineage

Taxonomy: TypeAlias = pd.Series | pd.DataFrame | Mapping[str, Any] | str | PathLike

GENUS = 6  # its level, where ranks have no prefixes
_LINEAGE_COLUMNS = ("taxon", "taxonomy", "lineage")
_RANK_COLUMNS = {
    name: name[0]
    for name in ("domain", "kingdom", "phylum", "class", "order", "family", "genus", "species")
}


@dataclass(frozen=True)
class Classification:
    """Each feature's lineage, and the clades at one level."""

    lineages: pd.Series
    level: int  # 0 if no feature has a name
    rank_code: str  # of that level's prefix, such as "g"; empty if ranks have no prefixes
    clades: dict[str, list[str]]


def classify_features(
    taxonomy: Taxonomy | None, features: Sequence[str], level: int | None
) -> Classification | None:
    """Return the clades at `level`, by default the genera; None if there is no taxonomy.

    Feature IDs that are lineages serve as the taxonomy if none is given.
    """
    if taxonomy is None and not are_lineages(features):
        if level is not None:
            raise InputError(
                f"{option('level')} needs a taxonomy, unless the feature IDs are lineages."
            )
        return None
    taxa = dict(zip(features, features)) if taxonomy is None else _read_taxonomy(taxonomy)
    if missing := [feature for feature in features if feature not in taxa]:
        raise InputError(
            f"The taxonomy lacks {counted(len(missing), 'feature')} of the table: "
            f"{examples(missing)}. Use the taxonomy that was made for this table."
        )
    lineages = [parse_lineage(taxa[feature]) for feature in features]
    texts = pd.Series(map("; ".join, lineages), features)
    if level is None and not (level := _choose_default_level(lineages)):
        return Classification(texts, 0, "", {})
    require_whole("level", level, 1)
    codes = Counter(get_rank_code(ranks[level - 1]) for ranks in lineages if len(ranks) >= level)
    rank_code = max(codes, key=codes.__getitem__, default="")
    clades: dict[str, list[str]] = {}
    for feature, ranks in zip(features, lineages):
        # A lineage may skip ranks, so a prefix locates the rank more reliably than its position.
        depth = _find_level(ranks, rank_code) if rank_code else level
        if 0 < depth <= len(ranks) and is_named(ranks[depth - 1]):
            clades.setdefault("; ".join(ranks[:depth]), []).append(feature)
    if not clades:
        raise InputError(
            f"No feature is named at level {level}; the taxonomy goes down to level "
            f"{max(map(len, lineages))}."
        )
    return Classification(texts, level, rank_code, dict(sorted(clades.items())))


def _read_taxonomy(taxonomy: Taxonomy) -> dict[str, Any]:
    """Return each feature's lineage, as text or as a list of ranks."""
    if isinstance(taxonomy, str | PathLike):
        try:
            taxonomy = pd.read_csv(taxonomy, sep="\t", index_col=0, dtype=str, header=None)
        except (OSError, ValueError) as error:
            raise InputError(f"The taxonomy file could not be read: {error}") from error
        # The header is optional, and is harmless as the row of a feature that no table has.
        taxonomy = taxonomy.set_axis(taxonomy.iloc[0], axis=1)
    if isinstance(taxonomy, pd.DataFrame):
        taxonomy = _select_lineages(taxonomy)
    return {str(feature): taxon for feature, taxon in taxonomy.items()}


def _select_lineages(frame: pd.DataFrame) -> pd.Series:
    """Return the lineage column of `frame`, or else its rank columns as lists."""
    positions = {str(name).strip().casefold(): index for index, name in enumerate(frame.columns)}
    if names := [name for name in _LINEAGE_COLUMNS if name in positions]:
        return frame.iloc[:, positions[names[0]]]
    if names := [name for name in _RANK_COLUMNS if name in positions]:
        rows = frame.iloc[:, [positions[name] for name in names]].astype(object).to_numpy()
        return pd.Series([[*map(_add_prefix, names, row)] for row in rows], frame.index)
    if frame.shape[1] == 1 and "confidence" not in positions:
        return frame.iloc[:, 0]
    raise InputError(
        "The taxonomy needs a column named 'Taxon', or columns named after ranks such as 'Genus', "
        f"but has {examples(frame.columns) or 'none'}. A file must be tab-separated, with the "
        "feature IDs in its first column and any header in its first row."
    )


def _add_prefix(rank_name: str, cell: object) -> str:
    text = "" if pd.isna(cell) else str(cell).strip()
    return text if get_rank_code(text) else f"{_RANK_COLUMNS[rank_name]}__{text}"


def _choose_default_level(lineages: list[list[str]]) -> int:
    """Return the level of the genus, or the last named level of a shorter taxonomy."""
    if genus_levels := Counter(filter(None, (_find_level(ranks, "g") for ranks in lineages))):
        return max(genus_levels, key=genus_levels.__getitem__)
    named = (
        level for ranks in lineages for level, rank in enumerate(ranks[:GENUS], 1) if is_named(rank)
    )
    return max(named, default=0)


def _find_level(ranks: list[str], rank_code: str) -> int:
    """Return the level of the named rank with this prefix, or 0 if there is none."""
    matches = (get_rank_code(rank) == rank_code and is_named(rank) for rank in ranks)
    return next((level for level, is_match in enumerate(matches, 1) if is_match), 0)
