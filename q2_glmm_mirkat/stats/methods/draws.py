"""Evaluating many quadratic forms on the same random draws, in bounded memory."""

from collections.abc import Callable, Sequence

import numpy as np

from ..arrays import Floats, Ints, spans
from ..compute import compiled, parallel_map, thread_count

BATCH = 512  # fixed, so that the draws do not depend on the number of threads
_FORM_BYTES = 6e8


def batches(draws: int) -> list[slice]:
    return spans(draws, BATCH)


def batch_random(seed: int, batch: slice) -> np.random.Generator:
    """Each batch has its own stream, so any thread can make it, and make it again."""
    return np.random.default_rng([seed, batch.start])


def groups_that_fit(forms: int, size: int) -> list[slice]:
    """Which size x size matrices to hold at once; the draws are made again for each group."""
    return spans(forms, int(_FORM_BYTES // (12 * size**2)))


def draws_memory(forms: int, size: int, vectors: int) -> float:
    """In numbers: each matrix held at once, its packed half, and every thread's batch of draws."""
    held = groups_that_fit(forms, size)[0].stop
    return 1.5 * held * size**2 + thread_count() * BATCH * size * (vectors + 3)


def quadratic_forms(
    matrices: Sequence[Floats], vectors: Callable[[slice], list[Floats]], draws: int
) -> Floats:
    """v' M v for each symmetric matrix (rows) and draw (columns).

    `vectors(batch)` gives one or more arrays with a draw in each column; their forms are added.
    """
    size, count = len(matrices[0]), len(matrices)
    # Symmetry halves the work: each panel of rows stops at the diagonal, and counts twice what
    # lies before it. The matrices' panels are stacked into one product.
    panels = spans(size, min(256, max(16, size // 64 * 8)))
    stops = np.array([0, *(rows.stop for rows in panels)])
    packed = np.empty(count * (np.diff(stops) * stops[1:]).sum())
    start = 0
    for rows in panels:
        for matrix in matrices:
            source = matrix[rows, : rows.stop]
            panel = packed[start : start + source.size].reshape(source.shape)
            start += source.size
            panel[:] = source
            panel[:, : rows.start] *= 2
    values = np.zeros((count, draws))

    def evaluate(batch: slice) -> None:
        for drawn in vectors(batch):
            values[:, batch] += _forms(packed, stops, count, np.ascontiguousarray(drawn))

    parallel_map(evaluate, batches(draws), count * size**2 * draws / 8, "Resampling")
    return values


@compiled
def _forms(packed: Floats, stops: Ints, count: int, drawn: Floats) -> Floats:
    """One call for a whole batch, so that threads seldom wait for the interpreter."""
    width = drawn.shape[1]
    values, scratch = np.zeros((count, width)), np.empty((count * stops[1], width))
    start = 0
    for panel in range(1, len(stops)):
        first, stop = stops[panel - 1], stops[panel]
        height = stop - first
        end = start + count * height * stop
        products = scratch[: count * height]
        np.dot(packed[start:end].reshape(count * height, stop), drawn[:stop], products)
        start = end
        for form in range(count):
            for row in range(height):
                for draw in range(width):
                    values[form, draw] += (
                        products[form * height + row, draw] * drawn[first + row, draw]
                    )
    return values
