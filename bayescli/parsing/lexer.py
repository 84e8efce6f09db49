"""The lexer for numbers: numerals, number words and operators."""

import re
from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import NamedTuple
from unicodedata import normalize

from bayescli.errors import BayesError, check_limit, quote_value

MAX_CHARACTERS = 1000
MAX_EXPONENT = 10_000

_LARGE = "thousand million billion trillion quadrillion quintillion sextillion septillion octillion"
SCALES = {"hundred": 2} | {word: 3 * step for step, word in enumerate(_LARGE.split(), 1)}
UNITS = {"%": -2, "‰": -3}  # as in SCALES, each value is a power of ten
_BELOW_TWENTY = """zero one two three four five six seven eight nine ten eleven twelve thirteen
    fourteen fifteen sixteen seventeen eighteen nineteen"""
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_WORD_VALUES = {word: value for value, word in enumerate(_BELOW_TWENTY.split())}
_WORD_VALUES |= {word: 10 * tens for tens, word in enumerate(_TENS.split(), 2)}
_DENOMINATORS = {"half": 2, "third": 3, "quarter": 4, "fifth": 5, "tenth": 10}
_PLURALS = [f"{word}s" for word in _DENOMINATORS]
_NUMBER_WORDS = {*_WORD_VALUES, *SCALES, *_DENOMINATORS, *_PLURALS, "a", "and"}

# The spellings of each operator. A plain "of" is not "in", as "5% of 20%" is not a frequency.
_OPERATORS = {
    "for": r"in[ -]favou?r\b|on\b",
    "^": r"\^|\*\*",
    "*": r"\*|(?<= )x(?= )|x(?= ?10 ?(?:\^|\*\*))",
    "%": r"%|per[ -]?cent\b",
    "‰": r"‰|per[ -]?mille\b",
    "in": r"(?:chances?[ -])?(?:(?:out[ -]of|in|of)[ -](?:every|each)|out[ -]of|in|per)\b",
}
_NUMERAL = r"(?:[0-9]|\.(?=[0-9]))(?:[0-9.,_']| (?=[0-9]))*(?:e[+-]?[0-9]+)?"
_HYPHEN = r"(?<=[a-z])-(?=[a-z0-9])|(?<=[0-9])-(?=[a-z])"
_PATTERNS = {" ": f" |{_HYPHEN}", "numeral": _NUMERAL, **_OPERATORS}
_NUMBER_TOKEN = re.compile("".join(f"({pattern})|" for pattern in _PATTERNS.values()) + "[a-z]+|.")
DECIMAL = re.compile(r"[0-9]+\.?[0-9]*|\.[0-9]+")
_GROUPED_DIGITS = re.compile(r"[1-9][0-9]{0,2}([,._' ])[0-9]{3}(?:\1[0-9]{3})*(?!\1)([.,][0-9]+)?")

_HOMOGLYPHS = str.maketrans(
    "−–‐‑％⁄÷×∙⋅’．⁻⁰¹²³⁴⁵⁶⁷⁸⁹０１２３４５６７８９", "----%//*··'.-01234567890123456789"
)
_SUPERSCRIPT = "(?=[⁻⁰¹²³⁴⁵⁶⁷⁸⁹])(?<![⁻⁰¹²³⁴⁵⁶⁷⁸⁹])"
# A middle dot multiplies only beside a numeral with a decimal point, or before a power of ten.
_TIMES_DOT = r"(\.[0-9]+ ?%?|[1-9](?= ?· ?10\^)) ?·|·(?= ?[0-9]*\.[0-9])"


class Token(NamedTuple):
    """An operator, a word, or a numeral with its `value`, at `text[start:end]`."""

    kind: str
    start: int
    end: int
    value: Fraction | None = None


def build_syntax_error() -> BayesError:
    return BayesError("is not a number", 'Write it like 0.02, 2%, 1/50, "1 in 50" or 1:49.')


def build_exponent_error() -> BayesError:
    problem = f"has an exponent past the limit of ±{MAX_EXPONENT:,}"
    return BayesError(problem, "Use a less extreme number.")


def build_ambiguity_error(reason: str, *rewrites: str) -> BayesError:
    choices = " or ".join(quote_value(text, 2 * MAX_CHARACTERS) for text in rewrites)
    return BayesError(f"is ambiguous: {reason}", f"Write {choices}.")


