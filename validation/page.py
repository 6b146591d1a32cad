"""From saved runs to the tables of docs/validation.md, and the verdict."""

import numpy as np
import pandas as pd

from q2_glmm_mirkat.options import SCENARIOS
from q2_glmm_mirkat.stats.distances.catalogue import DISTANCES
from q2_glmm_mirkat.stats.wording import format_p
from tools.page_sections import markdown, rewrite

from . import charts, real_results
from .experiment import studies_folder

LIMITS = {0.05: 6.5, 0.01: 2.0}  # the most rejections allowed, in %, at each level
MOST_IF_TINY = 7.0  # at 0.05, with eight clusters or fewer
MOST_ON_AVERAGE = 5.3
MOST_IN_THE_TAIL = 0.2  # at 0.001
MOST_UNQUALIFIED, MOST_QUALIFIED = 10, 5  # when a grouping is forgotten, and when none is
JUDGED_CLAIMS = ["default", "features", "amount", "direction", "pairs", "simple", "fold changes"]
MOST_BIAS, COVERAGE = 1, (92, 99)  # of the corrected R2 in points, and of intervals in %
MOST_MISFORECAST = 10  # points of power
ENOUGH_TO_JUDGE = 2000
NULL_SUITES = ["koh-size", "pldist-size", "ordinary", "real", "effects", "small"]
NULL_SUITES += ["factorial", "spread", "time"]
MAX_REFUSED_FRACTION = 0.5
MIN_POWER_REPLICATES = 200
COMPARISON_METHODS = ["published", "permutation", "vegan", "LDM"]  # which may refuse any design

# The adaptive test in Koh et al.'s Tables 1 and 2, and OMiRKAT in their Table 3: 20 then 50
# clusters, each at low, medium and high correlation.
KOH_SIZE = {
    "gaussian|intercept": [4.89, 4.74, 4.74, 4.92, 4.79, 4.73],
    "binomial|intercept": [4.87, 4.90, 4.89, 5.06, 4.99, 4.92],
    "poisson|intercept": [4.96, 4.91, 4.83, 4.95, 5.00, 5.07],
    "gaussian|slope": [4.97, 4.94, 5.01, 4.94, 4.86, 5.04],
    "binomial|slope": [4.99, 4.94, 4.85, 4.86, 5.11, 4.82],
    "poisson|slope": [5.05, 4.70, 4.88, 5.00, 4.94, 4.78],
}
KOH_IGNORING = {
    "gaussian|intercept": [24.36, 79.89, 97.44, 37.98, 96.61, 99.96],
    "binomial|intercept": [7.12, 20.19, 41.40, 9.35, 30.02, 62.19],
    "gaussian|slope": [81.86, 99.27, 99.89, 97.53, 99.92, 99.94],
    "binomial|slope": [23.98, 63.69, 84.53, 36.73, 86.82, 97.98],
}
KOH_CELLS = [f"{clusters}|{level}" for clusters in (20, 50) for level in "LMH"]
# The omnibus test in Plantinga et al.'s Table 2, and the leaders in their Figure 2.
PLANTINGA_SIZE = {
    "continuous": [4.8, 5.0, 4.9],
    "binary": [4.5, 4.5, 5.2],
    "time-to-event": [5.1, 4.7, 4.8],
}
PLANTINGA_LEADERS = {
    "A": "unifrac_presence",
    "B": "jaccard_presence, jaccard_clr",
    "C": "jaccard_clr, unifrac_proportion_0.5",
    "D": "jaccard_proportion",
    "E": "jaccard_clr",
    "F": "jaccard_clr",
}


def rates(rows, by=("design", "method"), column="adaptive", level=0.05):
    """Rejections in %, among the replicates that were not refused."""
    rejected = (100.0 * (rows[column] <= level)).where(rows[column].notna())
    return rejected.groupby([rows[key] for key in by], sort=False).mean()


