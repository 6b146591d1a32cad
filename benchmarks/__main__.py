import argparse
import multiprocessing
import re
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import pandas as pd

from tools.page_sections import markdown, rewrite, section

from . import features, interfaces, peers, scale
from .timing import measure

COLUMNS = {
    "peers": ["Work", "Time", "Peer", "Its time", "Speed-up", "Target", "Agreement", "Peak GB"],
    "qiime": ["Work", "Time", "Compared with", "Its time", "Ratio", "Target", "Peak GB"],
    "features": ["Work", "Library", "Artifact API", "`qiime`"],
    "scale": ["Work", "Time", "Peak GB", "Target"],
    "growth": ["Work", "Time", "Peak GB"],
    "awkward": ["Work", "Time", "Peak GB"],
}


def cells(row):
    def clock(seconds):
        return f"{1000 * seconds:.0f} ms" if seconds < 1 else f"{seconds:.1f} s"

    compared = row.peer_seconds is not None
    speed_up = row.peer_seconds / row.seconds if compared else 0
    return {
        "Work": row.work,
        "Time": clock(row.seconds),
        "Peer": row.peer,
        "Compared with": row.peer,
        "Its time": clock(row.peer_seconds) if compared else "not installed" if row.peer else "",
        "Speed-up": f"{speed_up:.{0 if speed_up >= 10 else 1}f}x" if compared else "",
        "Ratio": f"{1 / speed_up:.1f}x" if compared else "",
        "Target": row.target + (" **missed**" if row.met is not None and not row.met else ""),
        "Agreement": row.agreement,
        "Peak GB": f"{row.gigabytes:.1f}",
        **{column: clock(seconds) for column, seconds in row.times.items()},
    }


def updated(name, rows):
    """A table of the page, keeping the rows that were not measured again beside their peer."""
    columns = COLUMNS[name]
    old = [line[2:-2].split(" | ") for line in section("benchmarks.md", name).splitlines()[2:]]
    new = [[cells(row)[column] for column in columns] for row in rows if row.section == name]
    merged = {}
    for line in old + new:
        key = (line[0], line[2] if name == "peers" else "")
        if key not in merged or "not installed" not in line:
            merged[key] = line
    return markdown(pd.DataFrame(merged.values(), columns=columns))


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks")
    parser.add_argument("--studies", type=Path, help="a folder of the public studies")
    parser.add_argument("--rscript", default="Rscript", help="an R that has the peers installed")
    parser.add_argument("--only", default="", help="a pattern for the cases to run")
    parser.add_argument("--write", action="store_true", help="update docs/benchmarks.md")
    options = parser.parse_args()
    options.studies = options.studies and options.studies.resolve()
    rows = []
    modules = (peers, interfaces, features, scale)
    for case in (case for module in modules for case in module.cases(options)):
        if re.search(options.only, repr(case)):
            # A fresh process for each, so that peak memory is that case's own.
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
                for row in pool.submit(measure, case, options).result():
                    print(*map(cells(row).get, COLUMNS[row.section]), sep=" | ", flush=True)
                    rows.append(row)
    if options.write:
        rewrite("benchmarks.md", {name: updated(name, rows) for name in COLUMNS})


if __name__ == "__main__":
    main()
