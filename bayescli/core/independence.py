"""Tests of independence for a two-by-two table."""

import math
from collections.abc import Iterator
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

from bayescli.core import probability
from bayescli.core.probability import DECIMAL_CONTEXT, ZERO, BigDecimal, Number, to_decimal

FISHER, PEARSON = "Fisher's exact", "Pearson's chi-square"
MIN_EXPECTED_COUNT = 5  # below this, the chi-square distribution is a poor approximation
P_VALUE_DIGITS = 12
# The mean of the smallest cell is under 5, so terms further along a tail are under 1e-20 of it.
_TAIL_LENGTH = 70
_TIE_TOLERANCE = 1 + BigDecimal("1e-18")


class IndependenceTest(NamedTuple):
    """Whether the result is associated with the truth. `method` names the source of `p_value`."""

    chi_square: Number | None = None
    p_value: Number | None = None
    smallest_expected: Number | None = None
    method: str | None = None


def compute_independence_test(tp: int, fp: int, fn: int, tn: int) -> IndependenceTest:
    """Return Pearson's uncorrected test, or Fisher's if an expected count is under 5.

    Both are undefined if a row or a column is empty.
    """
    rows, columns, total = (tp + fp, fn + tn), (tp + fn, fp + tn), tp + fp + fn + tn
    if not (margins := math.prod(rows + columns)):
        return IndependenceTest()
    chi_square = Fraction(total * (tp * tn - fp * fn) ** 2, margins)
    smallest_expected = Fraction(min(rows) * min(columns), total)
    if smallest_expected >= MIN_EXPECTED_COUNT:
        p_value, method = _compute_chi_square_tail(chi_square), PEARSON
    else:
        observed = ((tp, fp), (fn, tn))[rows.index(min(rows))][columns.index(min(columns))]
        p_value, method = _compute_fisher_p_value(observed, min(rows), min(columns), total), FISHER
    p_value = probability.round_significant(p_value, P_VALUE_DIGITS)
    p_value = probability.ONE if p_value == 1 else p_value
    return IndependenceTest(chi_square, p_value, smallest_expected, method)


def _compute_chi_square_tail(chi_square: Fraction) -> Number:
    """Return erfc(√(`chi_square`/2)), by its asymptotic series where a float would underflow."""
    x = chi_square / 2
    if x < 700:
        return BigDecimal(math.erfc(math.sqrt(x)))
    series = 1 - 1 / (2 * x) + 3 / (4 * x**2) - 15 / (8 * x**3) + 105 / (16 * x**4)
    return probability.exp(-x) * series / probability.sqrt(BigDecimal(math.pi) * x)


def _compute_fisher_p_value(observed: int, row: int, column: int, total: int) -> Number:
    """Return the probability of all tables with these margins that are no likelier than this one.

    `observed` is the cell in the smaller `row` and the smaller `column`.
    """
    offset = total - row - column

    def iter_probabilities(start: int, stop: int) -> Iterator[BigDecimal]:
        margins = (row, column, total - row, total - column)
        cells = (start, row - start, column - start, offset + start, total)
        logs = [sum(map(_compute_log_factorial, counts), ZERO) for counts in (margins, cells)]
        term = probability.exp(logs[0] - logs[1])
        for count in range(start, min(stop, row + 1, column + 1)):
            yield term
            term *= (row - count) * (column - count)
            term /= (count + 1) * (offset + count + 1)

    upper = list(iter_probabilities(observed, observed + _TAIL_LENGTH))
    lower = iter_probabilities(0, min(observed, _TAIL_LENGTH))
    limit = upper[0] * _TIE_TOLERANCE
    return sum((term for term in (*lower, *upper) if term <= limit), ZERO)


@lru_cache(maxsize=1024)
def _compute_log_factorial(count: int) -> Number:
    """Return ln(`count`!) to 1e-20 or better. `math.lgamma` has no digits left at 10^15."""
    anchor = 1000
    if count <= anchor:
        return BigDecimal(DECIMAL_CONTEXT.ln(to_decimal(Fraction(math.factorial(count)))))

    def compute_stirling_series(n: int) -> Number:
        correction = Fraction(1, 12 * n) - Fraction(1, 360 * n**3) + Fraction(1, 1260 * n**5)
        return BigDecimal(DECIMAL_CONTEXT.ln(n)) * Fraction(2 * n + 1, 2) - n + correction

    growth = compute_stirling_series(count) - compute_stirling_series(anchor)
    return _compute_log_factorial(anchor) + growth
