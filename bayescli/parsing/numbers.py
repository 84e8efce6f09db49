"""Parsers for probabilities, ratios, counts, ranges and lists of them.

An error describes the text ("is not a number"), and the caller prefixes the input's name.
"""

import re
from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import lru_cache
from operator import eq, ge, gt, le, lt
from typing import Any, NamedTuple

from bayescli.core import probability
from bayescli.core.probability import CERTAIN, INFINITY, BinomialCount, Bounds, Number, Probability
from bayescli.errors import BayesError, quote_value, try_parse
from bayescli.number_format import format_decimal
from bayescli.parsing.arithmetic import check_count, evaluate_expression
from bayescli.parsing.lexer import DECIMAL, MAX_CHARACTERS, normalize_text, parse_numeral, tokenize

MAX_COUNT = 10**15
COUNT_LIMITS = {"at least": ge, "at most": le, "more than": gt, "fewer than": lt, "less than": lt}

NumberInput = str | Number | Probability  # Python users may pass numbers too

_INFINITIES = (INFINITY, "inf", "infinity", "∞")
_BARE_NUMERAL = re.compile(r"\s*+[+\-−]?[\d.,·．]++(?:[eE][+-]?[0-9]++)?\s*")
# A suffix of the last numeral in a list that may also apply to the numerals before it.
_UNIT_SUFFIX = r"[%‰]|per .*|[a-z]+|\* ?10\^.*"
_SERIES_SUFFIX = _UNIT_SUFFIX + r"|/ ?10[0,]+|-?[a-df-z].*"  # among hypotheses, `1,1/1000` is usual
_ONE_SIDED = re.compile(r"\s*([<>]=?|[≤≥])\s*(\S.*)")
_LEVEL = r"(?:[0-9.]+ ?% ?)?(?:C\.?r?I\.?|(?:confidence|credible) (?:interval|limits)(?: \[CI\])?)"
# An estimate, and its limits in brackets or after the name of the interval.
_PUBLISHED = re.compile(
    rf"(.*?[0-9%‰])(?: ?[(\[] ?(?:{_LEVEL}[ ,:=]*)?([^()\[\]]+)[)\]]"
    rf"|[,;]? {_LEVEL}[ ,:=]*([^()]+))",
    re.IGNORECASE,
)
_LIMIT_SEPARATORS = (r" to |\.\.|;", r"(?<![eE^])[-−–—‐‑]", ", ", ",")  # the first that occurs


class PublishedValue(NamedTuple):
    """An estimate with the limits of its interval."""

    estimate: Any
    limits: Bounds[Any]


def split_published(text: str) -> tuple[str, str, str] | None:
    """Return the estimate and the limits in `92% (85-96)` or `92 (85-96)%`, each with its unit."""
    text = re.sub(r"^([0-9.,·]+)( ?[(\[].*[)\]]) ?%$", r"\1%\2", " ".join(text.split()))
    if not (match := len(text) <= 200 and _PUBLISHED.fullmatch(text)):
        return None
    splits = (re.split(pattern, match[2] or match[3]) for pattern in _LIMIT_SEPARATORS)
    if len(limits := next((parts for parts in splits if len(parts) > 1), [])) != 2:
        return None
    unit = re.findall(r"(?: ?[%‰]| per .*)?$", match[1])[0]
    low, high = (limit.strip() + unit * is_bare_numeral(limit) for limit in limits)
    return match[1], low, high


def parse_published(text: str, parse: Callable[[str], Any]) -> PublishedValue | None:
    if not (parts := split_published(text)):
        return None
    try:
        estimate, low, high = parse(parts[0]), parse(parts[1]), parse_limit(parse, parts[2])
    except BayesError as error:
        if error.correction != (parts[0], f"{parts[0]}%"):
            raise
        fixed = text.replace(*error.correction, 1)
        raise BayesError(error.problem, f'Did you mean "{fixed}"?', (), (text, fixed)) from None
    if not low <= estimate <= high:
        fix = "Check them. The lower limit comes first, and a bare limit takes the estimate's unit."
        raise BayesError(f"is not within its own limits, {parts[1]} to {parts[2]}", fix)
    return PublishedValue(estimate, Bounds(low, high))


def parse_limit(parse: Callable[[Any], Any], text: NumberInput) -> Any:
    """Parse a limit of an interval. That of a ratio may be infinite."""
    return INFINITY if parse is parse_ratio and text in _INFINITIES else parse(text)


