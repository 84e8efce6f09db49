"""Number formatting: rounded for reports, or at full precision for other programs."""

from collections.abc import Sequence
from decimal import MAX_EMAX, MIN_EMIN, ROUND_HALF_DOWN, ROUND_HALF_UP, Context, Decimal
from fractions import Fraction
from functools import cache
from math import floor

from bayescli.core import probability
from bayescli.core.probability import HALF, INFINITY, MAX_EXACT_BITS, Number, Probability

FULL_DIGITS = 17
MAX_NINES = 40
MAX_PERCENT_DECIMALS = 10
# Beyond these powers of ten, scientific notation is more readable.
MIN_PERCENT_EXPONENT = -9
MIN_DECIMAL_EXPONENT = -6
MAX_DECIMAL_EXPONENT = 17
_WIDE_CONTEXT = Context(4 * MAX_NINES, ROUND_HALF_UP, MIN_EMIN, MAX_EMAX)  # keeps every nine


@cache
def _get_context(digits: int, rounding: str = ROUND_HALF_UP) -> Context:
    return Context(prec=digits, rounding=rounding, Emax=MAX_EMAX, Emin=MIN_EMIN)


def _round_significant(number: Number, digits: int, rounding: str = ROUND_HALF_UP) -> Decimal:
    """Round `number` to `digits` significant digits, without trailing zeros."""
    value = number if isinstance(number, Decimal) else probability.to_decimal(number)
    return _get_context(digits, rounding).normalize(value)


def format_fraction(number: Number | Probability | None) -> str | None:
    """Return text such as `19/68`, or None if `number` is inexact or exceeds MAX_EXACT_BITS."""
    is_short = isinstance(number, Fraction) and probability.count_bits(number) <= MAX_EXACT_BITS
    return str(number) if is_short else None


def format_decimal(number: Number, digits: int = FULL_DIGITS, grouping: str = "") -> str:
    if isinstance(number, Decimal) and number.is_infinite():
        return "inf" if number > 0 else "-inf"
    rounded = _round_significant(number, digits)
    is_positional = MIN_DECIMAL_EXPONENT <= rounded.adjusted() < MAX_DECIMAL_EXPONENT
    return format(rounded, f"{grouping}f" if is_positional else "e")


def format_lossless(number: Fraction) -> str:
    """Return `number` as a terminating decimal if it has one, and otherwise as a fraction."""
    quotient = _get_context(2000).divide(number.numerator, number.denominator)
    if quotient == number:
        return format_decimal(probability.to_decimal(quotient), 2000)
    return format_fraction(number) or format_decimal(number)


def format_probability(p: Probability, digits: int = FULL_DIGITS) -> str:
    """Return a parsable decimal with `digits` significant digits in min(p, 1 - p)."""
    if p.value <= p.complement:
        return format_decimal(p.value, digits)
    complement = _round_significant(p.complement, digits, ROUND_HALF_DOWN)  # so p rounds half up
    if complement.adjusted() < -MAX_NINES - 1:
        return f"1-{complement:e}"
    return f"{_WIDE_CONTEXT.subtract(1, complement):f}"


def serialize_probability(p: Probability, exact: bool, digits: int = FULL_DIGITS) -> str:
    """Return `p` as a fraction if `exact` and it is short, and otherwise with `digits`."""
    return (exact and format_fraction(p.value)) or format_probability(p, digits)


def format_json_probability(p: Probability, exact: bool) -> str:
    """Return `p` as JSON, which has no form for 1-5e-3990: that becomes 0.99…9, never 1."""
    if exact and (text := format_fraction(p.value)):
        return f'"{text}"'
    text = format_probability(p)
    return "0." + "9" * (MAX_NINES + 1) if text.startswith("1-") else text


def format_percent(p: Probability, digits: int, min_exponent: int = MIN_PERCENT_EXPONENT) -> str:
    """As `format_probability`, in percent. Only exactly 0 and 1 give 0% and 100%."""
    is_lower_tail = p.value <= p.complement
    rounding = ROUND_HALF_UP if is_lower_tail else ROUND_HALF_DOWN
    tail = _round_significant(p.value if is_lower_tail else p.complement, digits, rounding)
    if tail and is_lower_tail and tail.adjusted() < min_exponent:
        return f"{tail:e}"
    if tail and tail.adjusted() < MIN_PERCENT_EXPONENT:
        if tail.adjusted() < -MAX_PERCENT_DECIMALS - 2:
            return format_fixed_percent(p, MAX_PERCENT_DECIMALS)
        tail = _round_significant(p.complement, 1, rounding)
    value = tail if is_lower_tail else _WIDE_CONTEXT.subtract(1, tail)
    return f"{_WIDE_CONTEXT.scaleb(value, 2):f}%"


def format_fixed_percent(p: Probability, decimals: int, unit: str = "%") -> str:
    """Return a percentage with fixed `decimals`. Near 0% and 100% it is like <0.1% or >99.9%."""
    scale, sign = 10 ** (decimals + 2 * bool(unit)), ""
    count = int(p.value * scale + HALF)
    if count in (0, scale) and not p.is_certain:
        sign, count = (">", scale - 1) if count else ("<", 1)
    return f"{sign}{_WIDE_CONTEXT.scaleb(count, -decimals):f}{unit}"


def format_fixed_quantity(number: Number, decimals: int) -> str:
    if abs(number) == INFINITY:
        return "infinite"
    return f"{_get_context(MAX_NINES).scaleb(floor(number * 10**decimals + HALF), -decimals):,f}"


def choose_shared_decimals(numbers: Sequence[Probability | Number]) -> int | None:
    """Return the fewest decimals, from 1, that tell `numbers` from each other, from 0 and from 1.

    The decimals of a probability are those of its percentage. None means too many, or too large.
    """
    scale = 100 if isinstance(numbers[0], Probability) else 1
    values = {0, 1, *(getattr(number, "value", number) for number in numbers)} - {INFINITY}
    for decimals in range(1, MAX_PERCENT_DECIMALS) if max(values) < 10**9 else ():
        if len({int(value * scale * 10**decimals + HALF) for value in values}) == len(values):
            return decimals
    return None


def format_quantity(number: Number, digits: int, decimals: int = 0) -> str:
    """Format a ratio or an amount, keeping its integer part and never rounding it to 1."""
    if abs(number) == INFINITY:
        return "infinite"
    rounded = _round_significant(number, digits)
    if rounded == 1 and number != 1:
        distance = _round_significant(abs(probability.to_decimal(number - 1)), 1)
        digits = min(digits - distance.adjusted(), FULL_DIGITS)
    elif rounded.adjusted() < MAX_DECIMAL_EXPONENT - 5:
        digits = max(digits, rounded.adjusted() + 1 + decimals)
    return format_decimal(number, digits, ",")


def format_odds(p: Probability, digits: int, exact: bool) -> str:
    """Return odds such as `19:49` if both terms are short, and otherwise scale one term to 1."""
    if p.is_certain:
        return "1:0" if p.value else "0:1"
    ratio, max_bits = p.odds, MAX_EXACT_BITS if exact else 14
    if isinstance(ratio, Fraction) and probability.count_bits(ratio) <= max_bits:
        return f"{ratio.numerator:,}:{ratio.denominator:,}"
    larger = format_quantity(ratio if ratio >= 1 else 1 / ratio, digits)
    if larger.isdigit() and len(larger) < digits:  # or a rounded 2:1 would look exact
        larger += "." + "0" * (digits - len(larger))
    return f"{larger}:1" if ratio >= 1 else f"1:{larger}"
