"""The help for each argument of the library. A name means the same in every function."""

import inspect
import textwrap
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeVar

from .. import options

Function = TypeVar("Function", bound=Callable[..., Any])


def _one_of(choices: Iterable[str]) -> str:
    return ", ".join(f'"{choice}"' for choice in choices)


def _each(choices: Mapping[str, str]) -> str:
    return " ".join(f'"{choice}": {text}' for choice, text in choices.items())


ARGUMENTS = {
    "table": "Counts, proportions or presence: a DataFrame (samples x features) or a biom.Table.",
    "tree": (
        "For UniFrac, a rooted tree with the table's features among its tips: a skbio.TreeNode or, "
        "much faster for a large one, the path of a Newick file."
    ),
    "taxonomy": (
        "Each feature's lineage: a Series, a dict, a DataFrame or the path of a TSV file. Not "
        "needed if the feature IDs are lineages."
    ),
    "distances": "One distance matrix, or several by name, such as `sample_distances` gives.",
    "metadata": (
        "Indexed by sample ID. A sample that lacks a value in a column in use is left out, and "
        "listed in the result."
    ),
    "trait": "The column to test.",
    "traits": "The columns to test, one at a time.",
    "cluster": (
        "The column that says which samples share a person, family or cage. None means that all "
        "samples are independent."
    ),
    "individual": (
        "The column that says whose sample it is. Beside `cluster`: the mouse in its cage or the "
        "plot in its block, which may be the header of the sample IDs."
    ),
    "terms": 'Column names and their products: "a", "a:b" (the interaction) or "a*b" (all three).',
    "covariates": (
        'Columns to adjust for. "n_samples" is the number of samples of each cluster or individual.'
    ),
    "time": "The column with each sample's time. Adjusted for, unless it is the trait.",
    "time_order": "The time column's labels, earliest first, if they do not give that themselves.",
    "event": "For a time to event: the column that says whether it happened. `trait` is the time.",
    "family": f"The kind of trait: {_one_of(options.FAMILIES)}.",
    "random_slope": "Let each cluster's trait have its own trend in time.",
    "method": f"How the p-value is found. {_each(options.METHODS)}",
    "effect": f"The question. {_each(options.EFFECTS)}",
    "reference": "The group or visit with which each other is compared, in tests and fold changes.",
    "trait_order": 'The trait\'s labels, lowest first: for `family="rank"`, and for figures.',
    "sampling_depth": (
        "Rarefy to this many reads, leaving out samples with fewer. None keeps every sample with "
        "at least a tenth of the median depth; 0 turns rarefying off."
    ),
    "permutations": "The number of random draws.",
    "seed": "One seed gives one result, whatever the order of rows and the number of threads.",
    "ignore_missing_samples": "Leave out samples that one of the inputs lacks, instead of raising.",
    "ignore_missing_features": "Leave out features that the tree lacks, instead of raising.",
    "threads": '0 or "auto" uses every core that a scheduler or container allows.',
    "level": "Test each clade at this level of the taxonomy (6 is usually the genus).",
    "part": "(i, n) runs only the i-th of n shares of the tests, for `merge_scans` to join.",
    "parts": "The result of each `part` of one scan.",
    "samples": "Count only these samples' rows.",
    "design": (
        '"paired" takes the signed change between two states; "longitudinal" the mean absolute '
        'change per unit of time. "auto" is paired if two states are chosen or only two exist. '
        '`change_test` and `change_distances` also take "all-pairs" and "consecutive-pairs".'
    ),
    "state_1": "The first time of a pair. Needed if there are more than two.",
    "state_2": "The second time of a pair.",
    "metric": f"How two individuals' changes are compared: {_one_of(options.CHANGE_METRICS)}.",
    "metrics": (
        f'Any of {_one_of(options.CHANGE_METRICS)}. By default "jaccard" and, given a tree, '
        '"unifrac".'
    ),
    "scale": f"What changes: {_one_of(options.SCALES)}.",
    "scales": f"Any of {_one_of(options.SCALES)}; by default all.",
    "gamma": "From 0 to 1: how much more UniFrac weighs abundant branches.",
    "gammas": "How much more UniFrac weighs abundant branches, from 0 to 1; by default 0.5 and 1.",
    "normalize": "Divide each step by the size of its two values. UniFrac always does.",
    "pseudocount": (
        'Added to every cell for "clr", if any is zero: by default 0.5 for counts, and at most '
        "0.000001 for proportions."
    ),
    "replicate_handling": (
        f"For several samples of one individual at one time: {_one_of(options.REPLICATE_HANDLING)}."
    ),
    "drop_incomplete": "Leave out individuals with too few samples, instead of raising.",
}
METRICS_HELP = (
    f"The distances to use, among {_one_of(options.SAMPLE_METRICS)}. By default all that the "
    "table and tree allow."
)
REFERENCES = {
    "hu2022": "Hu and Satten 2022, doi:10.1093/bioinformatics/btac399",
    "koh2019": "Koh et al. 2019, doi:10.3389/fgene.2019.00458",
    "plantinga2019": "Plantinga et al. 2019, doi:10.1093/bioinformatics/btz120",
    "lozupone2005": "Lozupone and Knight 2005, doi:10.1128/AEM.71.12.8228-8235.2005",
    "chen2012": "Chen et al. 2012, doi:10.1093/bioinformatics/bts342",
    "hemerik2020": "Hemerik, Goeman and Finos 2020, doi:10.1111/rssb.12369",
    "benjamini1995": "Benjamini and Hochberg 1995, doi:10.1111/j.2517-6161.1995.tb02031.x",
}


def documented(*references: str, **own: str) -> Callable[[Function], Function]:
    """Add Parameters and References to a docstring that has Returns and Examples.

    `own` describes the arguments that only this function has, or that mean more here.
    """

    def decorate(function: Function) -> Function:
        lines = ["Parameters", "----------"]
        for name in inspect.signature(function).parameters:
            if name != "cls":
                lines += [name, textwrap.indent(textwrap.fill((ARGUMENTS | own)[name], 84), "    ")]
        cited = ["References", "----------", *(REFERENCES[key] for key in references)]
        text = inspect.cleandoc(function.__doc__ or "")  # there is none under python -OO
        text = text.replace("Returns\n-", "\n".join([*lines, "", "Returns\n-"]))
        function.__doc__ = text.replace("Examples\n-", "\n".join([*cited, "", "Examples\n-"]))
        return function

    return decorate
