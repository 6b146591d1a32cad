"""PERMANOVA as vegan and LDM run it, on Bray-Curtis. Both are installed by hand, or skipped."""

import os
import subprocess
import zlib
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

RSCRIPT = "GLMM_MIRKAT_RSCRIPT"  # an environment variable, so that worker processes see it


@cache
def _session():
    script = Path(__file__).with_name("peers.R")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    return subprocess.Popen([os.environ[RSCRIPT], script], **pipes)


def tests(name, microbiome, columns, question):
    """Whole clusters are permuted for a fixed trait, and samples within clusters otherwise."""
    if not os.environ.get(RSCRIPT) or "event" in question or question.get("effect") == "trajectory":
        return
    rows = microbiome.metadata.assign(**columns)
    model = pd.DataFrame({"subject": "s" + rows["subject"].astype(str)})
    for role in ("time", "covariates"):
        if role in question:
            model[role] = rows[question[role]]
    codes = rows["y"].dtype != float and rows["y"].nunique() <= 6 and "family" not in question
    model["y"] = "g" + rows["y"].astype(str) if codes else rows["y"]
    fixed = (model.groupby("subject")["y"].nunique() == 1).all()
    terms = [*([] if fixed else ["subject"]), *model.columns.drop("subject")]
    scheme = (None, "subject") if fixed else ("subject", None)
    yield from _ask(name, microbiome.distances["braycurtis"], model, terms, *scheme, "vegan LDM")


def vegan(name, distances, model, terms, blocks, plots):
    """The last term, after the others. Whole plots, or else samples, are permuted within blocks."""
    if os.environ.get(RSCRIPT):
        yield from _ask(name, distances, model, terms, blocks, plots, "vegan")


def _ask(name, distances, model, terms, blocks, plots, peers):
    session, condensed = _session(), distances.filter(model.index).condensed_form()
    header = [len(model), " ".join(terms), blocks or "", plots or "", peers]
    rows = model.to_csv(index=False).strip()
    # From the study, so that it does not matter which process answers, or in what order.
    seed = zlib.crc32(rows.encode() + condensed.round(6).tobytes()) // 2
    lines = [seed, *header, rows, " ".join(map(str, condensed))]
    print(*lines, sep="\n", file=session.stdin, flush=True)
    for peer, text in zip(peers.split(), session.stdout.readline().split()):
        if text != "absent":
            yield name, peer, {"adaptive": np.nan if text == "NA" else float(text)}
