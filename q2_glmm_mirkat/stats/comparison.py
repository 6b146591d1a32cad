"""One test, with all that it computed: what results and follow-up are made from."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import compress

import numpy as np

from .compute import parallel_map
from .design.contrasts import Contrast
from .design.design import Design
from .distances.kernels import Kernel
from .errors import UntestableError
from .methods.method import Method, Outcome
from .methods.pvalues import SIGNIFICANCE
from .methods.signflip import SignFlip
from .room import require_room_for_test


@dataclass(frozen=True)
class Comparison:
    """The kernels are the informative ones, as the contrast sees them."""

    design: Design
    contrast: Contrast
    method: Method
    kernels: dict[str, Kernel]
    r_squared: dict[str, float]
    uninformative: tuple[str, ...]
    outcome: Outcome

    @classmethod
    def run(
        cls, design: Design, kernels: Mapping[str, Kernel], skewed: bool = False
    ) -> "Comparison":
        """Distances that carry no information are set aside; if all are, that is an error.

        `skewed` kernels rest on few numbers, which some methods must guard against.
        """
        require_room_for_test(design, len(kernels))
        method, contrast = design.method, design.question.effect.contrast(design)
        tested = {name: contrast.kernel(kernel) for name, kernel in kernels.items()}
        work = 4 * len(tested) * len(design.ids) ** 2
        effects = parallel_map(contrast.r_squared, [*tested.values()], work, "R2")
        r_squared = {name: value for name, value in zip(tested, effects) if np.isfinite(value)}
        if not r_squared:
            raise UntestableError(
                "Every distance between the samples being compared is zero, so there is nothing "
                "to test. A table needs at least two features whose proportions vary."
            )
        outcome = method.run(design, contrast, [tested[name] for name in r_squared])
        used = {name: tested[name] for name in compress(r_squared, outcome.informative)}
        if skewed or design.question.effect.skewed:
            outcome = method.guard_against_skew(outcome, design, contrast, [*used.values()])
        unused = tuple(name for name in kernels if name not in used)
        return cls(design, contrast, method, used, {n: r_squared[n] for n in used}, unused, outcome)

    @property
    def p_value(self) -> float:
        return self.outcome.p_value

    @property
    def p_values(self) -> dict[str, float]:
        return dict(zip(self.kernels, self.outcome.p_values.tolist()))

    @property
    def best(self) -> str:
        """The distance with the smallest p-value, and among those the largest R^2."""
        p_values = self.p_values
        return min(p_values, key=lambda name: (p_values[name], -self.r_squared[name]))

    @property
    def significant(self) -> bool:
        return self.p_value < SIGNIFICANCE

    @property
    def measurement_design(self) -> Design:
        return self.design.family.as_measurement(self.design, self.contrast.fits)

    def flips(self) -> SignFlip:
        """The test's own, with their forms, if it flipped signs."""
        return self.outcome.flips or SignFlip.of(self.contrast)
