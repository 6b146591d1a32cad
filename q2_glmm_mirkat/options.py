"""The choices and defaults that the library and the plugin share. Imports nothing heavy.

Each method and effect is the module of that name in `stats`; its text here is its help.
"""

GENERAL_METHODS = {  # which serve any effect
    "auto": "safe for any design.",
    "sign-flip": "needs only independent clusters.",
    "randomization": "has more power with few clusters or a rare group.",
}
METHODS = GENERAL_METHODS | {
    "permutation": "has more power, but needs a cluster's samples to be interchangeable.",
    "published": "reproduces the R packages, false positives included.",
    "cskat": "likewise, for their cSKAT.",
}
EFFECTS = {
    "overall": "is there any association?",
    "between": "do clusters that differ in the trait differ in microbiome?",
    "within": "when the trait changes, does the microbiome?",
    "trajectory": "do groups change differently over time?",
    "dispersion": "are some groups more scattered than others?",
}
FORECAST_EFFECTS = ("overall", "between", "within", "trajectory")
FAMILIES = ("auto", "gaussian", "binomial", "poisson", "negative-binomial", "categorical", "rank")
SAMPLE_METRICS = (
    *("jaccard", "braycurtis"),
    *("unweighted_unifrac", "generalized_unifrac", "weighted_unifrac", "aitchison"),
)

CHANGE_DESIGNS = ("auto", "paired", "all-pairs", "consecutive-pairs", "longitudinal")
SINGLE_CHANGE_DESIGNS = ("auto", "paired", "longitudinal")  # those that give one change each
CHANGE_METRICS = ("braycurtis", "gower", "jaccard", "kulczynski", "unifrac")
SCALES = ("presence", "proportion", "clr")
REPLICATE_HANDLING = ("error", "pool", "drop", "random")

SIMULATED_FAMILIES = ("gaussian", "binomial", "poisson")
SCENARIOS = ("rare", "random", "abundant", "clade")

MOST_PERMUTATIONS = 10_000_000


class Default:
    """Every default but None and False."""

    FAMILY = "auto"
    METHOD = "auto"
    EFFECT = "overall"
    PERMUTATIONS = 9999
    SEED = 0
    THREADS = 0
    LABEL = "distance"
    SAMPLING_DEPTH = "auto"  # which is None in the library
    PARTITION = 1
    ALPHA = 0.05

    DESIGN = "auto"
    METRIC = "jaccard"
    SCALE = "proportion"
    GAMMA = 0.5
    REPLICATE_HANDLING = "error"

    CLUSTERS = 50
    SIMULATED_FAMILY = "gaussian"
    EFFECT_SIZE = 1.0
    SCENARIO = "abundant"
    CLUSTER_VARIANCE = 1.0
    SERIAL_CORRELATION = 0.0
    CARRYOVER = 0.5
    DROPOUT = 0.0
    FEATURES = 856
    DEPTH = 10_000
