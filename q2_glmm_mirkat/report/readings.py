"""How each metadata column was understood."""

import numpy as np

from ..stats.changes.visits import Visits
from ..stats.data.columns import Column
from ..stats.design.design import Design
from ..stats.design.factors import Factors
from ..stats.design.variables import Variables


def readings_of(design: Design, visits: Visits | None) -> list[tuple[str, str, str]]:
    """Each column's name, role, and how it was understood."""
    variables = design.variables
    readings = [(design.trait.name, f"trait ({design.family.name})", values_in_words(design.trait))]
    if variables.event is not None:
        events = f"{variables.event.values.sum():,.0f} events"
        readings.append((variables.event.name, "event", events))
    readings += grouping_readings(variables)
    if visits is not None:
        time = visits.time.take(np.arange(len(visits.samples)))
        readings.append((time.name, "time", values_in_words(time)))
    if variables.time is not None:
        use = "not adjusted for"
        if design.question.adjusts_for_time:
            use = f"adjusted for as {design.fixed.terms[0].reading}"
        readings.append((variables.time.name, "time", f"{values_in_words(variables.time)}; {use}"))
    return readings + [(c.name, "covariate", values_in_words(c)) for c in variables.covariates]


def values_in_words(column: Column) -> str:
    low, high = column.distinct[[0, -1]]
    if column.dates:
        return f"dates from {column.text(low)} to {column.text(high)}, counted in days"
    if column.durations:
        return f"durations from {column.text(low)} to {column.text(high)}"
    if column.labels is None:
        return f"numbers from {low:.6g} to {high:.6g}"
    sizes = (f"{label} ({(column.values == at).sum():,})" for at, label in enumerate(column.labels))
    order = "" if column.times is None else " in time order"
    return f"{len(column.labels)} labels{order}: {', '.join(sizes)}"


def grouping_readings(variables: Variables) -> list[tuple[str, str, str]]:
    named = filter(None, [variables.stratum, variables.cluster, variables.individual])
    roles = zip(named, ("cluster", "individual"))
    return [(column.name, role, f"{len(column.distinct):,} IDs") for column, role in roles]


def factor_readings(factors: Factors) -> list[tuple[str, str, str]]:
    variables, tested = factors.variables, {name for term in factors.terms for name in term}
    columns = [*variables.covariates, *filter(None, [variables.time])]
    roles = {column.name: "factor" if column.name in tested else "covariate" for column in columns}
    if variables.time is not None:
        roles[variables.time.name] = "time"
    readings = [(column.name, roles[column.name], values_in_words(column)) for column in columns]
    return readings + grouping_readings(variables)