def default_nulls(rows):
    nulls = rows[rows["suite"].isin(NULL_SUITES) & (rows["method"] == "default")]
    table = pd.DataFrame({level: rates(nulls, ["design"], level=level) for level in LIMITS})
    designs = nulls.groupby("design")
    return table.assign(replicates=designs.size(), clusters=designs["clusters"].median())


def failures(rows):
    """The limits that the default breaks, in designs with enough replicates to tell."""
    table = default_nulls(rows).query("replicates >= @ENOUGH_TO_JUDGE")
    for level, limit in LIMITS.items():
        limits = np.where((table["clusters"] <= 8) & (level == 0.05), MOST_IF_TINY, limit)
        for design, rate in table.loc[table[level] > limits, level].items():
            yield f"{design}: {rate:.1f}% of true nulls rejected at {level}"
    if table[0.05].mean() > MOST_ON_AVERAGE:
        yield f"{table[0.05].mean():.2f}% of true nulls rejected on average"
    yield from find_refusal_failures(rows)
    yield from find_depth_failures(rows[rows["suite"] == "depth"])
    if "min_power" in rows:
        yield from find_power_failures(rows.dropna(subset="min_power"))
    if "covers" in rows:
        yield from interval_failures(rows)
    if "forecast" in rows:
        for design, row in forecasts(rows.dropna(subset="forecast")).iterrows():
            if abs(row["Forecast"] - row["Seen"]) > MOST_MISFORECAST:
                yield f"{design}: power of {row['Seen']:.0f}%, forecast as {row['Forecast']:.0f}%"
    judged = rows.groupby(["suite", "design", "method"])
    for (suite, design, method), runs in judged:
        rate, limit = _rate_and_limit(suite, method, runs)
        if len(runs) >= ENOUGH_TO_JUDGE and rate > limit:
            yield f"{design} ({method}): {rate:.2f}%, and the limit is {limit}%"


def find_refusal_failures(rows):
    """Yield a message for each design that is mostly refused, unless refusal is expected."""
    rows = rows[~rows["method"].isin(COMPARISON_METHODS)]
    rows = rows.reindex(columns=["design", "method", "refused", "refusal_expected"])
    for (design, method), runs in rows.groupby(["design", "method"]):
        fraction = runs["refused"].astype(float).mean()
        if fraction > MAX_REFUSED_FRACTION and runs["refusal_expected"].isna().all():
            yield f"{design} ({method}): {fraction:.0%} of replicates refused"


def find_depth_failures(rows):
    """Yield a message for each claim whose rate is as many standard errors high as the limit is."""
    for (design, method), runs in rows.groupby(["design", "method"]):
        limit = 5 + (LIMITS[0.05] - 5) * max(ENOUGH_TO_JUDGE / len(runs), 1) ** 0.5
        if (rate := rates(runs).max()) > limit:
            yield f"{design} ({method}): {rate:.1f}%, and the limit is {limit:.1f}%"


def compute_power(rows):
    """Return the percentage of replicates that are significant; a refusal is not."""
    return rates(rows.fillna({"adaptive": 1.0}), ["design"])


def find_power_failures(rows):
    power = compute_power(rows)
    for design, runs in rows.groupby("design"):
        if len(runs) >= MIN_POWER_REPLICATES and power[design] < (limit := runs["min_power"].max()):
            yield f"{design}: {power[design]:.1f}% power, and the limit is {limit:.0f}%"


def format_power_table(rows):
    limits = rows.groupby("design")["min_power"].max().map("{:.0f}".format).replace("0", "")
    table = pd.DataFrame({"Power": compute_power(rows).map("{:.0f}".format), "Required": limits})
    return table.rename_axis("Design").reset_index()


