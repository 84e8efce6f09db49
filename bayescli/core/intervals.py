"""Confidence intervals for proportions, likelihood ratios and the values that follow from them.

The score interval is for a product of binomial rates. For a ratio of two, it is Koopman's.
A rate r with x successes in n trials contributes the factor r^k (1 - r)^m. With the product fixed,
its constrained MLE is (x - λk) / (n - λ(k + m)), for a Lagrange multiplier λ that all rates share.
A limit is the λ at which Pearson's statistic equals z².
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from decimal import Decimal, localcontext
from enum import Enum
from fractions import Fraction
from statistics import NormalDist
from typing import NamedTuple

lazy from scipy.special import betainc, betaincc, expit

from bayescli.core import bayes, probability, sequences
from bayescli.core.bounds import CombinationRule, combine_tests, compute_posterior_bounds
from bayescli.core.probability import ZERO, BigDecimal, BinomialCount, Bounds, Number, Probability
from bayescli.core.sequences import (
    NEGATIVE,
    POSITIVE,
    BinaryTest,
    ObservationSequence,
    RateRanges,
    count_signs,
    invert_results,
)
from bayescli.errors import require_library

# Added to the successes and the failures, so that a rate of 0 or 1 can move off the boundary.
# They differ, to break the symmetry of a rate at the maximum of r^k (1 - r)^m.
_PSEUDOCOUNTS = Decimal("1e-20"), Decimal("3.1415926e-20")
_MAX_ODDS = Decimal("1e60")


class BinomialFactor(NamedTuple):
    """The `observed` count of a rate r, and the exponents of r and of 1 - r in the product."""

    observed: BinomialCount
    power: Number | int
    complement_power: Number | int = 0


def find_limit_rates(
    factors: Iterable[BinomialFactor], z: Decimal, is_upper: bool
) -> list[Probability]:
    """Return the rates with the extreme product that the score test does not reject at `z`."""
    factors = [BinomialFactor(x, -k, -m) for x, k, m in factors] if is_upper else list(factors)
    # At a count of 0 or n, the boundary rate can make the product 0.
    fixed_mask = [(k > 0 and x == 0) or (m > 0 and x == n) for (x, n), k, m in factors]
    pairs = list(zip(factors, fixed_mask, strict=True))
    free = [factor for factor, is_fixed in pairs if not is_fixed]
    rates = iter(_solve_constrained_rates(free, z))
    return [factor.observed.proportion if is_fixed else next(rates) for factor, is_fixed in pairs]


def _solve_constrained_rates(factors: Sequence[BinomialFactor], z: Decimal) -> list[Probability]:
    with localcontext(prec=80):
        counts = [(x + _PSEUDOCOUNTS[0], n - x + _PSEUDOCOUNTS[1]) for (x, n), *_ in factors]
        powers = [[Decimal(probability.to_decimal(k)) for k in factor[1:]] for factor in factors]
        pairs = list(zip(counts, powers, strict=True))
        multiplier_limits = (x / k for pair in pairs for x, k in zip(*pair, strict=True) if k > 0)
        max_multiplier = min(multiplier_limits, default=_MAX_ODDS.sqrt())

        def compute_weights(odds: Decimal) -> list[tuple[Decimal, Decimal]]:
            """Parameterize the multiplier by `odds`, which keeps precision near both bounds."""
            multiplier = max_multiplier * odds / (1 + odds)
            return [(a - multiplier * k, b - multiplier * m) for (a, b), (k, m) in pairs]

        def is_rejected(odds: Decimal) -> bool:
            terms = zip(counts, compute_weights(odds), strict=True)
            pearson = sum((x * b - y * a) ** 2 / ((x + y) * a * b) for (x, y), (a, b) in terms)
            return pearson > critical_value

        low, high, critical_value = 1 / _MAX_ODDS, _MAX_ODDS, Decimal(z) ** 2
        for _ in range(68):
            midpoint = (low * high).sqrt()
            low, high = (low, midpoint) if is_rejected(midpoint) else (midpoint, high)
        return [Probability.from_odds(*map(BigDecimal, pair)) for pair in compute_weights(low)]


_MAX_LOG_ODDS = 128.0


def find_lower_limit(count: BinomialCount, tail: float) -> Probability:
    """Return the p at which P(X ≥ `count.successes`) = `tail`, by bisection of its log-odds.

    SciPy's inverse, `betaincinv`, is wrong where one shape is 1,000 and the other is large.
    """
    if not count.successes:
        return probability.IMPOSSIBLE
    successes, failures = float(count.successes), float(count.negation.successes)
    low, high = -_MAX_LOG_ODDS, _MAX_LOG_ODDS
    for _ in range(62):
        midpoint = (low + high) / 2
        if midpoint < 0:  # floats are denser near 0, so pass the smaller of p and 1 - p
            mass = betainc(successes, failures + 1, expit(midpoint))
        else:
            mass = betaincc(failures + 1, successes, expit(-midpoint))
        low, high = (midpoint, high) if mass < tail else (low, midpoint)
    return Probability(BigDecimal(float(expit(low))), BigDecimal(float(expit(-low))))


class IntervalMethod(Enum):
    """A value of `--method`: its field in `IntervalSpec`, and its `method` key in a result."""

    WILSON = "proportion", "Wilson"
    EXACT = "proportion", "exact (Clopper-Pearson)"
    KOOPMAN = "ratio", "score (Koopman)"
    LOG = "ratio", "log (Simel)"
    NEWCOMBE = "auc", "score (Newcombe, scaled)"
    DELONG = "auc", "DeLong"

    def __init__(self, estimand: str, label: str) -> None:
        self.estimand, self.label = estimand, label

    def __str__(self) -> str:
        return self.name.lower()


class IntervalSpec(NamedTuple):
    """The confidence level, and the interval method for each estimand."""

    confidence: Probability
    proportion: IntervalMethod = IntervalMethod.WILSON
    ratio: IntervalMethod = IntervalMethod.KOOPMAN
    auc: IntervalMethod = IntervalMethod.NEWCOMBE

    @property
    def z_score(self) -> BigDecimal:
        return BigDecimal(-NormalDist().inv_cdf(float(self.confidence.complement / 2)))


class Estimate[Limit: (Probability, Number)](NamedTuple):
    """A point estimate and its interval. All fields are None if the counts leave it undefined."""

    value: Limit | None = None
    low: Limit | None = None
    high: Limit | None = None
    method: str | None = None

    @property
    def interval(self) -> Bounds[Limit] | None:
        return None if self.low is None or self.high is None else Bounds(self.low, self.high)


def _round_limit(number: Number) -> BigDecimal:
    """Round `number` to the 15 digits of the float that it derives from."""
    return probability.round_significant(number, 15)


def _compute_wilson_bounds(count: BinomialCount, z: BigDecimal) -> Bounds[Number]:
    """Return Wilson's score interval. The lower limit avoids subtraction, so 0 stays exact."""
    x, n = count
    numerator = 2 * x + z * z + z * probability.sqrt(z * z + Fraction(4 * x * (n - x), n))
    low = Fraction(2 * x * x, n) / numerator if x else ZERO
    return Bounds(low, numerator / (2 * (n + z * z)))


