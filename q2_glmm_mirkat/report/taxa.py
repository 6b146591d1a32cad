"""Short names for features and clades."""

import pandas as pd

from ..stats.data.lineages import RANK_PREFIX
from ..stats.data.taxonomy import GENUS

_RANK_NAMES = {
    **{"d": "domains", "k": "kingdoms", "p": "phyla", "c": "classes", "o": "orders"},
    **{"f": "families", "g": "genera", "s": "species", "t": "strains"},
}


def names_of(features: pd.DataFrame) -> list[str]:
    """All different: a clade's last name, or a feature's with enough of its ID to find it by."""
    ids = list(features.index)
    if features.index.name == "taxon":
        return _telling([[_last_name(own, ranks) for own in ids] for ranks in (1, 2, 3)], ids)
    ends = [
        [name[:8] for name in ids],
        [f"…{name[-8:]}" for name in ids],
        [name[:16] for name in ids],
    ]
    short = _telling(ends, ids)
    if "taxon" not in features:
        return [name if len(name) <= 30 else cut for name, cut in zip(ids, short)]
    short = [name if len(name) <= 12 else cut for name, cut in zip(ids, short)]
    taxa = [_last_name(taxon, 1) for taxon in features["taxon"]]
    if len(set(taxa)) == len(taxa) and all(t and t.split()[-1] in i for t, i in zip(taxa, ids)):
        return taxa  # the IDs are lineages, and add nothing
    return [f"{taxon} ({name})" if taxon else name for taxon, name in zip(taxa, short)]


def _telling(candidates: list[list[str]], whole: list[str]) -> list[str]:
    """For each, the first candidate that no other shares."""
    options = [*candidates, whole]
    return [next(own[at] for own in options if own.count(own[at]) == 1) for at in range(len(whole))]


def _last_name(lineage: str, ranks: int) -> str:
    """A species such as "s__copri" goes with its genus."""
    names = [RANK_PREFIX.sub("", rank) for rank in lineage.split("; ")]
    ranks += names[-1][:1].islower()
    return " ".join(filter(None, names[-ranks:]))


def format_rank(level: int, rank_code: str) -> str:
    """Return a plural name for the taxa at a level, such as "genera"."""
    if rank_code in _RANK_NAMES:
        return _RANK_NAMES[rank_code]
    return f"taxa at level {level}" + " (usually genera)" * (level == GENUS)
