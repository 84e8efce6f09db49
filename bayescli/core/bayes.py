"""Bayes' rule and its inverses, each written once.

A *prior* is the probability of a hypothesis before an observation, and a *likelihood* is that of
the observation under the hypothesis. Their product is the *joint*. The joints add up to the
*evidence*, P(B), and each joint's share of the evidence is a *posterior*.
"""

from collections.abc import Callable, Iterable, Sequence
from fractions import Fraction
from functools import reduce
from operator import add, mul
from typing import Any, NamedTuple, Protocol

from bayescli.core import probability
from bayescli.core.probability import CERTAIN, IMPOSSIBLE, INFINITY, ONE, Number, Probability


class Arithmetic(Protocol):
    """The operators that the rule needs. Fractions, decimals and Polars columns have them."""

    def __add__(self, other: Any, /) -> Any: ...
    def __sub__(self, other: Any, /) -> Any: ...
    def __mul__(self, other: Any, /) -> Any: ...
    def __truediv__(self, other: Any, /) -> Any: ...


class BayesTable[Quantity: Arithmetic](NamedTuple):
    """The joints, their sum and the posteriors, in the order of the hypotheses."""

    joints: Sequence[Quantity]
    evidence: Quantity
    posteriors: Sequence[Quantity]


def compute_bayes_table[Quantity: Arithmetic](
    priors: Iterable[Quantity], likelihoods: Iterable[Quantity]
) -> BayesTable[Quantity]:
    """Return the Bayes table. Raise `ArithmeticError` if the evidence has probability 0."""
    joints = list(map(mul, priors, likelihoods, strict=True))
    evidence = reduce(add, joints)
    return BayesTable(joints, evidence, [joint / evidence for joint in joints])


class Row(NamedTuple):
    """A hypothesis in the Bayes table. A bare likelihood ratio leaves two of its cells unknown."""

    hypothesis: str
    prior: Probability
    likelihood: Probability | None
    joint: Probability | None
    posterior: Probability


class Factor(NamedTuple):
    """A factor of a likelihood: `probability` to a `power`. `counts` is (5, 8) for 5 red of 8."""

    probability: Probability
    power: int = 1
    counts: tuple[int, int] | None = None


def compute_binary_posterior(
    prior: Probability, if_true: Probability, if_false: Probability
) -> Probability:
    """Return the posterior of a hypothesis, from the likelihood with it and without it."""
    table = compute_bayes_table(prior.with_complement, (if_true.value, if_false.value))
    return Probability(*table.posteriors)


def compute_evidence(
    prior: Probability, if_true: Probability, if_false: Probability
) -> Probability:
    """Return P(B), by the law of total probability."""
    return Probability(
        prior.value * if_true.value + prior.complement * if_false.value,
        prior.value * if_true.complement + prior.complement * if_false.complement,
    )


def convert_odds(odds: Number) -> Probability:
    return CERTAIN if odds == INFINITY else Probability.from_odds(odds, ONE)


def solve_other_likelihood[Quantity: Arithmetic](
    evidence: Quantity, prior: Quantity, other_prior: Quantity, likelihood: Quantity
) -> Quantity:
    """Return the second likelihood of a two-row table, given `evidence` and the other cells."""
    result: Quantity = (evidence - prior * likelihood) / other_prior
    return result


def find_linear_roots(function: Callable[[Probability], Number]) -> list[Probability]:
    """Return the roots of the linear `function` in 0..1, or both endpoints if it is always 0."""
    start, end = function(IMPOSSIBLE), function(CERTAIN)
    if not (start or end):
        return [IMPOSSIBLE, CERTAIN]
    if start * end > 0:
        return []
    return [Probability.from_odds(start, -end) if start else IMPOSSIBLE]


def compute_likelihood_weights(
    prior: Probability, target: Probability, repeat_count: int
) -> tuple[Number, Number]:
    """Return (a, b) such that the posterior is `target` iff a × P(B|A) = b × P(B|not A).

    This is the odds form of Bayes' rule, for a result observed `repeat_count` times.
    """
    a, b = prior.value * target.complement, prior.complement * target.value
    return (_compute_nth_root(a / b, repeat_count), ONE) if a and b else (a, b)


def _compute_nth_root(number: Number, degree: int) -> Number:
    """Return the root of this `degree`, as a fraction if it is rational."""
    if degree <= 1:
        return number
    power = Fraction(1, degree)
    if isinstance(number, Fraction):
        roots = (round(probability.to_decimal(term) ** power) for term in number.as_integer_ratio())
        if (candidate := Fraction(*roots)) ** degree == number:
            return candidate
    return probability.to_decimal(number) ** power
