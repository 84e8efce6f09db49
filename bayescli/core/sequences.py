"""A hypothesis through a sequence of conditionally independent test results."""

from collections import Counter
from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import chain, islice, repeat, tee
from math import comb
from typing import NamedTuple

from bayescli.core import bayes, probability
from bayescli.core.probability import ONE, ZERO, BinomialCount, Bounds, Number, Probability
from bayescli.core.updates import Update, compute_joint_probability, iter_updates

POSITIVE, NEGATIVE = "+", "-"

Likelihoods = tuple[Probability, Probability]


class RateRanges(NamedTuple):
    """The bounds of a test's two rates. `is_tied` if one is always 1 minus the other."""

    hit_rate: Bounds[Probability]
    false_alarm_rate: Bounds[Probability]
    is_tied: bool = False


class RateCounts(NamedTuple):
    """The counts behind a test's two rates, and the name under which they were given."""

    hit_rate: BinomialCount | None
    false_alarm_rate: BinomialCount | None
    is_tied: bool
    name: str


class BinaryTest(NamedTuple):
    """The probability of a positive with the hypothesis (`hit_rate`) and without it.

    A bare likelihood ratio is a positive on a test without `has_rates`: only the ratio of its two
    rates is meaningful. With `rate_ranges`, the two rates are the midpoints of those ranges.
    """

    hit_rate: Probability
    false_alarm_rate: Probability
    name: str = ""
    has_rates: bool = True
    rate_ranges: RateRanges | None = None
    stated_for: str = "++"  # the result for which each rate was given: - for a specificity
    rate_counts: RateCounts | None = None

    @staticmethod
    def from_ranges(rate_ranges: RateRanges, name: str = "", has_rates: bool = True) -> BinaryTest:
        hit_rate, false_alarm_rate = map(probability.compute_midpoint, rate_ranges[:2])
        ranges = None if all(rate.is_point for rate in rate_ranges[:2]) else rate_ranges
        return BinaryTest(hit_rate, false_alarm_rate, name, has_rates, ranges)

    @property
    def ranges(self) -> RateRanges:
        hit_rate, false_alarm_rate = (Bounds(rate, rate) for rate in self[:2])
        return self.rate_ranges or RateRanges(hit_rate, false_alarm_rate)

    def get_likelihood_bounds(self, result: str) -> tuple[Bounds[Probability], Bounds[Probability]]:
        rates = self.ranges[:2]
        if result == POSITIVE:
            return rates
        return probability.complement_bounds(rates[0]), probability.complement_bounds(rates[1])

    def get_likelihoods(self, result: str) -> Likelihoods:
        if result == POSITIVE:
            return self.hit_rate, self.false_alarm_rate
        return self.hit_rate.negation, self.false_alarm_rate.negation


class ObservationSequence(NamedTuple):
    """Results of one test, such as "++-", observed `repeat` times.

    If `is_counted`, as in "2 of 3", every order of `results` is the same observation.
    """

    test: BinaryTest
    results: str = POSITIVE
    repeat: int = 1
    is_counted: bool = False

    @property
    def order_count(self) -> int:
        """The number of orders that `results` stands for, in one repeat."""
        return comb(len(self.results), self.results.count(POSITIVE)) if self.is_counted else 1

    def count_results(self, result: str) -> int:
        return self.results.count(result) * self.repeat

    def invert(self) -> ObservationSequence:
        return self._replace(results=invert_results(self.results))


type Sequences = Sequence[ObservationSequence]


class Step(NamedTuple):
    """One result of a sequence, and its update."""

    number: int
    test: BinaryTest
    result: str
    update: Update

    @property
    def ratio(self) -> Number | None:
        return probability.compute_ratio(*(item.value for item in self.update.likelihoods))

    @property
    def prior(self) -> Probability:
        return Probability(*self.update.priors)

    @property
    def posterior(self) -> Probability:
        return Probability(*self.update.table.posteriors)

    @property
    def evidence(self) -> Probability | None:
        return self.update.evidence if self.test.has_rates else None


def invert_results(results: str) -> str:
    """Return `results` with + and - swapped."""
    return results.translate(str.maketrans("+-", "-+"))


def count_observations(sequences: Sequences) -> int:
    return sum(len(sequence.results) * sequence.repeat for sequence in sequences)


def count_signs(sequences: Sequences) -> tuple[int, int]:
    """Return the number of positives, and of negatives."""
    positives = sum(sequence.count_results(POSITIVE) for sequence in sequences)
    return positives, count_observations(sequences) - positives


