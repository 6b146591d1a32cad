"""Registration with QIIME 2."""

import inspect
from collections.abc import Callable
from typing import Any

from q2_types.distance_matrix import DistanceMatrix
from q2_types.feature_table import BIOMV210DirFmt, FeatureTable, Frequency
from q2_types.sample_data import SampleData
from q2_types.tree import Phylogeny, Rooted
from qiime2.plugin import Citations, Plugin, Visualization

from . import __version__
from .plugin import arguments, examples, formats
from .plugin.actions import association, changes, power, scan, simulation

CITATIONS = Citations.load("citations.bib", package="q2_glmm_mirkat")

plugin = Plugin(
    name="glmm-mirkat",
    version=__version__,
    website="https://doi.org/10.3389/fgene.2019.00458",
    package="q2_glmm_mirkat",
    short_description="Test microbiome associations in family and longitudinal studies.",
    description=(
        "Is the microbiome associated with a trait, when samples come in families or repeat over "
        "time? Start with adaptive-test; use factorial-test for several factors, and "
        "change-test to compare how individuals change."
    ),
    user_support_text="See the README and the docs folder that come with this plugin's source.",
    citations=[CITATIONS["koh2019"], CITATIONS["plantinga2019"]],
)

plugin.register_semantic_types(
    formats.FeatureChange, formats.StudyMetadata, formats.AssociationScan
)
plugin.register_formats(
    formats.StudyMetadataFormat,
    formats.StudyMetadataDirectoryFormat,
    formats.AssociationScanFormat,
    formats.AssociationScanDirectoryFormat,
)
plugin.register_artifact_class(
    FeatureTable[formats.FeatureChange],
    BIOMV210DirFmt,
    description="Each individual's change in each feature. Values may be negative.",
)
plugin.register_artifact_class(
    SampleData[formats.StudyMetadata],
    formats.StudyMetadataDirectoryFormat,
    description="Metadata about samples or individuals, usable wherever metadata is.",
)
plugin.register_artifact_class(
    formats.AssociationScan,
    formats.AssociationScanDirectoryFormat,
    description="One row for each tested trait and clade, with p- and q-values.",
)
for transformer in formats.TRANSFORMERS:
    plugin.register_transformer(transformer)


def _register(
    registry: Any,
    function: Callable[..., Any],
    name: str,
    description: str,
    cites: list[str],
    outputs: dict[str, tuple[Any, str]] | None = None,
    own: dict[str, tuple[Any, str]] | None = None,
) -> None:
    """Take the types and help of the function's arguments from `arguments`, or from `own`."""
    names = inspect.signature(function).parameters
    known = arguments.PARAMETERS | (own or {})
    inputs = {name: arguments.INPUTS[name] for name in names if name in arguments.INPUTS}
    parameters = {name: known[name] for name in names if name in known}
    made: dict[str, Any] = {}
    if outputs is not None:
        made["outputs"] = [(name, kind) for name, (kind, _) in outputs.items()]
        made["output_descriptions"] = {name: text for name, (_, text) in outputs.items()}
    registry.register_function(
        function=function,
        name=name,
        description=description,
        inputs={name: kind for name, (kind, _) in inputs.items()},
        input_descriptions={name: text for name, (_, text) in inputs.items()},
        parameters={name: kind for name, (kind, _) in parameters.items()},
        parameter_descriptions={name: text for name, (_, text) in parameters.items()},
        citations=[CITATIONS[key] for key in cites],
        examples={function.__name__: getattr(examples, function.__name__)},
        **made,
    )


_TESTS = ["koh2019", "zhao2015", "plantinga2017", "zhan2018"]
_UNIFRAC = ["lozupone2005", "lozupone2007", "chen2012"]
_BETWEEN_INDIVIDUALS = {"distance_matrix": (DistanceMatrix, "Dissimilarities between individuals.")}
_SCAN = {"results": (formats.AssociationScan, "One row per test; usable as metadata.")}

