"""What a pilot study says: its noise, how its trait lies, and the size of its effect."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Flags, Floats, row_codes
from ..clusters import Clusters
from ..data.columns import Column
from ..design.design import Design
from ..design.effects import overall
from ..design.effects.effect import Effect
from ..design.families import GAUSSIAN
from ..design.question import Question
from ..distances.catalogue import familiar
from ..distances.kernels import Kernel
from ..errors import InputError, UntestableError, option
from ..preparing import Prepared
from ..study import Study
from .effects import LARGEST, Sizes, pilot_sizes, profile
from .forecast import variances_at_zero
from .noise import Noise
from .plans import Plan

_MOST_ROWS = 1500  # more would say little more about the noise


@dataclass(frozen=True)
class Pilot:
    design: Design
    effect: Effect  # of the planned test; without a trait, the design's is only a stand-in
    distances: list[str]
    noise: Noise
    plan: Plan
    variances: Floats  # by distance: what R^2 is a share of, without the effect
    shape: Floats  # the distances' R^2 for a named one, relative to the familiar distance's
    sizes: Sizes | None  # in the planned design; None without a trait

    @property
    def distance(self) -> str:
        return familiar(self.distances)

    def shifts(self, r_squared: Floats) -> Floats:
        share = r_squared.clip(max=LARGEST)
        return self.variances * share / (1 - share)

    @classmethod
    def of(cls, prepared: Prepared, question: Question, groups: Sequence[float]) -> "Pilot":
        study, effect = prepared.study, question.effect
        design = pilot_design(study, question)
        contrast, units = design.question.effect.contrast(design), design.units
        plan = Plan.like(design, contrast) if question.trait else _without_a_trait(question, groups)
        plan = _for_effect(plan, effect, design, bool(question.trait))
        kernels = {
            name: k for name, k in study.kernels(design.ids).items() if k.squares().sum() > 0
        }
        if not kernels:
            raise UntestableError("Every distance between the pilot's samples is zero.")
        model = [matrix for _, matrix in design.question.effect.model(design)]
        if question.trait:
            model.append(contrast.tested if contrast.averaged_over is None else design.responses)
        rows = np.flatnonzero(_some(units))
        some = Clusters(np.bincount(row_codes(units.codes[rows])))
        noise = Noise.of(
            [k.take(rows) for k in kernels.values()], np.column_stack(model)[rows], some
        )
        if noise.within is None and plan.fewest_samples > 1:
            raise UntestableError(
                "The planned test compares samples within clusters, and the pilot has too few "
                "repeated ones to show how much those differ."
            )
        variances = np.array([_variance(kernel, design, plan) for kernel in kernels.values()])
        shape, sizes = profile(prepared, [*kernels], variances, question.seed), None
        if question.trait:
            samples = max(units.sizes.mean(), plan.fewest_samples)
            at_zero = variances_at_zero(noise, plan, units.count, samples) / variances**2
            tested = [*map(contrast.kernel, kernels.values())]
            sizes = pilot_sizes(contrast, tested, at_zero)
            variances = variances * (1 - sizes.expected)
            if groups:
                plan, sizes = _regrouped(plan, sizes, groups)
        shape = shape / shape[[*kernels].index(familiar(kernels))]
        return cls(design, effect, [*kernels], noise, plan, variances, shape, sizes)


def pilot_design(study: Study, question: Question) -> Design:
    """Without a trait, one that differs between clusters stands in, and is never tested."""
    if question.trait:
        design = study.design(question)
    else:
        variables = study.variables
        codes = (
            np.arange(len(variables.ids))
            if variables.cluster is None
            else row_codes(variables.cluster.values)
        )
        blank = Column("", np.random.default_rng(0).random(len(codes))[codes], computed=True)
        unasked = replace(question, effect=overall.EFFECT, family=GAUSSIAN)
        design = Design.build(replace(variables, trait=blank), unasked)
    if design.variables.individual is not None and not question.effect.compares_clusters:
        raise InputError(
            "Power within individuals cannot be forecast with clusters around them. If those make "
            f"no difference to change, name the individuals as {option('cluster')}."
        )
    return design


def _without_a_trait(question: Question, groups: Sequence[float]) -> Plan:
    if groups or question.family is None or question.family.has_groups:
        return Plan.of_groups(groups or (1, 1))
    return Plan(1.0)


def _for_effect(plan: Plan, effect: Effect, design: Design, has_trait: bool) -> Plan:
    plain = effect.permutable and design.fixed.rank == 1 and design.question.time is None
    plan = replace(
        plan, between=effect.compares_clusters, within=effect.compares_samples, is_plain=plain
    )
    if effect.draws_time:
        return replace(plan, by_visit=design.has_visits)
    if effect.compares_clusters or has_trait:
        return plan
    # Every cluster is to have every condition, or its own values of a number.
    return replace(plan, lasting=0.0, shares=(), kurtosis=plan.kurtosis if plan.is_drawn else 1.0)


def _regrouped(plan: Plan, sizes: Sizes, groups: Sequence[float]) -> tuple[Plan, Sizes]:
    """The groups stay as far apart, so R^2 changes with their balance."""
    if len(groups) != len(plan.shares):
        raise InputError(
            f"{option('group_sizes')} needs a number for each group of whole clusters, and the "
            f"pilot's trait has {len(plan.shares)}."
        )
    planned = replace(plan, shares=Plan.of_groups(groups).shares)
    after, before = (1 - np.square(one.shares).sum() for one in (planned, plan))
    odds = [after / before * r / (1 - r) for r in (sizes.expected, sizes.low, sizes.high)]
    expected, low, high = (own / (1 + own) for own in odds)
    return planned, replace(sizes, expected=expected, low=low, high=high)


def _some(units: Clusters) -> Flags:
    return units.repeat(np.arange(units.count) % -(-units.samples // _MOST_ROWS) == 0)


def _variance(kernel: Kernel, design: Design, plan: Plan) -> float:
    """Per row, of the variation that the planned test compares."""
    units = design.units
    if not plan.between:
        return kernel.squares(units).sum() / (units.samples - units.count)
    kernel = kernel if plan.within else kernel.averaged(units)
    return kernel.squares().mean() * units.count / (units.count - 1)
