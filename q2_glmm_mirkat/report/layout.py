"""Panels, each of which can be drawn alone, and figures made of them with one key."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from string import ascii_uppercase
from typing import Any

from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure

from ..stats.data.columns import Column
from . import style

_ROW, _BAR, _HANDLE = 0.15, 0.5, 0.4  # inches: a line of the key, a colour bar, a line's symbol


@dataclass(frozen=True)
class Key:
    title: str = ""
    entries: tuple[tuple[Any, str], ...] = ()
    scale: Normalize | None = None

    @classmethod
    def of(cls, colour: Column | None, sizes: Sequence[int] = ()) -> "Key":
        if colour is None:
            return cls()
        title = style.shortened(colour.name, 60)
        if colour.labels is None:
            return cls(title, scale=Normalize(colour.values.min(), colour.values.max()))
        labels = style.distinct(colour.labels, 56)
        labels = [f"{label} (n = {size:,})" for label, size in zip(labels, sizes)] or labels
        marks = (style.mark(mew=0, **style.group_style(colour, at)) for at in range(len(labels)))
        return cls(title, tuple(zip(marks, labels)))

    def adding(self, *entries: tuple[Any, str]) -> "Key":
        return Key(self.title, (*self.entries, *entries), self.scale)


@dataclass(frozen=True)
class Panel:
    """Its size, and its margins for titles and labels, are in inches."""

    draw: Callable[[Axes], None]
    key: Key = Key()
    width: float = 1.78
    height: float = 1.65
    left: float = 0.52
    right: float = 0.1
    bottom: float = 0.42
    top: float = 0.42

    @property
    def across(self) -> float:
        return self.left + self.width + self.right


def compose(panels: Sequence[Panel], columns: int | None = None) -> Figure:
    """In rows, above the longest of their keys."""
    columns = columns or len(panels)
    rows = [panels[start : start + columns] for start in range(0, len(panels), columns)]
    key = max((panel.key for panel in panels), key=lambda one: (len(one.entries), bool(one.scale)))
    entry = style.inches(label for _, label in key.entries) + _HANDLE
    width = max(*(sum(panel.across for panel in row) for row in rows), entry + 0.2)
    if len(key.entries) > 8:
        width = max(width, min(2 * entry + 0.2, style.WIDTH))
    across = max(1, min(int((width - 0.2) // entry), len(key.entries)))
    lines = -(-len(key.entries) // across) + bool(key.entries and key.title and not key.scale)
    footer = _ROW * lines + (_BAR if key.scale else 0) + (0.1 if key.entries else 0)
    heights = [max(p.top + p.height for p in row) + max(p.bottom for p in row) for row in rows]
    figure = Figure(figsize=(width, sum(heights) + footer))
    letters, y = iter(ascii_uppercase), sum(heights) + footer
    for row, height in zip(rows, heights):
        x, y = 0.0, y - height
        base = y + max(panel.bottom for panel in row)
        tallest = max(panel.height for panel in row)
        for panel in row:
            axes = style.place(
                figure, x + panel.left, base + tallest - panel.height, panel.width, panel.height
            )
            panel.draw(axes)
            if len(panels) > 1:
                corner = ((x + 0.04) / width, (y + height - 0.06) / figure.get_figheight())
                figure.text(*corner, next(letters), va="top", fontweight="bold", fontsize=10)
            x += panel.across
    _draw_key(figure, key, footer, across)
    return figure


def _draw_key(figure: Figure, key: Key, footer: float, across: int) -> None:
    if key.scale:
        _draw_bar(style.place(figure, 0.52, footer - 0.27, 1.78, 0.09), key, "horizontal")
        footer -= _BAR
    if key.entries:
        corner = (0.1 / figure.get_figwidth(), footer / figure.get_figheight())
        _draw_entries(figure, key, bbox_to_anchor=corner, ncol=across)


def _draw_bar(bar: Axes, key: Key, orientation: str) -> None:
    colours = ScalarMappable(key.scale, style.SCALE)
    style.figure_of(bar).colorbar(colours, cax=bar, orientation=orientation, ticks=style.ticks())
    if orientation == "vertical":
        bar.set_ylabel(key.title)
    else:
        bar.set_title(key.title, fontsize=7.5, pad=3)


def _draw_entries(owner: Axes | Figure, key: Key, **place: Any) -> None:
    title = {} if key.scale or not key.title else {"title": key.title, "title_fontsize": 7.5}
    spacing = {"handlelength": 1.4, "handletextpad": 0.5, "columnspacing": 1, "labelspacing": 0.45}
    look = {"loc": "upper left", "alignment": "left", "fontsize": 7, "borderaxespad": 0}
    style.legend(owner, key.entries, **title, **spacing, **look, **place)


def draw_on(panel: Panel, axes: Axes) -> Axes:
    """On a user's axes, with the key to their right."""
    panel.draw(axes)
    if panel.key.scale:
        _draw_bar(axes.inset_axes((1.04, 0, 0.04, 0.45)), panel.key, "vertical")
    if panel.key.entries:
        _draw_entries(axes, panel.key, bbox_to_anchor=(1.02, 1))
    return axes


@dataclass
class Figures:
    """Those of one page. `saved` has, by figure, the files of its panels."""

    folder: Path
    saved: dict[str, list[str]] = field(default_factory=dict)

    def add(
        self, name: str, panels: Sequence[Panel], columns: int | None = None, alone: bool = True
    ) -> None:
        if not panels:
            return
        style.save(partial(compose, panels, columns), self.folder / name)
        self.saved[name] = []
        for letter, panel in zip(ascii_uppercase, panels if alone and len(panels) > 1 else ()):
            self.saved[name].append(f"{name}-{letter}")
            style.save(partial(compose, [panel]), self.folder / f"{name}-{letter}", pdf=False)


def titled(axes: Axes, title: str, subtitle: str = "") -> None:
    room = axes.bbox.width / style.figure_of(axes).dpi + 0.08
    size = float(min(8.5, max(6, 8.5 * room / (1.1 * style.inches([title], 8.5) or 1))))
    axes.set_title(title, fontweight="bold", fontsize=size, pad=14 if subtitle else 6)
    if subtitle:
        axes.annotate(
            subtitle, (0, 1), (0, 4), "axes fraction", "offset points", color=style.MUTED, size=7
        )
