"""A parser for a prior that is piped from an earlier call's `-q` or `--json` output."""

import json
import re
from collections.abc import Callable
from fractions import Fraction
from typing import Any

from bayescli.case import Names
from bayescli.core.probability import ZERO, BigDecimal, Bounds, Probability, round_significant
from bayescli.errors import BayesError, add_error_context
from bayescli.number_format import format_decimal
from bayescli.parsing.lexer import MAX_EXPONENT
from bayescli.parsing.numbers import PublishedValue, parse_proportion, parse_range

MAX_UNROUNDED_DIGITS = 12
_POINT_KEYS = ("posterior", "complement", "exact")
MAX_ROUNDING_ERROR = Fraction(1, 100)  # of a sum of posteriors, as with --digits 3
# A long sequence of results can give an exponent beyond MAX_EXPONENT, which must still parse.
_EXTREME_DECIMAL = re.compile(r"(1-)?([1-9](?:\.[0-9]{1,50})?e-([0-9]{1,12}))")
_LONG_FRACTION = re.compile(r"([0-9]{1,4100})/([1-9][0-9]{400,4100})")

type Parser = Callable[[str], Probability]


def parse_piped_prior(text: str, must_be_exact: bool) -> dict[str, Any]:
    """Return the options that `text` carries: the prior, and any names of the two hypotheses."""
    parse = _parse_unrounded if must_be_exact else _parse_printed
    if text.startswith("{"):
        prior = _select_posterior(data := _load_json(text), parse)
        match data:
            case {"hypotheses": [str(first), str(second)]} | {
                "breakdown": [{"hypothesis": str(first)}, {"hypothesis": str(second)}]
            } if (first, second) != Names().hypotheses:
                return {"prior": prior, "hypothesis": first, "alternative": second}
        return {"prior": prior}
    if "\n" in text:
        raise BayesError("is more than one line", "Add -q or --json to the earlier call.")
    return {"prior": parse_range(text, parse) if ".." in text else parse(text)}


def parse_piped_priors(text: str, must_be_exact: bool) -> dict[str, Any]:
    """Return the option `priors` from the output of `compare`, rescaled to undo its rounding."""
    parse = _parse_unrounded if must_be_exact else _parse_printed
    printed: Any = _load_json(text).get("posterior") if text.startswith("{") else None
    is_named = isinstance(printed, dict) and all(isinstance(item, str) for item in printed.values())
    with add_error_context(fix="Pipe in an earlier compare with -q or --json."):
        priors = [parse(item) for item in (printed.values() if is_named else text.splitlines())]
    total = sum((prior.value for prior in priors), ZERO)
    if not 1 - MAX_ROUNDING_ERROR <= total <= 1 + MAX_ROUNDING_ERROR:
        raise BayesError(f"add up to {format_decimal(total)}, not 1", "Pipe in every posterior.")
    priors = [Probability(prior.value / total) for prior in priors]
    has_names = is_named and list(printed) != [f"H{index + 1}" for index in range(len(priors))]
    return {"priors": dict(zip(printed, priors, strict=True)) if has_names else priors}


def _load_json(text: str) -> dict[str, Any]:
    try:
        return dict(json.loads(text, parse_float=str, parse_int=str))
    except ValueError, RecursionError:
        raise BayesError("is not one JSON object", "Pipe in one call's --json.") from None


def _parse_unrounded(text: str) -> Probability:
    probability = _parse_printed(text)
    tail = min(probability.with_complement)  # `-q` prints 17 digits of this, without trailing zeros
    if "/" not in text and round_significant(tail, MAX_UNROUNDED_DIGITS) != tail:
        problem = "was rounded, so --exact would print a fraction that is not the answer"
        raise BayesError(problem, "Give the earlier call --exact too.")
    return probability


def _parse_smaller(value: str, complement: str, parse: Parser) -> Probability:
    """Parse the smaller of `value` and `complement`: only it keeps its precision through jq."""
    return parse(value) if _parse_printed(value) <= 0.5 else parse(complement).negation


def _parse_printed(text: str) -> Probability:
    if (match := _EXTREME_DECIMAL.fullmatch(text.lower())) and int(match[3]) > MAX_EXPONENT:
        tail = Probability(BigDecimal(match[2]))
        return tail.negation if match[1] else tail
    if (match := _LONG_FRACTION.fullmatch(text)) and int(match[1]) <= int(match[2]):
        return Probability(Fraction(text))
    return parse_proportion(text)


def _select_posterior(data: dict[str, Any], parse: Parser) -> Any:
    """Return the posterior in `data`, with its interval or its bounds if it has them."""
    match data:
        case {"posterior": str(), "interval": {"low": str(low), "high": str(high)}} | {
            "posterior": str(), "prior_bounds": list(), "bounds": [str(low), str(high)]
        } if "bounds" not in data or "prior_bounds" in data:  # fmt: skip
            estimate = _select_posterior({key: data.get(key) for key in _POINT_KEYS}, parse)
            limits = (min(_parse_printed(low), estimate), max(_parse_printed(high), estimate))
            return PublishedValue(estimate, Bounds(*limits))
        case {"bounds": [str(low), str(high)], "complement_bounds": [str(q_low), str(q_high)]}:
            return Bounds(_parse_smaller(low, q_high, parse), _parse_smaller(high, q_low, parse))
        case {"complement": str(), "exact": str(exact)}:  # in `solve`, `exact` is the solution
            return _parse_printed(exact)
        case {"posterior": str(posterior), "complement": str(complement)}:
            return _parse_smaller(posterior, complement, parse)
        case {"posterior": str(posterior)}:
            return parse(posterior)
    raise BayesError("has no single posterior", "Pipe in one value, from -q or from jq.")
