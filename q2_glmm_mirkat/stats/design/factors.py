"""A factorial model's columns, read once, and the question that each of its terms asks."""

from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Floats, crossed, independent_columns
from ..data.columns import Column
from .effects.effect import factor_columns
from .effects.term import ModelTerm, Product
from .families import CATEGORICAL, GAUSSIAN, choose_family
from .formula import interactions
from .question import Question
from .terms import covariate_term, time_term
from .variables import Variables


@dataclass(frozen=True)
class Factors:
    terms: list[Product]
    question: Question  # with no trait, and every factor but time among its covariates
    variables: Variables

    @classmethod
    def of(cls, terms: list[Product], question: Question, variables: Variables) -> "Factors":
        """A factor is groups or numbers as it would be as a trait, in whichever term it is."""
        names = {name for term in terms for name in term}

        def read(column: Column) -> Column:
            if column.name not in names:
                return column
            column = choose_family(replace(variables, trait=column), question)[1]
            return column if column.labels else replace(column, computed=True)  # so never codes

        return cls(
            terms, question, replace(variables, covariates=tuple(map(read, variables.covariates)))
        )

    @property
    def labelled(self) -> list[str]:
        names = {name for term in self.terms for name in term}
        return [c.name for c in self.variables.covariates if c.name in names and c.labels]

    @property
    def basis(self) -> Floats:
        """Orthonormal, of the whole model."""
        variables, time = self.variables, self.variables.time
        terms = [*([time_term(time)] if time else []), *map(covariate_term, variables.covariates)]
        columns = [np.ones(len(variables.ids)), *(term.matrix for term in terms)]
        for names in interactions(self.terms):
            columns.append(crossed(*(factor_columns(variables, name) for name in names)))
        return independent_columns(np.column_stack(columns))[0]

    def ask(self, term: Product) -> tuple[Variables, Question]:
        """However the term is written, the same factor stands as the trait."""
        time, variables = self.question.time, self.variables
        lead, *others = sorted(term, key=lambda n: (n == time, n not in self.labelled, n))
        trait = variables.named(lead)
        covariates = tuple(column for column in variables.covariates if column.name != lead)
        products = tuple(names for names in interactions(self.terms) if not set(term) <= set(names))
        question = replace(
            self.question,
            trait=lead,
            covariates=tuple(column.name for column in covariates),
            family=None if lead == time else CATEGORICAL if trait.labels else GAUSSIAN,
            effect=ModelTerm(term, tuple(others), products),
        )
        return replace(variables, trait=trait, covariates=covariates), question
