"""Coverage of each default 95% interval. docs/methods.md quotes these values."""

from fractions import Fraction as F
from functools import cache
from itertools import product

import numpy as np
import pytest
from scipy import stats

import bayescli
from bayescli.core.intervals import (
    Estimate,
    IntervalSpec,
    estimate_accuracy,
    estimate_proportion,
    estimate_ratio,
)
from bayescli.core.probability import BinomialCount, Probability
from bayescli.core.roc import ListRanking, compute_auc

SPEC = IntervalSpec(Probability(F(19, 20)))
FINE_GRID = np.arange(1, 100) / 100


def summarize_coverage(coverages):
    """Return the lowest and the mean coverage, in whole percent."""
    return round(100 * np.min(coverages)), round(100 * np.mean(coverages))


def compute_coverages(get_interval, get_true_value, sizes, rate_pairs):
    """Return the coverage at each pair of rates, summed over every possible table."""
    counts = [range(size + 1) for size in sizes]
    limits = np.array([[get_interval(a, b) for b in counts[1]] for a in counts[0]], dtype=float)
    coverages = []
    for rates in rate_pairs:
        rows, columns = map(stats.binom.pmf, counts, sizes, rates, strict=True)
        true_value = get_true_value(*rates)
        coverages.append(
            rows @ ((limits[..., 0] <= true_value) & (true_value <= limits[..., 1])) @ columns
        )
    return coverages


def list_likely_counts(size, rate):
    """Return (count, probability) pairs. Omitted counts total about 1e-6 and count as misses."""
    probabilities = stats.binom.pmf(range(size + 1), size, rate)
    return [
        (count, probability)
        for count, probability in enumerate(probabilities)
        if probability > 1e-6 / size
    ]


@cache
def compute_odds_limits(a, m, b, n, results):
    try:
        low, high, _ = bayescli.posterior(
            "1/2", f"{a} of {m}", f"{b} of {n}", results=results
        ).interval
    except bayescli.BayesError:  # the counts make these results impossible
        return 0, float("inf")
    return float(low.odds), float(high.odds)


@pytest.mark.parametrize(("size", "expected"), [(5, (86, 96)), (10, (90, 96)), (30, (93, 95))])
def test_proportion_coverage(size, expected):
    def get_interval(count, _):
        return estimate_proportion(BinomialCount(count, size), SPEC).interval

    rate_pairs = [(rate, 0) for rate in FINE_GRID]
    assert (
        summarize_coverage(compute_coverages(get_interval, max, (size, 0), rate_pairs)) == expected
    )


@pytest.mark.parametrize(
    ("positive_count", "expected"), [(5, (91, 95, 86)), (10, (90, 95, 90)), (30, (92, 96, 92))]
)
def test_likelihood_ratio_coverage(positive_count, expected):
    """With 1 minus each rate, the same grids serve for LR-."""
    rates = (0.01, 0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 0.8, 0.9, 0.95, 0.99)
    coarse, fine = list(product(rates, rates)), list(product(FINE_GRID, rates))
    coverages = []
    for negative_count in (20, 100):

        def get_interval(tp, fp, negative_count=negative_count):
            return estimate_ratio(
                BinomialCount(tp, positive_count), BinomialCount(fp, negative_count), SPEC
            ).interval or (0, np.inf)

        coverages.append(
            compute_coverages(
                get_interval, np.divide, (positive_count, negative_count), coarse + fine
            )
        )
    lowest, mean = summarize_coverage([row[: len(coarse)] for row in coverages])
    assert lowest >= 88
    assert 93 <= mean <= 98
    assert (lowest, mean, summarize_coverage(coverages)[0]) == expected


@pytest.mark.parametrize(
    ("positive_count", "expected"), [(5, (91, 95)), (10, (92, 95)), (30, (92, 95))]
)
def test_accuracy_coverage(positive_count, expected):
    rate_pairs, coverages = list(product((0.5, 0.7, 0.8, 0.9, 0.95, 0.99), repeat=2)), []
    for prior in (F(1, 100), F(1, 2)):

        def get_interval(tp, tn, prior=prior):
            rates = (
                estimate_proportion(share, SPEC)
                for share in (BinomialCount(tp, positive_count), BinomialCount(tn, 20))
            )
            return estimate_accuracy(Estimate(Probability(prior)), *rates).interval

        def get_accuracy(*rates, prior=prior):
            return prior * rates[0] + (1 - prior) * rates[1]

        coverages += compute_coverages(get_interval, get_accuracy, (positive_count, 20), rate_pairs)
    assert summarize_coverage(coverages) == expected


@pytest.mark.parametrize(
    ("positive_count", "negative_count", "expected"),
    [(5, 5, (94, 96)), (5, 50, (93, 97)), (10, 30, (94, 96)), (30, 30, (94, 96))],
)
def test_auc_coverage(positive_count, negative_count, expected):
    """Binormal scores, with the positives' standard deviation 0.5, 1 or 2 times the negatives'."""
    generator, coverages = np.random.default_rng(21), []
    for auc, spread in product((0.6, 0.8, 0.9, 0.97), (0.5, 1, 2)):
        mean, covered = stats.norm.ppf(auc) * np.hypot(1, spread), []
        for _ in range(400):
            counts = dict.fromkeys(-generator.normal(mean, spread, positive_count), (1, 0))
            counts |= dict.fromkeys(-generator.normal(0, 1, negative_count), (0, 1))
            low, high = compute_auc(ListRanking(counts), SPEC).interval
            covered.append(low <= auc <= high)
        coverages.append(np.mean(covered))
    assert min(coverages) >= 0.88
    assert 0.93 <= np.mean(coverages) <= 0.98
    assert summarize_coverage(coverages) == expected


@pytest.mark.parametrize(
    ("results", "expected"),
    [("++", [94, 94]), ("--", [92, 90]), ("+-", [89, 90]), ("++-", [93, 90])],
)
def test_posterior_coverage(results, expected):
    def compute_coverage(positive_count, hit_rate, false_alarm):
        first, second = (
            r ** results.count("+") * (1 - r) ** results.count("-") for r in (hit_rate, false_alarm)
        )
        return sum(
            p * q
            for (a, p), (b, q) in product(
                list_likely_counts(positive_count, hit_rate), list_likely_counts(20, false_alarm)
            )
            if compute_odds_limits(a, positive_count, b, 20, results)[0]
            <= first / second
            <= compute_odds_limits(a, positive_count, b, 20, results)[1]
        )

    rates = list(product((0.5, 0.6, 0.7, 0.8, 0.9, 0.99), (0.02, 0.1, 0.3, 0.5)))
    coverages = [
        [compute_coverage(positive_count, *pair) for pair in rates] for positive_count in (5, 10)
    ]
    assert [round(100 * min(row)) for row in coverages] == expected