def estimate_proportion(count: BinomialCount, spec: IntervalSpec) -> Estimate[Probability]:
    """Return the proportion with its Wilson (1927) or Clopper-Pearson (1934) interval."""
    if not count.trials:
        return Estimate()
    if spec.proportion is IntervalMethod.EXACT:
        require_library("scipy", "the exact method")
        tail = float(spec.confidence.complement / 2)
        low, high = find_lower_limit(count, tail), find_lower_limit(count.negation, tail).negation
    else:
        bounds = _compute_wilson_bounds(count, spec.z_score)
        complements = _compute_wilson_bounds(count.negation, spec.z_score)
        low, high = map(Probability, bounds, reversed(complements), strict=True)
    return Estimate(count.proportion, *round_bounds(low, high), spec.proportion.label)


def estimate_ratio(
    numerator: BinomialCount, denominator: BinomialCount, spec: IntervalSpec
) -> Estimate[Number]:
    """Return the ratio of two proportions, with Koopman's (1984) or the log interval.

    The log interval is undefined if a count is 0, and has no width if both proportions are 1.
    Koopman's replaces it there.
    """
    counts, z = (numerator, denominator), spec.z_score
    (x1, n1), (x2, n2) = counts  # cross-multiplied, a count with no trials gives 0/0
    if (value := probability.compute_ratio(Fraction(x1 * n2), Fraction(x2 * n1))) is None:
        return Estimate()
    has_log_interval = x1 > 0 and x2 > 0 and (x1 < n1 or x2 < n2)
    if spec.ratio is IntervalMethod.LOG and has_log_interval:
        variance = sum((Fraction(n - x, x * n) for x, n in counts), ZERO)
        low, high = _compute_log_bounds(value, variance, z)
        return Estimate(value, low, high, IntervalMethod.LOG.label)
    factors = [BinomialFactor(numerator, 1), BinomialFactor(denominator, -1)]
    limits = (find_limit_rates(factors, z, is_upper) for is_upper in (False, True))
    ratios = (probability.compute_ratio(p.value, q.value) or ZERO for p, q in limits)
    low, high = map(_round_limit, ratios)
    return Estimate(value, low, high, IntervalMethod.KOOPMAN.label)


