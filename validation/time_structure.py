"""Traits and microbiomes with structure in time: shared dates, doses, series and curves."""

from functools import partial

import numpy as np

from q2_glmm_mirkat.stats.clusters import Clusters
from q2_glmm_mirkat.stats.simulation.studies import drifting_noise

from .experiment import Experiment, prepared_change, studies_folder
from .layouts import Factorial
from .lognormal import (
    FEATURE_COUNT,
    make_grid,
    run_association_test,
    simulate_counts,
    simulate_distances,
    simulate_gradient,
    simulate_level_effects,
)
from .real_microbiomes import microbiome_of

REPEATED = {"cluster": "subject", "time": "day"}
TRAJECTORY = REPEATED | {"effect": "trajectory"}


def run_shared_dates(subject_count, visit_count, date_count, date_sd, rng):
    """Each date shifts the trait and the microbiome; a subject has `visit_count` of the dates."""
    metadata = make_grid(subject=subject_count, visit=visit_count).drop(columns="visit")
    dates = [rng.choice(date_count, visit_count, replace=False) for _ in range(subject_count)]
    metadata["day"] = days = np.concatenate(dates)
    metadata["y"] = rng.normal(0, date_sd, date_count)[days] + rng.normal(size=len(days))
    effects = sum(simulate_level_effects(metadata[name], 0.5, rng) for name in ("subject", "day"))
    return run_association_test(metadata, effects, rng, **REPEATED).p_value


def run_shared_dose(subject_count, is_irregular, rng):
    """A dose on day 7 of 14 changes the trait and the microbiome, and both recover."""
    metadata = make_grid(subject=subject_count, day=14)
    metadata["day"] += is_irregular * rng.uniform(-0.5, 0.5, len(metadata))
    response = (metadata["day"] >= 7) * np.exp((7 - metadata["day"]) / 2)
    noise = rng.normal(size=subject_count)[metadata["subject"]] + rng.normal(0, 0.4, len(metadata))
    metadata["y"] = 22 - 2 * response + noise
    effects = simulate_level_effects(metadata["subject"], 0.5, rng)
    effects += simulate_gradient(response, 1.5, rng)
    return run_association_test(metadata, effects, rng, **REPEATED).p_value


def run_step_in_time(rng):
    """An exposure starts on one date for all subjects, and the microbiome changes then too."""
    metadata = make_grid(subject=20, visit=6).drop(columns="visit")
    metadata["day"] = rng.uniform(0, 100, len(metadata))
    metadata["y"] = (metadata["day"] > 40) * 1
    effects = simulate_gradient(metadata["y"], 1, rng)
    return run_association_test(metadata, effects, rng, **REPEATED).p_value


def run_crossover(sequence_sizes, period_role, rng):
    """Each of the four visits has its own shift, and the arm has no effect."""
    metadata = make_grid(subject=sum(sequence_sizes), period=2, stage=2)
    metadata["arm"] = (metadata["period"] + (metadata["subject"] >= sequence_sizes[0])) % 2
    effects = simulate_level_effects(metadata["subject"], 0.8, rng)
    effects += simulate_level_effects(2 * metadata["period"] + metadata["stage"], 0.4, rng)
    distances = simulate_distances(effects, rng)
    model = Factorial(
        metadata, ["arm*stage"], rng, None, distances, cluster="subject", **period_role
    )
    return model.compare("arm:stage").p_value


def run_baseline_only(control_count, treated_count, visit_count, rng):
    """Random infants give their first sample, and others their first `visit_count`."""
    clusters, microbiome = microbiome_of("ecam")
    infants = rng.choice(clusters.count, control_count + treated_count, replace=False)
    sizes = np.repeat([1, visit_count], [control_count, treated_count])
    rows = [start + np.arange(size) for start, size in zip(clusters.starts[infants], sizes)]
    subset = microbiome.of_samples(microbiome.metadata.iloc[np.concatenate(rows)])
    return subset.compare({"y": np.repeat(sizes == 1, sizes) * 1}, rng, time="time").p_value


def run_transects(correlation, replicate_count, rng):
    """The trait and the microbiome are independent autocorrelated series along three transects."""
    metadata = make_grid(transect=3, metres=20, replicate=replicate_count)
    metadata["quadrat"] = metadata.index
    transects, positions = Clusters(np.full(3, 20)), np.arange(len(metadata)) // replicate_count
    metadata["y"] = drifting_noise(transects, correlation, rng)[positions]
    metadata["y"] += (replicate_count > 1) * rng.normal(0, 0.5, len(metadata))
    effects = 0.6 * drifting_noise(transects, 0.8, rng, (FEATURE_COUNT,))[positions]
    design = {"cluster": "transect", "individual": "quadrat", "time": "metres"}
    return run_association_test(metadata.drop(columns="replicate"), effects, rng, **design).p_value


