"""The sign patterns of the sign-flip test."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..arrays import Flags, Floats
from ..clusters import Among
from .draws import batch_random

_BYTE_SIGNS = 1.0 - 2 * np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1)


@dataclass(frozen=True)
class Signs:
    """Random signs, or every pattern of the active clusters but the all-plus one."""

    active: Flags
    requested: int
    seed: int
    among: Among | None = None

    @property
    def exact(self) -> bool:
        patterns = 2 ** max(int(self.active.sum()) - 1, 0)
        return self.among is None and patterns <= self.requested

    @property
    def draws(self) -> int:
        return 2 ** max(int(self.active.sum()) - 1, 0) - 1 if self.exact else self.requested

    def __call__(self, batch: slice) -> Floats:
        """Clusters x draws."""
        width = batch.stop - batch.start
        if self.exact:
            signs = np.ones((len(self.active), width))
            places = np.arange(self.active.sum())[:, None]
            signs[self.active] -= 2 * (np.arange(batch.start + 1, batch.stop + 1) >> places & 1)
            return signs
        count = len(self.active) if self.among is None else self.among.whole.count
        packed = batch_random(self.seed, batch).integers(
            256, size=(count, -(-width // 8)), dtype=np.uint8
        )
        if self.among is not None:
            packed = packed[self.among.positions]
        return _BYTE_SIGNS.take(packed, axis=0).reshape(len(self.active), -1)[:, :width]


def bounded(p_values: Any, flipped: Any, floor: Any, share: float) -> Any:
    """No smaller than sign flips allow, whose p-values are right to within one pattern."""
    return np.maximum(p_values, share * (flipped - floor))