def estimate_odds_ratio(counts: Sequence[int], spec: IntervalSpec) -> Estimate[Number]:
    """Return the odds ratio with Gart's interval: the log interval, with 0.5 added to `counts`."""
    tp, fp, fn, tn = counts
    if (value := probability.compute_ratio(Fraction(tp * tn), Fraction(fp * fn))) is None:
        return Estimate()
    a, b, c, d = (count + Fraction(1, 2) for count in counts)
    bounds = _compute_log_bounds(a * d / (b * c), 1 / a + 1 / b + 1 / c + 1 / d, spec.z_score)
    return Estimate(value, bounds.low, bounds.high, "Gart")


def _compute_log_bounds(ratio: Number, log_variance: Number, z: BigDecimal) -> Bounds[Number]:
    factor = probability.exp(z * probability.sqrt(log_variance))
    return Bounds(_round_limit(ratio / factor), _round_limit(ratio * factor))


def estimate_accuracy(*estimates: Estimate[Probability]) -> Estimate[Probability]:
    """Return prior × hit rate + (1 − prior) × specificity, with its MOVER interval.

    MOVER (Zou and Donner, 2008) adds in quadrature how far each input's own limit moves the sum.
    """
    prior, hit_rate, specificity = estimates
    if prior.value is None or hit_rate.value is None or specificity.value is None:
        return Estimate()
    value = bayes.compute_evidence(prior.value, hit_rate.value, specificity.value)
    slopes = (hit_rate.value - specificity.value, *prior.value.with_complement)
    shifts = [
        sorted(slope * (limit - estimate.value) for limit in estimate.interval)
        for slope, estimate in zip(slopes, estimates, strict=True)
        if estimate.interval
    ]
    squares = (sum((shift * shift for shift in side), ZERO) for side in zip(*shifts, strict=True))
    lower_margin, upper_margin = map(probability.sqrt, squares)
    low = Probability(max(value - lower_margin, ZERO))
    high = Probability(min(value + upper_margin, probability.ONE))
    return Estimate(value, *round_bounds(low, high), f"MOVER, from {hit_rate.method}")


def round_probability(value: Probability) -> Probability:
    return Probability(*map(_round_limit, value.with_complement))


def round_bounds(low: Probability, high: Probability) -> Bounds[Probability]:
    return Bounds(round_probability(low), round_probability(high))