def compute_transient(phase):
    return np.sin(np.pi * phase)


def compute_line(phase):
    return phase


def make_arms(subject_count, visit_count, jitter, rng):
    """Return two arms with visits two weeks apart, and each visit's phase from 0 to 1."""
    metadata = make_grid(subject=subject_count, visit=visit_count)
    visits = metadata.pop("visit")
    metadata["day"] = 14 * visits + rng.integers(-jitter, jitter + 1, len(metadata))
    return metadata.assign(y=metadata["subject"] % 2), visits / (visit_count - 1)


def run_trajectory(subject_count, visit_count, jitter, shape, sd, rng):
    """One arm departs from the other along `shape`."""
    metadata, phase = make_arms(subject_count, visit_count, jitter, rng)
    effects = simulate_level_effects(metadata["subject"], 0.6, rng)
    effects += simulate_gradient(metadata["y"] * shape(phase), sd, rng)
    return run_association_test(metadata, effects, rng, **TRAJECTORY).p_value


def run_transient_interaction(rng):
    metadata, phase = make_arms(20, 12, 0, rng)
    effects = simulate_level_effects(metadata["subject"], 0.6, rng)
    effects += simulate_gradient(metadata["y"] * compute_transient(phase), 1, rng)
    distances = simulate_distances(effects, rng)
    return Factorial(metadata, ["y*day"], rng, None, distances, **REPEATED).compare("y:day").p_value


def run_real_trajectory(group_sizes, rng):
    clusters, microbiome = microbiome_of("ecam")
    groups = rng.permutation(
        np.repeat([0, 1, 2], [*group_sizes, clusters.count - sum(group_sizes)])
    )
    metadata = microbiome.metadata.assign(y=clusters.repeat(groups)).query("y < 2")
    subset = microbiome.of_samples(metadata)
    return subset.compare({}, rng, time="time", effect="trajectory").p_value


def run_varying_interaction(subject_count, term, rng):
    """An exposure starts at a random visit in real series, and interacts with nothing."""
    clusters, microbiome = microbiome_of("ecam")
    starts = clusters.starts[rng.choice(clusters.count, subject_count, replace=False)]
    metadata = microbiome.metadata.iloc[(starts[:, None] + np.arange(6)).ravel()]
    visits = np.tile(np.arange(6), subject_count)
    onsets = rng.integers(1, 6, subject_count).repeat(6)
    metadata = metadata.assign(day=visits, a=(visits >= onsets) * 1, b=rng.normal(size=len(visits)))
    distances = {name: d.filter(metadata.index) for name, d in microbiome.distances.items()}
    return Factorial(metadata, [term], rng, None, distances, **REPEATED).compare(term).p_value


def run_seasons(year_count, sd, rng):
    """The month is the trait, and the community has a yearly cycle over drifting noise."""
    metadata = make_grid(subject=8, day=12 * year_count)
    sites = Clusters(np.full(8, 12 * year_count))
    effects = 0.5 * drifting_noise(sites, 0.9, rng, (FEATURE_COUNT,))
    effects += simulate_gradient(np.cos(2 * np.pi * (metadata["day"] - 5.5) / 12), sd, rng)
    return run_association_test(metadata, effects, rng, trait="day", **REPEATED).p_value


def run_volatility(months, frailty_effect, decline, rng, claim="amount"):
    """Sampling at `months` ends at the event. Volatility may follow frailty, and fall with time."""
    frailty = rng.normal(size=60)
    follow_up = np.minimum(months[1] + 0.2 + rng.exponential(5 * np.exp(-1.2 * frailty)), 8)
    metadata = make_grid(subject=60, month=len(months))
    metadata["month"] = np.array(months)[metadata["month"]]
    metadata["y"] = follow_up[metadata["subject"]]
    metadata = metadata[metadata["month"] < metadata["y"]].assign(event=lambda m: (m["y"] < 8) * 1)
    log_sd = frailty_effect * frailty[metadata["subject"]] - decline * metadata["month"].to_numpy()
    effects = simulate_level_effects(metadata["subject"], 0.7, rng)
    effects += 0.5 * np.exp(log_sd)[:, None] * rng.normal(size=effects.shape)
    table = simulate_counts(effects, rng, noise_sd=0.2).set_axis(metadata.index)
    options = {"seed": int(rng.integers(2**31)), "event": "event"}
    prepared = prepared_change(table, metadata.rename(columns={"month": "time"}), **options)
    result = prepared.amount(prepared.amounts()) if claim == "amount" else prepared.pattern()[1]
    return np.nan if result is None else result.p_value


