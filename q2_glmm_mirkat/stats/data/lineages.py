"""Parsing one lineage, as QIIME 2, mothur, MetaPhlAn, SINTAX, RDP and DADA2 write it."""

import re
from collections.abc import Sequence

import pandas as pd

RANK_PREFIX = re.compile(r"^(?:([a-z]|sk|D_\d+)?__|([dkpcofgs]):)")

_SEPARATORS = (re.compile(";"), re.compile(r"\|"), re.compile(",(?=[dkpcofgs]:)"))
_CONFIDENCE = re.compile(r"\s*\(\d+(\.\d+)?%?\)$")
_PLACEHOLDER = re.compile(
    r"|(?-i:NA)|n/a|nan|none|other|unassigned|ambiguous taxa"
    r"|(unclassified|uncultured|unidentified|unknown)( .*)?"
    r"|(.* )?(unclassified|incertae sedis|metagenome)",
    re.IGNORECASE,
)


def parse_lineage(taxon: object) -> list[str]:
    """Return the ranks with their prefixes, from the domain down to the last that has a name."""
    if pd.api.types.is_list_like(taxon):
        cells = ["" if pd.isna(cell) else str(cell) for cell in taxon]  # type: ignore[attr-defined]
    else:
        cells = [] if pd.isna(taxon) else _split_ranks(str(taxon).strip().removeprefix("tax="))
    ranks = [_CONFIDENCE.sub("", cell.strip()).replace('"', "") for cell in cells]
    if ranks and RANK_PREFIX.sub("", ranks[0]).casefold() == "root":
        del ranks[0]
    while ranks and not is_named(ranks[-1]):
        ranks.pop()
    return ranks


def is_named(rank: str) -> bool:
    """Return whether `rank` names a taxon, rather than holding a placeholder for the unknown."""
    return not _PLACEHOLDER.fullmatch(RANK_PREFIX.sub("", rank).replace("_", " ").strip())


def get_rank_code(rank: str) -> str:
    """Return the code in the prefix of `rank`, such as "g"; empty if it has none."""
    match = RANK_PREFIX.match(rank)
    return (match[1] or match[2] or "") if match else ""


def are_lineages(feature_ids: Sequence[str]) -> bool:
    """Return whether most feature IDs are lineages of three or more ranks."""
    rank_lists = (_split_ranks(feature) for feature in feature_ids)
    # Accessions such as gi|123|ref|NC_1 have separators too.
    count = sum(
        len(ranks) > 2 and (";" in feature or bool(get_rank_code(ranks[0])))
        for feature, ranks in zip(feature_ids, rank_lists)
    )
    return count > len(feature_ids) / 2


def _split_ranks(text: str) -> list[str]:
    """Split at the first kind of separator that divides `text`, since names may hold the others."""
    splits = (separator.split(text.rstrip(";")) for separator in _SEPARATORS)
    return next((ranks for ranks in splits if len(ranks) > 1), [text.rstrip(";")])
