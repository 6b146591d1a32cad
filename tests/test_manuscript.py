"""The paragraphs say what was done and found, and nothing else."""

import re
from dataclasses import replace

import numpy as np
import pytest

from q2_glmm_mirkat import __version__, stats
from q2_glmm_mirkat.report.findings import factorial_paragraph, results_paragraph
from q2_glmm_mirkat.report.manuscript import factorial_methods, methods_paragraph

from .conftest import CAGED, by_group, caged, count_study, effect_of, factorial, subset

FLIPS = "199 random sign flips, each of which keeps or reverses a whole cluster's"
SAMPLES = [
    ({"method": "permutation"}, ["199 block permutations", "projected out"], ["sign flips"]),
    (
        {"method": "published"},
        ["block permutations of the residuals, as published", "minimum p-value", "reads. Assoc"],
        ["Features", "Aitchison"],
    ),
    ({"method": "randomization"}, ["199 random shuffles", "the same randomization"], ["bounded"]),
    ({"method": "randomization", "time": "visit"}, ["rotations in time", "bounded below"], []),
    (
        {"method": "randomization", "trait": "subject_binary", "covariates": "x1"},
        ["The test was adjusted for x1.", "reassignments of the trait"],
        ["null model"],
    ),
    ({"trait": "visit", "time": "visit", "reference": 1}, ["Each group was compared with 1,"], []),
    (
        {"method": "cskat"},
        ["of cSKAT (Zhan et al. 2018)", "Cauchy's rule"],
        ["random draws", "Features"],
    ),
    ({"cluster": None}, ["adaptive MiRKAT (Zhao", "199 permutations"], ["GLMM", "random inter"]),
    ({"trait": "binary"}, ["was logistic, with no covariates, and", FLIPS], ["Pairs"]),
    ({"trait": "overdispersed"}, ["was negative binomial"], []),
    ({"trait": "count", "family": "poisson"}, ["was Poisson"], []),
    (
        {"trait": "visit", "time": "visit"},
        ["one for each group", "Pairs of groups"],
        ["adjusted for"],
    ),
    ({"time": "visit", "random_slope": True}, ["and a slope in visit for each subject"], []),
    ({"time": "visit", "method": "published"}, ["with no covariates"], []),
    ({"effect": "between"}, ["averaged over each subject", FLIPS], ["null model"]),
    ({"effect": "within"}, ["centred within each subject", FLIPS], ["null model"]),
    (
        {"trait": "subject_binary", "time": "visit", "effect": "trajectory"},
        ["trait with visit was tested within each subject, adjusted for visit."],
        ["null model"],
    ),
    (
        {"metrics": "jaccard"},
        ["(Hu and Satten 2022). ", "this distance: Jaccard."],
        ["random draw"],
    ),
    ({"trait": "binary", "effect": "dispersion"}, ["the microbiome's spread with binary"], []),
    ({"sampling_depth": 0}, [], ["rarefied", "UniFrac"]),
    ({"trait": "subject_binary"}, ["its own group in other clusters"], []),
    ({"trait": "binary", "cluster": None}, ["other samples of its own group ("], ["clusters"]),
]
CHANGES = [
    ({}, ["mean absolute change per unit", "for the sampling schedule", "amount"], ["direction"]),
    (
        {"time": "visit", "state_1": 1, "state_2": 2, "normalize": True},
        ["signed change between the two states, normalized", "trait with visit within individuals"],
        ["schedule"],
    ),
    (
        {"method": "published"},
        ["Jaccard, presence; Jaccard, proportion; Jaccard, CLR."],
        ["amount"],
    ),
    (
        {"trait": "followup", "event": "event"},
        ["the time to event (followup) was", "MiRKAT-S (Plantinga et al. 2017)", "was Cox"],
        [],
    ),
]


def check(analysis, said, unsaid):
    text, references = methods_paragraph(analysis)
    assert [phrase for phrase in said if phrase not in text] == []
    assert [phrase for phrase in unsaid if phrase in text] == []
    cited = set(re.findall(r"(?:\(|; )([A-Z]\w+)[^();]* (\d{4})(?=[;)])", text))
    assert cited == {re.match(r"(\w+) .*?\((\d{4})\)", line).groups() for line in references}


