"""Classify and normalize the text of one cell, independently of its column."""

import re
import unicodedata
from contextlib import suppress
from functools import lru_cache

from bayescli.errors import BayesError
from bayescli.parsing.numbers import parse_number
from bayescli.parsing.observations import parse_boolean_word

# The missing-value markers of R, pandas, SQL, Stata and localized spreadsheets.
MISSING_PATTERN = (
    r"(?i)^(?:|n\.?a\.?|#?n/[ad]|#nv|nan|null|<na>|\\n|\?|\.[a-z]?|#[\w/¡¿]+[!?]|err:[0-9]+)$"
)
_MISSING = re.compile(MISSING_PATTERN)
INDETERMINATE_LABELS = frozenset(
    {"invalid", "equivocal", "indeterminate", "inconclusive", "unknown", "undetermined"}
    | {"unclear", "uncertain", "unsure", "pending", "missing", "not done", "not tested"}
)
TOTAL_PATTERN = r"(?:^| )(?:sub-?)?totals?:?$|^(?:sum|overall)$"
_RESULT_CODES = {
    True: re.compile(r"p|posit[ií][fv]\w{0,2}|ja|oui|s[iíì]|sim"),
    False: re.compile(r"n[eé]gat[ií][fv]\w{0,2}|nein|nee|nej|nei|non|n[aã]o"),
}
_GENOTYPE = re.compile(r"(?:([a-z])\1)+", re.IGNORECASE)  # AA, Aa and aa are case-sensitive
_DECIMAL_COMMA_NUMBER = r"^(?![+-]?[1-9][0-9]{0,2},[0-9]{3}$)([+-]?[0-9]*),([0-9]+)$"
_NUMBER = re.compile(r"[+-]?[.,]?[0-9][0-9.,]*(?:[eE][+-][0-9]{1,3})?")


def is_missing(text: str) -> bool:
    return bool(_MISSING.fullmatch(text.strip()))


def is_indeterminate(text: str) -> bool:
    return normalize_label(text) in INDETERMINATE_LABELS


@lru_cache(maxsize=50_000)
def normalize_label(text: str) -> str:
    """Return the comparison key of a label: its numeric value, or else its case-folded text."""
    text = " ".join(unicodedata.normalize("NFKC", text).replace("−", "-").split())
    text = text.removesuffix(".").removeprefix("'") or text
    if _NUMBER.fullmatch(text):
        with suppress(BayesError):
            return str(parse_number(re.sub(_DECIMAL_COMMA_NUMBER, r"\1.\2", text)))
    return text if _GENOTYPE.fullmatch(text) else text.casefold()


def parse_cell_result(text: str) -> bool | None:
    """Return the boolean that `text` states, or None if it states neither."""
    return parse_boolean_word(normalize_label(text))


def parse_result_code(text: str) -> bool | None:
    """As `parse_cell_result`, but also for P and for other languages. Use it only to refuse."""
    key = normalize_label(text)
    matches = (result for result, code in _RESULT_CODES.items() if code.fullmatch(key))
    return next(matches, parse_cell_result(text))


def is_number(text: str) -> bool:
    return bool(re.fullmatch(r"[<>]?[+-]?\.?[0-9][0-9.,]*+(?:[eE][+-]?[0-9]+)? ?%?", text.strip()))


def is_total_label(text: str) -> bool:
    """Match "Total" or "North subtotal", but not "Total hip replacement"."""
    return bool(re.search(TOTAL_PATTERN, normalize_label(text)))