_register(
    plugin.visualizers,
    association.adaptive_test,
    "Test association over several distances (aGLMM-MiRKAT)",
    "Is the microbiome associated with a trait? Tests Jaccard, Bray-Curtis, Aitchison and, given "
    "a tree, three UniFrac distances, and combines them into one p-value, allowing for samples "
    "that share a person, family or cage. The report has a figure, the leading features and a "
    "methods paragraph.",
    [*_TESTS, *_UNIFRAC, "wilson2019", "hu2022"],
    own=arguments.ADAPTIVE_TEST,
)
_register(
    plugin.visualizers,
    association.kernel_test,
    "Test association with one distance (GLMM-MiRKAT)",
    "Is the microbiome, as one distance matrix measures it, associated with a trait? Allows for "
    "samples that share a person, family or cage. If you have not chosen the distance in advance, "
    "use adaptive-test.",
    _TESTS,
    own=arguments.WITHIN_CLUSTERS,
)
_register(
    plugin.visualizers,
    association.factorial_test,
    "Test several factors and their interactions",
    "Tests each term of a factorial, split-plot, blocked or crossover study against the units "
    "that it rests on, which it works out from the design. The report says how the variation "
    "divides, whether fold changes differ, and where an interaction lies.",
    ["koh2019", *_UNIFRAC, "wilson2019", "hu2022"],
    own=arguments.FACTORIAL,
)
_register(
    plugin.visualizers,
    changes.change_test,
    "Test whether change in the microbiome is associated with a trait (pldist)",
    "Do individuals who differ in a trait differ in how their microbiome changes? Gives one "
    "p-value each for the amount of change (volatility), its direction between states, and the "
    "pattern of which features change. The trait must have one value per individual.",
    ["plantinga2019", "zhao2015", "plantinga2017", *_UNIFRAC],
    own=arguments.CHANGE_TEST,
)
_register(
    plugin.visualizers,
    power.power_analysis,
    "How many subjects and visits a study needs",
    "Forecasts the power of adaptive-test from a pilot or a public study, for the pilot's own "
    "effect or one that you name. The report has power curves, the smallest designs that reach "
    "80% and 90%, and a paragraph for a proposal.",
    ["koh2019", *_UNIFRAC, "wilson2019"],
    own=arguments.POWER,
)
_register(
    plugin.methods,
    changes.paired_dissimilarity,
    "Compare individuals' change between two states",
    "Two individuals are close if the same features rose and fell in both. The table is not "
    "rarefied. Use the matrix with individual-metadata in PCoA, adonis or kernel-test.",
    ["plantinga2019"],
    _BETWEEN_INDIVIDUALS,
)
_register(
    plugin.methods,
    changes.longitudinal_dissimilarity,
    "Compare individuals' volatility over time",
    "Two individuals are close if the same features fluctuate as much in both. The table is not "
    "rarefied. Measured volatility depends on how often someone was sampled, so test it with "
    "change-test, which allows for that.",
    ["plantinga2019"],
    _BETWEEN_INDIVIDUALS,
)
_register(
    plugin.methods,
    changes.feature_changes,
    "Each individual's change in each feature",
    "The table of changes that the paired and longitudinal dissimilarities compare.",
    ["plantinga2019"],
    {"changes": (FeatureTable[formats.FeatureChange], "Individuals by features.")},
    arguments.FEATURE_CHANGES,
)
_register(
    plugin.methods,
    changes.individual_metadata,
    "Make metadata with one row per individual",
    "Keeps the columns that are constant within every individual, and adds n_samples and, given "
    "numeric times or dates, time_span. Given a table, only its samples count.",
    [],
    {"individuals": (SampleData[formats.StudyMetadata], "Usable wherever metadata is.")},
)
_register(
    plugin.methods,
    simulation.simulate,
    "Simulate a study with repeated samples",
    "Makes a table, a tree and metadata in which the true association is known, for learning the "
    "plugin or planning a study. The metadata has the columns subject, time, trait, and the "
    "covariates x1 and x2.",
    ["koh2019"],
    {
        "table": (FeatureTable[Frequency], "Simulated counts."),
        "phylogeny": (Phylogeny[Rooted], "The features' tree."),
        "metadata": (SampleData[formats.StudyMetadata], "Usable wherever metadata is."),
    },
    arguments.SIMULATE,
)
_register(
    plugin.pipelines,
    scan.scan,
    "Test many traits or clades",
    "Runs the adaptive test for each trait, on the whole community or on each clade at a "
    "taxonomic level, and controls the false discovery rate. A trait that cannot be tested gets a "
    "row with the reason.",
    ["koh2019", *_UNIFRAC],
    _SCAN | {"visualization": (Visualization, "A heat map and ranked table.")},
    arguments.WITHIN_CLUSTERS,
)
_register(
    plugin.methods,
    scan.scan_partition,
    "Run one partition of a scan",
    "A step of scan, which is the action to use. Its q-values cover this partition alone.",
    ["koh2019", *_UNIFRAC],
    _SCAN,
    arguments.WITHIN_CLUSTERS,
)
_register(
    plugin.methods,
    scan.merge_scans,
    "Join the partitions of a scan",
    "A step of scan: joins its partitions, and computes q-values across all of their tests.",
    [],
    _SCAN,
)
_register(
    plugin.visualizers,
    scan.scan_report,
    "Show the results of a scan",
    "A step of scan: draws the heat map and ranks the tests.",
    [],
)
