"""Each term's test with its follow-up, and the tables that put them side by side."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from .answering import answer, answer_with_pairs, fold_change_answer
from .cautions import instead_of, left_out, units_note
from .design.design import Design
from .design.effects.term import Product
from .design.factors import Factors
from .design.nesting import nested
from .distances.catalogue import familiar
from .errors import InputError, UntestableError, examples
from .followup.by_individual import by_individual
from .followup.depths import SampleDepths, summarize_depths
from .followup.effect_sizes import COLUMNS as EFFECT_SIZES
from .followup.pictures import Picture, lead_distance, picture_of
from .followup.simple_effects import focus_of, simple_effects, where_it_differs
from .followup.timelines import Timeline, timeline_of
from .followup.variation import Components, divided
from .methods.pvalues import SIGNIFICANCE
from .notes import Note, note
from .preparing import Prepared
from .results import AssociationResult, ByIndividual
from .spread_answers import Spread, answer_spread
from .study import Study
from .summary import Summary
from .wording import factorial_sentences, in_words, joined

# What every term would say alike, or what its row says.
_SAID_ELSEWHERE = {
    "fixed_trait",
    "design_floor",
    "hopeless_floor",
    "redundant",
    "independent",
    "left_out",
    "hopeless_pairs",
}

_BESIDE = ("p_fold_change", "p_dispersion", "p_by_individual")


@dataclass(frozen=True)
class TermAnswer:
    factors: Product
    result: AssociationResult | None = None
    not_tested: str = ""
    units: Note | None = None  # what they are, and why
    by_individual: ByIndividual | None = None
    notes: tuple[Note, ...] = ()
    fold_change: AssociationResult | None = None
    simple_effects: pd.DataFrame | None = None
    spread: Spread | None = None
    picture: Picture | None = None
    timeline: Timeline | None = None
    depths: SampleDepths | None = None


@dataclass(frozen=True, repr=False, eq=False)
class FactorialAnalysis:
    """The tests of several terms.

    Attributes
    ----------
    table
        By term: `p_value` (adaptive), `unit`, `n_units`, `p_fold_change`, `p_dispersion`,
        `p_by_individual`, effect sizes in the `distance`, each distance's p, and `not_tested`.
    results
        By term, its `AssociationResult`.
    simple_effects
        For each interaction, one factor at each level of the others, with `p_adjusted`.
    shares
        By distance, the share of the variation that belongs to each term, grouping and the rest.
    distance
        That in which `table` gives effect sizes: Bray-Curtis, or else the first.
    depth
        The depth to which the table was rarefied, if it was.
    """

    terms: dict[str, TermAnswer]
    shares: pd.DataFrame
    distance: str
    factors: Factors
    depth: int | None
    rarefactions: int

    @property
    def lead(self) -> TermAnswer | None:
        """The term to picture first: of those with evidence, the one that explains most."""
        table = self.table.loc[list(self.results)]
        clear = table[[result.holds for result in self.results.values()]]
        sizes = (clear if len(clear) else table)["corrected"].fillna(0)
        return self.terms[sizes.idxmax()] if len(sizes) else None

    @property
    def results(self) -> dict[str, AssociationResult]:
        return {name: one.result for name, one in self.terms.items() if one.result is not None}

    @property
    def table(self) -> pd.DataFrame:
        rows = [self._row(one) for one in self.terms.values()]
        numbers = [*_BESIDE, *EFFECT_SIZES]
        each = [f"p_{name}" for name in self.shares]
        columns = [
            "p_value",
            "unit",
            "n_units",
            *numbers,
            *each,
            "smallest_p",
            "method",
            "fails_with",
        ]
        return pd.DataFrame(rows, pd.Index(self.terms, name="term"), [*columns, "not_tested"])

    @property
    def simple_effects(self) -> pd.DataFrame:
        tables = {
            n: t.simple_effects for n, t in self.terms.items() if t.simple_effects is not None
        }
        if not tables:
            return pd.DataFrame(columns=["term", "of", "at", "p_value", "p_adjusted"])
        return pd.concat(tables, names=["term", None]).reset_index(0).reset_index(drop=True)

    @property
    def sentences(self) -> list[str]:
        fold_changes = {n: t.fold_change for n, t in self.terms.items() if len(t.factors) > 1}
        return factorial_sentences(self.results, list(self.terms), fold_changes)

    @property
    def answer(self) -> str:
        return " ".join(self.sentences)

    @property
    def cautions(self) -> list[str]:
        """Each says which terms it is about, unless it is about all."""
        about: dict[str, list[str]] = {}
        for name, one in self.terms.items():
            for text in dict.fromkeys(map(in_words, one.notes)):
                about.setdefault(text, []).append(name)
        everywhere = len(self.results) if len(self.results) > 1 else len(self.terms)
        return [
            text if len(names) >= everywhere else f"For {joined(names)}: {text}"
            for text, names in about.items()
        ]

    def _row(self, one: TermAnswer) -> dict[str, Any]:
        others: dict[str, Any] = {
            "fold_change": one.fold_change,
            "dispersion": one.spread and one.spread.result,
            "by_individual": one.by_individual,
        }
        row: dict[str, Any] = {f"p_{n}": t.p_value for n, t in others.items() if t is not None}
        if (result := one.result) is None:
            return row | {"not_tested": one.not_tested}
        return row | {
            "p_value": result.p_value,
            "unit": result.setting.cluster or "sample",
            "n_units": result.n_clusters,
            **result.effect_sizes.reindex([self.distance]).iloc[0],
            **result.p_values.add_prefix("p_"),
            "smallest_p": result.smallest_p,
            "method": result.method,
            "fails_with": result.overturned_by.column if result.overturned_by else "",
            "not_tested": "",
        }

    def _summary(self) -> Summary:
        shown = self.table.loc[:, "p_value":"high"].drop(columns="r_squared")
        untested = (f"{n}: {one.not_tested}" for n, one in self.terms.items() if one.not_tested)
        return Summary(
            [self.answer], [shown.dropna(axis=1, how="all")], [*untested, *self.cautions]
        )

    def __repr__(self) -> str:
        return self._summary().text()

    def _repr_html_(self) -> str:
        return self._summary().html()


def require_free_names(distances: Iterable[str]) -> None:
    if taken := [name for name in distances if f"p_{name}" in ("p_value", *_BESIDE)]:
        raise InputError(f"The table has other columns for {examples(taken)}; rename the distance.")


def answer_terms(prepared: Prepared, factors: Factors) -> FactorialAnalysis:
    terms = {":".join(term): _answer_term(prepared, factors, term) for term in factors.terms}
    results = {name: one.result for name, one in terms.items() if one.result is not None}
    if not results and not any(one.by_individual for one in terms.values()):
        raise UntestableError(next(iter(terms.values())).not_tested)
    shares = _shares(prepared.study, factors, results)
    return FactorialAnalysis(
        terms, shares, familiar(shares), factors, prepared.depth, prepared.rarefactions
    )


def _answer_term(prepared: Prepared, factors: Factors, term: Product) -> TermAnswer:
    study, reads, (variables, question) = prepared.study, prepared.reads, factors.ask(term)
    try:
        comparison = study.test(Design.build(variables, question))
    except UntestableError as error:
        variables = nested(variables, question.effect.tested(variables))
        instead = by_individual(study, variables, question)
        notes = tuple(instead_of(variables, instead))
        return TermAnswer(term, not_tested=str(error), by_individual=instead, notes=notes)
    result = (answer if len(term) > 1 else answer_with_pairs)(study, comparison)
    units = units_note(comparison.design)
    notes = tuple(n for n in result.notes if n != units and n.code not in _SAID_ELSEWHERE)
    shared = factors.variables.exclusions
    notes += (*left_out(shared), *left_out(result.exclusions[len(shared) :]))
    if comparison.design.variables.cluster is not None:
        notes += (note("independent", noun="unit"),)
    found: dict[str, Any] = {"units": units, "by_individual": result.by_individual, "notes": notes}
    distance = lead_distance(comparison)
    kernel = study.kernels(comparison.design.ids)[distance]
    picture = found["picture"] = picture_of(comparison.design, distance, kernel)
    found["depths"] = summarize_depths(reads, comparison.design.ids, picture.view.groups)
    if question.time in term:
        found["timeline"] = timeline_of(study, comparison.design, distance, picture.view.groups)
    further: tuple[Note, ...] = ()
    if len(term) > 1:
        found["fold_change"], verdict = fold_change_answer(comparison, reads)
        if (focus := focus_of(term, factors.variables)) is not None:
            alone, asked = factors.ask((focus,))
            found["simple_effects"] = simple_effects(study, alone, asked, term)
        if result.holds:
            further = (verdict, *where_it_differs(found.get("simple_effects")))
    elif term[0] in factors.labelled:
        others = tuple(name for name in factors.labelled if name != term[0])
        spread = answer_spread(study, comparison, result, others)
        if spread is not None and spread.result.smallest_p < SIGNIFICANCE:
            found["spread"], further = spread, spread.further
    return TermAnswer(term, replace(result, further=further), **found)


def _shares(study: Study, factors: Factors, results: dict[str, AssociationResult]) -> pd.DataFrame:
    variables = nested(factors.variables, [])
    groupings = {c.name: c.values for c in (variables.cluster, variables.individual) if c}
    components = Components.of(factors.basis, groupings)
    terms = pd.DataFrame({name: one.effect_sizes["corrected"] for name, one in results.items()})
    kernels = study.kernels(variables.ids)
    terms = terms.reindex([name for name, kernel in kernels.items() if kernel.squares().sum() > 0])
    return pd.DataFrame(
        {n: divided(terms.loc[n], components.shares(kernels[n])) for n in terms.index}
    )