def is_range(text: str) -> bool:
    return ".." in text or bool(_ONE_SIDED.fullmatch(text))


def _evaluate_text(text: str, is_probability: bool) -> tuple[Fraction, bool]:
    """Return the value of `text`, and whether it is exact."""
    if len(text) <= MAX_CHARACTERS and DECIMAL.fullmatch(text):  # fast path for the cells of a file
        return parse_numeral(text), True
    if re.search(r"±|\+/[-−]", text):
        fix = 'Give the limits, as in "92% (85-96)". At 95% they are 1.96 standard errors away.'
        raise BayesError("is ambiguous: ± may give a standard error, or an interval", fix)
    if parts := split_published(text):
        fix = "Give the estimate alone. Only a single answer of posterior carries an interval."
        problem = "has an interval, which cannot be used here"
        raise BayesError(problem, fix, correction=(text, parts[0]))
    if counts := re.fullmatch(r"[0-9.]+ ?% ?\(([0-9]+) ?(?:/|of) ?([0-9]+)\)", text[:100].strip()):
        fix = f'Write "{counts[1]} of {counts[2]}" for the counts, or the percentage alone.'
        raise BayesError("is both a percentage and its counts", fix)
    if _ONE_SIDED.fullmatch(text) or ".." in (normalized := normalize_text(text)):
        raise BayesError("is a range, which cannot be used here", "Give a single value.")
    return evaluate_expression(normalized, is_probability)


def is_bare_numeral(text: str) -> bool:
    """Return whether `text` is only a numeral, with no unit or arithmetic."""
    return bool(_BARE_NUMERAL.fullmatch(text))


@lru_cache(maxsize=4096, typed=True)
def parse_number(text: NumberInput) -> Number:
    if not isinstance(text, str):
        return text.value if isinstance(text, Probability) else text
    value, is_exact = _evaluate_text(text, is_probability=False)
    return value if is_exact else probability.to_decimal(value)


@lru_cache(maxsize=20_000, typed=True)
def parse_proportion(text: NumberInput) -> Probability:
    """Parse a probability in which a slash always divides, as in a hit rate of 50/50."""
    if not isinstance(text, str):
        if not 0 <= text <= 1:
            raise BayesError("is not between 0 and 1", "Give a probability.")
        return text if isinstance(text, Probability) else Probability(text)
    value, is_exact = _evaluate_text(text, is_probability=True)
    if 0 <= value.numerator <= value.denominator:
        return Probability(value) if is_exact else Probability(value).round_to_decimal()
    if is_bare_numeral(text) and 1 < value <= 100:
        percent = f"{text.strip()}%"
        raise BayesError("is more than 1", f"Did you mean {percent}?", correction=(text, percent))
    fix = "A probability lies between 0 and 1, or 0% and 100%."
    if value > 1 and re.search(r",[0-9]{3}\b", text):
        fix += " A comma before three digits marks thousands; for decimals, use a point."
    raise BayesError("is negative" if value < 0 else "is more than 100%", fix)


def parse_probability(text: NumberInput) -> Probability:
    _reject_split(text, eq)
    return parse_proportion(text)


def parse_prior(text: NumberInput) -> Probability:
    """Parse a probability, rejecting a possible split such as 30/70. 1/99 is 1 in 99."""
    _reject_split(text, lambda left, _: left not in (0, 1))
    return parse_proportion(text)


def _reject_split(text: NumberInput, is_ambiguous: Callable[[Number, Number], bool]) -> None:
    """Reject a slash whose two operands sum to 100 or to 1, if `is_ambiguous` holds for them."""
    if not (isinstance(text, str) and text.count("/") == 1 and "(" not in text):
        return
    left, right = (side.strip() for side in text.split("/"))
    sides: Any = try_parse(parse_number, left), try_parse(parse_number, right)
    if None not in sides and sum(sides) in (1, 100) and is_ambiguous(*sides):
        proportion = f"{left}%" if sides[0] > 1 else left
        fix = f'Write "{proportion}" for the split, or "({left}/{right})" for the fraction.'
        raise BayesError("is ambiguous: it may be a split of the whole, or a fraction", fix)


def parse_nonnegative(text: NumberInput) -> Number:
    if (value := parse_number(text)) < 0:
        raise BayesError("is negative", "Give 0 or more.")
    return value


