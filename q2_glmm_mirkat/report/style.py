"""The look that all figures share, and saving them."""

import re
import threading
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib
import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap, to_hex
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from ..stats.arrays import Floats
from ..stats.data.columns import Column

WIDTH = 7.2  # inches: a journal's double column
GREY, MUTED, INK, ACCENT = "#b4bac1", "#4a5561", "#1c2530", "#D55E00"
SLANT: dict[str, Any] = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
MANY_POINTS = 3000  # beyond this, points are drawn as an image, to keep the files small

# Okabe and Ito's colour-blind safe palette; marker shapes repeat the distinction for print.
_COLOURS = ["#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#333333"]
_COLOURS += ["#7B3FB8", "#99AA22", "#882255", "#44CCBB", "#8C5A2B", "#222288", "#FF8899"]
_COLOURS += ["#116622", "#BBAAEE", "#E0CC33", "#EE2233", "#888888", "#DD33DD"]
_MARKERS = "o^sDvP"
# Viridis without its palest end, which vanishes on white.
SCALE = ListedColormap(matplotlib.colormaps["viridis"](np.linspace(0, 0.9, 256)))
_FONTS = ["Arial", "Helvetica", "Liberation Sans", "DejaVu Sans"]
_OTHER_SCRIPTS = ["Noto Sans CJK JP", "Arial Unicode MS", "Droid Sans Fallback"]
_SETTINGS = {
    "font.size": 8,
    "axes.titlesize": 8.5,
    "axes.labelsize": 7.5,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.labelpad": 2,
    "axes.titley": 1.0,
    "xtick.labelsize": 7,
    "ytick.labelsize": 7,
    "xtick.major.size": 2.5,
    "ytick.major.size": 2.5,
    "xtick.major.width": 0.6,
    "ytick.major.width": 0.6,
    "axes.titlelocation": "left",
    "legend.frameon": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "q2-glmm-mirkat",
    "pdf.fonttype": 42,
    "text.parse_math": False,  # users' labels may hold dollar signs
    "text.usetex": False,
    "savefig.dpi": 300,
}
_SETTINGS_LOCK = threading.RLock()  # rcParams and warning filters are shared by all threads


def shortened(text: str, limit: int) -> str:
    text = re.sub(r"[\x00-\x1f]", " ", text)  # XML cannot hold control characters
    return text if len(text) <= limit else f"{text[: limit // 2]}…{text[-(limit // 2) + 1 :]}"


def distinct(labels: Iterable[str], limit: int) -> list[str]:
    """Shortened, but never so far that two become one; a number tells apart the longest."""
    labels = list(labels)
    for length in (limit, limit + 8, limit + 16):
        if len(set(short := [shortened(label, length) for label in labels])) == len(labels):
            return short
    return [f"{shortened(label, limit - 4)} [{at}]" for at, label in enumerate(labels, 1)]


def inches(labels: Iterable[str], size: float = 7) -> float:
    """About how wide the longest is. Measuring text would need a first drawing."""
    widths = (
        len(label) + sum(ord(c) > 0x2E7F or c.isupper() for c in label) * 0.45 for label in labels
    )
    return max(widths, default=0) * size / 138


def nth_style(position: int) -> dict[str, Any]:
    return {
        "color": _COLOURS[position % len(_COLOURS)],
        "marker": _MARKERS[position % len(_MARKERS)],
    }


def group_style(groups: Column | None, group: int) -> dict[str, Any]:
    """Ranges of a number take the colours of its scale."""
    if groups is None:
        return {"color": INK, "marker": "o"}
    look = nth_style(group)
    if groups.computed:
        look["color"] = to_hex(SCALE((group + 0.3) / (len(groups.labels or ()) - 0.4)))
    return look


@contextmanager
def settings(keep_user_style: bool = False) -> Iterator[None]:
    """Apply the report style, over matplotlib's defaults or else over the user's settings."""
    installed = {font.name for font in fontManager.ttflist}
    fonts = [font for font in _FONTS + _OTHER_SCRIPTS if font in installed]
    chosen: Any = {**_SETTINGS, "font.family": [*fonts, "sans-serif"]}
    styles = [chosen] if keep_user_style else ["default", chosen]
    with _SETTINGS_LOCK, matplotlib.style.context(styles), warnings.catch_warnings():
        # The SVG holds text as text, so the browser supplies any glyph that these fonts lack.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


def save(draw: Callable[[], Figure], stem: Path, pdf: bool = True) -> None:
    with settings():
        figure = draw()
        figure.savefig(stem.with_suffix(".svg"), metadata={"Date": None})
        if pdf:
            figure.savefig(stem.with_suffix(".pdf"), metadata={"CreationDate": None})


def place(figure: Figure, left: float, bottom: float, width: float, height: float) -> Axes:
    """Axes at a position in inches. Automatic layout would draw every figure a second time."""
    across, up = figure.get_size_inches()
    return figure.add_axes((left / across, bottom / up, width / across, height / up))


def scatter(
    axes: Axes, points: Floats, colour: Column, size: float, alpha: float, scale: Any = None
) -> None:
    """Points coloured by a column; numbers go from end to end of the `scale`."""
    shared: dict[str, Any] = {"alpha": alpha, "rasterized": len(points) > MANY_POINTS, "zorder": 2}
    if colour.labels is None:
        x, y = points.T
        axes.scatter(x, y, size**2, colour.values, cmap=SCALE, norm=scale, linewidths=0, **shared)
        return
    # The largest group goes first, so that it does not bury the others.
    for group in np.argsort(-np.bincount(colour.values.astype(int)), kind="stable").tolist():
        own, look = points[colour.values == group], group_style(colour, group)
        axes.plot(*own.T, linestyle="", markersize=size, mew=0, **look, **shared)


def point_size(count: int) -> float:
    return 1.2 + 3 * float(np.clip(np.sqrt(100 / count), 0.3, 1.2))


def ticks() -> MaxNLocator:
    return MaxNLocator(4, steps=[1, 2, 5, 10], min_n_ticks=3)


def percents(value: float, _: object = None) -> str:
    return f"{100 * value:.3g}%"


def figure_of(axes: Axes) -> Any:
    """matplotlib's annotations allow for axes without one."""
    return axes.figure


def legend(owner: Axes | Figure, entries: Sequence[tuple[Any, str]], **options: Any) -> None:
    """Labels are set afterwards, because matplotlib hides any that starts with an underscore."""
    box = owner.legend([handle for handle, _ in entries], ["x"] * len(entries), **options)
    for text, (_, label) in zip(box.get_texts(), entries):
        text.set_text(label)


def mark(size: float = 5, marker: str = "o", **options: Any) -> Line2D:
    return Line2D([], [], linestyle="", marker=marker, markersize=size, **options)