def compute_posterior_limit(prior: Probability, ratio: Number) -> Probability:
    """Return the posterior at `ratio`, which is one limit of a likelihood ratio's interval."""
    posterior = prior if prior.is_certain else sequences.apply_ratio(prior, ratio)
    assert posterior is not None
    return round_probability(posterior)


def estimate_posterior(prior: Probability, ratio: Estimate[Number]) -> Estimate[Probability]:
    """Return the posterior, with the interval of `ratio` propagated through Bayes' rule."""
    if not ratio.interval or (posterior := sequences.apply_ratio(prior, ratio.value)) is None:
        return Estimate()
    low, high = (compute_posterior_limit(prior, limit) for limit in ratio.interval)
    return Estimate(posterior, low, high, format_posterior_method(ratio))


def format_posterior_method(ratio: Estimate[Number]) -> str:
    """Return the label of a posterior's interval. From the log interval, it is Mercaldo's."""
    is_log = ratio.method == IntervalMethod.LOG.label
    return f"{ratio.method}, through Bayes' rule{' (Mercaldo)' if is_log else ''}"


def complement_estimate(estimate: Estimate[Probability]) -> Estimate[Probability]:
    value, high, low = (None if field is None else field.negation for field in estimate[:3])
    return Estimate(value, low, high, estimate.method)


PRIOR_KEY = "prior"
SCORE_METHOD = "score"
HIT_RATE_INDEX, FALSE_ALARM_INDEX = 0, 1
MAX_RULE_ITERATIONS = 8

Rates = Mapping[Hashable, Probability]  # by parameter key: the prior, or one rate of a test


class ConfidenceInterval(NamedTuple):
    """A posterior's confidence limits, and the `method` that computed them."""

    low: Probability
    high: Probability
    method: str

    @property
    def bounds(self) -> Bounds[Probability]:
        return Bounds(self.low, self.high)


class _CountedRate(NamedTuple):
    """A test's rate, and the parameter `key` that it equals, or complements if `is_complement`."""

    key: Hashable
    rate_index: int
    observed: BinomialCount  # of the parameter
    is_complement: bool


