"""The posterior of `rate`, checked against closed forms, SciPy and sampling."""

from fractions import Fraction as F

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from scipy import integrate, stats

import bayescli
from bayescli.core.prevalence import Survey
from bayescli.core.prevalence.exact import ExactPosterior
from bayescli.core.prevalence.quadrature import QuadraturePosterior
from bayescli.core.probability import EVEN_ODDS, IMPOSSIBLE, BinomialCount


def get_summary_statistics(result):
    return [float(value) for value in (result.mean, result.low, result.median, result.high)]


@pytest.mark.parametrize(
    ("successes", "trials"),
    [(0, 5), (5, 5), (7, 10), (3, 10**9), (5 * 10**8, 10**9), (10**10 - 1, 10**10)],
)
def test_counts_alone_give_a_beta_distribution(successes, trials):
    result = bayescli.rate(f"{successes} of {trials}")
    assert (result.mean, result.mode) == (F(successes + 1, trials + 2), F(successes, trials))
    quantiles = (result.low, result.median, result.high)
    for side, (successes_seen, failures) in enumerate(
        [(successes, trials - successes), (trials - successes, successes)]
    ):
        expected = stats.beta.ppf([0.025, 0.5, 0.975], successes_seen + 1, failures + 1)
        assert sorted(
            float(quantile.with_complement[side]) for quantile in quantiles
        ) == pytest.approx(expected, rel=1e-5, abs=0)


@pytest.mark.parametrize(
    ("observed", "hit_rate", "false_alarm"),
    [
        ((50, 3330), (103, 122), (2, 401)),
        ((0, 5), (5, 5), (0, 5)),
        ((3, 1000), (4, 5), (10_000, 10**6)),
        ((3, 10**9), (900_000, 10**6), (0, 10**6)),
        ((500_000, 10**6), (5, 5), (1, 10**6)),
    ],
)
def test_posterior_matches_importance_sampling(observed, hit_rate, false_alarm):
    """Sample P(positive) = q and the test rates h and f, solve for the prevalence, and reweight."""
    result = bayescli.rate(
        *["{} of {}".format(*observed)],
        sens="{} of {}".format(*hit_rate),
        fpr="{} of {}".format(*false_alarm),
    )
    mean, *quantiles = get_summary_statistics(result)
    random, size = np.random.default_rng(1), 300_000
    q, h, f = (random.beta(k + 1, n - k + 1, size) for k, n in (observed, hit_rate, false_alarm))
    if observed[1] == 10**9:  # f < q is too rare to sample, so solve for f instead
        rate = random.uniform(0, 5e-8, size)
        weights = stats.beta.pdf((q - rate * h) / (1 - rate), 1, false_alarm[1] + 1)
    elif observed[0] == 3:  # q > f is too rare to sample, so solve for q instead
        rate = random.uniform(0, 0.2, size) ** 2 * 25
        weights = stats.binom.pmf(*observed, rate * h + (1 - rate) * f) * np.sqrt(rate)
    else:
        rate = (q - f) / (h - f)
        weights = ((rate >= 0) & (rate <= 1)) / abs(h - f)
    error = np.sqrt((weights**2).sum()) / weights.sum()
    for quantile, level in zip(quantiles, (0.025, 0.5, 0.975), strict=True):
        assert (
            abs(np.average(rate < quantile, weights=weights) - level)
            < 5 * error * (level * (1 - level)) ** 0.5
        )
    assert np.average(rate, weights=weights) == pytest.approx(mean, rel=0.05)


@settings(max_examples=15)
@given(
    st.integers(0, 9), st.sampled_from([F(4, 5), F(1), F(1, 10)]), st.sampled_from([F(0), F(1, 5)])
)
@pytest.mark.parametrize("prior", ["1/4..3/4", "2 of 7"])
def test_exact_rates_give_fractions(prior, successes, hit_rate, false_alarm):
    assume(stats.binom.sf(successes - 1, 9, float(max(hit_rate, false_alarm))) > 1e-6)
    assume(stats.binom.cdf(successes, 9, float(min(hit_rate, false_alarm))) > 1e-6)
    result = bayescli.rate(
        f"{successes} of 9",
        sens=hit_rate,
        fpr=false_alarm,
        prior=prior,
        exceeds="1/3",
        against="1/2",
    )
    prior_distribution = stats.beta(3, 6) if "of" in prior else stats.uniform(0.25, 0.5)
    low, high = prior_distribution.support()

    def compute_likelihood(rate):
        positive = rate * float(hit_rate) + (1 - rate) * float(false_alarm)
        return positive**successes * (1 - positive) ** (9 - successes)

    def integrate_posterior(start, end, power=0):
        return integrate.fixed_quad(
            lambda r: r**power * compute_likelihood(r) * prior_distribution.pdf(r), start, end, n=12
        )[0]

    total = integrate_posterior(low, high)
    actual = (result.mean, result.exceeds, result.against.bayes_factor)
    assert all(isinstance(value, F) for value in actual)
    expected = [
        integrate_posterior(low, high, 1) / total,
        integrate_posterior(1 / 3, high) / total,
        compute_likelihood(0.5) / total,
    ]
    assert list(map(float, actual)) == pytest.approx(expected)
    assert integrate_posterior(low, float(result.low)) / total == pytest.approx(0.025, rel=1e-4)
    grid = np.linspace(low, high, 20_001)
    assert float(result.mode) == pytest.approx(
        grid[np.argmax(compute_likelihood(grid) * prior_distribution.pdf(grid))], abs=1e-4
    )


@settings(max_examples=10)
@given(st.integers(0, 20), st.integers(0, 5), st.integers(0, 8))
def test_exact_integration_matches_quadrature(successes, true_positives, false_positives):

    assume(F(true_positives, 5) != F(false_positives, 8))
    survey = Survey(
        BinomialCount(successes, 20),
        BinomialCount(true_positives, 5),
        BinomialCount(false_positives, 8),
    )
    exact, integrated = ExactPosterior(survey), QuadraturePosterior(survey)
    total = exact.integrate_posterior(*survey.prior_bounds)
    expected = [
        exact.integrate_posterior(*survey.prior_bounds, 1),
        total - exact.integrate_posterior(IMPOSSIBLE, EVEN_ODDS),
        exact.evaluate_likelihood(IMPOSSIBLE),
    ]
    actual = [
        integrated.compute_mean(),
        integrated.compute_upper_tail(EVEN_ODDS),
        integrated.compute_bayes_factor(IMPOSSIBLE),
    ]
    assert list(map(float, actual)) == pytest.approx(
        [float(integral / total) for integral in expected]
    )


def test_far_tail_keeps_its_digits():
    # With no positive in n, P(rate > p) is (1 - p)^(n + 1).
    above = bayescli.rate("0 of 1e6", exceeds="1%").exceeds
    assert float(above.log10_odds) == pytest.approx(1_000_001 * np.log10(0.99), abs=1e-5)
    assert bayescli.rate("1 of 1e6", against=0).against == (0, 0)
