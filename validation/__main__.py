import argparse
import os
import re
import sys
from pathlib import Path

from . import page, runner
from .experiment import STUDIES
from .peers import RSCRIPT


def main():
    parser = argparse.ArgumentParser(prog="python -m validation")
    parser.add_argument("--replicates", type=int, default=2000, help="for each true null")
    parser.add_argument("--seed", type=int, default=0, help="another seed adds fresh replicates")
    parser.add_argument("--only", default="", help="a pattern for the experiments to run")
    parser.add_argument("--studies", help="the folder of public studies")
    parser.add_argument("--rscript", help="an Rscript that has vegan, and perhaps LDM")
    parser.add_argument("--processes", type=int, default=2)
    parser.add_argument("--runs", type=Path, default=Path(__file__).with_name("runs"))
    parser.add_argument("--write", action="store_true", help="update docs/validation.md")
    options = parser.parse_args()
    if options.studies:
        os.environ[STUDIES] = options.studies
    if options.rscript:
        os.environ[RSCRIPT] = options.rscript
    # The papers' community differs with and without the public studies, so their runs stay apart.
    folder = options.runs / ("public" if options.studies else "synthetic")
    keys = [key for key in runner.experiments() if re.search(options.only, key)]
    runner.run(keys, options.replicates, options.seed, folder, options.processes)
    rows = runner.load(folder)
    if options.write:  # part of a suite must not replace a table made from all of it
        rows = rows[~rows["suite"].isin(runner.unfinished_suites(options.replicates, folder))]
    sections = page.sections(rows)
    print(*sections.values(), sep="\n\n")
    if options.write:
        page.write(rows, sections)
    return "\n".join(page.failures(rows)) or 0


if __name__ == "__main__":
    sys.exit(main())