def test_the_default_paragraph(table, tree, metadata):
    options = {"cluster": "subject", "time": "visit", "covariates": ["x1", "x2"]}
    analysis = stats.analyze(
        metadata, table=table, tree=tree, trait="gaussian", sampling_depth=200, **options
    )
    assert methods_paragraph(analysis)[0] == (
        "We analysed 120 samples in 30 clusters (subject). Samples were rarefied to 200 reads. So "
        "that no single draw decides, we took the expected presence and log counts (Hu and Satten "
        "2022), and averaged other distances over 12 random draws. Association of the microbiome "
        "with gaussian was tested with adaptive GLMM-MiRKAT (Koh et al. 2019) as implemented in "
        f"q2-glmm-mirkat {__version__}, using these distances: Jaccard, Bray-Curtis, Unweighted "
        "UniFrac (Lozupone and Knight 2005), Generalized UniFrac (Chen et al. 2012), Weighted "
        "UniFrac (Lozupone et al. 2007), Aitchison. The null model was linear, adjusted for visit, "
        "x1 and x2, and included a random intercept for each subject. P-values came from 9,999 "
        "random sign flips, each of which keeps or reverses a whole cluster's residuals, so that "
        "only different clusters are taken to be independent. Distances were combined by the "
        "harmonic mean of their p-values, which was itself tested against the same draws and so "
        "allows for trying several (Wilson 2019). Features found in at least 10% of samples were "
        "tested one by one on the centred log-ratio scale, taking the larger of the p-values from "
        "sign-flipping and from redrawing the trait, and corrected for the false discovery rate "
        "(Benjamini and Hochberg 1995). The effect size is PERMANOVA's R², less the part expected "
        "by chance, with a 95% interval from leaving out one independent unit at a time. The "
        "random seed was 0."
    )


@pytest.mark.parametrize(("options", "said", "unsaid"), SAMPLES)
def test_a_test_of_samples(options, said, unsaid, table, metadata):
    options = {"trait": "gaussian", "cluster": "subject", "permutations": 199, **options}
    check(stats.analyze(metadata, table=table, **options), said, unsaid)


@pytest.mark.parametrize(("options", "said", "unsaid"), CHANGES)
def test_a_test_of_change(options, said, unsaid, table, metadata):
    options = {"trait": "subject_binary", "time": "day", "permutations": 199, **options}
    check(stats.change_test(table, metadata, individual="subject", **options), said, unsaid)


def test_one_rarefaction_is_not_called_an_average(table, metadata):
    options = {"trait": "subject_binary", "permutations": 99, "sampling_depth": 200}
    for analysis in (
        stats.analyze(metadata, table=table, cluster="subject", **options),
        stats.change_test(table, metadata, individual="subject", time="day", **options),
    ):
        check(analysis, ["averaged"], [])
        check(replace(analysis, rarefactions=1), ["rarefied to 200"], ["averaged", "no single"])


def test_a_trajectorys_share_is_that_of_the_interaction(table, metadata):
    options = {"cluster": "subject", "time": "visit", "effect": "trajectory", "permutations": 99}
    text = results_paragraph(
        stats.analyze(metadata, table=table, trait="subject_binary", **options)
    )
    assert "the interaction of subject_binary with visit accounted for" in text


def test_one_distance_with_every_pattern(distances, metadata):
    rows = metadata[metadata["subject"] <= "S08"]
    given = {"my unifrac": subset(distances, rows.index)["jaccard"]}
    options = {"trait": "gaussian", "cluster": "subject", "method": "sign-flip"}
    said = ["this distance: my unifrac.", "all 128 possible sign flips"]
    check(stats.analyze(rows, distances=given, **options), said, ["adaptive", "combined"])


def test_methods_give_what_was_left_out_and_the_seed(table, metadata):
    metadata.loc["S05.v2", "gaussian"] = np.nan
    analysis = stats.analyze(
        metadata, table=table, trait="gaussian", cluster="subject", seed=7, permutations=99
    )
    check(
        analysis,
        ["119 samples in 30", "left out 1 sample (no value for gaussian)", "seed was 7"],
        [],
    )


def test_results_give_the_direction_size_interval_and_numbers():
    counts, metadata = count_study([2] * 24, y=np.repeat(["sham"] * 10 + ["treated"] * 14, 2))
    shifts = by_group(metadata["y"], 0.5)
    common = counts().sum().argmax()
    shifts[:, common] = -4 * (metadata["y"] == "treated")
    analysis = stats.analyze(metadata, table=counts(shifts), trait="y", cluster="subject")
    text, size = results_paragraph(analysis), analysis.result.effect_sizes.loc["braycurtis"]
    fold = analysis.features.loc[f"f{common}"]
    for phrase in (
        analysis.result.answer,
        "n was 10 for sham and 14 for treated",
        f"{size['corrected']:.1%} (95% CI {size['low']:.1%} to {size['high']:.1%})",
        "log2 fold changes in treated against sham",
        f"f{common} (higher in sham; {fold['log2_fold_change']:.2f}, 95% CI {fold['low']:.2f} to",
    ):
        assert phrase in text


def test_results_say_when_no_pair_could_have_differed():
    counts, metadata = count_study([1] * 9, y=list("abc") * 3)
    analysis = stats.analyze(metadata, table=counts(by_group(metadata["y"], 3)), trait="y")
    assert "too small for any pair" in results_paragraph(analysis)


def test_a_factorials_paragraphs_name_each_terms_units():
    points, metadata = caged(8)
    analysis = factorial(points + effect_of(metadata, "gene"), metadata, "diet*gene", **CAGED)
    methods, results = factorial_methods(analysis)[0], factorial_paragraph(analysis)
    assert "64 samples of 32 individuals (mouse) in 8 clusters (cage)" in methods
    assert "each cage as a unit (diet and diet:gene)" in methods
    assert "each mouse as a unit within each cage (gene)" in methods
    assert "Counting each mouse once, n was 16 for ko and 16 for wt" in results
