"""Bounds on the posterior for ranges or dependent results, and tests combined by a rule."""

from collections.abc import Iterator, Sequence
from enum import StrEnum
from fractions import Fraction
from itertools import groupby, repeat

from bayescli.core import bayes, probability, updates
from bayescli.core.probability import EVEN_ODDS, IMPOSSIBLE, ONE, ZERO, Bounds, Number, Probability
from bayescli.core.sequences import (
    NEGATIVE,
    POSITIVE,
    BinaryTest,
    ObservationSequence,
    RateRanges,
    Sequences,
    compute_posterior,
    count_observations,
    count_signs,
    fold_observations,
)

Events = Sequence[tuple[Bounds[Probability], int]]  # each with its number of occurrences


def compute_posterior_bounds(
    prior: Bounds[Probability], sequences: Sequences
) -> Bounds[Probability]:
    """Return the exact bounds over all input ranges. The results in `sequences` must be possible.

    The posterior odds have one factor per range, so each factor is optimized separately.
    """
    with_ranges = [sequence for sequence in sequences if sequence.test.rate_ranges]
    for test, test_sequences in _group_by_test(with_ranges):
        prior = _update_bounds(prior, test, *count_signs(test_sequences))
    # Combine the other tests into one ratio: stepwise fractions would take quadratic time.
    if without_ranges := [sequence for sequence in sequences if not sequence.test.rate_ranges]:
        weight = compute_posterior(EVEN_ODDS, without_ranges)
        assert weight is not None
        prior = _update_bounds(prior, BinaryTest(weight, weight.negation), 1, 0)
    return prior


def iter_step_bounds(
    prior: Bounds[Probability], sequences: Sequences, skip: int = 0
) -> Iterator[Bounds[Probability]]:
    """Yield the bounds after each result except the first `skip`, from the cumulative counts."""
    for test, test_sequences in _group_by_test(sequences):
        signs = "".join(sequence.results * sequence.repeat for sequence in test_sequences)
        prefix_length = len(signs) - len(signs.lstrip(signs[:1]))
        step, positives = skip, signs.count(POSITIVE, 0, skip)
        while step < len(signs):
            step, positives = step + 1, positives + (signs[step] == POSITIVE)
            yield (posterior := _update_bounds(prior, test, positives, step - positives))
            # A long prefix of identical results is faster to update incrementally.
            if min(step, prefix_length - step) > updates.MAX_EXACT_STEPS:
                yield from _iter_repeated_bounds(posterior, test, signs[0], prefix_length - step)
                step, positives = prefix_length, signs.count(POSITIVE, 0, prefix_length)
        skip = max(skip - len(signs), 0)
        prior = compute_posterior_bounds(prior, test_sequences)


def _iter_repeated_bounds(
    start: Bounds[Probability], test: BinaryTest, result: str, count: int
) -> Iterator[Bounds[Probability]]:
    """Yield the bounds after each of `count` repeats of `result`. The extremal rates are fixed."""

    def iter_posteriors(prior: Probability, point_test: BinaryTest) -> Iterator[Probability]:
        if prior.is_certain:
            return repeat(prior, count)
        steps = fold_observations(prior.round_to_decimal(), repeat((point_test, POSITIVE), count))
        return (step.posterior for step in steps)

    if_true, if_false = test.get_likelihood_bounds(result)
    lows = iter_posteriors(start.low, BinaryTest(if_true.low, if_false.high))
    highs = iter_posteriors(start.high, BinaryTest(if_true.high, if_false.low))
    return map(Bounds, lows, highs, strict=True)


def compute_ratio_bounds(test: BinaryTest, result: str) -> Bounds[Number] | None:
    """Return the bounds on the likelihood ratio of `result`, or None if it is undefined."""
    if_true, if_false = test.get_likelihood_bounds(result)
    pairs = zip(if_true, reversed(if_false), strict=True)
    limits = [probability.compute_ratio(a.value, b.value) for a, b in pairs]
    defined = [limit for limit in limits if limit is not None]
    return Bounds(defined[0], defined[-1]) if defined else None


def _group_by_test(sequences: Sequences) -> Iterator[tuple[BinaryTest, Sequences]]:
    """Group by identity: a repeated test shares its unknown rates, and an equal one does not."""
    for _, group in groupby(sequences, lambda item: id(item.test.rate_ranges or item.test)):
        test_sequences = list(group)
        yield test_sequences[0].test, test_sequences


