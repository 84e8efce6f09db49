"""ROC analysis: AUC, average precision, the convex hull and the optimal threshold."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Mapping, Sequence
from fractions import Fraction
from itertools import accumulate
from math import sqrt
from typing import Any, NamedTuple, Protocol

from bayescli.core import intervals
from bayescli.core.probability import ONE, ZERO, BigDecimal, Number, Probability, to_decimal


class RocPoint(NamedTuple):
    """A threshold that flags the first `threshold_index` distinct scores, and its counts."""

    threshold_index: int
    tp: int
    fp: int


type Points = Sequence[RocPoint]
ORIGIN = RocPoint(0, 0, 0)
_WEIGHT_LIMITS = BigDecimal("1e-200"), BigDecimal("1e200")  # to prevent float overflow

# Takes the true and false counts at one score, then the cumulative tp and fp: scalars or columns.
Summand = Callable[[Any, Any, Any, Any], Any]


class Ranking(Protocol):
    """The distinct scores, sorted by an exact *key* that is lowest for the most positive score."""

    @property
    def end(self) -> RocPoint: ...
    def sum_terms(self, term: Summand) -> Any: ...
    def find_indexes(self, is_match: Callable[[Any, Any], Any]) -> Sequence[int]: ...  # by tp, fp
    def get_points(self, indices: Sequence[int]) -> list[RocPoint]: ...
    def get_keys(self, indices: Sequence[int]) -> list[Fraction]: ...
    def find_threshold_index(self, key: Fraction) -> int: ...
    def get_hull_candidates(self) -> Iterable[RocPoint]: ...  # a superset of the hull's vertices


class ListRanking:
    """A ranking stored in Python lists."""

    def __init__(self, counts: Mapping[Fraction, Sequence[int]]) -> None:
        self._keys = sorted(counts)
        self._counts = [counts[key] for key in self._keys]
        sums = (accumulate(column, initial=0) for column in zip(*self._counts, strict=True))
        self._points = list(map(RocPoint, range(len(counts) + 1), *sums, strict=True))
        self.end = self._points[-1]

    def sum_terms(self, term: Summand) -> Any:
        pairs = zip(self._counts, self._points[1:], strict=True)
        return sum(term(true, false, tp, fp) for (true, false), (_, tp, fp) in pairs)

    def find_indexes(self, is_match: Callable[[Any, Any], Any]) -> list[int]:
        return [index for index, tp, fp in self._points[1:] if is_match(tp, fp)]

    def get_points(self, indices: Sequence[int]) -> list[RocPoint]:
        return [self._points[index] for index in indices]

    def get_keys(self, indices: Sequence[int]) -> list[Fraction]:
        return [self._keys[index - 1] for index in indices]

    def find_threshold_index(self, key: Fraction) -> int:
        return bisect_right(self._keys, key)

    def get_hull_candidates(self) -> Iterable[RocPoint]:
        return self._points[1:]


def compute_auc(ranking: Ranking, spec: intervals.IntervalSpec) -> intervals.Estimate[Probability]:
    """Return P(a true case outranks a false one), a tie counting a half, with its interval."""
    _, true_count, false_count = ranking.end
    doubled_u = ranking.sum_terms(lambda true, false, tp, _: false * (2 * tp - true))
    auc = Probability(Fraction(doubled_u, 2 * true_count * false_count))
    if min(true_count, false_count) < 2:
        return intervals.Estimate(auc)
    variance = _compute_delong_variance(ranking, float(auc))
    if spec.auc is intervals.IntervalMethod.DELONG:
        margin = spec.z_score * BigDecimal(sqrt(variance))
        limits = (p - margin for p in auc.with_complement)
        low, high = (Probability(limit if limit > 0 else ZERO) for limit in limits)
    else:
        end, z = ranking.end, float(spec.z_score)
        low, high = (_find_newcombe_limit(p, variance, end, z) for p in (auc, auc.negation))
    return intervals.Estimate(auc, *intervals.round_bounds(low, high.negation), spec.auc.label)


def _compute_delong_variance(ranking: Ranking, auc: float) -> float:
    """Return the variance of DeLong and others (1988), from each case's placement value."""
    _, m, n = ranking.end
    s10 = ranking.sum_terms(lambda true, false, _, fp: true * (1 - (fp - false / 2) / n - auc) ** 2)
    s01 = ranking.sum_terms(lambda true, false, tp, _: false * ((tp - true / 2) / m - auc) ** 2)
    return float(s10 / (m * (m - 1)) + s01 / (n * (n - 1)))