MONTHLY, WIDENING = [*range(8)], [0, 0.5, 1.5, 3, 5, 7.5]
NULLS = {
    "12 dates shared by 8 sites": partial(run_shared_dates, 8, 12, 12, 5),
    "12 dates shared by 8 sites, weak effect on the trait": partial(
        run_shared_dates, 8, 12, 12, 0.4
    ),
    "40 dates, each shared by 3 of 20 subjects": partial(run_shared_dates, 20, 6, 40, 5),
    "40 dates, each shared by 3, weak effect": partial(run_shared_dates, 20, 6, 40, 0.4),
    "55 dates shared by 4 sites, weak effect": partial(run_shared_dates, 4, 55, 55, 0.3),
    "a shared dose in 16 mice": partial(run_shared_dose, 16, False),
    "a shared dose in 20 mice, irregular times": partial(run_shared_dose, 20, True),
    "crossover, sequences of 22 and 8": partial(run_crossover, (22, 8), {"covariates": ["period"]}),
    "crossover, sequences of 9 and 3, period as time": partial(
        run_crossover, (9, 3), {"time": "period"}
    ),
    "3 transects, autocorrelation 0.8": partial(run_transects, 0.8, 1),
    "3 transects, autocorrelation 0.3": partial(run_transects, 0.3, 1),
    "3 transects, 2 quadrats at each position": partial(run_transects, 0.8, 2),
    "trajectory, 10 subjects, 12 visits": partial(run_trajectory, 10, 12, 0, compute_line, 0),
    "trajectory, 20 subjects, actual days": partial(run_trajectory, 20, 4, 1, compute_line, 0),
    "12 months as the trait, drift alone": partial(run_seasons, 1, 0),
    "volatility falls with time, sampling ends at the event": partial(
        run_volatility, MONTHLY, 0, 0.15
    ),
    "pattern of change, sampling ends at the event": partial(
        run_volatility, MONTHLY, 0, 0.15, claim="pattern"
    ),
}
REAL_NULLS = {
    "8 at baseline only against 8 with 6 visits (ecam)": partial(run_baseline_only, 8, 8, 6),
    "5 at baseline only against 20 with 3 visits (ecam)": partial(run_baseline_only, 5, 20, 3),
    "trajectory, 6 against 6 (ecam)": partial(run_real_trajectory, (6, 6)),
    "trajectory, 8 against 20 (ecam)": partial(run_real_trajectory, (8, 20)),
    "an exposure x a measurement, 12 infants (ecam)": partial(run_varying_interaction, 12, "a:b"),
    "a measurement x 6 visits, 8 infants (ecam)": partial(run_varying_interaction, 8, "b:day"),
}
# Each has the least power that passes, in percent.
ALTERNATIVES = {
    "transient, 10 visits": (partial(run_trajectory, 20, 10, 0, compute_transient, 1), 90),
    "transient, 4 visits as actual days": (
        partial(run_trajectory, 20, 4, 1, compute_transient, 1),
        90,
    ),
    "transient, 6 irregular visits": (partial(run_trajectory, 20, 6, 6, compute_transient, 1), 90),
    "transient, 4 against 4": (partial(run_trajectory, 8, 12, 0, compute_transient, 1), 0),
    "transient, as a factorial term": (run_transient_interaction, 90),
    "weak transient, 9 visits": (partial(run_trajectory, 20, 9, 0, compute_transient, 0.55), 0),
    "weak transient, 10 visits": (partial(run_trajectory, 20, 10, 0, compute_transient, 0.55), 0),
    "weak linear trend, 9 visits": (partial(run_trajectory, 20, 9, 0, compute_line, 0.35), 0),
    "weak linear trend, 10 visits": (partial(run_trajectory, 20, 10, 0, compute_line, 0.35), 0),
    "yearly cycle, 12 months": (partial(run_seasons, 1, 0.8), 90),
    "yearly cycle, 36 months": (partial(run_seasons, 3, 0.8), 90),
    "volatility until the event": (partial(run_volatility, MONTHLY, 0.4, 0), 80),
    "volatility until the event, widening gaps": (partial(run_volatility, WIDENING, 0.4, 0), 80),
}


def experiments():
    for name, run in (NULLS | (REAL_NULLS if studies_folder() else {})).items():
        yield Experiment.from_function("time", name, run)
    yield Experiment.from_function(
        "time", "a step in time", run_step_in_time, refusal_expected=True
    )
    for name, (run, min_power) in ALTERNATIVES.items():
        yield Experiment.from_function("time-power", name, run, share=0.15, min_power=min_power)
