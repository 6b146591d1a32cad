"""The files that a report offers."""

import json
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path
from typing import Any

import pandas as pd

from .. import __version__
from ..stats.analysis import Analysis
from ..stats.data.columns import Column
from ..stats.data.metadata import Exclusion
from ..stats.factorial_answers import FactorialAnalysis
from ..stats.followup.ordination import EXPLAINED
from ..stats.power.results import PowerAnalysis
from ..stats.results import AssociationResult

_OVER_TIME = "the distances between groups and from baseline, at each visit"
_DEPTHS = "each sample's sequencing depth or detection limit, by group"
_SPREADS = "each group's mean distance between clusters and within them"


def write_tsv(frame: pd.DataFrame, path: Path) -> None:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""

    def as_text(cell: object) -> object:
        risky = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
        return f"'{cell}" if risky else cell

    text = frame.select_dtypes(exclude="number").columns
    frame.assign(**{name: frame[name].map(as_text) for name in text}).to_csv(
        path, sep="\t", index=False
    )


def write_downloads(analysis: Analysis, folder: Path) -> dict[str, str]:
    """Write the tables, and say what each file holds."""
    result = analysis.result
    tables = _result_tables(result) | {
        "contrast.tsv": (analysis.picture.table.reset_index(), "the points of the lead figure"),
        "coordinates.tsv": (_coordinates(analysis), "the points of each distance's ordination"),
    }
    if analysis.timeline is not None:
        tables["over-time.tsv"] = (analysis.timeline.table.reset_index(), _OVER_TIME)
    if analysis.depths is not None:
        tables["depth.tsv"] = (analysis.depths.table.reset_index(), _DEPTHS)
    if analysis.taxa is not None:
        tables["taxa.tsv"] = (analysis.taxa.reset_index(), "every tested taxon")
    if analysis.features is not None:
        tables["features.tsv"] = (analysis.features.reset_index(), "every tested feature")
    if analysis.amounts is not None:
        amounts, trait = analysis.amounts.rename_axis("id").reset_index(), analysis.design.trait
        amounts.insert(
            1,
            "trait",
            amounts["id"].map(dict(zip(analysis.design.ids, map(trait.text, trait.values)))),
        )
        tables["amounts.tsv"] = (amounts, "how much each individual changes, by distance")
    if analysis.influence is not None:
        tables["influence.tsv"] = (analysis.influence.reset_index(), "p without one cluster")
    if analysis.spreads is not None:
        tables["spread.tsv"] = (analysis.spreads.reset_index(), _SPREADS)
    if analysis.simple_effects is not None:
        tables["simple-effects.tsv"] = (analysis.simple_effects, "the test at each visit")
    return _write(tables, _summary(analysis), folder)


def write_result_downloads(result: AssociationResult, folder: Path) -> dict[str, str]:
    return _write(_result_tables(result), _test_summary(result), folder)


def _result_tables(result: AssociationResult) -> dict[str, tuple[pd.DataFrame, str]]:
    tables = {
        "results.tsv": (result.table.reset_index(), "p-values and effect sizes by distance"),
        "exclusions.tsv": _exclusions(result.exclusions),
    }
    if result.pairwise is not None:
        tables["pairwise.tsv"] = (result.pairwise, "each pair of groups")
    return tables


def write_factorial_downloads(analysis: FactorialAnalysis, folder: Path) -> dict[str, str]:
    tables = {
        "results.tsv": (analysis.table.reset_index(), "every term"),
        "shares.tsv": (
            analysis.shares.rename_axis("source").reset_index(),
            "how variation divides",
        ),
        "exclusions.tsv": _exclusions(analysis.factors.variables.exclusions),
    }
    if len(analysis.simple_effects):
        tables["simple-effects.tsv"] = (analysis.simple_effects, "each level of each interaction")
    pairs = {n: one.pairwise for n, one in analysis.results.items() if one.pairwise is not None}
    if pairs:
        tables["pairwise.tsv"] = (
            pd.concat(pairs, names=["term"]).reset_index(0),
            "each pair of groups",
        )
    kinds = {
        "contrast.tsv": ("the points of each term's figure", lambda term: term.picture),
        "over-time.tsv": (_OVER_TIME, lambda term: term.timeline),
        "depth.tsv": (_DEPTHS, lambda term: term.depths),
        "spread.tsv": (_SPREADS, lambda term: term.spread and term.spread.spreads),
    }
    for file, (description, part) in kinds.items():
        if found := {name: part(term).table for name, term in analysis.terms.items() if part(term)}:
            tables[file] = (pd.concat(found, names=["term"]).reset_index(), description)
    summary = {
        "answer": analysis.answer,
        "terms": _plain(analysis.table),
        "cautions": analysis.cautions,
        "sampling_depth": analysis.depth,
        "random_seed": int(analysis.factors.question.seed),
    }
    return _write(tables, summary, folder)


