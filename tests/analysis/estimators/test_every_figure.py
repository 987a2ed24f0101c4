"""What must hold for every figure of every family."""

import inspect
import pkgutil
from functools import partial
from importlib import import_module
from itertools import combinations

import krippendorff
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from sklearn import metrics
from sklearn.linear_model import LinearRegression
from statsmodels.stats.inter_rater import aggregate_raters, fleiss_kappa

from analysis import estimators
from analysis.estimators import (
    RATE,
    Column,
    Evidence,
    agreement,
    bias,
    classes,
    figures,
    grades,
    infer,
    validity,
)

SIZE = 240
NAMES = ("a", "b", "c")
PAIRS = dict.fromkeys(combinations(range(3), 2), 1)


def of_flags(truth, flags):
    tn, fp, fn, tp = metrics.confusion_matrix(truth, flags, normalize="all").ravel()
    return {
        "precision": metrics.precision_score(truth, flags),
        "recall": metrics.recall_score(truth, flags),
        "f1": metrics.f1_score(truth, flags),
        "accuracy": metrics.accuracy_score(truth, flags),
        "kappa": metrics.cohen_kappa_score(truth, flags),
        "specificity": metrics.recall_score(truth, flags, pos_label=0),
        "error_rate": metrics.zero_one_loss(truth, flags),
        "false_positive_rate": 1 - metrics.recall_score(truth, flags, pos_label=0),
        "false_negative_rate": 1 - metrics.recall_score(truth, flags),
        "tp": tp,
        "fp": fp,
        "fn": fn,
        "tn": tn,
    }


def of_votes(votes):
    pairs = [votes[:, pair].T for pair in combinations(range(votes.shape[1]), 2)]
    kappa = np.mean([metrics.cohen_kappa_score(*pair) for pair in pairs])
    raw = np.mean([metrics.accuracy_score(*pair) for pair in pairs])
    shares = np.bincount(votes.ravel()) / votes.size
    chance = (shares * (1 - shares)).sum() / 2
    return {
        "cohen_kappa": kappa,
        "mean_cohen_kappa": kappa,
        "raw_agreement": raw,
        "fleiss_kappa": fleiss_kappa(aggregate_raters(votes)[0]),
        "krippendorff_alpha": krippendorff.alpha(votes.T, level_of_measurement="nominal"),
        "gwet_ac1": (raw - chance) / (1 - chance),
    }


def of_classes(truth, said):
    each = metrics.precision_recall_fscore_support(truth, said)
    return {
        **{name: each[at][1] for at, name in enumerate(("precision", "recall", "f1"))},
        "accuracy": metrics.accuracy_score(truth, said),
        "kappa": metrics.cohen_kappa_score(truth, said),
        "macro_f1": metrics.f1_score(truth, said, average="macro"),
        "share": metrics.confusion_matrix(truth, said, normalize="all")[2, 0],
    }


def of_grades(truth, said):
    return {
        "bias": np.mean(said - truth),
        "mae": metrics.mean_absolute_error(truth, said),
        "within_one": np.mean(abs(said - truth) <= 1),
        "weighted_kappa": metrics.cohen_kappa_score(truth, said, weights="quadratic"),
        "pearson": stats.pearsonr(truth, said).statistic,
        "spearman": stats.spearmanr(truth, said).statistic,
        "raw_agreement": metrics.accuracy_score(truth, said),
    }


def interval_alpha(votes):
    return {"krippendorff_alpha": krippendorff.alpha(votes.T, level_of_measurement="interval")}


def pair_kappas(votes):
    return [metrics.cohen_kappa_score(*votes[:, pair].T) for pair in PAIRS]


def of_the_last_rater(votes):
    """Raters 0 and 1 are a pair, and rater 2 is held against each."""
    others, *own = pair_kappas(votes)
    own = np.mean(own)
    return {"own": own, "others": others, "difference": own - others} | {
        "labeler_kappa": own,
        "annotator_kappa": others,
    }


def of_a_leaning(own, people, beyond_noise):
    return {"bias": own - people, "own": own, "people": people, "beyond_noise": beyond_noise}


def of_sides(truth, said):
    intercept = stats.linregress(truth - 0.5, said - 0.5).intercept
    return of_a_leaning(said.mean(), truth.mean(), intercept)


def of_groups(truth, said, side):
    gaps = (each[side == 1].mean() - each[side == 0].mean() for each in (said, truth))
    return of_a_leaning(*gaps, LinearRegression().fit(np.c_[side, truth], said).coef_[0])