def take_prefix(sequences: Sequences, count: int) -> list[ObservationSequence]:
    """Return the sequences that hold the first `count` results."""
    prefix: list[ObservationSequence] = []
    for sequence in sequences:
        repeat_count, remainder = divmod(count, len(sequence.results))
        if repeat_count < sequence.repeat:
            partial_repeat = ObservationSequence(sequence.test, sequence.results[:remainder])
            return prefix + _drop_empty(sequence._replace(repeat=repeat_count), partial_repeat)
        prefix.append(sequence)
        count -= count_observations([sequence])
    return prefix


def drop_first_result(sequences: Sequences) -> list[ObservationSequence]:
    """Return the sequences that hold every result but the first."""
    first, *rest = sequences
    partial_repeat = ObservationSequence(first.test, first.results[1:])
    return _drop_empty(partial_repeat, first._replace(repeat=first.repeat - 1)) + rest


def _drop_empty(*sequences: ObservationSequence) -> list[ObservationSequence]:
    return [sequence for sequence in sequences if sequence.results and sequence.repeat]


def iter_distinct_results(sequences: Sequences) -> Iterator[tuple[Likelihoods, int]]:
    """Yield the likelihoods of each distinct result, with its number of observations."""
    for sequence in sequences:
        for result in (POSITIVE, NEGATIVE):
            if count := sequence.count_results(result):
                yield sequence.test.get_likelihoods(result), count


def compute_likelihoods(sequences: Sequences) -> Likelihoods:
    """Return the probability of all the results, with the hypothesis and without it."""
    observed = list(iter_distinct_results(sequences))
    orders: Counter[int] = Counter()
    for sequence in sequences:
        orders[sequence.order_count] += sequence.repeat
    columns = ([(pair[index], count) for pair, count in observed] for index in (0, 1))
    if_true, if_false = (compute_joint_probability(column, orders) for column in columns)
    return if_true, if_false


def compute_likelihood_ratio(sequences: Sequences) -> Number | None:
    """Return the ratio of all the results. Opposite ones cancel first, which keeps it exact."""
    observed = list(iter_distinct_results(sequences))
    if len(observed) == 1 and observed[0][1] == 1:
        return probability.compute_ratio(*(likelihood.value for likelihood in observed[0][0]))
    is_possible = [all(pair[index].value for pair, _ in observed) for index in (0, 1)]
    if not all(is_possible):
        return probability.compute_ratio(*map(Fraction, is_possible))
    exponents: Counter[Number | int] = Counter()
    for (if_true, if_false), count in observed:
        if isinstance(ratio := if_true.value / if_false.value, Fraction):
            exponents[ratio.numerator] += count
            exponents[ratio.denominator] -= count
        else:
            exponents[ratio] += count
    return probability.multiply_powers(exponents)


def compute_posterior(prior: Probability, sequences: Sequences) -> Probability | None:
    """Return the posterior after every result, or None if the results are impossible."""
    return apply_ratio(prior, compute_likelihood_ratio(sequences))


def apply_ratio(prior: Probability, ratio: Number | None) -> Probability | None:
    if ratio is None or (prior.is_certain and ratio == prior.negation.odds):
        return None
    weights = (ONE, ZERO) if ratio == probability.INFINITY else (ratio, ONE)
    return Probability(*bayes.compute_bayes_table(prior.with_complement, weights).posteriors)


def iter_results(sequences: Sequences) -> Iterator[tuple[BinaryTest, str]]:
    for test, results, repeat_count, _ in sequences:
        yield from zip(repeat(test), chain.from_iterable(repeat(results, repeat_count)))


def fold_observations(
    prior: Probability, observations: Iterator[tuple[BinaryTest, str]], skipped: int = 0
) -> Iterator[Step]:
    """Yield a step for each observation, numbered after `skipped`, up to an impossible one."""
    for_updates, for_steps = tee(observations)
    updates = iter_updates(prior.with_complement, _iter_likelihoods(for_updates))
    for number, update in enumerate(updates, skipped + 1):
        yield Step(number, *next(for_steps), update)


def _iter_likelihoods(observations: Iterator[tuple[BinaryTest, str]]) -> Iterator[Likelihoods]:
    current_test = None
    for test, result in observations:
        if test is not current_test:  # the engine rounds each distinct row only once
            current_test = test
            rows = {sign: test.get_likelihoods(sign) for sign in (POSITIVE, NEGATIVE)}
        yield rows[result]


def iter_steps(prior: Probability, sequences: Sequences, skip: int = 0) -> Iterator[Step]:
    """Yield the steps after the first `skip`, which are applied as one update."""
    start = compute_posterior(prior, take_prefix(sequences, skip)) if skip else prior
    if start is not None:
        yield from fold_observations(start, islice(iter_results(sequences), skip, None), skip)
