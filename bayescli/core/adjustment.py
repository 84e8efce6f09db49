"""Success rates pooled, and under do(treatment) by the back-door formula."""

from collections.abc import Mapping, Sequence
from fractions import Fraction
from itertools import combinations
from typing import NamedTuple

from bayescli.core.probability import ZERO, Bounds, Number, Probability
from bayescli.core.updates import compute_weighted_mean


class Outcomes(NamedTuple):
    """A number of `successes` in a number of `cases`."""

    successes: int | Fraction = 0  # a fraction if the source gives only a rounded rate
    cases: int = 0

    @staticmethod
    def from_parts(parts: Sequence[Outcomes]) -> Outcomes:
        return Outcomes(sum(part.successes for part in parts), sum(part.cases for part in parts))

    @property
    def rate(self) -> Probability:
        return Probability(Fraction(self.successes, self.cases))


def compute_adjusted_rate(
    outcomes: Sequence[Outcomes], weights: Sequence[Number]
) -> Bounds[Probability]:
    """Return the sum of P(success | treatment, stratum) × P(stratum) over the observed strata.

    The rate in an unobserved stratum may be anything from 0 to 1, which gives Manski's bounds.
    """
    columns = zip(*(stratum.rate.with_complement for stratum in outcomes), strict=True)
    successes, failures = (compute_weighted_mean(weights, column) for column in columns)
    unobserved = 1 - sum(weights, ZERO)
    low = Probability(successes, failures + unobserved)
    return Bounds(low, Probability(successes + unobserved, failures))


class RankChange(NamedTuple):
    """The sign of `first` minus `second`, pooled and under do(): 1, 0 or -1."""

    first: str
    second: str
    pooled_sign: int
    adjusted_signs: frozenset[int]  # several if the bounds overlap

    @property
    def is_reversal(self) -> bool:
        return self.pooled_sign == 1 and self.adjusted_signs == {-1}


def find_rank_changes(
    pooled: Mapping[str, Probability], bounds: Mapping[str, Bounds[Probability]]
) -> list[RankChange]:
    """Return the pairs whose order may change under do(), with the higher pooled rate first."""
    rank_changes = []
    for first, second in combinations(sorted(pooled, key=pooled.__getitem__, reverse=True), 2):
        (low, high), other = bounds[first], bounds[second]
        signs = frozenset(range(low.compare_to(other.high), high.compare_to(other.low) + 1))
        if signs != {pooled_sign := pooled[first].compare_to(pooled[second])}:
            rank_changes.append(RankChange(first, second, pooled_sign, signs))
    return rank_changes
