"""A recursive-descent parser for numbers. An ambiguous text is rejected with its alternatives.

number    := count (":" | "to") count ["against" | "for"]  |  sum
sum       := ["+" | "-"] product {("+" | "-") product}
product   := frequency {("*" | "/") frequency}
frequency := power [("in" | "of") count]
count     := power ["*" "10" "^" exponent]
power     := (numeral | "(" sum ")") {scale} ["^" exponent] [("%" | "‰") ["^" exponent]]
"""

import re
from decimal import MAX_EMAX, MIN_EMIN, Context, Decimal, Inexact
from fractions import Fraction
from math import log10
from typing import NamedTuple

from bayescli.core.probability import MAX_EXACT_BITS, count_bits
from bayescli.errors import BayesError, check_limit
from bayescli.parsing import lexer
from bayescli.parsing.lexer import MAX_EXPONENT, SCALES, UNITS, Token, build_ambiguity_error

MAX_BRACKETS = 20
MAX_POWER = 10**15
MAX_BITS = 100_000  # in all numerals and powers together, which bounds the time of any sum
# A power too long for a fraction gets this many digits, as 1 minus it may need them all.
WORKING_DIGITS = 1100
MIN_ACCURATE_DIGITS = 50


class _Operand(NamedTuple):
    """A subexpression: its value, its `text`, and the index at which that starts."""

    value: Fraction
    text: str
    start: int
    is_frequency: bool = False

    @property
    def has_unit(self) -> bool:
        return self.text.endswith(("%", "‰", "cent", "mille"))


def evaluate_expression(text: str, is_probability: bool) -> tuple[Fraction, bool]:
    """Return normalized `text`'s value, and whether it is exact. Odds require `is_probability`."""
    parser = _NumberParser(text, is_probability)
    is_odds = any(token.kind in (":", "to") for token in parser.tokens)
    value = parser.parse_odds() if is_odds else parser.parse_sum(depth=0).value
    if parser.token.kind != "end":
        raise lexer.build_syntax_error()
    if is_probability:
        parser.subtract_values(Fraction(1), value)  # the complement must keep its digits too
    return value, parser.accurate_digits is None


def _format_range(low: str, high: str) -> str:
    """Return the range `low..high`. A `low` with no unit takes that of `high`."""
    frequency = re.fullmatch(r"(.+ in )[0-9.,]+", low)
    if frequency and high[0].isdigit() and " " not in high:
        return f"{frequency[1]}{high}..{low}"
    unit = re.sub(r"^[0-9.,]+", "", high)
    shares_unit = unit != high and re.fullmatch(r"[0-9.,]+", low)
    return f"{low}{unit if shares_unit else ''}..{high}"


