"""The type and help text of every input and parameter. A name means the same in every action."""

from q2_types.distance_matrix import DistanceMatrix
from q2_types.feature_data import FeatureData, Taxonomy
from q2_types.feature_table import FeatureTable, Frequency, PresenceAbsence, RelativeFrequency
from q2_types.tree import Phylogeny, Rooted
from qiime2.plugin import Bool, Choices, Float, Int, List, Metadata, Range, Str

from .. import options
from .formats import AssociationScan

_POSITIVE = Int % Range(1, None)
_SHARE = Float % Range(0, 1)
_METRIC = Str % Choices(options.CHANGE_METRICS)
_SCALE = Str % Choices(options.SCALES)
_GAMMA = Float % Range(0, 1, inclusive_end=True)


def _each(choices: dict[str, str]) -> str:
    return " ".join(f"{choice}: {text}" for choice, text in choices.items())


INPUTS = {
    "table": (
        FeatureTable[Frequency | RelativeFrequency | PresenceAbsence],
        "Feature counts (best), proportions or presence.",
    ),
    "phylogeny": (
        Phylogeny[Rooted],
        "A tree with the table's features among its tips. Needed only for UniFrac.",
    ),
    "taxonomy": (FeatureData[Taxonomy], "The taxonomy of the table's features."),
    "distance_matrix": (
        DistanceMatrix,
        "Distances between samples, or between individuals' changes.",
    ),
    "distance_matrices": (
        List[DistanceMatrix],
        "Distances between samples, to test beside or instead of those from the table.",
    ),
    "reference_table": (
        FeatureTable[Frequency],
        "Real counts for the simulated community to resemble. By default it is synthetic.",
    ),
    "reference_phylogeny": (Phylogeny[Rooted], "The reference table's tree."),
    "parts": (List[AssociationScan], "Every partition of one scan."),
    "results": (AssociationScan, "The results of a scan."),
}