class SampledModel(NamedTuple):
    """A prior and tests, some estimated from counts. With a `rule`, they share one `result`."""

    prior: Bounds[Probability]
    prior_count: BinomialCount | None
    sequences: Sequence[ObservationSequence]
    rule: CombinationRule | None = None
    result: str = POSITIVE

    @property
    def counts(self) -> dict[Hashable, BinomialCount]:
        rates = (rate for sequence in self.sequences for rate in _iter_counted_rates(sequence.test))
        counts = {rate.key: rate.observed for rate in rates}
        return {PRIOR_KEY: self.prior_count, **counts} if self.prior_count else counts

    def compute_interval(self, spec: IntervalSpec) -> ConfidenceInterval:
        if not self.rule and (interval := self._compute_ratio_interval(spec)):
            return interval
        low, high = (self._compute_limit(spec, is_upper) for is_upper in (False, True))
        return ConfidenceInterval(*round_bounds(low, high), SCORE_METHOD)

    def _compute_ratio_interval(self, spec: IntervalSpec) -> ConfidenceInterval | None:
        """Return the interval of `table` if one counted test has results of one sign, else None."""
        counted_sequences = [sequence for sequence in self.sequences if sequence.test.rate_counts]
        test_count = len({sequence.test.rate_counts for sequence in counted_sequences})
        positives, negatives = count_signs(counted_sequences)
        if len(self.counts) != 2 or self.prior_count or test_count > 1 or (positives and negatives):
            return None
        if_true, if_false = (item if positives else item.negation for item in self.counts.values())
        ratio = estimate_ratio(if_true, if_false, spec)
        other_sequences = [sequence for sequence in self.sequences if not sequence.test.rate_counts]
        power = positives + negatives
        limits = (probability.multiply_powers({limit: power}) for limit in ratio.interval or ())
        priors = compute_posterior_bounds(self.prior, other_sequences)
        low, high = map(compute_posterior_limit, priors, limits, strict=True)
        return ConfidenceInterval(low, high, format_posterior_method(ratio))

    def _compute_limit(self, spec: IntervalSpec, is_upper: bool) -> Probability:
        """Return one limit of the interval. With a `rule`, iterate rates and exponents."""
        rates: Rates = {}
        for _ in range(MAX_RULE_ITERATIONS if self.rule else 1):
            factors = self._compute_factors(rates)
            limits = find_limit_rates(factors.values(), spec.z_score, is_upper)
            rates = dict(zip(factors, limits, strict=True))
        prior = Bounds(rates[PRIOR_KEY], rates[PRIOR_KEY]) if PRIOR_KEY in rates else self.prior
        return compute_posterior_bounds(prior, self._substitute_rates(rates))[is_upper]

    def _compute_factors(self, rates: Rates) -> dict[Hashable, BinomialFactor]:
        """Return each parameter's factor in the posterior odds, linearized at `rates`.

        The Haldane estimate replaces a rate that is missing, 0 or 1.
        """
        estimates = {key: count.haldane_estimate for key, count in self.counts.items()}
        rates = estimates | {key: rate for key, rate in rates.items() if not rate.is_certain}
        powers: dict[tuple[Hashable, str], Number] = defaultdict(lambda: probability.ZERO)
        powers[PRIOR_KEY, POSITIVE], powers[PRIOR_KEY, NEGATIVE] = probability.ONE, -probability.ONE
        for sequence in self.sequences:
            for key, rate_index, _, is_complement in _iter_counted_rates(sequence.test):
                for sign, power in self._compute_exponents(sequence, rate_index, rates).items():
                    result = invert_results(sign) if is_complement else sign
                    powers[key, result] += power if rate_index == HIT_RATE_INDEX else -power
        return {
            key: BinomialFactor(count, powers[key, POSITIVE], powers[key, NEGATIVE])
            for key, count in self.counts.items()
        }

    def _compute_exponents(
        self, sequence: ObservationSequence, index: int, rates: Rates
    ) -> dict[str, Number | int]:
        if not self.rule:
            return {sign: sequence.count_results(sign) for sign in (POSITIVE, NEGATIVE)}
        shared = self.rule.unanimous_result
        if self.result == shared:
            return {shared: sequence.repeat}
        likelihood = self._substitute_rates(rates)[0].test.get_likelihoods(shared)[index]
        return {shared: -likelihood.odds * sequence.repeat if likelihood.complement else 0}

    def _substitute_rates(self, rates: Rates) -> list[ObservationSequence]:
        """Return the sequences with `rates` for their counted rates, combined by any `rule`."""
        sequences = []
        for sequence in self.sequences:
            test, bounds = sequence.test, list(sequence.test.ranges[:2])
            for key, rate_index, _, is_complement in _iter_counted_rates(sequence.test):
                rate = rates[key].negation if is_complement else rates[key]
                bounds[rate_index] = Bounds(rate, rate)
                test = BinaryTest.from_ranges(RateRanges(bounds[0], bounds[1]))
            sequences.append(sequence._replace(test=test))
        if self.rule:
            return [ObservationSequence(combine_tests(sequences, self.rule), self.result)]
        return sequences


def _iter_counted_rates(test: BinaryTest) -> Iterator[_CountedRate]:
    """Yield the rates. Equal counts with one name share a parameter key, as do tied rates."""
    if rate_counts := test.rate_counts:
        for index, count in enumerate(rate_counts[:2]):
            if count and rate_counts.is_tied and index == FALSE_ALARM_INDEX:
                yield _CountedRate((rate_counts, HIT_RATE_INDEX), index, count.negation, True)
            elif count:
                yield _CountedRate((rate_counts, index), index, count, False)
