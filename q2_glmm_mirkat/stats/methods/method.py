"""What every method provides."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

from ..arrays import Flags, Floats
from ..design.contrasts import Contrast
from ..design.design import Design
from ..design.families import NEGATIVE_BINOMIAL, Family
from ..design.question import Question
from ..distances.kernels import Kernel
from ..errors import InputError, UntestableError
from ..models.options import ModelOptions
from ..notes import Note, note
from .pvalues import Pool

if TYPE_CHECKING:
    from .arrangements import TraitDraws
    from .signflip import SignFlip


@dataclass(frozen=True)
class Outcome:
    """The arrays have an entry for each kernel that is `informative`."""

    informative: Flags
    p_values: Floats
    p_value: float  # adaptive
    statistics: Floats
    smallest_p: float = 0.0
    draws: int = 0
    exact: bool = True  # free of Monte Carlo error
    pool: Pool | None = None
    flips: "SignFlip | None" = None  # with the forms that it built, for the follow-up


class Method(ABC):
    name: str
    model = ModelOptions()
    count_family: Family = NEGATIVE_BINOMIAL  # for whole numbers from 0, unless one is named
    follows_up = True  # with features, influence and sensitivity analysis, which rest on sign flips
    rarefies_once = False  # and takes the paper's distances; otherwise it uses expectations
    shares_draws = False  # among tests of parts of one study; see `Among`
    reruns_for_influence = False  # since flipping signs would not approximate it
    features_by = (
        "taking the larger of the p-values from sign-flipping and from redrawing the trait"
    )
    serves_any_effect = False
    combination = (
        "the harmonic mean of their p-values, which was itself tested against the same draws and "
        "so allows for trying several"
    )
    combination_sources: tuple[str, ...] = ("wilson2019",)
    short_name = "permutation"  # in "... was tested by ..."
    guarded_name = short_name  # the same, with `guard_against_skew`
    citations: tuple[str, ...] = ()
    wording: ClassVar[dict[str, str]] = {}  # the text of each code in `cautions`

    def __repr__(self) -> str:
        return self.name

    def check_question(self, question: Question) -> None:
        if not (question.effect.permutable or self.serves_any_effect):
            raise InputError(
                f"The {question.effect.name!r} effect needs method 'auto', 'sign-flip' or "
                "'randomization'."
            )

    def check_family(self, family: Family, trait: str) -> None:
        """Raise if the method cannot test such a trait."""
        return None

    def choose(self, design: Design) -> "Method":
        """The method that runs."""
        return self

    @abstractmethod
    def run(self, design: Design, contrast: Contrast, kernels: Sequence[Kernel]) -> Outcome:
        """Raises UntestableError if no kernel is informative."""

    def guard_against_skew(
        self, outcome: Outcome, design: Design, contrast: Contrast, kernels: Sequence[Kernel]
    ) -> Outcome:
        """For kernels that rest on few numbers, such as one clade's."""
        return outcome

    def trait_draws(self, design: Design, contrast: Contrast, draws: int) -> "TraitDraws | None":
        """What to test features against, if not sign flips."""
        return None

    def bound(self, design: Design) -> float:
        """The share of a sign-flip p-value by which those from these draws must be `bounded`."""
        return 0

    def uses_null_model(self, design: Design) -> bool:
        return design.question.effect.fits_null_model

    @abstractmethod
    def memory(self, design: Design, kernels: int) -> float:
        """The most numbers that `run` holds at once, besides the distances and the pool."""

    def cautions(self, design: Design) -> Iterator[Note]:
        """What the method assumes of this design."""
        yield from ()

    def remedy(self, design: Design) -> Note:
        """What would let a design reach 0.05, if it has enough draws and enough in each group."""
        return note("needs_units", noun=design.unit_noun)

    @abstractmethod
    def description(self, design: Design, draws: int, exact: bool) -> str:
        """In "P-values came from ..."."""


def pooled(
    pool: Pool,
    floor: float,
    uninformative: UntestableError,
    rule: Callable[[Pool], tuple[Floats, float]] = Pool.p_values,
) -> Outcome:
    """The outcome of resampling. `floor` raises the p-values afterwards, and never their ranks."""
    informative = pool.informative
    if not informative.any():
        raise uninformative
    pool = Pool(pool.values[informative], pool.exact, pool.floors[informative])
    p_values, p_value = rule(pool)
    size = pool.values.shape[1]
    return Outcome(
        informative=informative,
        p_values=p_values.clip(min=floor),
        p_value=max(p_value, floor),
        statistics=pool.values[:, 0],
        smallest_p=float(max(pool.floors.min(), floor, 1 / size)),
        draws=size - 1,
        exact=pool.exact,
        pool=pool,
    )


def nothing_left(design: Design) -> UntestableError:
    noun = design.unit_noun
    return UntestableError(
        f"This design cannot test {design.subject!r}: after adjusting for "
        f"{design.fixed.rank - 1} terms, nothing is left to compare among the "
        f"{design.units.count} {noun}s. Either there are too many covariates, the trait stands out "
        f"in only one {noun}, or the distances are all equal."
    )
