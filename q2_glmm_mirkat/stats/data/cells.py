"""The cells of a text column: cleaned, and told apart from the words for "missing"."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NoReturn

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..arrays import Ints
from ..errors import InputError, examples
from .columns import Column, number_text

# In a DataFrame's attrs: the columns in which only a blank is missing.
NO_MISSING = "no_missing"
NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", re.IGNORECASE | re.ASCII)

# "None" and "ND" are left out on purpose: they name real groups (no treatment, normal diet).
_MISSING = re.compile(
    r"n ?[./_]? ?a\.?|nan|(?-i:NaT)|null|<na>|#n/a|#(div/0|value|num|ref|null)!"
    r"|unknown|unspecified|no[ _.-]*data"
    r"|not[ _.-]*(applicable|available|collected|provided|recorded|reported|measured|determined)"
    r"|restricted[ _.-]*access|missing(\s*[:_(].*|[ .-]*(data|value))?"
    r"|[-–—.?]+",
    re.IGNORECASE,
)
_TEXT_THEN_DIGITS = re.compile(r"(?=.)([^0-9]*)([0-9]{0,18})")


def clean_text(value: object) -> str:
    if isinstance(value, float):
        return number_text(value)
    text = " ".join(unicodedata.normalize("NFC", str(value)).split())
    return text.replace("−", "-").replace("\u200b", "").replace("\ufeff", "")


@dataclass(frozen=True)
class Cells:
    """A text column: its distinct non-missing texts, and each sample's position among them."""

    series: pd.Series
    texts: list[str]
    codes: Ints
    words: NDArray[Any]  # per sample, the word for "missing" that it holds, or ""

    @classmethod
    def read(cls, series: pd.Series, keep: Sequence[str] = ()) -> "Cells":
        """The words in `keep` are values, though they often mean "missing"."""
        codes, raw = pd.factorize(series)
        cleaned = [*map(clean_text, raw), ""]  # the last is for NaN, whose code is -1
        kept = {*keep, "-"} if "+" in cleaned else set(keep)  # then "-" is a test result
        if series.name in series.attrs.get(NO_MISSING, ()):
            kept = set(cleaned)
        texts = sorted(t for t in set(cleaned) if t and (t in kept or not _MISSING.fullmatch(t)))
        position = {text: code for code, text in enumerate(texts)}
        places = np.array([position.get(text, -1) for text in cleaned])
        words = np.array(["" if text in position else text for text in cleaned], object)
        return cls(series, texts, places[codes], words[codes])

    @property
    def declared(self) -> bool:
        """Whether the user said that these are groups."""
        return isinstance(self.series.dtype, pd.CategoricalDtype)

    def matching(self, pattern: re.Pattern[str]) -> list[str]:
        return [text for text in self.texts if pattern.fullmatch(text)]

    def all_match(self, pattern: re.Pattern[str]) -> bool:
        return all(map(pattern.fullmatch, self.texts))

    def as_numbers(self, convert: Callable[[str], float | None]) -> Column:
        values = np.array([*map(convert, self.texts), np.nan], dtype=float)
        if infinite := [text for text, value in zip(self.texts, values) if np.isinf(value)]:
            self.refuse(infinite, "infinite values", "Correct them or leave the cells empty.")
        return Column(str(self.series.name), values[self.codes], words=self.words)

    def as_labels(self, order: Sequence[str] | None = None) -> Column:
        labels = tuple(order or sorted(self.texts, key=_natural_order))
        position = {label: code for code, label in enumerate(labels)}
        return replace(self.as_numbers(position.get), labels=labels)

    def refuse(self, texts: list[str], problem: str, remedy: str) -> NoReturn:
        wanted = set(texts)
        codes = [code for code, text in enumerate(self.texts) if text in wanted]
        samples = self.series.index[np.isin(self.codes, codes)]
        raise InputError(
            f"Column {self.series.name!r} holds {problem}: {examples(texts)} "
            f"(samples {examples(samples, 3)}). {remedy}"
        )


def _natural_order(text: str) -> list[tuple[str, int]]:
    """W2 before W10."""
    return [(a.casefold(), int(b or -1)) for a, b in _TEXT_THEN_DIGITS.findall(text)]