class _NumberParser:
    """The parser's state, and a `parse_` method for each rule of the grammar."""

    def __init__(self, text: str, is_probability: bool) -> None:
        self.text = text
        self.is_probability = is_probability
        self.tokens = [*lexer.tokenize(text), Token("end", len(text), len(text))]
        self.position = 0
        self.accurate_digits: float | None = None  # None while every value is exact
        self.bit_count = 0

    @property
    def token(self) -> Token:
        return self.tokens[self.position]

    def is_next(self, *kinds: str) -> bool:
        upcoming = self.tokens[self.position : self.position + len(kinds)]
        return tuple(token.kind for token in upcoming) == kinds

    def accept_token(self, *kinds: str) -> str | None:
        if (kind := self.token.kind) not in kinds:
            return None
        self.position += 1
        return kind

    def build_operand(self, value: Fraction, start: int, is_frequency: bool = False) -> _Operand:
        end = self.tokens[self.position - 1].end
        return _Operand(value, self.text[start:end], start, is_frequency)

    def parse_odds(self) -> Fraction:
        if not self.is_probability:
            fix = "Write the ratio 3:2 as 3/2, or the range 2 to 3 as 2..3."
            raise BayesError("is odds, which can only stand for a probability", fix)
        left = self.parse_count(depth=0)
        if not (operator := self.accept_token(":", "to")):
            raise lexer.build_syntax_error()
        right = self.parse_count(depth=0)
        direction = self.accept_token("against", "for")
        if left.has_unit or right.has_unit or self.token.kind != "end":
            as_range = _format_range(left.text, self.text[right.start :])
            raise BayesError("is not odds", f'For a range, write "{as_range}".')
        if operator == "to" and not direction:
            odds = f"{left.text} to {right.text}"
            rewrites = f"{odds} against", f"{odds} in favour", f"{left.text}..{right.text}"
            reason = "it may be odds against, odds in favour, or a range"
            raise build_ambiguity_error(reason, *rewrites)
        check_count(left.text)
        check_count(right.text)
        if not left.value + right.value:
            raise BayesError("has 0 on both sides", "Write odds like 1:49.")
        return (right if direction == "against" else left).value / (left.value + right.value)

    def parse_sign(self) -> int:
        return -1 if self.accept_token("+", "-") == "-" else 1

    def parse_sum(self, depth: int) -> _Operand:
        start = self.token.start
        total = self.build_operand(self.parse_sign() * self.parse_product(depth).value, start)
        while operator := self.accept_token("+", "-"):
            if operator == "-" and depth == 0:
                self.check_minus(total)
            term = self.parse_product(depth).value
            value = self.subtract_values(total.value, term if operator == "-" else -term)
            total = self.build_operand(value, start)
        return total

    def check_minus(self, left: _Operand) -> None:
        """Reject a minus outside brackets, unless it is a complement and cannot be a range."""
        if not (suffix := self.text[self.token.start :]):
            raise lexer.build_syntax_error()
        if left.value == 1 and left.has_unit:
            return
        if match := re.fullmatch(r"([0-9.]+) ?[x*] ?10", left.text):  # a superscript was lost
            rewrites = f"{match[1]}e-{suffix}", f"({self.text})"
        elif left.text not in ("1", "one"):
            rewrites = _format_range(left.text, suffix), f"({self.text})"
        elif (self.token.value or 0) > 1 and not self.is_next("numeral", "^"):
            rewrites = _format_range(left.text, suffix), f"1-({suffix})"
        else:
            return
        raise build_ambiguity_error("it may be a range or a subtraction", *rewrites)

    def subtract_values(self, left: Fraction, right: Fraction) -> Fraction:
        """Return `left` - `right`. If they are inexact, count the digits lost to cancellation."""
        difference = left - right
        if self.accurate_digits is not None and left and right:
            ratio = abs(left / difference) if difference else Fraction(10**WORKING_DIGITS)
            self.reduce_precision(max(log10(ratio.numerator) - log10(ratio.denominator), 0))
        return difference

    def reduce_precision(self, lost_digits: float) -> None:
        self.accurate_digits = (self.accurate_digits or WORKING_DIGITS) - lost_digits
        if self.accurate_digits < MIN_ACCURATE_DIGITS:
            problem = f"needs more than the limit of {WORKING_DIGITS:,} digits to work out"
            raise BayesError(problem, "Use smaller powers, or simplify it first.")

    def parse_product(self, depth: int) -> _Operand:
        total = last = self.parse_frequency(depth)
        last_operator = None
        while operator := self.accept_token("*", "/"):
            is_power_of_ten = self.token.value == 10 and self.is_next("numeral", "^")
            factor = self.parse_frequency(depth)
            if last_operator == "/" and (operator == "/" or is_power_of_ten):
                left, right = self.text[total.start : last.start], operator + factor.text
                rewrites = f"({left}{last.text}){right}", f"{left}({last.text}{right})"
                raise build_ambiguity_error("it is not clear what it is divided by", *rewrites)
            self.check_frequencies(last, operator, factor)
            multiplier = self.invert_factor(last, factor) if operator == "/" else factor.value
            total = self.build_operand(total.value * multiplier, total.start)
            last, last_operator = factor, operator
        return total

    def check_frequencies(self, left: _Operand, operator: str, right: _Operand) -> None:
        """Reject `1 in 10*20` and `1/2 in 1000`: the other operand may be in the frequency."""
        first, second = left.text, right.text
        is_count = right.value > 1 and right.value.is_integer() and self.token.kind != "/"
        if left.is_frequency and is_count:
            prefix, _, total = first.rpartition(" " if " " in first else "-")
            rewrites = f"({first}){operator}{second}", f"{prefix} ({total}{operator}{second})"
        elif right.is_frequency and operator == "/":
            rewrites = f"{first}/({second})", re.sub(r"^[^ -]+", rf"({first}/\g<0>)", second)
        else:
            return
        raise build_ambiguity_error("it is not clear how far the frequency reaches", *rewrites)

    def invert_factor(self, left: _Operand, right: _Operand) -> Fraction:
        """Return the reciprocal of `right`. Reject `1/2%`, but not a probability `1/2 million`."""
        match = re.fullmatch(r"([0-9]+)( ?[%‰]| ?[a-df-z ]+)", right.text)
        if match and left.text.isdigit() and (right.has_unit or not self.is_probability):
            rewrites = f"({left.text}/{match[1]}){match[2]}", f"{left.text}/({match[0]})"
            raise build_ambiguity_error("its unit may belong to the whole fraction", *rewrites)
        return _invert_divisor(left, right)

    def parse_frequency(self, depth: int) -> _Operand:
        left = self.parse_power(depth)
        if not (operator := self.accept_token("in", "of")):
            return left
        right = self.parse_count(depth)
        are_integers = left.value.is_integer() and right.value.is_integer()
        if left.has_unit or right.has_unit or (operator == "of" and not are_integers):
            prefix = self.text[: left.start] + left.text
            rewrites = f"{prefix} * {right.text}", f"{prefix} / ({right.text})"
            error = build_ambiguity_error("it may multiply or divide", *rewrites)
            if operator == "of" and right.value > 1 and not right.has_unit:
                error.fix += ' For a study\'s counts, write them both, as in "27 of 30".'
            raise error
        value = left.value * _invert_divisor(left, right)
        return self.build_operand(value, left.start, is_frequency=True)

    def parse_count(self, depth: int) -> _Operand:
        amount = self.parse_power(depth)
        if self.is_next("*", "numeral", "^") and self.tokens[self.position + 1].value == 10:
            self.accept_token("*")
            return self.build_operand(amount.value * self.parse_power(depth).value, amount.start)
        return amount

    def parse_power(self, depth: int) -> _Operand:
        start, value = self.token.start, self.parse_atom(depth)
        for scale, exponent in SCALES.items():  # in ascending order, as in "2 hundred million"
            if self.accept_token(scale):
                value *= 10**exponent
        value = self.apply_exponents(value, depth)
        if unit := self.accept_token(*UNITS):
            value = self.apply_exponents(value / 10 ** -UNITS[unit], depth)
        return self.build_operand(value, start)

    def parse_atom(self, depth: int) -> Fraction:
        if (value := self.token.value) is not None:
            text = self.text[self.token.start : self.token.end]
            self.accept_token("numeral")
            if self.token.kind not in (*UNITS, "*", "in"):  # beside those, decimals are usual
                _reject_malformed_groups(text, r"[0-9]{4,},[0-9]{3}|[0-9]+,[0-9]*00")
            return self.track_size(value)
        if not self.accept_token("("):
            raise lexer.build_syntax_error()
        check_limit(depth + 1, MAX_BRACKETS, "open brackets", "Use fewer.")
        value = self.parse_sum(depth + 1).value
        if not self.accept_token(")"):
            raise BayesError("has a bracket that is not closed", "Close it with ).")
        return value

    def apply_exponents(self, base: Fraction, depth: int) -> Fraction:
        """Raise `base` to any chain of exponents that follows. 2^3^2 is right-associative."""
        terms: list[tuple[int, Fraction]] = []
        while self.accept_token("^"):
            terms.append((self.parse_sign(), self.parse_atom(depth)))
        exponent = 1
        for sign, atom in reversed(terms):
            value = sign * self.compute_power(atom, exponent)
            if abs(value) > MAX_POWER:
                raise lexer.build_exponent_error()
            if value.denominator != 1:
                raise BayesError("has an exponent that is not whole", "Give the root as a decimal.")
            exponent = int(value)
        return self.compute_power(base, exponent) if terms else base

    def compute_power(self, base: Fraction, exponent: int) -> Fraction:
        if not base and exponent < 0:
            raise BayesError("divides by zero", "Give a denominator above 0.")
        digit_count = abs(exponent) * log10(max(abs(base.numerator), base.denominator))
        if digit_count <= MAX_EXACT_BITS * 0.3:
            return self.track_size(base**exponent)
        context = Context(WORKING_DIGITS, Emax=MAX_EMAX, Emin=MIN_EMIN, traps=[])
        power = context.power(context.divide(*map(Decimal, base.as_integer_ratio())), exponent)
        if not power.is_normal(context) or abs(power.adjusted()) > MAX_EXPONENT:
            raise lexer.build_exponent_error()
        if context.flags[Inexact]:
            self.reduce_precision(log10(abs(exponent)))
        return self.track_size(Fraction(power))

    def track_size(self, value: Fraction) -> Fraction:
        self.bit_count += count_bits(value)
        if self.bit_count > MAX_BITS:
            problem = "has exponents that together are past the limit of 30,000 digits"
            raise BayesError(problem, "Use fewer, or less extreme ones.")
        return value


