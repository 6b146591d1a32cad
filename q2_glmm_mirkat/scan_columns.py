"""The columns of a scan's results. Stored artifacts have them, so they never change."""

# Every stored scan has these.
SCAN_TEXT = (
    *("trait", "clade", "best_distance", "family", "method"),
    *("effect", "adjusted_for", "not_tested", "cautions", "left_out"),
)
SCAN_NUMBERS = (
    *("p_value", "q_value", "r_squared", "n_samples", "n_clusters", "n_features", "depth"),
    *("p_jaccard", "p_braycurtis"),
    *("p_unweighted_unifrac", "p_generalized_unifrac", "p_weighted_unifrac"),
)
# Later columns go here, and older scans lack them. So does p_<name> for any later distance.
SCAN_EXTRAS = ("fails_with", "scan", "direction")
SCAN_EXTRA_NUMBERS = (
    *("corrected_r_squared", "r_squared_low", "r_squared_high"),
    *("log2_fold_change", "low", "high"),
)