def parse_ratio(text: NumberInput) -> Number:
    if (text.strip().lower() if isinstance(text, str) else text) in _INFINITIES:
        raise BayesError("is infinite", "Give the hit rate, and a false-alarm rate of 0.")
    ratio = parse_nonnegative(text)
    if isinstance(text, str) and is_frequency(text):
        readings = "the probability of a chance match, or a likelihood ratio of"
        fix = f'Write "1/({text})" for a match (or give match-probability), or '
        fix += f'"{format_decimal(ratio)}" for that ratio.'
        raise BayesError(f"is ambiguous: it may be {readings} {format_decimal(ratio, 6)}", fix)
    return ratio


def is_frequency(text: str) -> bool:
    """Return whether `text` is "K in N" or "K of N" outside any brackets."""
    depth = 0
    for token in tokenize(normalize_text(text)):
        depth += (token.kind == "(") - (token.kind == ")")
        if token.kind in ("in", "of") and not depth:
            return True
    return False


def reject_bare_one(text: str) -> None:
    """Reject a 1 with no unit, also as an estimate or in `<1`. A lone 1.0 is certainty."""
    match = re.fullmatch(r"\s*(?:(?:<=?|≤) ?)?(1(?:[.·]0+)?)\s*(?:[(\[][^%]*)?", text)
    if match and (match[1] == "1" or match[1] != text.strip()):
        raise build_bare_one_error(match[1])


def build_bare_one_error(text: str) -> BayesError:
    problem = "is ambiguous beside percentages: it may be 1%, or certainty"
    return BayesError(problem, 'Write "1%" or "100%".', correction=(text, "1%"))


def get_value_parser(key: str) -> Callable[[NumberInput], Any]:
    """Return the parser for the prior, rate or ratio whose canonical name is `key`."""
    if key in ("lr", "lr-positive", "lr-negative"):
        return parse_ratio
    if key in ("hit-rate", "specificity", "ppv", "npv"):
        return parse_proportion
    return parse_prior if key in ("prior", "study-prior") else parse_probability


def parse_confidence(text: str) -> Probability:
    confidence = parse_probability(text)
    if confidence.value < 0.5 or confidence.complement < 1e-15:
        raise BayesError("is not a usable level", "Give one from 50% to 1-1e-15, such as 95%.")
    return confidence


def parse_binomial_count(
    text: str, separator_pattern: str = "(?:out[ -])?of"
) -> BinomialCount | None:
    """Parse counts such as `27 of 30`, or return None if `text` has another form."""
    pattern = rf"[ -]?(?<![a-z])(?:{separator_pattern})(?![a-z])[ -]?"
    operands = re.split(pattern, normalize_text(text))
    if len(operands) != 2 or re.search(r"every|each|chance|[-+*/(:]", " ".join(operands)):
        return None
    try:
        counts = BinomialCount(*(parse_count(operand, maximum=10**400) for operand in operands))
    except BayesError:
        return None
    if counts.successes > counts.trials:
        problem = f"counts more than all {counts.trials:,}"
        swapped = f"{counts.trials} of {counts.successes}"
        raise BayesError(problem, f'Did you mean "{swapped}"?', correction=(text, swapped))
    if not counts.trials:
        raise BayesError("counts nothing at all", "Give a count of 1 or more as the total.")
    return counts


def parse_count(text: str, minimum: int = 0, maximum: int = MAX_COUNT) -> int:
    check_count(text.strip())
    if (value := parse_number(text)) > maximum:
        raise BayesError(f"is past the limit of {maximum:,}", "Give a smaller number.")
    if value < minimum or value != int(value) or normalize_text(text).endswith(("%", "‰", "cent")):
        problem = f"is less than {minimum}" if value < minimum else "is not a whole number"
        raise BayesError(problem, f"Give a whole number, {minimum} or more.")
    return int(value)


def split_list(text: str) -> list[str]:
    """Split `text` at semicolons or, if it has none, at commas."""
    return [item.strip() for item in text.strip().rstrip(";").split(";" if ";" in text else ",")]


def split_numbers(text: str, is_series: bool = False) -> list[str]:
    """As `split_list`, but reject a comma that may be inside a number.

    If `is_series`, the items are values of one quantity, and more likely to share a unit.
    """
    pattern = r"[0-9],([0-9]+)(?![0-9]*[./])" if ", " in text else r"[0-9],(0[0-9]+)"
    if ";" not in text and (match := re.search(pattern, text)):
        problem = f"is ambiguous: the comma before {quote_value(match[1])} may be inside a number"
        raise BayesError(problem, 'Separate the items with semicolons, as in "1,000; 500".')
    items = split_list(text)
    _reject_shared_unit(items, "; " if ";" in text else ",", is_series)
    return items


