"""One estimate of the memory that a test needs, so that it can be refused before any work."""

from .compute import thread_count
from .design.design import Design
from .distances.symmetric import bytes_for
from .memory import require_memory
from .methods import signflip


def require_room_for_test(
    design: Design, kernels: int, to_compute: int = 0, followed_up: bool = False
) -> None:
    """`to_compute` is the bytes of the distance matrices that do not exist yet."""
    rows, draws, method = len(design.ids), design.question.permutations, design.method
    terms, columns = design.question.effect.size(design)
    stages = [method.memory(design, kernels)]
    if followed_up and method.follows_up:
        stages.append(signflip.METHOD.memory(design, kernels))
    if followed_up:
        stages.append((1 + thread_count()) * design.units.count**2)  # for effect sizes
    if to_compute:
        stages.append(bytes_for(rows) / 8)  # the distances' working space
    throughout = draws * (3 * kernels + 4) + 4 * rows * (terms + columns)
    require_memory(
        to_compute + 8 * (throughout + max(stages)),
        f"Testing {rows:,} {design.variables.row_noun}s in {design.units.count:,} clusters, with "
        f"{terms:,} model terms and {draws:,} draws,",
    )
