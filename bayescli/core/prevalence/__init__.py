"""An unknown prevalence θ, from k positives in n by a test with hit rate h, false-alarm rate f.

Each case is positive with probability θh + (1 - θ)f. A counted h or f has its own uniform prior.
"""

from operator import add
from typing import NamedTuple

from bayescli.core.probability import CERTAIN, IMPOSSIBLE, BinomialCount, Bounds, Probability

TestRate = Probability | BinomialCount
Orientation = tuple[BinomialCount, TestRate, TestRate]


class Survey(NamedTuple):
    """The `observed` count and the test. The prior is `prior_count`'s beta, on `prior_bounds`."""

    observed: BinomialCount
    hit_rate: TestRate = CERTAIN
    false_alarm_rate: TestRate = IMPOSSIBLE
    prior_bounds: Bounds[Probability] = Bounds(IMPOSSIBLE, CERTAIN)
    prior_count: BinomialCount = BinomialCount(0, 0)

    @property
    def orientations(self) -> tuple[Orientation, Orientation]:
        """The count and the two rates for positive results, and for negative results."""
        observed, hit_rate, false_alarm_rate = self[:3]
        return self[:3], (observed.negation, hit_rate.negation, false_alarm_rate.negation)

    @property
    def point_rates(self) -> tuple[Probability, Probability]:
        return to_probability(self.hit_rate), to_probability(self.false_alarm_rate)

    @property
    def has_test(self) -> bool:
        return (self.hit_rate, self.false_alarm_rate) != (CERTAIN, IMPOSSIBLE)

    @property
    def is_beta(self) -> bool:
        """Whether the posterior is the conjugate beta distribution."""
        return not self.has_test and self.prior_bounds == (IMPOSSIBLE, CERTAIN)

    @property
    def pooled(self) -> BinomialCount:
        return BinomialCount(*map(add, self.observed, self.prior_count, strict=True))

    @property
    def beta_mean(self) -> Probability:
        return BinomialCount(self.pooled.successes + 1, self.pooled.trials + 2).proportion

    @property
    def has_counted_rates(self) -> bool:
        return any(isinstance(rate, BinomialCount) for rate in self[1:3])

    @property
    def has_exact_mode(self) -> bool:
        """Whether the posterior mode is the Rogan-Gladen estimate."""
        return not (self.has_counted_rates or (self.has_test and self.prior_count.trials))

    @property
    def rogan_gladen_estimate(self) -> Probability:
        """The Rogan-Gladen (1978) estimate, clamped to `prior_bounds`."""
        hit_rate, false_alarm_rate = self.point_rates
        low, high = self.prior_bounds
        estimate = (self.pooled.proportion - false_alarm_rate) / (hit_rate - false_alarm_rate)
        if estimate <= low.value:
            return low
        return high if estimate >= high.value else Probability(estimate)


def to_probability(rate: TestRate) -> Probability:
    return rate.proportion if isinstance(rate, BinomialCount) else rate
