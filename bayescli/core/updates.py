"""The update engine: any number of hypotheses through any number of observations."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from fractions import Fraction
from math import comb, lcm, log2
from operator import mul
from typing import NamedTuple

from bayescli.core import probability
from bayescli.core.bayes import BayesTable, Row, compute_bayes_table
from bayescli.core.probability import MAX_EXACT_BITS, ONE, ZERO, Number, Probability, to_decimal

# The precision budget. Past any of these limits, steps use 50-digit decimals, not fractions.
MAX_EXACT_STEPS, MAX_EXACT_PRIOR_BITS, MAX_EXACT_TOTAL_BITS = 1000, 1600, 4_000_000
# Hypotheses times the square of their bits, which is the cost of reducing one table's fractions.
MAX_EXACT_TABLE_COST = 5 * 10**10
MAX_CACHED_LIKELIHOODS = 50_000


class Update(NamedTuple):
    """The priors and the likelihoods of one observation, and their Bayes table."""

    priors: Sequence[Number]
    likelihoods: Sequence[Probability]
    table: BayesTable[Number]

    @property
    def evidence(self) -> Probability:
        if self.table.evidence < 0.99:
            return Probability(self.table.evidence)
        complements = [item.complement for item in self.likelihoods]  # 1 - evidence loses digits
        return Probability(self.table.evidence, compute_weighted_mean(self.priors, complements))

    def to_rows(self, names: Sequence[str]) -> list[Row]:
        """Return the table as it is printed, with a row for each of `names`."""
        priors, posteriors = to_probabilities(self.priors), to_probabilities(self.table.posteriors)
        cells = zip(self.table.joints, priors, self.likelihoods, strict=True)
        joints = (
            Probability(joint, prior.complement + prior.value * likelihood.complement)
            for joint, prior, likelihood in cells
        )
        return list(map(Row, names, priors, self.likelihoods, joints, posteriors, strict=True))


def compute_update(priors: Sequence[Number], likelihoods: Sequence[Probability]) -> Update | None:
    """Return the update for one observation, or None if it is impossible."""
    values = [likelihood.value for likelihood in likelihoods]
    with suppress(ArithmeticError):
        return Update(priors, likelihoods, compute_bayes_table(priors, values))
    return None


def iter_updates(
    priors: Sequence[Number], rows: Iterable[Sequence[Probability]]
) -> Iterator[Update]:
    """Yield an update for each row of likelihoods, in constant memory, up to an impossible one."""
    is_exact, total_bits = True, 0.0
    # By identity. Each entry holds its row, so that no other row can get the same ID.
    rounded_rows: dict[int, tuple[Sequence[Probability], list[Probability]]] = {}
    for step, likelihoods in enumerate(rows):
        if is_exact:
            prior_bits = _count_common_bits(priors)
            bit_count = prior_bits + _count_common_bits(likelihoods)
            total_bits += len(priors) * bit_count
            is_exact = (
                prior_bits <= MAX_EXACT_PRIOR_BITS
                and bit_count <= MAX_EXACT_BITS
                and step < MAX_EXACT_STEPS
                and total_bits <= MAX_EXACT_TOTAL_BITS
            )
        if not is_exact:
            if id(likelihoods) not in rounded_rows:
                if len(rounded_rows) * len(priors) > MAX_CACHED_LIKELIHOODS:
                    rounded_rows.clear()
                rounded_rows[id(likelihoods)] = likelihoods, _round_row(likelihoods)
            likelihoods = rounded_rows[id(likelihoods)][1]
        if not (update := compute_update(priors, likelihoods)):
            return
        yield update
        priors = update.table.posteriors


def compute_total_update(
    priors: Sequence[Number],
    rows: Sequence[tuple[Sequence[Probability], int]],
    orders: Mapping[int, int] = frozendict(),
) -> Update | None:
    """Return one update for all `rows` of likelihoods, each with the number of its observations.

    `orders` is as in `compute_joint_probability`.
    """
    bit_count = _count_common_bits(priors) + sum(n * _count_common_bits(row) for row, n in rows)
    if bit_count > MAX_EXACT_BITS or len(priors) * bit_count**2 > MAX_EXACT_TABLE_COST:
        priors = list(map(to_decimal, priors))
        rows = [(_round_row(row), count) for row, count in rows]
    if [count for _, count in rows] == [1] and set(orders) <= {1}:
        return compute_update(priors, rows[0][0])
    columns = ([(row[index], count) for row, count in rows] for index in range(len(priors)))
    return compute_update(priors, [compute_joint_probability(column, orders) for column in columns])


def compute_joint_probability(
    events: Sequence[tuple[Probability, int]], orders: Mapping[int, int] = frozendict()
) -> Probability:
    """Return the probability that each of the independent `events` occurs its number of times.

    `orders` has the number of orders in which that can happen, as bases and their exponents.
    """
    exponents: Counter[Number | int] = Counter({**orders})
    for event, count in events:
        exponents[event.value] += count
    value = probability.multiply_powers(exponents)
    if isinstance(value, Fraction) or 1 - value > 1e-25:
        return Probability(value)
    # This near to 1, `1 - value` loses its digits, and equals the sum of the events' complements.
    complements = (to_decimal(event.complement) * count for event, count in events)
    return Probability(value, sum(complements, ZERO))


def compute_binomial_tail(rate: Probability, counts: range, total: int) -> Probability:
    """Return the probability that the successes in `total` trials are among `counts`."""
    if _count_common_bits([rate.value]) * total > MAX_EXACT_BITS:
        rate = rate.round_to_decimal()
    sums: list[Number] = [ZERO, ZERO]  # the complement is summed too, to keep its digits
    for count in range(total + 1):
        successes = rate.value**count if count else ONE  # a decimal 0 ** 0 is undefined
        failures = rate.complement ** (total - count) if count < total else ONE
        sums[count not in counts] += comb(total, count) * (successes * failures)
    return Probability(*sums)


def round_for_summation(numbers: Sequence[Number]) -> Sequence[Number]:
    """Return `numbers`, as decimals if their sum would be slow in fractions."""
    max_bits = min(MAX_EXACT_BITS, MAX_EXACT_TOTAL_BITS / (len(numbers) or 1))
    return numbers if _count_common_bits(numbers) <= max_bits else list(map(to_decimal, numbers))


def compute_weighted_mean(weights: Sequence[Number], values: Sequence[Number]) -> Number:
    return sum(round_for_summation(list(map(mul, weights, values, strict=True))), ZERO)


def to_probabilities(values: Sequence[Number]) -> list[Probability]:
    """Return `values` that sum to 1. The complement of a decimal near 1 is the sum of the rest."""
    probabilities, index = list(map(Probability, values)), values.index(max(values))
    if not isinstance(values[index], Fraction):
        rest = sum([*values[:index], *values[index + 1 :]], ZERO)
        probabilities[index] = Probability(values[index], rest)
    return probabilities


def _count_common_bits(numbers: Sequence[Number | Probability]) -> float:
    """Return the bits of a common denominator, or just over `MAX_EXACT_BITS` if it is longer."""
    denominator = 1
    for number in numbers:
        if not isinstance(number, Fraction):
            return MAX_EXACT_BITS + 1
        if (denominator := lcm(denominator, number.denominator)).bit_length() > MAX_EXACT_BITS:
            break
    return log2(denominator)


def _round_row(likelihoods: Sequence[Probability]) -> list[Probability]:
    return [likelihood.round_to_decimal() for likelihood in likelihoods]
