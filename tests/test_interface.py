"""The library's help, and its agreement with the actions."""

import doctest
import inspect
import pickle
import re
from unittest.mock import MagicMock, sentinel

import numpy as np
import pytest
import qiime2

from q2_glmm_mirkat import options, stats
from q2_glmm_mirkat.plugin.actions import association, changes, power, scan, simulation, views
from q2_glmm_mirkat.report.citations import CITATIONS
from q2_glmm_mirkat.stats.design.effects import EFFECTS
from q2_glmm_mirkat.stats.design.families import FAMILIES
from q2_glmm_mirkat.stats.distances.catalogue import DISTANCES
from q2_glmm_mirkat.stats.methods import METHODS

from .conftest import ask, random_study

FUNCTIONS = [
    *filter(inspect.isfunction, (getattr(stats, name) for name in stats.__all__)),
    stats.Community.synthetic,
    stats.Community.estimated,
]
ACTIONS = {
    association.adaptive_test: "analyze",
    association.kernel_test: "analyze",
    association.factorial_test: "factorial_test",
    power.power_analysis: "power_analysis",
    changes.change_test: "change_test",
    changes.paired_dissimilarity: "change_distance",
    changes.longitudinal_dissimilarity: "change_distance",
    changes.feature_changes: "feature_changes",
    changes.individual_metadata: "individual_metadata",
    scan.scan_partition: "scan",
    simulation.simulate: "simulate",
}
# The arguments that an action turns into others.
CONVERTED = {"output_dir", "metadata", "distance_matrices", "distance_matrix", "labels", "label"}
CONVERTED |= {"traits", "trait_columns", "partitions", "partition", "where"}
CONVERTED |= {"reference_table", "reference_phylogeny", "features"}


def defaults(function):
    return {name: one.default for name, one in inspect.signature(function).parameters.items()}


@pytest.mark.parametrize("function", FUNCTIONS, ids=lambda function: function.__name__)
def test_help_describes_everything_and_its_example_runs(function):
    text, parameters = inspect.getdoc(function), inspect.signature(function).parameters
    assert not any(one.kind in (one.VAR_KEYWORD, one.VAR_POSITIONAL) for one in parameters.values())
    described = text.split("Parameters\n-")[1].split("Returns\n-")[0]
    assert set(parameters) <= set(re.findall(r"^(\w+)\n    \S", described, re.MULTILINE))
    dois = re.findall(r"doi:(\S+)", text.split("References\n-")[1])
    assert dois and set(dois) <= {entry.get("doi") for entry in CITATIONS.values()}
    example = doctest.DocTestParser().get_doctest(text, {}, function.__name__, None, None)
    failed, attempted = doctest.DocTestRunner().run(example)
    assert attempted and not failed


@pytest.mark.parametrize("action", ACTIONS, ids=lambda action: action.__name__)
def test_an_action_has_the_librarys_defaults_and_passes_on_every_argument(
    action, metadata, monkeypatch
):
    theirs, library = defaults(getattr(stats, ACTIONS[action])), MagicMock()
    keywords = {name: views.LIBRARY_NAMES.get(name, name) for name in defaults(action)}
    keywords = {name: keyword for name, keyword in keywords.items() if name not in CONVERTED}
    if action is changes.change_test:
        keywords |= {name: f"{name}s" for name in ("metric", "scale", "gamma")}
    if action is changes.individual_metadata:
        del keywords["table"]
    for name, keyword in keywords.items():
        ours = defaults(action)[name]
        if ours is not inspect.Parameter.empty:
            assert (views.library_depth(ours) if name == "sampling_depth" else ours) == theirs[
                keyword
            ]

    library.return_value.metadata = metadata
    monkeypatch.setattr(stats, ACTIONS[action], library)
    module = inspect.getmodule(action)
    for helper in ("show", "require_storable_ids", "as_metadata"):
        monkeypatch.setattr(module, helper, MagicMock(), raising=False)
    given = {name: getattr(sentinel, name) for name in keywords}
    others = {"output_dir": "", "metadata": qiime2.Metadata(metadata), "distance_matrix": None}
    action(**given, **{name: value for name, value in others.items() if name in defaults(action)})
    passed = library.call_args.kwargs
    if "phylogeny" in given:
        given["phylogeny"] = str(given["phylogeny"])
    assert {name: passed[keyword] for name, keyword in keywords.items()} == given


def test_the_scan_pipeline_has_its_partitions_defaults_and_passes_on_every_argument():
    pipeline, partition = defaults(scan.scan), defaults(scan.scan_partition)
    del pipeline["ctx"], partition["partition"]
    assert pipeline == partition
    step = MagicMock(return_value=[MagicMock()])
    given = {name: getattr(sentinel, name) for name in pipeline} | {"partitions": 1}
    scan.scan(MagicMock(get_action=lambda *_: step), **given)
    assert step.call_args_list[0].kwargs == given | {"partition": 1}


def test_every_choice_has_its_object():
    assert [method.name for method in METHODS.values()] == list(options.METHODS)
    assert [effect.name for effect in EFFECTS.values()] == list(options.EFFECTS)
    assert tuple(DISTANCES) == options.SAMPLE_METRICS
    assert set(FAMILIES) ^ set(options.FAMILIES) == {"auto", "survival"}


@pytest.mark.parametrize("keyword", ["method", "effect", "family"])
def test_an_unknown_choice_is_an_error(keyword, run):
    with pytest.raises(stats.InputError, match=f"{keyword} must be one of .* not 'bootstrap'"):
        run(**{keyword: "bootstrap"})


def test_a_result_is_small_and_can_be_pickled():
    result = ask(*random_study([4] * 200, y=list("abcd") * 200), permutations=9999)
    stored = pickle.dumps(result)
    assert len(stored) < 20_000
    assert repr(pickle.loads(stored)) == repr(result)


def test_a_results_statistic_and_null_distribution_give_its_p_value(run):
    result = run()
    for name, null in result.null_distributions.items():
        assert null.counts.sum() == result.draws + 1
        own = min(np.searchsorted(null.edges, result.statistics[name], "right"), len(null.counts))
        beyond, from_own = (null.counts[at:].sum() / null.counts.sum() for at in (own, own - 1))
        assert beyond < result.p_values[name] <= from_own


def test_cautions_are_codes_with_values(run):
    notes = {one.code: one.values for one in run(trait="subject_binary").notes}
    wanted = {"trait": "subject_binary", "cluster": "subject", "clusters": 30, "samples": 120}
    assert notes["fixed_trait"] == wanted