def reject_decimal_commas(text: str, may_be_one_value: bool = False) -> None:
    """Reject a list whose commas may be decimal: `0,2%,0,7%`, or the unsorted `0,5,1,5`."""
    if ";" in text:
        return
    items = split_list(text)
    alternative = re.sub(r"(?<![^, ])([0-9]+),([0-9]+ ?%)", r"\1.\2", text)
    in_pairs = re.sub(r"(?<![^, ])([0-9]+),([0-9]+)(?![^, ])", r"\1.\2", text)
    if all(item.isdigit() and len(item) < 10 for item in items) and len(items) % 2 == 0:
        values = list(map(int, items))
        is_ordered = sorted(set(values)) in (values, values[::-1])
        is_one_fraction = may_be_one_value and len(items) == 2 and not values[0]
        alternative = in_pairs if is_one_fraction or not is_ordered else text
    if alternative != text:
        as_decimals = quote_value("; ".join(split_list(alternative)), 200)
        as_items = quote_value("; ".join(items), 200)
        fix = f"Write {as_decimals} for decimals, or {as_items} for {len(items)} values."
        raise BayesError("is ambiguous: its commas may be decimal commas", fix)


def _reject_shared_unit(items: Sequence[str], separator: str, is_series: bool) -> None:
    """Reject `0.1,0.5,1%` and `0.5..2 per 1000`: the last unit may apply to every item."""
    *others, last = items
    suffix = _SERIES_SUFFIX if is_series else _UNIT_SUFFIX
    unit = re.fullmatch(f"[0-9.,]++( ?(?:{suffix}))", normalize_text(last))
    unitless = [item for item in others if is_bare_numeral(item) and item.strip("+-0.,")]
    # `0.001..3/1000` is unambiguous.
    if unit and unitless and not ("/" in last and parse_number(unitless[-1]) <= parse_number(last)):
        shared = separator.join(item + unit[1] if is_bare_numeral(item) else item for item in items)
        raise BayesError(
            f"is ambiguous: its last unit may also be that of {quote_value(unitless[0])}",
            f"Did you mean {quote_value(shared, 200)}? If not, write all its numbers the same way.",
        )


def compute_last_digit_unit(text: str) -> Fraction:
    """Return the unit in the last place of a decimal or percentage, or 0 for an exact form."""
    text = re.sub(r"(?<=[0-9]) ?[x*] ?10 ?(?:\^|\*\*) ?", "e", normalize_text(text).lstrip("+-"))
    match = re.fullmatch(r"([0-9.,_' ]*[0-9.])((?:e[+-]?[0-9]+)? ?(?:[%‰]|[a-z ]*))", text)
    if not match or re.fullmatch(r"[0-9]+|[1-9][0-9]{0,2}([,_' ][0-9]{3})+", text):
        return Fraction(0)
    decimals = re.search(r"[.,]([0-9]*)$", match[1])
    decimal_count = len(decimals[1]) if decimals else 0
    unit = try_parse(parse_number, f"1{match[2]}") or 0  # the suffix may be no unit
    return Fraction(unit) / Fraction(10) ** decimal_count


def parse_range[Bound: (Probability, Number)](
    text: str, parse: Callable[[str], Bound]
) -> Bounds[Bound]:
    """Parse a range such as `1%..5%` or `>98%`, with `parse` for each bound."""
    if match := _ONE_SIDED.fullmatch(text):
        limit: Any = parse(match[2])
        maximum: Any = CERTAIN if isinstance(limit, Probability) else INFINITY
        return Bounds(parse("0"), limit) if match[1][0] in "<≤" else Bounds(limit, maximum)
    bounds = [bound.strip() for bound in text.split("..")]
    if len(bounds) != 2 or not all(bounds) or "..." in text:
        raise BayesError("is not a range", "Write it like 1%..5%.")
    _reject_shared_unit(bounds, "..", is_series=True)
    low, high = map(parse, bounds)
    if low > high:
        problem, swapped = "has its ends the wrong way round", f"{bounds[1]}..{bounds[0]}"
        raise BayesError(problem, f"Write {swapped}.", correction=(text, swapped))
    return Bounds(low, high)
