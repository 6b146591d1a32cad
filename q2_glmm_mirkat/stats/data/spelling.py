"""Labels that are one group spelled in two ways, and measurements that only look like labels."""

import re
import unicodedata
from collections.abc import Callable

from .cells import NUMBER, Cells

_ACCENT_OR_STOP = re.compile(r"[\u0300-\u036f]|[.,;:]+$")
_BETWEEN_WORDS = re.compile(r"(?<=[^\W\d_])[-_ ](?=[^\W\d_])|(?<=\d) (?=[^\W\d_])")
_ALLELES = re.compile(r"(([a-z])[/|]?\2 ?)+", re.IGNORECASE)  # Aa, A/a, AaBb
_ORDINAL = re.compile(r"\d+(st|nd|rd|th)\b.*")
_NEARLY_NUMBER = re.compile(r"[<>≤≥~=$€£ ]*[-+]?[.,]?\d[\d.,'’ ]*(e[-+]?\d+|[^\d]*|\D+/\D+[23])")
_CODE = re.compile(r"\d+[A-Za-z]")

_SEXES = [{"m", "male", "man", "boy"}, {"f", "female", "woman", "girl"}]
_ANSWERS = [{"y", "yes", "true"}, {"n", "no", "false"}]
_SYNONYMS = [
    *_SEXES,
    *_ANSWERS,
    *({"t", "true"}, {"f", "false"}),
    *({"1", "yes"}, {"0", "no"}, {"1", "true"}, {"0", "false"}),
    *({"+", "pos", "positive"}, {"-", "neg", "negative"}),
    *({"ctl", "ctrl", "control"}, {"wt", "wildtype"}, {"ko", "knockout"}),
]


def null_labels(cells: Cells) -> list[str]:
    """The spellings of "null" that name a genotype here, rather than a missing value."""
    others = {_loosely(text) for text in cells.texts}
    if others <= set().union(*_SEXES) or others <= set().union(*_ANSWERS):
        return []
    # Databases export NULL in capitals, whatever the case of the labels beside it.
    in_capitals = cells.declared or any(map(str.isupper, cells.texts))
    return ["null", "Null", "NULL"] if in_capitals else ["null", "Null"]


def _slips(cells: Cells, same: Callable[[str], str]) -> list[str]:
    spellings: dict[str, list[str]] = {}
    for text in cells.texts:
        spellings.setdefault(same(text), []).append(text)
    return [text for alike in spellings.values() if len(alike) > 1 for text in alike]


def refuse_misspelled_ids(cells: Cells) -> None:
    if clashes := _slips(cells, _folded):
        problem = "labels that differ only in case, accents, width or a final stop"
        cells.refuse(clashes, problem, "Spell each label one way.")


def refuse_misspelled_groups(cells: Cells) -> None:
    """Declared groups are as typed, unless two are well-known words for one thing."""
    clashes = _slips(cells, _loosely)
    if not cells.declared and not all(map(_ALLELES.fullmatch, clashes)):
        problem = "labels that differ only in case, accents, spacing or a final stop"
        remedy = "Spell each label one way or, if they are different groups, rename them."
        cells.refuse(clashes, problem, remedy)
    loose = {text: _loosely(text) for text in cells.texts}
    meanings = ([text for text in loose if loose[text] in words] for words in _SYNONYMS)
    if same := list(dict.fromkeys(text for texts in meanings if len(texts) > 1 for text in texts)):
        cells.refuse(same, "several words for one thing", "Spell each label one way.")


def refuse_near_numbers(cells: Cells) -> None:
    """Labels are fine; measurements that failed to read as numbers must not become labels."""
    if len(cells.texts) <= 2:  # two groups, however they are read
        return
    if cells.all_match(_CODE) and len({text[-1] for text in cells.texts}) > 1:
        return  # such as cages 1A, 1B and 2A; a unit would be the same throughout
    others = [text for text in cells.texts if not NUMBER.fullmatch(text)]
    numbers, near = len(cells.texts) - len(others), near_numbers(cells)
    mostly_numeric = numbers + len(near) > len(cells.texts) * (0.5 if numbers else 0.7)
    if mostly_numeric or (numbers and near):
        cells.refuse(
            others,
            "values that are not plain numbers",
            "Write numbers with a decimal point and without units, '<' or thousands separators, "
            "and leave missing cells empty. If these are groups, start each label with a letter.",
        )


def near_numbers(cells: Cells) -> list[str]:
    near = cells.matching(_NEARLY_NUMBER)
    return [text for text in near if not NUMBER.fullmatch(text) and not _ORDINAL.fullmatch(text)]


def is_spelled_one_way(cells: Cells) -> bool:
    return not _slips(cells, _loosely)


def _folded(text: str) -> str:
    return _ACCENT_OR_STOP.sub("", unicodedata.normalize("NFKD", text)).casefold()


def _loosely(text: str) -> str:
    return _BETWEEN_WORDS.sub("", _folded(text))