def _find_newcombe_limit(
    auc: Probability, delong_variance: float, end: RocPoint, z: float
) -> Probability:
    """Return the least θ with (`auc` − θ)² ≤ z²·V(θ), after Newcombe (2006).

    V assumes exponential scores, so it is scaled up wherever `delong_variance` exceeds it.
    """

    def compute_variance(theta: float) -> float:
        dependence = (1 - theta) / (2 - theta) + theta / (1 + theta)
        inflation = 1 + ((end.tp + end.fp) / 2 - 1) * dependence
        return theta * (1 - theta) * inflation / (end.tp * end.fp)

    estimate = float(auc)
    modelled_variance = compute_variance(float(min(auc.with_complement)))  # V(θ) = V(1 − θ)
    scale = max(delong_variance / modelled_variance, 1) if modelled_variance else 1
    low, high = 0.0, estimate
    while low < (midpoint := (low + high) / 2) < high:
        is_rejected = (estimate - midpoint) ** 2 > z**2 * scale * compute_variance(midpoint)
        low, high = (midpoint, high) if is_rejected else (low, midpoint)
    return Probability(BigDecimal(low))


def compute_average_precision(ranking: Ranking, prior: Probability) -> Probability:
    """Return the mean over the true cases of the precision at their score, at this `prior`."""
    _, true_count, false_count = ranking.end
    weight = prior.negation.odds * Fraction(true_count, false_count)  # of a false case
    clamped = float(min(max(to_decimal(weight), _WEIGHT_LIMITS[0]), _WEIGHT_LIMITS[1]))
    unmixed = ranking.sum_terms(lambda true, _, tp, fp: true * (fp == 0))
    mixed = ranking.sum_terms(lambda true, _, tp, fp: true * (fp > 0) * tp / (tp + fp * clamped))
    # Past the upper limit, each mixed precision is inversely proportional to the weight.
    total = to_decimal(mixed) * (to_decimal(clamped) / weight if weight > _WEIGHT_LIMITS[1] else 1)
    return intervals.round_probability(Probability(min((total + unmixed) / true_count, ONE)))


def is_above_chord(tp: Sequence[Any], fp: Sequence[Any]) -> Any:
    """Return whether the second of three points lies above the line through the other two."""
    return (tp[1] - tp[0]) * (fp[2] - fp[1]) > (tp[2] - tp[1]) * (fp[1] - fp[0])


def compute_convex_hull(ranking: Ranking) -> list[RocPoint]:
    """Return the ROC convex hull's vertices, from the origin to the point that flags every case."""
    vertices = [ORIGIN]
    for point in ranking.get_hull_candidates():
        while len(vertices) > 1:
            _, tp, fp = zip(*vertices[-2:], point, strict=True)
            if is_above_chord(tp, fp):
                break
            vertices.pop()
        vertices.append(point)
    return vertices


def find_optimal_vertices(vertices: Points, miss_cost: Number, false_alarm_cost: Number) -> Points:
    """Return the vertex with the least expected cost, or the two ends of an edge that ties.

    `miss_cost` is for missing every true case, and `false_alarm_cost` for flagging every false one.
    """
    _, true_count, false_count = vertices[-1]

    def compare_cost_to_benefit(index: int) -> int:
        left, right = vertices[index : index + 2]
        benefit = (right.tp - left.tp) * false_count * miss_cost
        cost = (right.fp - left.fp) * true_count * false_alarm_cost
        return (cost > benefit) - (cost < benefit)

    index = bisect_left(edges := range(len(vertices) - 1), 0, key=compare_cost_to_benefit)
    return vertices[index : index + 1 + (index in edges and not compare_cost_to_benefit(index))]


def find_collinear_indexes(ranking: Ranking, start: RocPoint, end: RocPoint) -> Sequence[int]:
    """Return the threshold indexes after the hull vertex `start`, on its edge to `end`."""
    rise, run = end.tp - start.tp, end.fp - start.fp
    indexes = ranking.find_indexes(lambda tp, fp: (tp - start.tp) * run == (fp - start.fp) * rise)
    return indexes[start != ORIGIN :]


def count_thresholds(ranking: Ranking, is_met: Callable[[RocPoint], bool]) -> int:
    """Return the last threshold index that `is_met`, which must hold for all before it, or 0."""
    indexes = range(1, ranking.end.threshold_index + 1)
    return bisect_left(indexes, True, key=lambda index: not is_met(ranking.get_points([index])[0]))


def find_last_with_precision(ranking: Ranking, minimum: Probability, prior: Probability) -> int:
    """Return the last threshold index with a precision of `minimum` or more at `prior`, or 0."""
    _, true_count, false_count = ranking.end
    weights = minimum * prior.complement * true_count, minimum.complement * prior * false_count
    case_count = true_count + false_count
    target = Fraction(max(weights[0] / sum(weights), Fraction(1, case_count + 1)))  # in the study
    # No tp / (tp + fp) lies between `target` and `nearest`, whose products cannot overflow.
    nearest = target.limit_denominator(case_count)
    (p, q), margin = nearest.as_integer_ratio(), int(nearest < target)
    indexes = ranking.find_indexes(lambda tp, fp: tp * q >= (tp + fp) * p + margin)
    return indexes[-1] if len(indexes) else 0
