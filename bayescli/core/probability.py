"""Numeric types: probabilities, bounds and binomial counts.

A value is a `Fraction`, or a `BigDecimal` where the fraction would be too long.
"""

from collections.abc import Callable, Mapping
from decimal import MAX_EMAX, MAX_PREC, MIN_EMIN, ROUND_FLOOR, Context, Decimal
from fractions import Fraction
from functools import reduce
from itertools import starmap
from math import log2, prod
from numbers import Real
from operator import add, eq, floordiv, ge, gt, le, lt, mod, mul, ne, sub, truediv
from typing import TYPE_CHECKING, Any, NamedTuple

DECIMAL_CONTEXT = Context(prec=50, Emax=MAX_EMAX, Emin=MIN_EMIN)
_FLOOR_CONTEXT = Context(DECIMAL_CONTEXT.prec, ROUND_FLOOR, MIN_EMIN, MAX_EMAX)
_EXACT_TYPES = Decimal, int, Fraction

# About 4,000 digits. Reducing a fraction takes quadratic time, and Python prints no longer integer.
MAX_EXACT_BITS = 13_300

type Operator = Callable[[Any, Any], BigDecimal]


def _make_operators(
    decimal_operation: Callable[[Decimal, Decimal], Decimal], float_operation: Callable[..., Any]
) -> tuple[Operator, Operator]:
    """Return an operator and its reflection. As with `Fraction`, a float gives a float."""

    def apply_operator(left: Any, right: Any) -> Any:
        if type(left) is type(right) is BigDecimal:
            return BigDecimal(decimal_operation(left, right))
        if isinstance(left, _EXACT_TYPES) and isinstance(right, _EXACT_TYPES):
            return BigDecimal(decimal_operation(to_decimal(left), to_decimal(right)))
        if isinstance(left, Real | Decimal) and isinstance(right, Real | Decimal):
            return float_operation(float(left), float(right))
        return NotImplemented

    return apply_operator, lambda right, left: apply_operator(left, right)


def _divide_floor(left: Decimal, right: Decimal) -> Decimal:
    return _FLOOR_CONTEXT.to_integral_value(_FLOOR_CONTEXT.divide(left, right))


def _compute_modulo(left: Decimal, right: Decimal) -> Decimal:
    """Return the remainder with the sign of `right`, as `Fraction` does and `Decimal` does not."""
    remainder = Context(MAX_PREC, Emin=MIN_EMIN, Emax=MAX_EMAX).remainder(left, right)
    return DECIMAL_CONTEXT.add(remainder, right if remainder and (left < 0) != (right < 0) else 0)


class BigDecimal(Decimal):
    """A 50-digit decimal that never underflows, mixes with any number and ignores the context."""

    __slots__ = ()
    __add__, __radd__ = _make_operators(DECIMAL_CONTEXT.add, add)
    __mul__, __rmul__ = _make_operators(DECIMAL_CONTEXT.multiply, mul)
    __sub__, __rsub__ = _make_operators(DECIMAL_CONTEXT.subtract, sub)
    __truediv__, __rtruediv__ = _make_operators(DECIMAL_CONTEXT.divide, truediv)
    __floordiv__, __rfloordiv__ = _make_operators(_divide_floor, floordiv)
    __mod__, __rmod__ = _make_operators(_compute_modulo, mod)
    __pow__, __rpow__ = _make_operators(DECIMAL_CONTEXT.power, pow)  # type: ignore[assignment]

    def __divmod__(self, other: Any) -> tuple[BigDecimal, BigDecimal]:
        return self // other, self % other

    def __rdivmod__(self, other: Any) -> tuple[BigDecimal, BigDecimal]:
        return other // self, other % self

    def __pos__(self) -> BigDecimal:
        return BigDecimal(self)

    def __neg__(self) -> BigDecimal:
        return BigDecimal(DECIMAL_CONTEXT.minus(self))

    def __abs__(self) -> BigDecimal:
        return BigDecimal(self.copy_abs())

    def __round__(self, digits: int | None = None) -> Any:
        if digits is None:
            return super().__round__()
        shifted = DECIMAL_CONTEXT.to_integral_value(DECIMAL_CONTEXT.scaleb(self, digits))
        return BigDecimal(DECIMAL_CONTEXT.scaleb(shifted, -digits))


