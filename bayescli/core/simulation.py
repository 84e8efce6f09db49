"""A Monte Carlo check by rejection sampling, independent of Bayes' rule."""

from collections.abc import Sequence
from fractions import Fraction
from itertools import repeat
from math import prod, sqrt
from random import Random
from typing import NamedTuple

from bayescli.core.probability import BigDecimal, Number, Probability
from bayescli.core.sequences import POSITIVE, ObservationSequence


class Simulation(NamedTuple):
    """The outcome of a simulation. `kept` counts the `cases` that matched every observed result."""

    cases: int
    kept: int
    posterior: Probability | None  # the proportion of `kept` in which the hypothesis holds
    standard_error: Number | None
    seed: int

    @property
    def true_count(self) -> int:
        return int((self.posterior or 0) * self.kept)


def simulate_posterior(
    prior: Probability, sequences: Sequence[ObservationSequence], case_count: int, seed: int
) -> Simulation:
    """Sample each case's state and then its results, and reject it at the first mismatch."""
    draw_uniform = Random(seed).random

    def draw_binomial(count: int, probability: Probability) -> int:
        threshold = float(probability.value)
        return sum(1 for _ in repeat(None, count) if draw_uniform() < threshold)

    def count_matches(count: int, rate: Probability, results: str) -> int:
        positive_count = results.count(POSITIVE)
        return sum(draw_binomial(len(results), rate) == positive_count for _ in repeat(None, count))

    true_count = draw_binomial(case_count, prior)
    counts = [true_count, case_count - true_count]
    for sequence in sequences:
        for _ in range(sequence.repeat):
            if sequence.is_counted:
                rates = sequence.test.get_likelihoods(POSITIVE)
                counts = list(map(count_matches, counts, rates, repeat(sequence.results)))
                continue
            for result in sequence.results:
                likelihoods = sequence.test.get_likelihoods(result)
                counts = list(map(draw_binomial, counts, likelihoods, strict=True))
    if not (kept := sum(counts)):
        return Simulation(case_count, kept, None, None, seed)
    standard_error = BigDecimal(f"{sqrt(prod(counts) / kept**3):.15g}")
    posterior = Probability(Fraction(counts[0], kept))
    return Simulation(case_count, kept, posterior, standard_error, seed)
