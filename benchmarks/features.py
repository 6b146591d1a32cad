"""Each feature through each interface, on one study of 300 samples."""

import tempfile
from functools import partial
from itertools import chain

import numpy as np
import pandas as pd

from q2_glmm_mirkat import stats
from q2_glmm_mirkat.plugin.actions.views import LIBRARY_NAMES

from .inputs import sparse_study
from .interfaces import INPUTS, artifacts, save
from .timing import Row, best, command

CLUSTERED = {"cluster_column": "subject", "covariates": ["x1"]}
ARMS, TRAIT = {"trait_column": "arm", **CLUSTERED}, {"trait_column": "trait", **CLUSTERED}
TRAITS = [f"m{number}" for number in range(200)]
FEATURES = {  # the action, and its parameters
    "A measured trait": ("adaptive_test", TRAIT),
    "Ranks": ("adaptive_test", TRAIT | {"family": "rank"}),
    "Two groups, with their spread": ("adaptive_test", ARMS),
    "The same by `randomization`": ("adaptive_test", ARMS | {"method": "randomization"}),
    "A trajectory": ("adaptive_test", ARMS | {"effect": "trajectory"}),
    "The factorial `arm*time`": ("factorial_test", CLUSTERED | {"terms": ["arm*time"]}),
    "A test of change": ("change_test", {"trait_column": "arm", "individual_id_column": "subject"}),
    "A power analysis": ("power_analysis", TRAIT),
    "A scan of 200 traits": ("scan", CLUSTERED | {"trait_columns": TRAITS}),
}


def feature(options, work):
    import qiime2
    from qiime2.plugins.glmm_mirkat import actions

    table, tree, metadata = sparse_study(100, 3, 2000, 200)
    action, parameters = FEATURES[work]
    parameters = parameters | {"state_column": "time"}
    if action == "scan":
        metadata = metadata.join(
            pd.DataFrame(np.random.default_rng(0).normal(size=(300, 200)), metadata.index, TRAITS)
        )
    names = LIBRARY_NAMES | {"trait_columns": "traits"}
    keywords = {names.get(name, name): value for name, value in parameters.items()}
    function = getattr(stats, action.replace("adaptive_test", "analyze"))
    library = partial(function, table=table, tree=tree, metadata=metadata, **keywords)
    inputs = {"metadata": qiime2.Metadata(metadata), **artifacts(table, tree)}
    api = partial(getattr(actions, action), **inputs, **parameters)
    typed = ([f"--p-{name.replace('_', '-')}", *np.atleast_1d(v)] for name, v in parameters.items())
    arguments = ["qiime", "glmm-mirkat", action.replace("_", "-"), *INPUTS.split(), *chain(*typed)]
    times = {"Artifact API": best(api, 1)[0]}
    with tempfile.TemporaryDirectory() as folder:
        save(folder, table, tree, metadata)
        times["`qiime`"] = command(*arguments, "--output-dir", "out", cwd=folder)[0]
    # A power analysis works out its forecasts only when they are shown.
    times["Library"] = best(lambda: repr(library()), 1)[0]
    yield Row("features", work, times["Library"], times=times)


def cases(options):
    return (partial(feature, work=work) for work in FEATURES)