def _rate_and_limit(suite, method, runs):
    """For the claims beside the community's p-value."""
    if suite in ("features", "rare-features"):
        return 100 * runs["false_share"].mean(), LIMITS[0.05]
    if suite == "rare-clades":
        return 100 * (runs["adaptive"] <= 0.001).mean(), MOST_IN_THE_TAIL
    if suite == "sound":
        return qualified(runs).max(), MOST_QUALIFIED
    if suite == "centre":  # the claim that is false where the groups differ in only one way
        false = {"shift": "spread", "dispersion": "centroid"}.get(
            runs["design"].iloc[0].split(": ")[1]
        )
        return (rates(runs).max(), LIMITS[0.05]) if method == false else (0, 0)
    suites = ("changes", "columns", "tables", "forgotten", "small-claims", "factorial", "folds")
    claim = (
        suite in suites and method in JUDGED_CLAIMS and (suite, method) != ("factorial", "default")
    )
    if claim and not runs["design"].iloc[0].startswith("power"):
        return rates(runs).max(), MOST_UNQUALIFIED if suite == "forgotten" else LIMITS[0.05]
    return 0, 0


def summary(rows):
    rows = rows.set_index("suite").loc[NULL_SUITES].reset_index()  # all of them, or no summary
    table = default_nulls(rows)
    return (
        f"Over {len(table)} designs with no association, each with at least "
        f"{table['replicates'].min():,} replicates, the default rejects {table[0.05].mean():.1f}% "
        f"at the 0.05 level on average. The worst design has {table[0.05].max():.1f}% at 0.05, and "
        f"the worst at 0.01 has {table[0.01].max():.1f}%."
    )


def null_table(rows):
    table = default_nulls(rows)
    columns = {"Default": table[0.05], "Default at 0.01": table[0.01]}
    titles = {"default": "Default", "published": "`published`", "vegan": "vegan", "LDM": "LDM"}
    for method in [name for name in titles if (rows["method"] == name).any()][1:]:
        columns[titles[method]] = rates(rows[rows["method"] == method], ["design"])
    shown = pd.DataFrame(columns).apply(lambda column: column.map("{:.1f}".format))
    shown = shown.replace("nan", "")
    refused = rows["adaptive"].isna().groupby([rows["design"], rows["method"]]).mean()
    for (design, method), share in refused[refused > 0.005].items():
        column = titles[method]
        rate = shown.loc[design, column]
        shown.loc[design, column] = "refused" if share == 1 else f"{rate} ({share:.0%} refused)"
    return shown.rename_axis("Design").reset_index()


def koh_table(rows, paper, methods, digits):
    found = rates(rows)

    def cell(model, position):
        ours = (f"{found[f'{model}|{KOH_CELLS[position]}', m]:.{digits}f}" for m in methods)
        return f"{' / '.join(ours)} ({paper[model][position]:.{digits}f})"

    lines = [[model.replace("|", ", "), *(cell(model, at) for at in range(6))] for model in paper]
    return pd.DataFrame(lines, columns=["Model", *(name.replace("|", " ") for name in KOH_CELLS)])


def koh_agreement(rows):
    """Differences from the paper in standard errors; it ran 30,000 replicates a cell."""
    published = rows[rows["method"] == "published"]
    found, replicates = rates(published, ["design"]), published.groupby("design").size()
    paper = pd.Series({f"{m}|{c}": v for m in KOH_SIZE for c, v in zip(KOH_CELLS, KOH_SIZE[m])})
    errors = (found - paper) / (paper * (100 - paper) * (1 / replicates + 1 / 30_000)) ** 0.5
    return (
        f"`published` averages {found.mean():.2f}% and the paper {paper.mean():.2f}%. Of the "
        f"{len(errors)} cells, {(errors.abs() > 2).sum()} differ from the paper's by more than two "
        f"standard errors, and the largest difference is {errors.abs().max():.1f}."
    )


def power_grid(rows):
    grid = rows["design"].str.split("|", expand=True)
    grid.columns = ["family", "structure", "clusters", "level", "scenario"]
    return (
        rows.drop(columns="clusters", errors="ignore").join(grid).fillna({"adaptive": 1.0})
    )  # a refusal finds nothing