def normalize_text(text: str) -> str:
    """Return `text` in lower case, with single spaces and ASCII forms of Unicode symbols."""
    check_limit(len(text), MAX_CHARACTERS, "characters", "Use fewer digits.")
    text = " ".join(text.lower().split())
    if text.isascii():
        return text
    text = re.sub(_SUPERSCRIPT, "^", text).translate(_HOMOGLYPHS)
    text = re.sub("[¼-¾⅐-⅞]", lambda match: f"({normalize('NFKC', match[0])})", text)
    text = re.sub(_TIMES_DOT, r"\1*", text.replace("⁄", "/"))
    if re.search("·(?![0-9])|[^0-9 ]·| ·|e[+-]?[0-9]+·", text):
        problem = "is ambiguous: its raised dot may be a decimal point, or may multiply"
        raise BayesError(problem, "Write . for a decimal point, or * to multiply.")
    return text.replace("·", ".")


def tokenize(text: str) -> list[Token]:
    """Return the tokens of normalized `text`. A number in words becomes one numeral token."""
    tokens = []
    for match in _NUMBER_TOKEN.finditer(text):
        kind = list(_PATTERNS)[match.lastindex - 1] if match.lastindex else match[0]
        if kind != " ":
            tokens.append(Token(kind, *match.span(), parse_numeral(match[0]) if match[2] else None))
    return list(_merge_number_words(tokens))


def parse_numeral(text: str) -> Fraction:
    """Parse digits with any exponent, point, thousands separators or unambiguous decimal comma."""
    digits, _, exponent = text.partition("e")
    if not DECIMAL.fullmatch(digits):
        if grouped := _GROUPED_DIGITS.fullmatch(digits):
            digits = digits.replace(grouped[1], "")
        digits = digits.replace(",", ".")
        if not DECIMAL.fullmatch(digits) or digits.endswith("."):
            raise build_syntax_error()
    if abs(int(exponent or 0)) > MAX_EXPONENT:
        raise build_exponent_error()
    integer_part, _, decimals = digits.partition(".")
    power = int(exponent or 0) - len(decimals)
    significand = int(integer_part + decimals)
    return Fraction(significand * 10**power) if power >= 0 else Fraction(significand, 10**-power)


def _merge_number_words(tokens: Sequence[Token]) -> Iterator[Token]:
    start = 0
    while start < len(tokens):
        end = start
        follows_numeral = start > 0 and tokens[start - 1].kind in ("numeral", ")", *SCALES)
        while end < len(tokens) and tokens[end].kind in _NUMBER_WORDS and not follows_numeral:
            end += 1
        if end == start:
            yield tokens[start]
        else:
            value = _parse_number_words([token.kind for token in tokens[start:end]])
            yield Token("numeral", tokens[start].start, tokens[end - 1].end, value)
        start = max(end, start + 1)


def _parse_number_words(words: list[str]) -> Fraction:
    """Parse `words` such as "two hundred and five", "two thirds" or "half a billion"."""
    match words:
        case ["half", "a", *scales] if set(scales) <= SCALES.keys():
            return _parse_number_words(scales or ["one"]) / 2
        case [*count, scale, "and", "a", "half"] if scale in SCALES:
            integer = _parse_cardinal([*count, scale])
            rewrites = str(integer + 10 ** SCALES[scale] // 2), f"{integer}.5"
            raise build_ambiguity_error(f"the half may be half a {scale}, or 0.5", *rewrites)
        case [*count, "and", "a", "half"]:
            return _parse_cardinal(count) + Fraction(1, 2)
        case [*_, denominator, scale] if scale in SCALES and denominator in _DENOMINATORS:
            return _parse_number_words(words[:-1]) * _parse_cardinal([scale])
        case [*count, denominator] if denominator.removesuffix("s") in _DENOMINATORS:
            divisor = _DENOMINATORS[denominator.removesuffix("s")]
            fraction = Fraction(_parse_multiplier(count), divisor)
            if fraction >= 1:  # "twenty-fifth" is not twenty fifths
                raise build_syntax_error()
            return fraction
    return Fraction(_parse_cardinal(words))


def _parse_multiplier(words: list[str]) -> int:
    """Parse the `words` before a word such as "million" or "third"."""
    return 1 if words in ([], ["a"]) else _parse_cardinal(words)


def _parse_cardinal(words: list[str]) -> int:
    """Parse `words` as a multiple of their largest scale word, plus a smaller remainder."""
    if scales := [word for word in words if word in SCALES]:
        largest = max(scales, key=SCALES.__getitem__)
        index, unit = words.index(largest), int(10 ** SCALES[largest])
        before, after = words[:index], words[index + 1 :]
        remainder = _parse_cardinal(after[1:] if after[0] == "and" else after) if after else 0
        if remainder >= unit:
            raise build_syntax_error()
        return _parse_multiplier(before) * unit + remainder
    match [_WORD_VALUES.get(word, -1) for word in words]:
        case [value] if value >= 0:
            return value
        case [tens, ones] if tens >= 20 and 0 < ones < 10:
            return tens + ones
    raise build_syntax_error()