def write_power_downloads(analysis: PowerAnalysis, folder: Path) -> dict[str, str]:
    tables = {
        "results.tsv": (analysis.table, "each design's power and smallest detectable R²"),
        "smallest.tsv": (analysis.smallest, "the designs that reach 80% and 90%"),
        "curves.tsv": (analysis.curves, "the points of the figure"),
        "exclusions.tsv": _exclusions(analysis.pilot.design.variables.exclusions),
    }
    summary = {
        "answer": analysis.answer,
        "table": [*_plain(analysis.table).values()],
        "smallest": [*_plain(analysis.smallest).values()],
        "effect": _plain(analysis.effect),
        "alpha": analysis.forecast.alpha,
        "cautions": analysis.cautions,
        "sampling_depth": analysis.depth,
    }
    return _write(tables, summary, folder)


def _write(
    tables: dict[str, tuple[pd.DataFrame, str]], summary: dict[str, Any], folder: Path
) -> dict[str, str]:
    for name, (frame, _) in tables.items():
        write_tsv(frame, folder / name)
    text = json.dumps({**summary, "version": __version__}, indent=2)
    (folder / "results.json").write_text(text, encoding="utf-8")
    described = {name: description for name, (_, description) in tables.items()}
    return {"results.json": "the result, for programs", **described}


def _exclusions(exclusions: Iterable[Exclusion]) -> tuple[pd.DataFrame, str]:
    rows = [(one.kind, one.id, one.explanation) for one in exclusions]
    return pd.DataFrame(rows, columns=["kind", "id", "reason"]), "what was left out, and why"


def _coordinates(analysis: Analysis) -> pd.DataFrame:
    points, variables = analysis.points, analysis.design.variables
    described: dict[str, Column | None] = {"trait": points.colour}
    if len(points.ids) == len(variables.ids):  # and not their clusters' averages
        groupings = [*filter(None, [variables.stratum, variables.cluster, variables.individual])]
        described |= dict(zip(("cluster", "individual"), groupings))
        described |= {"time": variables.time, "event": variables.event}
    cells = {name: column.cells for name, column in described.items() if column is not None}
    frames = []
    for name, ordination in analysis.ordinations.items():
        frame = ordination.coordinates.reset_index()
        frame.insert(1, "distance", name)
        frames.append(frame.assign(**dict(zip(EXPLAINED, ordination.explained)), **cells))
    return pd.concat(frames)


def _summary(analysis: Analysis) -> dict[str, object]:
    result = analysis.result
    claims = {"amount": analysis.amount, "direction": analysis.direction}
    claims |= {"dispersion": analysis.dispersion, "fold_change": analysis.fold_change}
    return {
        **_test_summary(result),
        **{name: claim and _test_summary(claim) for name, claim in claims.items()},
        "unit": result.setting.cluster,
        "p_by_individual": result.by_individual and result.by_individual.p_value,
        "cautions": result.cautions,
        "family": result.family,
        "effect": result.effect,
        "n_samples": result.n_samples,
        "n_clusters": result.n_clusters,
        "sampling_depth": analysis.depth,
        "random_seed": result.setting.seed,
        "null_models": [asdict(model) for model in result.null_models],
    }


def _test_summary(result: AssociationResult) -> dict[str, object]:
    return {
        "p_value": result.p_value,
        "p_values": result.p_values.to_dict(),
        "method": result.method,
        "r_squared": result.r_squared.to_dict(),
        "effect_sizes": _plain(result.effect_sizes),
        "answer": result.answer,
        "draws": result.draws,
        "exact": result.exact,
        "smallest_p": result.smallest_p,
        "retests": {retest.column: retest.p_value for retest in result.retests},
        "fails_with": result.overturned_by and result.overturned_by.column,
    }


def _plain(frame: pd.DataFrame) -> dict[str, Any]:
    """By row, with None for NaN, which JSON lacks."""
    return frame.astype(object).where(frame.notna(), None).to_dict("index")
