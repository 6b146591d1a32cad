"""Running experiments in seeded chunks that are saved, so that a run can be resumed."""

import math
import zlib
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from importlib import import_module

import numpy as np
import pandas as pd
from tqdm import tqdm

from q2_glmm_mirkat.stats.compute import using_threads

from .experiment import CHUNK

TRIALS_PER_WORLD = 5
MODULES = [
    *("ordinary", "effects", "koh", "plantinga", "real_microbiomes", "rare_traits", "changes"),
    *("inputs", "forgotten", "small", "real_effects", "factorial", "spread", "intervals"),
    *("forecasts", "time_structure", "depth"),
]


def experiments():
    modules = (import_module(f".{name}", __package__) for name in MODULES)
    return {f"{e.suite}/{e.name}": e for module in modules for e in module.experiments()}


def run_chunk(key, chunk, seed, trials=None):
    experiment = experiments()[key]
    random = np.random.default_rng([seed, zlib.crc32(key.encode()), chunk])
    rows = []
    with using_threads(1):
        for trial in range(trials or experiment.chunk):
            if trial % TRIALS_PER_WORLD == 0:
                world = experiment.world(random)
            for design, method, p_values in experiment.trial(world, random):
                refused = np.isnan(p_values.get("adaptive", 0))
                rows.append({"design": design, "method": method, "refused": refused, **p_values})
    return pd.DataFrame(rows).assign(suite=experiment.suite)


def run(keys, replicates, seed, folder, processes):
    """Compute the chunks that `folder` lacks."""
    tasks = _lacking(keys, replicates, seed, folder)
    with ProcessPoolExecutor(processes) as pool:
        list(tqdm(pool.map(partial(_save, folder=folder, seed=seed), tasks), total=len(tasks)))


def load(folder):
    return pd.concat(map(pd.read_csv, sorted(folder.glob("*/*/*.csv"))), ignore_index=True)


def unfinished_suites(replicates, folder):
    """Those that lack a chunk of the first seed; other seeds only add to it."""
    known = experiments()
    return {known[key].suite for key, _ in _lacking(known, replicates, 0, folder)}


def _lacking(keys, replicates, seed, folder):
    known = experiments()
    return [
        (key, chunk)
        for chunk in range(math.ceil(replicates / CHUNK))
        for key in keys
        if chunk < known[key].share * replicates / CHUNK
        and not _path(folder, key, chunk, seed).exists()
    ]


def _path(folder, key, chunk, seed):
    return folder / key / f"seed{seed}-{chunk:04d}.csv"


def _save(task, folder, seed):
    path = _path(folder, *task, seed)
    path.parent.mkdir(parents=True, exist_ok=True)
    unfinished = path.with_suffix(".part")
    run_chunk(*task, seed).to_csv(unfinished, index=False)
    unfinished.rename(path)
