"""Rendering a page, with users' text escaped."""

import math
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from .. import __version__
from ..stats.errors import counted
from ..stats.methods.pvalues import SIGNIFICANCE
from ..stats.wording import format_p, format_share, in_words


def _fold_change(row: Any) -> str:
    if math.isnan(row.low):
        return ""
    return f"{row.log2_fold_change:.2f} ({row.low:.2f} to {row.high:.2f})"


def render(template: str, folder: Path, **context: object) -> None:
    environment = Environment(
        loader=PackageLoader("q2_glmm_mirkat.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        p=lambda value: "" if math.isnan(value) else format_p(value),
        percent=lambda value: "" if math.isnan(value) else format_share(value),
        number=lambda value, digits=4: "" if math.isnan(value) else f"{value:.{digits}g}",
        in_words=in_words,
        whole=lambda value: "" if math.isnan(value) else f"{value:,.0f}",
        share=lambda value: (
            f"{100 * value:.2g}%" if value >= 1e-5 else "0%" if value == 0 else "<0.001%"
        ),
        chance=lambda value: ">99%" if value > 0.995 else f"{value:.0%}",
        fold_change=_fold_change,
        counted=counted,
    )
    page = environment.get_template(template).render(
        version=__version__, significance=SIGNIFICANCE, **context
    )
    (folder / "index.html").write_text(page, encoding="utf-8")
