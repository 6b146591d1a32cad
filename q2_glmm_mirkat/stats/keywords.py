"""Arguments that may be one item or several."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from .errors import InputError


def listed(items: Any) -> tuple[Any, ...]:
    """None, one item or several."""
    if items is None:
        return ()
    return (items,) if np.isscalar(items) else tuple(items)


def names(columns: str | Iterable[str] | None) -> tuple[str, ...]:
    """None, one name or several, without repeats."""
    holds_values = isinstance(columns, pd.Series) and not all(isinstance(c, str) for c in columns)
    given = (columns,) if holds_values else listed(columns)
    for name in given:
        require_column_names(**{"Each covariate or trait": name})
    return tuple(dict.fromkeys(given))


def require_column_names(**roles: object) -> None:
    for role, name in roles.items():
        if not (name is None or np.isscalar(name)):
            raise InputError(
                f"{role} must be the name of a metadata column, not a {type(name).__name__}. "
                "Add the values to the metadata, and give their column's name."
            )