PARAMETERS = {
    "metadata": (Metadata, "Sample metadata. It may have more samples than are analysed."),
    "trait_column": (
        Str,
        "The metadata column to test: a measurement, a count, or two or more groups. With an "
        "event column, the time to that event.",
    ),
    "cluster_column": (
        Str,
        "The column that says which samples belong together: the person, animal, family or cage. "
        "Leave it out only if all samples are independent.",
    ),
    "individual_id_column": (
        Str,
        "The column that says whose sample it is. For matched people, the pair's ID.",
    ),
    "terms": (
        List[Str],
        "The columns to test, and their products: a, 'a:b' for an interaction, or 'a*b' for both "
        "columns and their interaction. Quote a term that holds a star.",
    ),
    "where": (
        Str,
        "Use only the samples that this SQLite query of the metadata selects, such as "
        "\"[body-site]='gut'\".",
    ),
    "state_column": (
        Str,
        "The column with each sample's time: numbers, dates as YYYY-MM-DD, or labels such as "
        "'before' and 'after'. Tests of samples adjust for it, unless it is the trait.",
    ),
    "state_order": (
        List[Str],
        "The labels of the state column, earliest first. Not needed for numbers, dates, labels "
        "such as W3 or Day -7, or pairs such as before and after.",
    ),
    "covariates": (
        List[Str],
        "Metadata columns to adjust for, such as age, sex or batch. n_samples is the number of "
        "samples of each cluster or individual.",
    ),
    "event_column": (
        Str,
        "For a time to event: the column that says whether it happened (1, yes or true) or "
        "follow-up ended first (0, no or false). Needs one row per individual.",
    ),
    "effect": (
        Str % Choices(*options.EFFECTS),
        f"The question. {_each(options.EFFECTS)}",
    ),
    "family": (
        Str % Choices(options.FAMILIES),
        "The kind of trait. auto reads two values as binomial, three or more labels or a few "
        "whole numbers that may be codes as categorical, other whole numbers that start at 0 as "
        "negative-binomial counts, and the rest as gaussian. rank serves ordered groups and traits "
        "with outliers.",
    ),
    "random_slope": (Bool, "Let each cluster's trait have its own trend over time."),
    "method": (
        Str % Choices(*options.METHODS),
        f"How the p-value is found. {_each(options.METHODS)}",
    ),
    "reference_level": (
        Str,
        "The group or visit, such as the control or baseline, with which each other is compared "
        "in tests and fold changes. Fewer pairs have more power.",
    ),
    "trait_order": (
        List[Str],
        "The labels of the trait column, lowest first: for family rank, and for figures.",
    ),
    "metrics": (
        List[Str % Choices(options.SAMPLE_METRICS)],
        "The distances to use. By default all that the table and tree allow. Choose them before "
        "seeing any result.",
    ),
    "labels": (List[Str], "A name for each distance matrix, in the same order."),
    "label": (Str, "The distance's name in the report."),
    "sampling_depth": (
        Int % Range(0, None) | Str % Choices("auto"),
        "Compare samples as if rarefied to this many reads, leaving out those with fewer. auto "
        "takes the largest depth that keeps every sample with at least a tenth of the median. "
        "0 does not rarefy. Proportions are first turned back into counts, if that is exact.",
    ),
    "permutations": (
        Int % Range(1, options.MOST_PERMUTATIONS, inclusive_end=True),
        "The number of random draws. No p-value can be below 1 / (this + 1).",
    ),
    "random_seed": (Int % Range(0, None), "The same seed always gives the same result."),
    "ignore_missing_samples": (
        Bool,
        "Leave out samples that the metadata or another input lacks, instead of stopping.",
    ),
    "ignore_missing_features": (
        Bool,
        "Leave out features that the tree lacks, instead of stopping.",
    ),
    "threads": (
        Int % Range(0, None) | Str % Choices("auto"),
        (
            "0 or auto uses every core that a scheduler or container allows. The result is the "
            "same for any number."
        ),
    ),
    "design": (
        Str % Choices(options.CHANGE_DESIGNS),
        "The change to measure. paired: between two states. all-pairs, consecutive-pairs: between "
        "any such two states. longitudinal: volatility, the mean change per unit of time. auto is "
        "paired if two states are chosen or only two exist, and otherwise longitudinal.",
    ),
    "state_1": (Str, "The first state of the pair. Needed if there are more than two."),
    "state_2": (Str, "The second state of the pair."),
    "metric": (_METRIC, "How two individuals' changes are compared."),
    "scale": (
        _SCALE,
        "What changes. presence: whether a feature is found. proportion: its share of reads. "
        "clr: its centred log-ratio, which responds to fold changes.",
    ),
    "gamma": (_GAMMA, "How much more UniFrac weighs abundant branches: from 0 (no more) to 1."),
    "normalize": (
        Bool,
        "Divide each change by the feature's abundance, so that rare features count as much as "
        "common ones. UniFrac always does.",
    ),
    "pseudocount": (
        Float % Range(0, None),
        "Added to every cell before clr, if any is zero: by default 0.5 for counts, and at most "
        "0.000001 for proportions.",
    ),
    "replicate_handling": (
        Str % Choices(options.REPLICATE_HANDLING),
        "For several samples of one individual at one time: stop with an error, pool their reads, "
        "drop them all, or keep a random one.",
    ),
    "drop_incomplete": (Bool, "Leave out individuals with too few samples, instead of stopping."),
    "trait_columns": (List[Str], "The metadata columns to test, one at a time."),
    "traits": (Metadata, "A file whose every column is a trait to test, such as metabolites."),
    "level": (
        _POSITIVE,
        "Test each clade at this level of the taxonomy (2 is usually the phylum, 6 the genus) "
        "instead of the whole community.",
    ),
    "partitions": (
        _POSITIVE,
        "Split the tests into this many jobs; with --parallel, use the number of workers. The "
        "results do not depend on it.",
    ),
    "partition": (_POSITIVE, "Which of the partitions to run, counting from 1."),
    "clusters": (_POSITIVE, "The number of subjects."),
    "samples_per_cluster": (_POSITIVE, "By default, a third of subjects each have 2, 3 and 4."),
    "effect_size": (Float, "The strength of the microbiome's effect on the trait; 0 for none."),
    "scenario": (
        Str % Choices(options.SCENARIOS),
        "The features that affect the trait: 50 rare, random or abundant ones, or one clade.",
    ),
    "cluster_variance": (Float % Range(0, None), "How much the trait differs between subjects."),
    "serial_correlation": (_SHARE, "The correlation of the trait's noise between visits."),
    "carryover": (_SHARE, "The share of each sample that comes from the subject's previous one."),
    "dropout": (_SHARE, "The chance that a subject leaves after each visit."),
    "irregular_visits": (Bool, "Give each subject their own visit times."),
    "features": (Int % Range(2, None), "The number of features, without a reference table."),
    "depth": (_POSITIVE, "Reads per sample."),
}

