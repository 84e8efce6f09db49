"""Natural frequencies: probabilities as counts in a population."""

from collections.abc import Container, Sequence
from typing import NamedTuple

from bayescli.core.probability import HALF, Number, Probability

MAX_POPULATION = 10**9  # the next power of ten exceeds the world's population
MAX_DIAGRAM_POPULATION = 10**6
FALLBACK_POPULATION = 1000


class Frequencies(NamedTuple):
    """A population's unrounded counts, by the hypothesis's truth and whether evidence is seen."""

    population: int
    true_seen: Number
    true_unseen: Number
    false_seen: Number
    false_unseen: Number

    @staticmethod
    def from_probabilities(
        prior: Probability, likelihoods: Sequence[Probability], population: int | None
    ) -> Frequencies:
        pairs = zip(prior.with_complement, likelihoods, strict=True)
        proportions = [
            weight * rate for weight, likelihood in pairs for rate in likelihood.with_complement
        ]
        population = population or _choose_population(proportions)
        return Frequencies(population, *(proportion * population for proportion in proportions))

    def round_counts(self) -> list[int]:
        proportions = [size / self.population for size in self[1:]]
        return apportion_counts(proportions, self.population, favoured=(0, 2))


def _choose_population(proportions: Sequence[Number]) -> int:
    """Return the smallest power of ten at which no nonempty group rounds to 0.

    `proportions` is in the field order of `Frequencies`. The two seen groups determine the
    posterior, so each must be an integer or at least 10, which limits the rounding error.
    """
    true_seen, true_unseen, false_seen, false_unseen = proportions
    candidates: list[int] = [10**power for power in range(2, 16) if 10**power <= MAX_POPULATION]

    def is_large_enough(population: int) -> bool:
        seen = (true_seen * population, false_seen * population)
        unseen = (true_unseen * population, false_unseen * population)
        is_precise = all(size >= 10 or size == int(size) for size in seen)
        return is_precise and all(size >= 1 for size in unseen if size)

    smallest = next(filter(is_large_enough, candidates), None)
    if smallest and smallest <= MAX_DIAGRAM_POPULATION:
        return smallest
    # With a prior of 1/N and a hit rate near 1, as for DNA, use N so there is one true source.
    is_unique_match = true_seen * MAX_POPULATION >= 1 and 100 * true_unseen <= true_seen
    suspect_count = 1 / (true_seen + true_unseen) if is_unique_match else 0
    if suspect_count == int(suspect_count) >= FALLBACK_POPULATION:
        return int(suspect_count)
    informative = (size for size in candidates if max(true_seen, false_seen) * size >= 10)
    return smallest or max(next(informative, 0), FALLBACK_POPULATION)


def apportion_counts(
    weights: Sequence[Number], total: int, favoured: Container[int] = ()
) -> list[int]:
    """Return integers that sum to `total`, by the largest remainder method.

    The `favoured` indices round to the nearest integer, if the others can absorb the difference.
    """
    sizes = [weight * total for weight in weights]
    counts = [int(size) for size in sizes]

    def get_priority(index: int) -> tuple[bool, int, Number]:
        remainder = sizes[index] - counts[index]
        if index not in favoured:
            return bool(remainder), 0, remainder
        return bool(remainder), 1 if remainder >= HALF else -1, remainder

    for index in sorted(range(len(sizes)), key=get_priority, reverse=True)[: total - sum(counts)]:
        counts[index] += 1
    return counts