Number = Fraction | BigDecimal
ZERO, HALF, ONE = Fraction(0), Fraction(1, 2), Fraction(1)
INFINITY = BigDecimal("Infinity")


def to_decimal(number: Decimal | Fraction | Probability | float) -> BigDecimal:
    if type(number) is BigDecimal:
        return number
    if isinstance(number, (Decimal, int, float)):
        return BigDecimal(number)
    numerator, denominator = number.as_integer_ratio()
    if max(numerator.bit_length(), denominator.bit_length()) < 1000:
        return BigDecimal(DECIMAL_CONTEXT.divide(numerator, denominator))
    # Converting a long integer takes quadratic time, so only the quotient is converted.
    magnitude = int((numerator.bit_length() - denominator.bit_length()) / log2(10))
    shift = DECIMAL_CONTEXT.prec + 20 - magnitude
    quotient = numerator * 10 ** max(shift, 0) // (denominator * 10 ** max(-shift, 0))
    return BigDecimal(DECIMAL_CONTEXT.scaleb(quotient, -shift))


def round_significant(number: Number, digits: int) -> BigDecimal:
    return BigDecimal(Context(digits, Emin=MIN_EMIN, Emax=MAX_EMAX).plus(to_decimal(number)))


def sqrt(number: Number) -> BigDecimal:
    return BigDecimal(DECIMAL_CONTEXT.sqrt(to_decimal(number)))


def exp(number: Number | float) -> BigDecimal:
    return BigDecimal(DECIMAL_CONTEXT.exp(to_decimal(number)))


def count_bits(fraction: Fraction | int) -> int:
    return max(fraction.numerator.bit_length(), fraction.denominator.bit_length())


def limit_fraction_size(number: Number) -> Number:
    """Return `number`, as a decimal if it is a fraction longer than `MAX_EXACT_BITS`."""
    is_too_long = isinstance(number, Fraction) and count_bits(number) > MAX_EXACT_BITS
    return to_decimal(number) if is_too_long else number


def compute_ratio(numerator: Number, denominator: Number) -> Number | None:
    """Return the quotient: infinite for x/0, and None (undefined) for 0/0."""
    if denominator:
        return numerator / denominator
    return INFINITY if numerator else None


def multiply_powers(powers: Mapping[Number | int, int]) -> Number:
    """Return the product of base ** power: exact if short, otherwise a decimal in log time."""
    factors = [(base, power) for base, power in powers.items() if power]
    if not all(base for base, _ in factors):
        return ZERO
    exact = [(base, power) for base, power in factors if not isinstance(base, BigDecimal)]
    numerator = [(base.numerator if n > 0 else base.denominator, abs(n)) for base, n in exact]
    denominator = [(base.denominator if n > 0 else base.numerator, abs(n)) for base, n in exact]
    bits = (sum(power * log2(base) for base, power in side) for side in (numerator, denominator))
    if len(exact) == len(factors) and max(bits) <= MAX_EXACT_BITS:
        return Fraction(prod(starmap(pow, numerator)), prod(starmap(pow, denominator)))
    terms = (DECIMAL_CONTEXT.power(to_decimal(base), power) for base, power in factors)
    return BigDecimal(reduce(DECIMAL_CONTEXT.multiply, terms))