def _invert_divisor(left: _Operand, right: _Operand) -> Fraction:
    """Validate the operands of `left` / `right`, and return the reciprocal of `right`."""
    check_count(left.text)
    check_count(right.text)
    if not right.value:
        raise BayesError("divides by zero", "Give a denominator above 0.")
    return 1 / right.value


def _reject_malformed_groups(text: str, pattern: str) -> None:
    """Reject `text` if it matches `pattern` and its comma may be a misplaced separator."""
    if re.fullmatch(pattern, text) and not re.fullmatch("0,.*|[0-9]{1,3},[0-9]{3}", text):
        reason = f"the comma in {text} may mark decimals, or thousands with a slip"
        as_decimal = text.replace(",", ".").rstrip("0").rstrip(".")
        raise build_ambiguity_error(reason, text.replace(",", ""), as_decimal)


def check_count(text: str) -> None:
    """Reject a count whose separator depends on the locale, such as `1.000` or `12,50`."""
    _reject_malformed_groups(text, "[0-9]+,[0-9]{2,}")
    if re.fullmatch(r"[1-9][0-9]{0,2}\.[0-9]{3}", text):
        reason = f"the dot in {text} may mark decimals or thousands"
        raise build_ambiguity_error(reason, text.replace(".", ""), f"{text}0")