def minus(first, second):
    return {name: first[name] - second[name] for name in first}


# Each family, its columns, and the same figures from the libraries.
FAMILIES = {
    validity.rate: (validity.rate, ["flags"], lambda truth: {RATE: truth.mean()}),
    validity.validity: (validity.validity, ["flags"] * 2, of_flags),
    validity.retrieval: (validity.retrieval, ["flags"] * 2, of_flags),
    figures.overstated: (
        figures.overstated(validity.rate),
        ["flags"] * 2,
        lambda truth, said: {RATE: said.mean() - truth.mean()},
    ),
    validity.confusion: (validity.confusion, ["flags"] * 2, of_flags),
    validity.errors: (validity.errors, ["flags"] * 2, of_flags),
    figures.paired: (
        figures.paired(validity.validity),
        ["flags"] * 3,
        lambda truth, a, b: minus(of_flags(truth, a), of_flags(truth, b)),
    ),
    figures.contrasted: (
        figures.contrasted(validity.validity),
        ["flags"] * 3,
        lambda truth, a, side: minus(*(of_flags(truth[side == s], a[side == s]) for s in (1, 0))),
    ),
    bias.in_pairs: (bias.in_pairs, ["flags"] * 2, of_sides),
    bias.between_groups: (partial(bias.between_groups, span=1), ["flags"] * 3, of_groups),
    figures.shares: (
        partial(figures.shares, names=NAMES),
        ["classes"],
        lambda truth: dict(zip(NAMES, np.bincount(truth) / len(truth), strict=True)),
    ),
    classes.validity_classes: (classes.validity_classes, ["classes"] * 2, of_classes),
    classes.one_class: (partial(classes.one_class, place=1), ["classes"] * 2, of_classes),
    classes.confusion_entry: (
        partial(classes.confusion_entry, true=2, given=0),
        ["classes"] * 2,
        of_classes,
    ),
    grades.validity_scale: (partial(grades.validity_scale, span=2), ["classes"] * 2, of_grades),
    grades.pair_on_scale: (grades.pair_on_scale, ["two votes"], lambda votes: of_grades(*votes.T)),
    grades.interval_alpha: (grades.interval_alpha, ["votes"], interval_alpha),
    agreement.cohen: (agreement.cohen, ["two votes"], of_votes),
    agreement.mean_of_pairs: (partial(agreement.mean_of_pairs, shared=PAIRS), ["votes"], of_votes),
    agreement.apart: (
        partial(agreement.apart, shared=PAIRS, rater=2),
        ["votes"],
        of_the_last_rater,
    ),
    agreement.human_level: (
        lambda votes: agreement.human_level(votes[:, :2], votes[:, 2], {(0, 1): 1}),
        ["votes"],
        of_the_last_rater,
    ),
    grades.by_band: (
        partial(grades.by_band, centres=np.arange(3.0)),
        ["classes"] * 2,
        lambda truth, said: {str(band): truth[said == band].mean() for band in range(3)},
    ),
    agreement.fleiss: (partial(agreement.fleiss, classes=3), ["votes"], of_votes),
    agreement.all_raters: (partial(agreement.all_raters, classes=3), ["votes"], of_votes),
}
every_family = pytest.mark.parametrize("key", FAMILIES, ids=lambda key: key.__name__)
SHAPES = {"flags": (2, ()), "classes": (3, ()), "two votes": (3, (2,)), "votes": (3, (3,))}


def world(key, seed):
    """Codes for each of a family's columns, which agree more often than not."""
    rng = np.random.default_rng(seed)
    classes, raters = SHAPES[FAMILIES[key][1][0]]
    truth = rng.integers(classes, size=(SIZE, *[1] * len(raters)))
    return [
        np.where(
            rng.random((SIZE, *raters)) < 0.4, rng.integers(classes, size=(SIZE, *raters)), truth
        )
        for _ in FAMILIES[key][1]
    ]