class NumberLiteral:
    """A number from a user's data, which `str` and every report show in full, as `text`."""

    text: str
    __copy__ = __deepcopy__ = None  # so that `copy` uses `__reduce__`, not those of `Fraction`

    def __init__(self, value: Fraction | float, text: str) -> None:
        self.plain_value, self.text = value, text

    def __new__(cls, value: Fraction | float, text: str = "") -> Any:
        if not text:  # `statistics` converts a mean to the type of its inputs
            return value
        base: Any = type(value)
        literal: NumberLiteral = base.__new__(_LITERAL_TYPES[base], value)
        return literal

    def __reduce__(self) -> tuple[Any, ...]:
        return NumberLiteral, (self.plain_value, self.text)

    def __repr__(self) -> str:
        return repr(self.plain_value)

    def __str__(self) -> str:
        return self.text

    def __format__(self, specification: str) -> str:
        return format(self.plain_value, specification) if specification else self.text


def _make_literal_comparison(compare: Callable[[Any, Any], bool]) -> Callable[[Any, Any], Any]:
    """Return a comparison in which a float stands for the decimal that it was parsed from."""

    def compare_literal(self: NumberLiteral, other: Any) -> Any:
        is_float = isinstance(other, float) and -1e308 < self.plain_value < 1e308
        return compare(float(self.plain_value) if is_float else self.plain_value, other)

    return compare_literal


class _FractionLiteral(NumberLiteral, Fraction):  # type: ignore[misc]
    """A number from a text cell. The cell 0.6 is not above the float 0.6, though 3/5 is."""

    __lt__, __le__, __gt__, __ge__ = map(_make_literal_comparison, (lt, le, gt, ge))


class _FloatLiteral(NumberLiteral, float):
    """A number from a column of floats."""


class _IntegerLiteral(NumberLiteral, int):
    """A number from a column of integers."""


_LITERAL_TYPES = {Fraction: _FractionLiteral, float: _FloatLiteral, int: _IntegerLiteral}


class Probability:
    """A probability: a `Fraction`, or a `Decimal` where a fraction would be too long.

    It also stores its `complement`, which preserves the precision of a `value` close to 1.
    """

    __slots__ = ()
    value: Number  # as a plain `Fraction` or `BigDecimal`
    complement: Number
    __copy__ = __deepcopy__ = None  # as in `NumberLiteral`

    def __new__(cls, value: Number, complement: Number | None = None) -> Probability:
        if isinstance(value, Probability):
            value = value.value
        complement = 1 - value if complement is None else complement
        instance: Any
        if type(value) is BigDecimal or type(complement) is BigDecimal:
            instance = Decimal.__new__(_RoundedProbability, to_decimal(value))
        else:
            instance = Fraction.__new__(_ExactProbability, value)
        instance.value, instance.complement = value, complement
        return instance  # type: ignore[no-any-return]

    def __reduce__(self) -> tuple[Any, ...]:
        return Probability, self.with_complement

    if TYPE_CHECKING:  # the operators that both subclasses inherit from their numeric base

        def __float__(self) -> float: ...
        def as_integer_ratio(self) -> tuple[int, int]: ...
        def __add__(self, other: Any) -> Number: ...
        def __lt__(self, other: Any) -> bool: ...

        __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __truediv__ = __rtruediv__ = __add__
        __le__ = __gt__ = __ge__ = __lt__

    @property
    def with_complement(self) -> tuple[Number, Number]:
        return self.value, self.complement

    @staticmethod
    def from_odds(odds_for: Number, odds_against: Number) -> Probability:
        total = odds_for + odds_against
        return Probability(odds_for / total, odds_against / total)

    @property
    def negation(self) -> Probability:
        return Probability(self.complement, self.value)

    @property
    def odds(self) -> Number:
        return self.value / self.complement if self.complement else INFINITY

    @property
    def log10_odds(self) -> BigDecimal:
        odds = self.odds
        if isinstance(odds, Fraction) and abs(odds - 1) < 1e-25:  # 50 digits would round to 1
            return to_decimal(odds - 1) / DECIMAL_CONTEXT.ln(10)
        return BigDecimal(DECIMAL_CONTEXT.log10(to_decimal(odds)))

    @property
    def is_certain(self) -> bool:
        return not (self.value and self.complement)

    def round_to_decimal(self) -> Probability:
        return Probability(to_decimal(self.value), to_decimal(self.complement))

    def compare_to(self, other: Probability) -> int:
        """Return 1 if `self` is greater, -1 if `other` is, and 0 if they are equal."""
        return self.is_greater_than(other) - other.is_greater_than(self)

    def is_greater_than(self, other: Probability) -> bool:
        """Return `self` > `other`. Decimals that differ only by rounding error are equal."""
        left, right = self.value * other.complement, other.value * self.complement
        return left > (right if isinstance(left - right, Fraction) else right * _ROUNDING_TOLERANCE)