# Where an action takes fewer choices, or several at once.
SIMULATE = {"family": (Str % Choices(options.SIMULATED_FAMILIES), "The kind of trait to make.")}
FEATURE_CHANGES = {
    "design": (
        Str % Choices(options.SINGLE_CHANGE_DESIGNS),
        "paired: half the signed change between two states. longitudinal: the mean absolute "
        "change per unit of time. auto is paired if two states are chosen or only two exist.",
    )
}
WITHIN_CLUSTERS = {
    "individual_id_column": (
        Str,
        "With two levels of grouping, the smaller: the mouse in its cage, or the plot in its "
        "block. It may be the header of the sample IDs.",
    )
}
ADAPTIVE_TEST = WITHIN_CLUSTERS | {
    "level": (
        _POSITIVE,
        "The level of the taxonomy at which to list taxa; by default the genus.",
    )
}
FACTORIAL = WITHIN_CLUSTERS | {
    "method": (
        Str % Choices(*options.GENERAL_METHODS),
        f"How the p-values are found. {_each(options.GENERAL_METHODS)}",
    )
}
POWER = WITHIN_CLUSTERS | {
    "trait_column": (
        Str,
        "The pilot's column whose effect is to be found again. Or give r_squared.",
    ),
    "r_squared": (
        Float % Range(0, 0.9, inclusive_end=True),
        "The effect to find instead of the pilot's: a corrected R2 in Bray-Curtis, or else the "
        "first distance, such as 0.03 for 3%.",
    ),
    "clusters": (
        List[Int % Range(4, 10_000, inclusive_end=True)],
        "The numbers of clusters to forecast for, in all groups together. By default a range.",
    ),
    "samples_per_cluster": (
        List[_POSITIVE],
        "The numbers of samples of each. By default around the pilot's.",
    ),
    "group_sizes": (
        List[Float % Range(0, None, inclusive_start=False)],
        "The planned groups' relative sizes, such as 1 3. By default the pilot's, or two equal.",
    ),
    "alpha": (Float % Range(0.0005, 0.2, inclusive_end=True), "The significance level."),
    "effect": (
        Str % Choices(options.FORECAST_EFFECTS),
        "The question. "
        f"{_each({name: options.EFFECTS[name] for name in options.FORECAST_EFFECTS})} "
        "Without a trait, within plans for paired conditions.",
    ),
    "family": (
        PARAMETERS["family"][0],
        "The kind of trait. Without one, gaussian plans for a number and not for groups.",
    ),
}
CHANGE_TEST = {
    "cluster_column": (Str, "The column that says which individuals share a cage or family."),
    "metric": (
        List[_METRIC],
        f"{PARAMETERS['metric'][1]} By default jaccard and, given a tree, unifrac.",
    ),
    "scale": (List[_SCALE], f"{PARAMETERS['scale'][1]} By default all three."),
    "gamma": (List[_GAMMA], f"{PARAMETERS['gamma'][1]} By default 0.5 and 1."),
}