def power_table(rows):
    methods = ["default", "permutation", "published"]
    found = rates(rows, ["family", "structure", "clusters", "method"]).unstack()[methods]
    cells = found.apply(lambda row: " / ".join(f"{value:.0f}" for value in row), axis=1).unstack()
    table = cells.add_suffix(" clusters").set_axis([", ".join(key) for key in cells.index])
    overall = rates(rows, ["method"])
    counts = rows[rows["family"] == "poisson"]
    gains = [rates(part, ["method"]) for part in (counts, counts[counts["clusters"] == "50"])]
    every, large = (gain["default"] / gain["published"] for gain in gains)
    return markdown(table.rename_axis("Model").reset_index()) + (
        f"\n\nOver the whole grid the default has {overall['default']:.1f}% power and `published` "
        f"{overall['published']:.1f}%. For counts the default has {every:.2f} times the power of "
        f"`published`, and {large:.2f} times with 50 clusters."
    )


def scenario_power(rows):
    """Scenario x method, by distance, with 50 clusters."""
    large = rows[rows["clusters"] == "50"]
    columns = {
        name: rates(large, ["method", "scenario"], name) for name in [*DISTANCES, "adaptive"]
    }
    return {m: pd.DataFrame(columns).loc[m].loc[list(SCENARIOS)] for m in ("published", "default")}


def plantinga_size(rows):
    found, sizes = rates(rows), (50, 100, 200)

    def cell(kind, size, paper):
        default, published = (found[f"{kind}|{size}", m] for m in ("default", "published"))
        return f"{default:.1f} / {published:.1f} ({paper})"

    lines = [[kind, *map(cell, [kind] * 3, sizes, paper)] for kind, paper in PLANTINGA_SIZE.items()]
    return pd.DataFrame(lines, columns=["Outcome", *(f"{n} individuals" for n in sizes)])


def plantinga_power(rows):
    names = [name for name in rows.dropna(axis=1, how="all") if name.startswith(("jacc", "unif"))]
    published = rows[rows["method"] == "published"]
    each, omnibus = pd.DataFrame({n: rates(published, ["design"], n) for n in names}), rates(rows)
    lines = [
        [
            panel,
            leaders,
            ", ".join(f"{name} {power:.0f}" for name, power in each.loc[panel].nlargest(3).items()),
            f"{omnibus[panel, 'default']:.0f} / {omnibus[panel, 'published']:.0f}",
        ]
        for panel, leaders in PLANTINGA_LEADERS.items()
    ]
    return pd.DataFrame(lines, columns=["Panel", "Leads in the paper", "Leads here", "Omnibus"])


def effects_table(nulls, alternatives):
    power = rates(alternatives, ["design"]).map("{:.0f}".format)
    return null_table(nulls).assign(Power=lambda table: table["Design"].map(power))


def features_table(rows):
    means = 100 * rows.groupby("design")[["false_share", "found"]].mean()
    table = means.apply(lambda column: column.map("{:.1f}".format)).reset_index()
    table.loc[table["design"].str.contains(" 0 true"), "found"] = ""
    return table.set_axis(["Design", "False discovery rate", "True features found"], axis=1)


def by_method(rows):
    table = rates(rows).map("{:.1f}".format).unstack(fill_value="")
    return (
        table[rows["method"].unique()]
        .rename(columns=str.capitalize)
        .rename_axis("Design")
        .reset_index()
    )


def rare_features_table(rows):
    means = 100 * rows.groupby("design")[["false_share", "tail", "found"]].mean()
    forms = {"false_share": "{:.1f}", "tail": "{:.3f}", "found": "{:.0f}"}
    table = means.apply(lambda c: c.map(forms[c.name].format, na_action="ignore")).fillna("")
    titles = ["Design", "False discovery rate", "Null p ≤ 0.001", "True features found"]
    return table.reset_index().set_axis(titles, axis=1)