class _ExactProbability(Probability, Fraction):  # type: ignore[misc]
    """A probability stored as a fraction."""

    __slots__ = ("complement", "value")

    def __repr__(self) -> str:
        return repr(self.value)


def _make_probability_comparison(compare: Callable[[Any, Any], bool]) -> Callable[[Any, Any], Any]:
    """Return a comparison that uses the complements near 1, where values may have rounded to 1."""

    def compare_probability(self: Probability, other: Any) -> Any:
        if isinstance(other, Probability) and self.value > HALF and other.value > HALF:
            return compare(other.complement, self.complement)
        if isinstance(other, Probability):
            return compare(self.value, other.value)
        if isinstance(other, int | float | Fraction | Decimal):
            return compare(0, self.complement) if other == 1 else compare(self.value, other)
        return NotImplemented

    return compare_probability


class _RoundedProbability(Probability, BigDecimal):  # type: ignore[misc]
    """A probability stored as a decimal."""

    __slots__ = ("complement", "value")
    __eq__, __ne__, __lt__, __le__, __gt__, __ge__ = map(
        _make_probability_comparison, (eq, ne, lt, le, gt, ge)
    )
    __hash__ = Decimal.__hash__


_ROUNDING_TOLERANCE = 1 + BigDecimal("1e-40")
IMPOSSIBLE, EVEN_ODDS, CERTAIN = map(Probability, (ZERO, HALF, ONE))


class Bounds[Limit: (Probability, Number)](NamedTuple):
    """The closed interval from `low` to `high`."""

    low: Limit
    high: Limit

    def __repr__(self: Any) -> str:
        return repr(list(self))

    def __eq__(self: Any, other: object) -> bool:
        """Compare as a list, which is its type in JSON."""
        return isinstance(other, list | tuple) and list(self) == list(other)

    __ne__, __hash__ = object.__ne__, tuple.__hash__  # type: ignore[misc]

    @property
    def is_point(self) -> bool:
        return self.low is self.high or bool(self.low == self.high)

    @property
    def point_value(self) -> Limit | None:
        """The value of a zero-width interval, otherwise None."""
        return self.low if self.is_point else None

    @property
    def simplified(self) -> Limit | Bounds[Limit]:
        return self.low if self.is_point else self


def complement_bounds(bounds: Bounds[Probability]) -> Bounds[Probability]:
    return Bounds(bounds.high.negation, bounds.low.negation)


def compute_midpoint(bounds: Bounds[Probability]) -> Probability:
    low, high = bounds
    if bounds.is_point:
        return low
    return Probability((low.value + high.value) / 2, (low.complement + high.complement) / 2)


class BinomialCount(NamedTuple):
    """A number of `successes` in a number of `trials`."""

    successes: int
    trials: int

    @property
    def proportion(self) -> Probability:
        return Probability(Fraction(*self))

    @property
    def negation(self) -> BinomialCount:
        return BinomialCount(self.trials - self.successes, self.trials)

    @property
    def haldane_estimate(self) -> Probability:
        """The proportion with 0.5 added to both counts, so that it is neither 0 nor 1."""
        return BinomialCount(2 * self.successes + 1, 2 * self.trials + 2).proportion