def estimates(key, codes, evidence, *, as_outcomes=False, renamed=None):
    """`renamed` stores each class under another code."""
    family, kinds, _ = FAMILIES[key]
    classes = SHAPES[kinds[0]][0]
    renamed = np.arange(classes) if renamed is None else np.array(renamed[classes])
    if codes[0].ndim == 2:
        votes = renamed[codes[0]][evidence.rows].astype(float)
        columns = [agreement.vote_column(votes, evidence.rows, SIZE, np.arange(classes * 1.0))]
    else:
        levels = np.argsort(renamed).astype(float)
        columns = [
            Column(renamed[each], levels, revealed=as_outcomes or not place)
            for place, each in enumerate(codes)
        ]
    result = infer(evidence, family, columns, replicates=2000)
    return {metric: result[metric] for metric in result.figures}, result


def sampled(seed):
    rng = np.random.default_rng(seed)
    return Evidence(rng.integers(3, size=SIZE), rng.choice(SIZE, 150, replace=False))


def test_every_family_is_tried():
    modules = (
        import_module(f"{estimators.__name__}.{each.name}")
        for each in pkgutil.iter_modules(estimators.__path__)
    )
    families = {
        function
        for module in modules
        for name, function in inspect.getmembers(module, inspect.isfunction)
        if not name.startswith("_")
        and function.__annotations__.get("return") in (figures.Figures, figures.Family)
    }
    assert families == set(FAMILIES)


@every_family
@settings(max_examples=3)
@given(st.integers(0, 999))
def test_a_census_equals_the_libraries(key, seed):
    codes = world(key, seed)
    found, result = estimates(key, codes, Evidence(sampled(seed).cells, np.arange(SIZE)))
    expected = FAMILIES[key][2](*codes)
    for metric, each in found.items():
        assert each.low == each.value == each.high == pytest.approx(expected[metric])
        assert result.unweighted(metric) == pytest.approx(expected[metric])


@every_family
def test_for_new_questions_a_census_keeps_its_value_and_about_the_bootstraps_width(key):
    codes, questions = world(key, 0), np.arange(SIZE) // 2
    evidence = Evidence(0 * questions, np.arange(SIZE), questions=questions)
    found, result = estimates(key, codes, evidence)
    expected, rng = FAMILIES[key][2](*codes), np.random.default_rng(0)
    tally = result.tally
    kinds = tally.categories(tally.known[tally.clusters.part], tally.outcomes).reshape(-1, 2)
    picked = (kinds[rng.integers(len(kinds), size=len(kinds))].ravel() for _ in range(300))
    resampled = [np.bincount(each, minlength=len(tally.counts)) for each in picked]
    for metric, each in found.items():
        spread = np.std([result.figures[metric].value(totals) for totals in resampled])
        assert each.value == pytest.approx(expected[metric])
        assert 3.4 * spread < each.high - each.low < 4.9 * spread


@every_family
@settings(max_examples=3)
@given(st.integers(0, 999))
def test_one_stratum_equals_the_plain_estimator(key, seed):
    codes, rows = world(key, seed), sampled(seed).rows
    found, _ = estimates(key, codes, Evidence(np.zeros(SIZE, dtype=int), rows), as_outcomes=True)
    expected = FAMILIES[key][2](*(each[rows] for each in codes))
    for metric, each in found.items():
        if metric == "krippendorff_alpha":  # Its (n - 1) / n counts the population's votes.
            expected[metric] = 1 - (1 - expected[metric]) * (1 - 1 / 720) / (1 - 1 / 450)
        assert each.value == pytest.approx(expected[metric])
        assert each.low < each.value < each.high


@every_family
@settings(max_examples=3)
@given(st.integers(0, 999))
def test_reordering_rows_changes_nothing(key, seed):
    codes, evidence = world(key, seed), sampled(seed)
    order = np.random.default_rng(seed).permutation(SIZE)
    shuffled = Evidence(evidence.cells[order], np.argsort(order)[evidence.rows[::-1]])
    assert (
        estimates(key, [c[order] for c in codes], shuffled)[0] == estimates(key, codes, evidence)[0]
    )


@every_family
@settings(max_examples=3)
@given(st.integers(0, 999))
def test_renaming_classes_and_cells_moves_only_the_draws(key, seed):
    codes, evidence = world(key, seed), sampled(seed)
    before, _ = estimates(key, codes, evidence)
    others = Evidence(2 - evidence.cells, evidence.rows)
    after, _ = estimates(key, codes, others, renamed={2: [1, 0], 3: [2, 1, 0]})
    for metric, each in before.items():
        assert after[metric].value == pytest.approx(each.value)
        ends, slack = (after[metric].low, after[metric].high), 0.12 * (each.high - each.low)
        assert ends == pytest.approx((each.low, each.high), abs=slack)