def tails_table(rows):
    table = pd.DataFrame(
        {f"p ≤ {a}": rates(rows, ["design"], level=a) for a in (0.05, 0.01, 0.001)}
    )
    return table.apply(lambda c: c.map("{:.2f}".format)).rename_axis("Design").reset_index()


def qualified(rows):
    """Among the significant results, in %."""
    return 100 * rows[rows["adaptive"] < 0.05].groupby("design")["qualified"].mean()


def sound_table(rows):
    table = pd.DataFrame(
        {"Significant": rates(rows, ["design"]), "Of those, qualified": qualified(rows)}
    )
    return table.apply(lambda c: c.map("{:.1f}".format)).rename_axis("Design").reset_index()


def peers_power(rows):
    table = rates(rows).map("{:.0f}".format).replace("nan", "refused").unstack(fill_value="")
    table = table[rows["method"].unique()].rename(columns={"default": "Default"})
    return table.rename_axis("Design").reset_index()


def folds_table(rows):
    told = 100 * rows[rows["method"] == "fold changes"].groupby("design")["adaptive"].apply(
        lambda p: p.notna().mean()
    )
    table = by_method(rows).sort_values(
        "Design", key=lambda d: d.str.startswith("power"), kind="stable"
    )
    return table.assign(**{"Could be told": table["Design"].map(told).map("{:.0f}".format)})


def intervals(rows):
    """In %, by design and number of clusters."""
    return (
        100
        * rows.groupby("design")[["truth", "plain", "corrected", "covers", "fold_covers"]].mean()
    )


def intervals_table(rows):
    table = intervals(rows).apply(lambda column: column.map("{:.1f}".format))
    table.index = pd.MultiIndex.from_tuples(table.index.str.split("|").map(tuple))
    titles = [
        "Effect",
        "Clusters",
        "True R²",
        "Plain",
        "Corrected",
        "Its coverage",
        "Fold changes' coverage",
    ]
    return table.reset_index().set_axis(titles, axis=1)


def interval_failures(rows):
    for design, row in intervals(rows[rows["suite"] == "intervals"]).iterrows():
        if abs(row["corrected"] - row["truth"]) > MOST_BIAS:
            yield f"{design}: the corrected R2 is {row['corrected']:.1f}%, not {row['truth']:.1f}%"
        for column in ("covers", "fold_covers"):
            if not COVERAGE[0] <= row[column] <= COVERAGE[1]:
                yield f"{design}: {column} {row[column]:.1f}%"


def forecasts(rows):
    """In %. A forecast is shared by the replicates of one pilot."""
    seen, designs = rates(rows, ["design"]), rows.groupby("design", sort=False)["forecast"]
    near = (100 * rows["forecast"] - rows["design"].map(seen)).abs() <= MOST_MISFORECAST
    return pd.DataFrame(
        {
            "Seen": seen,
            "Forecast": 100 * designs.mean(),
            "Pilots within ten points": 100 * near.groupby(rows["design"]).mean(),
        }
    )


def forecasts_table(rows, columns):
    table = forecasts(rows).iloc[:, :columns].apply(lambda column: column.map("{:.0f}".format))
    keys = sorted(((name.split("|")[0], int(name.split("|")[1])), name) for name in table.index)
    table = table.loc[[name for _, name in keys]].set_axis(
        pd.MultiIndex.from_tuples(key for key, _ in keys)
    )
    return table.rename_axis(["Effect", "Clusters"]).reset_index()


def real_power(rows):
    table = rates(rows).unstack()[["default", "as 0.1.0", "Bray-Curtis alone"]]
    means = table.mean()
    table.loc["Mean"] = means
    shown = table.apply(lambda column: column.map("{:.0f}".format)).rename_axis("Effect")
    old, single = (means["default"] / means[name] for name in means.index[1:])
    return markdown(
        shown.reset_index().rename(columns={"default": "Default", "as 0.1.0": "As 0.1.0"})
    ) + (
        f"\n\nThe default has {old:.2f} times the power of 0.1.0's procedure, and "
        f"{single:.2f} times that of Bray-Curtis alone."
    )


