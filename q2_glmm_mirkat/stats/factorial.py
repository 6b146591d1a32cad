"""Several terms and their interactions, each tested against the units that it rests on."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from functools import partial

import pandas as pd

from ..options import GENERAL_METHODS, Default
from .asking import ask
from .compute import using_threads
from .data.cells import clean_text
from .data.matrices import Distances
from .data.metadata import SampleRows
from .data.table import TableLike
from .data.trees import Tree
from .depth_control import DesignBuilder
from .design.design import Design
from .design.effects.term import ModelTerm, Product
from .design.factors import Factors
from .design.formula import expand
from .design.question import Question
from .docstrings import METRICS_HELP, documented
from .errors import InputError, UntestableError, examples, require_choice
from .factorial_answers import FactorialAnalysis, answer_terms, require_free_names
from .keywords import names
from .preparing import Inputs, prepare
from .room import require_room_for_test
from .study import Study


@documented(
    "koh2019",
    "hemerik2020",
    "hu2022",
    metrics=METRICS_HELP,
    method=f"One of {list(GENERAL_METHODS)}.",
)
def factorial_test(
    metadata: pd.DataFrame,
    *,
    terms: str | Iterable[str],
    table: TableLike | None = None,
    tree: Tree | None = None,
    distances: Distances | None = None,
    cluster: str | None = None,
    individual: str | None = None,
    covariates: str | Iterable[str] | None = None,
    time: str | None = None,
    time_order: Iterable[object] | None = None,
    method: str = Default.METHOD,
    permutations: int = Default.PERMUTATIONS,
    seed: int = Default.SEED,
    metrics: str | Iterable[str] | None = None,
    sampling_depth: int | None = None,
    ignore_missing_samples: bool = False,
    ignore_missing_features: bool = False,
    threads: int | str = Default.THREADS,
) -> FactorialAnalysis:
    """Test several terms and their interactions, each adjusted for those that do not contain it.

    Give a `table`, ready `distances`, or both.

    Returns
    -------
    FactorialAnalysis
        Its `table` has a row for each term; see also `simple_effects` and `shares`.

    Examples
    --------
    >>> from q2_glmm_mirkat import stats
    >>> study = stats.simulate(30, samples_per_cluster=3)
    >>> columns = {"terms": "x1*time", "cluster": "subject", "time": "time"}
    >>> found = stats.factorial_test(study.metadata, table=study.table, **columns).table
    >>> found["n_units"].to_dict()
    {'x1': 30, 'time': 30, 'x1:time': 30}
    """
    require_choice("method", method, GENERAL_METHODS)
    shared = ask(
        "",
        cluster=cluster,
        individual=individual,
        covariates=covariates,
        time=time,
        time_order=time_order,
        method=method,
        permutations=permutations,
        seed=seed,
    )
    model, question = _model(metadata, names(terms), replace(shared, effect=ModelTerm()))
    inputs = Inputs(
        metadata=metadata,
        table=table,
        tree=tree,
        distances=distances,
        metrics=metrics,
        sampling_depth=sampling_depth,
        ignore_missing_samples=ignore_missing_samples,
        ignore_missing_features=ignore_missing_features,
    )

    def check(study: Study, kernels: int, to_compute: int) -> list[str]:
        require_free_names(study.distances)
        factors = Factors.of(model, question, study.variables)
        for term in model:
            with suppress(UntestableError):  # which is then that term's own answer
                require_room_for_test(Design.build(*factors.ask(term)), kernels, to_compute, True)
        return sorted(study.variables.ids)

    def list_designs(study: Study) -> list[DesignBuilder]:
        factors = Factors.of(model, question, study.variables)
        return [partial(Design.build, *factors.ask(term)) for term in model]

    with using_threads(threads):
        prepared = prepare(inputs, question, check, list_designs)
        return answer_terms(prepared, Factors.of(model, question, prepared.study.variables))


def _model(
    metadata: pd.DataFrame, terms: tuple[str, ...], question: Question
) -> tuple[list[Product], Question]:
    """The terms with their columns' own names, and the question that adjusts for all of those."""
    if not terms:
        raise InputError("Name at least one term to test.")
    rows = SampleRows.match(metadata, ())
    time = None if question.time is None else str(rows[question.time].name)
    model = [
        tuple(str(rows[name].name) for name in term)
        for term in expand(map(str, terms), rows.__contains__)
    ]
    factors = sorted({name for term in model for name in term} - {time})
    for role, named in (
        ("a covariate", question.covariates),
        ("the grouping", (question.cluster, question.individual)),
    ):
        if both := [n for n in factors if clean_text(n) in map(clean_text, filter(None, named))]:
            raise InputError(
                f"{examples(both)} is both in a term and {role}. Each term is already adjusted for "
                "the others, and differences between clusters or individuals are taken as noise."
            )
    return model, replace(question, time=time, covariates=(*factors, *question.covariates))
