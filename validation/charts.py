"""The two figures of docs/validation.md."""

import numpy as np
from matplotlib.figure import Figure

from q2_glmm_mirkat.report.style import nth_style
from q2_glmm_mirkat.stats.distances.catalogue import measure_of
from tools.page_sections import DOCS


def draw_sizes(rates):
    rates = rates.dropna().sort_values("published")
    rates = rates[rates["published"] > 6.5]
    figure = Figure(figsize=(7.5, 1.2 + 0.24 * len(rates)), layout="constrained")
    axes = figure.subplots()
    axes.axvline(5, color="grey", linewidth=0.8)
    for group, method in enumerate(("default", "published")):
        axes.plot(rates[method], rates.index, linestyle="", label=method, **nth_style(group))
    axes.set(xlabel="true nulls rejected at 0.05 (%)", xticks=[0, 5, 20, 40, 60, 80, 100])
    axes.legend(loc="lower right", frameon=False)
    figure.savefig(DOCS / "images" / "false-positives.png", dpi=110)


def draw_power(tables):
    figure = Figure(figsize=(8.5, 3.2), layout="constrained")
    for axes, (method, table) in zip(figure.subplots(1, 2, sharey=True), tables.items()):
        for at, name in enumerate(table):
            colour = "black" if name == "adaptive" else nth_style(at)["color"]
            places = np.arange(len(table)) + (at - 3) * 0.12
            axes.bar(places, table[name], 0.12, color=colour, label=measure_of(name).title)
        axes.set(title=method, xticks=range(len(table)), xticklabels=table.index)
        axes.set(xlabel="associated features")
    figure.axes[0].set_ylabel("power (%)")
    figure.axes[0].legend(frameon=False, fontsize=8)
    figure.savefig(DOCS / "images" / "power.png", dpi=110)