def seeds_table(rows):
    lines = []
    for design, runs in rows.groupby("design"):
        each = runs.filter(like="seeded ").dropna(axis=1).rename(columns=lambda n: n.split()[1])
        folds = (each.max() / each.min())[each.min() > 0.01]
        span = f"{format_p(runs['adaptive'].min())} to {format_p(runs['adaptive'].max())}"
        fold = runs["adaptive"].max() / runs["adaptive"].min()
        lines.append([design, span, f"{fold:.2f}", f"{folds.max():.2f} ({folds.idxmax()})"])
    return pd.DataFrame(lines, columns=["Test", "Adaptive p", "Fold", "Largest fold of a distance"])


def sections(rows):
    """The tables that these runs are enough for."""
    suites = dict(list(rows.groupby("suite")))
    makers = {
        "summary": lambda: summary(rows),
        "ordinary": lambda: null_table(suites["ordinary"]),
        "real": lambda: null_table(suites["real"]),
        "small": lambda: null_table(suites["small"]),
        "small-claims": lambda: by_method(suites["small-claims"]),
        "small-power": lambda: peers_power(suites["small-power"]),
        "factorial": lambda: null_table(suites["factorial"].query("method == 'default'")),
        "simple": lambda: by_method(suites["factorial"].query("method == 'simple'")),
        "factorial-power": lambda: peers_power(suites["factorial-power"]),
        "folds": lambda: folds_table(suites["folds"]),
        "spread": lambda: null_table(suites["spread"]),
        "centre": lambda: by_method(suites["centre"]),
        "intervals": lambda: intervals_table(suites["intervals"]),
        "forecasts": lambda: forecasts_table(suites["forecasts"], 2),
        "forecasts-named": lambda: forecasts_table(suites["forecasts-named"], 3),
        "real-power": lambda: real_power(suites["real-power"]),
        "seeds": lambda: seeds_table(suites["seeds"]),
        "effects": lambda: effects_table(suites["effects"], suites["effects-power"]),
        "features": lambda: features_table(suites["features"]),
        "koh-size": lambda: koh_table(suites["koh-size"], KOH_SIZE, ["default", "published"], 1),
        "koh-agreement": lambda: koh_agreement(suites["koh-size"]),
        "koh-ignoring": lambda: koh_table(
            suites["koh-size"], KOH_IGNORING, ["ignoring clusters"], 0
        ),
        "koh-power": lambda: power_table(power_grid(suites["koh-power"])),
        "rare-features": lambda: rare_features_table(suites["rare-features"]),
        "rare-clades": lambda: tails_table(suites["rare-clades"]),
        "changes": lambda: by_method(suites["changes"]),
        "columns": lambda: by_method(suites["columns"]),
        "tables": lambda: by_method(suites["tables"]),
        "time": lambda: null_table(suites["time"]),
        "time-power": lambda: format_power_table(suites["time-power"]),
        "depth": lambda: by_method(suites["depth"]),
        "forgotten": lambda: by_method(suites["forgotten"]),
        "sound": lambda: sound_table(suites["sound"]),
        "pldist-size": lambda: plantinga_size(suites["pldist-size"]),
        "pldist-power": lambda: plantinga_power(suites["pldist-power"]),
    }
    if studies_folder():
        makers |= {"twins": real_results.twins, "students": real_results.students}
    made = {}
    for name, make in makers.items():
        try:
            content = make()
        except KeyError:  # those experiments were not run
            continue
        made[name] = content if isinstance(content, str) else markdown(content)
    return made


def write(rows, made):
    rewrite("validation.md", made)
    if "koh-power" in made:
        charts.draw_power(scenario_power(power_grid(rows[rows["suite"] == "koh-power"])))
    if "ordinary" in made and "real" in made:
        charts.draw_sizes(rates(rows[rows["suite"].isin(["ordinary", "real"])]).unstack())
