"""Urn models: outcome probabilities and sample spaces, with or without replacement."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from decimal import Decimal
from fractions import Fraction
from functools import reduce
from itertools import accumulate, starmap
from math import comb, lcm, perm, prod
from typing import Any, NamedTuple

from bayescli.core import probability
from bayescli.core.bayes import Factor
from bayescli.core.probability import IMPOSSIBLE, ZERO, BigDecimal, Number, Probability, to_decimal
from bayescli.core.updates import round_for_summation, to_probabilities

MAX_OUTCOMES = 1_000_000
Value = int | Fraction | str
Outcome = tuple[Value, ...]  # a value for each draw
Weighted = Mapping[Outcome, int]
Blocks = Mapping[tuple[int, ...], Weighted]
type Prediction = tuple[Mapping[str, Probability], Probability]  # by outcome, and of an empty urn
_CHUNK_SIZE = 16  # factors that are multiplied exactly before each rounding


class Urn(NamedTuple):
    """The amount of each outcome, as counts or as proportions, and their `total`."""

    amounts: Mapping[str, Number]
    total: Number

    def compute_probability(
        self, outcome: str, drawn_count: int = 0, total_drawn: int = 0
    ) -> Probability:
        """Return P(`outcome`) after `total_drawn` draws, of which `drawn_count` were `outcome`."""
        remaining = self.amounts.get(outcome, ZERO) - drawn_count
        if remaining <= 0 or self.total <= total_drawn:
            return IMPOSSIBLE
        return Probability(min(remaining / (self.total - total_drawn), Fraction(1)))

    def build_factor(self, outcome: str, drawn_count: int = 0, total_drawn: int = 0) -> Factor:
        remaining = max(self.amounts.get(outcome, ZERO) - drawn_count, ZERO)
        counts = int(remaining), int(self.total) - total_drawn
        has_counts = self.total != 1 and counts[0] <= counts[1] > 0
        likelihood = self.compute_probability(outcome, drawn_count, total_drawn)
        return Factor(likelihood, counts=counts if has_counts else None)


def compute_sequence_probability(urn: Urn, counts: Mapping[str, int]) -> Probability:
    """Return the probability of one order of these `counts`, drawn without replacement."""
    amounts = [(int(urn.amounts.get(outcome, 0)), count) for outcome, count in counts.items()]
    if any(amount < count for amount, count in amounts):
        return IMPOSSIBLE
    total, draw_count = int(urn.total), sum(counts.values())
    if draw_count * total.bit_length() <= probability.MAX_EXACT_BITS:
        return Probability(Fraction(prod(starmap(perm, amounts)), perm(total, draw_count)))
    numerator = prod(starmap(_compute_falling_factorial, amounts))
    denominator = _compute_falling_factorial(total, draw_count)
    return Probability(min(numerator / denominator, to_decimal(1)))


def _compute_falling_factorial(start: int, count: int) -> BigDecimal:
    """Return `start` × (`start` − 1) × … with `count` factors, in time linear in `count`."""
    offsets = range(0, count, _CHUNK_SIZE)
    chunks = (perm(start - offset, min(_CHUNK_SIZE, count - offset)) for offset in offsets)
    return BigDecimal(reduce(probability.DECIMAL_CONTEXT.multiply, chunks, Decimal(1)))


def iter_draws(outcomes: Sequence[str]) -> Iterator[tuple[str, int, int]]:
    """Yield each outcome, the number of earlier draws of it, and the number of earlier draws."""
    drawn_counts: Counter[str] = Counter()
    for total_drawn, outcome in enumerate(outcomes):
        yield outcome, drawn_counts[outcome], total_drawn
        drawn_counts[outcome] += 1


def count_permutations(outcomes: Sequence[str]) -> int:
    """Return the multinomial coefficient: the number of distinct orderings of `outcomes`."""
    counts = Counter(outcomes).values()
    return prod(map(comb, accumulate(counts), counts, strict=True))


def predict_next_draw(
    urns: Sequence[Urn], posteriors: Sequence[Number], drawn: Sequence[str]
) -> Prediction:
    """Return the posterior predictive distribution, once `drawn` is removed from each urn."""
    drawn_counts = Counter(drawn)
    pairs = list(zip(urns, posteriors, strict=True))
    nonempty = [(urn, weight) for urn, weight in pairs if weight and urn.total > len(drawn)]
    if not nonempty:
        return {}, IMPOSSIBLE
    weights = round_for_summation([weight / (urn.total - len(drawn)) for urn, weight in nonempty])
    # Over a common denominator, no sum of fractions has to be reduced until the end.
    denominators = [weight.denominator for weight in weights if isinstance(weight, Fraction)]
    scale = lcm(*denominators) if len(denominators) == len(weights) else 1
    sums: dict[str, Any] = {outcome: 0 for urn in urns for outcome in urn.amounts}
    for (urn, _), weight in zip(nonempty, weights, strict=True):
        scaled = to_int_if_whole(weight * scale)
        for outcome, amount in urn.amounts.items():
            sums[outcome] += scaled * (to_int_if_whole(amount) - drawn_counts[outcome])
    totals = (total / Fraction(scale) for total in sums.values())
    empty = sum((posterior for urn, posterior in pairs if urn.total <= len(drawn)), ZERO)
    *probabilities, empty_probability = to_probabilities([*totals, empty])
    return dict(zip(sums, probabilities, strict=True)), empty_probability


def to_int_if_whole(number: Number) -> Number | int:
    return number.numerator if isinstance(number, Fraction) and number.denominator == 1 else number


class DrawGroup(NamedTuple):
    """The draws called `names`, from one urn that holds `amounts` of each value."""

    names: Sequence[str]
    amounts: Mapping[Value, int]
    is_replaced: bool

    def count_outcomes(self) -> int:
        """Return the number of distinct sequences, or a lower bound past `MAX_OUTCOMES`."""
        if self.is_replaced or len(self.names) == 1:
            return int(sum(map(bool, self.amounts.values())) ** len(self.names))
        counts = [1] + [0] * len(self.names)  # by length, of the values so far
        for amount in self.amounts.values():
            for length in reversed(range(len(counts))):
                repeats = range(min(amount, length) + 1)
                counts[length] = sum(comb(length, n) * counts[length - n] for n in repeats)
            if counts[-1] > MAX_OUTCOMES:
                break
        return counts[-1]


def enumerate_outcomes(groups: Iterable[DrawGroup]) -> Weighted:
    """Return the weight of each possible outcome. The `groups` are independent."""
    weights: dict[Outcome, int] = {(): 1}
    for names, amounts, is_replaced in groups:
        for index in range(len(names)):
            weights = {
                (*outcome, value): weight * remaining
                for outcome, weight in weights.items()
                for removed in [outcome[-index:] if index and not is_replaced else ()]
                for value, amount in amounts.items()
                if (remaining := amount - removed.count(value))
            }
    return weights


def partition_outcomes(weights: Weighted, predicates: Sequence[bytes]) -> Blocks:
    """Group the outcomes by the truth of each of `predicates`."""
    if not predicates:
        return {(): weights}
    blocks: dict[tuple[int, ...], dict[Outcome, int]] = defaultdict(dict)
    for truths, outcome in zip(zip(*predicates, strict=True), weights, strict=True):
        blocks[truths][outcome] = weights[outcome]
    return blocks