def _update_bounds(
    prior: Bounds[Probability], test: BinaryTest, positives: int, negatives: int
) -> Bounds[Probability]:
    def update_point(point: Probability, point_test: BinaryTest) -> Probability:
        positive = ObservationSequence(point_test, POSITIVE, positives)
        negative = ObservationSequence(point_test, NEGATIVE, negatives)
        posterior = compute_posterior(point, [positive, negative])
        assert posterior is not None
        return Probability(*map(probability.limit_fraction_size, posterior.with_complement))

    hit_rate, false_alarm_rate, is_tied = test.ranges
    # If the midpoint gives 0 or 1, so does every point where the posterior is defined.
    if any(map(_is_certain_bounds, (prior, hit_rate, false_alarm_rate))):
        center = update_point(probability.compute_midpoint(prior), test)
        if center.is_certain:
            return Bounds(center, center)
    if is_tied:  # then a positive and a negative cancel
        pairs = min(positives, negatives)
        positives, negatives = positives - pairs, negatives - pairs
    min_if_true, max_if_true = _find_likelihood_extrema(hit_rate, positives, negatives)
    min_if_false, max_if_false = _find_likelihood_extrema(false_alarm_rate, positives, negatives)
    low = update_point(prior.low, BinaryTest(min_if_true, max_if_false))
    return Bounds(low, update_point(prior.high, BinaryTest(max_if_true, min_if_false)))


def _is_certain_bounds(bounds: Bounds[Probability]) -> bool:
    return not (bounds.high.value and bounds.low.complement)


def _find_likelihood_extrema(
    rate: Bounds[Probability], positives: int, negatives: int
) -> Sequence[Probability]:
    """Return the values in `rate` that minimize and maximize r^positives (1 - r)^negatives.

    The function is unimodal, and its mode may lie inside the range.
    """
    if not (positives and negatives) or rate.is_point:
        return rate if positives else rate[::-1]
    limits = [limit.round_to_decimal() for limit in rate]
    at_low, at_high = (limit.value**positives * limit.complement**negatives for limit in limits)
    mode = Probability(Fraction(positives, positives + negatives))
    return rate.low if at_low <= at_high else rate.high, min(max(mode, rate.low), rate.high)


def compute_dependent_bounds(
    prior: Bounds[Probability], sequences: Sequences
) -> Bounds[Probability]:
    """Return the Fréchet bounds on the posterior, which hold for any dependence between results."""
    independent = compute_posterior_bounds(prior, sequences)
    if count_observations(sequences) == 1 or _is_certain_bounds(independent):
        return independent
    if_true, if_false = (_compute_likelihood_bounds(sequences, rate_index) for rate_index in (0, 1))
    low = bayes.compute_binary_posterior(prior.low, if_true.low, if_false.high)
    return Bounds(low, bayes.compute_binary_posterior(prior.high, if_true.high, if_false.low))


def _compute_likelihood_bounds(sequences: Sequences, rate_index: int) -> Bounds[Probability]:
    events = []
    for sequence in sequences:
        for result in set(sequence.results):
            low, high = sequence.test.get_likelihood_bounds(result)[rate_index]
            low = low if sequence.test.has_rates else IMPOSSIBLE  # a ratio gives no lower bound
            events.append((Bounds(low, high), sequence.count_results(result)))
    return _compute_frechet_bounds(events)


def _compute_frechet_bounds(events: Events) -> Bounds[Probability]:
    """Return the Fréchet bounds on the conjunction of `events`."""
    union_bound: Number = ZERO
    for bounds, count in events:
        total = union_bound + bounds.low.complement * count
        union_bound = min(probability.limit_fraction_size(total), ONE)
    low = Probability(1 - union_bound, union_bound)
    return Bounds(low, min(bounds.high for bounds, _ in events))


class CombinationRule(StrEnum):
    """The condition under which a combined test is positive."""

    EITHER = "either"
    BOTH = "both"

    @property
    def unanimous_result(self) -> str:
        """The combined result that requires every test to have it."""
        return POSITIVE if self is CombinationRule.BOTH else NEGATIVE


def combine_tests(
    sequences: Sequences, rule: CombinationRule, is_dependent: bool = False
) -> BinaryTest:
    """Return the combined test. Its rates are monotonic in theirs, so limits map to limits."""
    sign, rate_bounds = rule.unanimous_result, []
    used = [sequence for sequence in sequences if sequence.repeat]
    for index in (0, 1):
        events = [(item.test.get_likelihood_bounds(sign)[index], item.repeat) for item in used]
        limits = ([(rate[limit], count) for rate, count in events] for limit in (0, 1))
        independent = Bounds(*map(updates.compute_joint_probability, limits))
        joint = _compute_frechet_bounds(events) if is_dependent else independent
        rate_bounds.append(joint if sign == POSITIVE else probability.complement_bounds(joint))
    return BinaryTest.from_ranges(RateRanges(rate_bounds[0], rate_bounds[1]))
