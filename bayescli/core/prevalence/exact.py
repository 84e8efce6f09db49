"""The exact posterior of a survey, whose likelihood is a polynomial in θ."""

from fractions import Fraction
from functools import cached_property, partial
from itertools import accumulate, product
from math import comb
from operator import mul

from bayescli.core.prevalence import Survey, TestRate
from bayescli.core.probability import MAX_EXACT_BITS, ZERO, BinomialCount, Probability, count_bits

MAX_TERMS = 20_000


class ExactPosterior:
    """The likelihood without its binomial coefficient: a weight for each θ^s (1 - θ)^(n - s)."""

    def __init__(self, survey: Survey) -> None:
        self.survey, self.bounds = survey, survey.prior_bounds

    def is_tractable_at(self, *points: Probability) -> bool:
        """Return whether the fractions stay within the size limits when evaluated at `points`."""
        survey, bit_count = self.survey, 0
        for rate in (survey.hit_rate, survey.false_alarm_rate, *self.bounds, *points):
            size = rate.trials + survey.observed.trials if isinstance(rate, BinomialCount) else rate
            if not isinstance(size, int | Fraction):
                return False
            bit_count += count_bits(size)
        if not survey.has_test:
            return survey.pooled.trials * bit_count <= MAX_EXACT_BITS
        term_count = (survey.observed.successes + 1) * (survey.observed.negation.successes + 1)
        return survey.pooled.trials * bit_count <= MAX_EXACT_BITS // 4 and term_count <= MAX_TERMS

    @cached_property
    def weights(self) -> dict[int, Fraction]:
        observed, hit_rate, false_rate, *_ = self.survey
        positives, negatives = observed.successes, observed.negation.successes
        if not self.survey.has_test:
            return {positives: Fraction(1)}
        n, sums = observed.trials, [0] * (observed.trials + 1)
        hits, misses, true_scales = _compute_moment_factors(hit_rate, positives, negatives)
        alarms, rejections, false_scales = _compute_moment_factors(false_rate, positives, negatives)
        # Sum over the number of true cases among the positives (tp) and the negatives (fn).
        for tp, fn in product(range(positives + 1), range(negatives + 1)):
            moments = hits[tp] * misses[fn] * alarms[positives - tp] * rejections[negatives - fn]
            sums[tp + fn] += comb(positives, tp) * comb(negatives, fn) * moments
        return {s: Fraction(sums[s], true_scales[s] * false_scales[n - s]) for s in range(n + 1)}

    def compute_mean(self) -> Probability:
        integrate = partial(self.integrate_posterior, *self.bounds)
        return Probability(integrate(power=1) / integrate())

    def compute_upper_tail(self, threshold: Probability) -> Probability:
        upper = self.integrate_posterior(threshold, self.bounds.high)
        return Probability.from_odds(upper, self.integrate_posterior(self.bounds.low, threshold))

    def compute_bayes_factor(self, null_rate: Probability) -> Fraction:
        return self.evaluate_likelihood(null_rate) / self.integrate_posterior(*self.bounds)

    def evaluate_likelihood(self, rate: Probability) -> Fraction:
        p, q, n = Fraction(rate.value), Fraction(rate.complement), self.survey.observed.trials
        return sum((weight * p**s * q ** (n - s) for s, weight in self.weights.items()), ZERO)

    def integrate_posterior(self, low: Probability, high: Probability, power: int = 0) -> Fraction:
        """Return the integral from `low` to `high` of θ^`power` × likelihood × prior density."""
        (successes, trials), (start, end) = self.survey.prior_count, self.survey.prior_bounds
        degree = self.survey.pooled.trials + power
        below, above = (_compute_binomial_tails(degree + 1, Fraction(p.value)) for p in (low, high))
        total = ZERO
        for true_count, weight in self.weights.items():
            exponent = true_count + successes + power
            total += weight * (above[exponent + 1] - below[exponent + 1]) / comb(degree, exponent)
        scale = Fraction((trials + 1) * comb(trials, successes), degree + 1)
        return total * scale / Fraction(end - start)


def _compute_moment_factors(rate: TestRate, positives: int, negatives: int) -> list[list[int]]:
    """Return a, b and c such that E[r^i × (1 - r)^j] = a[i] × b[j] / c[i + j] (Pólya's urn)."""
    if isinstance(rate, BinomialCount):
        successes, total, step = rate.successes + 1, rate.trials + 2, 1
    else:
        successes, total, step = *rate.value.as_integer_ratio(), 0
    runs = (successes, positives), (total - successes, negatives), (total, positives + negatives)
    factors = ([start + step * index for index in range(length)] for start, length in runs)
    return [list(accumulate(run, mul, initial=1)) for run in factors]


def _compute_binomial_tails(trials: int, rate: Fraction) -> list[Fraction]:
    """Return P(X ≥ k) for k from 0 to `trials`: the regularized incomplete beta function."""
    p, q = rate.as_integer_ratio()
    if p in (0, q):
        return [Fraction(1), *[rate] * trials]
    terms = [p**trials]
    for count in range(trials, 0, -1):
        terms.append(terms[-1] * count * (q - p) // ((trials - count + 1) * p))
    total = q**trials
    return [Fraction(tail, total) for tail in accumulate(terms)][::-1]
