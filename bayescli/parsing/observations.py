"""A parser for test results: `++-`, `pos,pos,neg`, `2 positives, 1 negative` or `7 of 10`."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from operator import ge, gt, le, lt
from typing import NamedTuple

from bayescli.case import RESULT_NAMES, Names, Results, validate_result_count
from bayescli.core.sequences import NEGATIVE, POSITIVE
from bayescli.errors import BayesError, quote_value, try_parse
from bayescli.parsing.numbers import COUNT_LIMITS, parse_count

# These name a result. The others may also qualify one, as in "false positive" or "1 negative".
_POSITIVE_WORDS = ("+", "pos", "positive", "+ve", "detected", "reactive", "present")
_NEGATIVE_WORDS = ("-", "−", "neg", "negative", "-ve", "undetected", "nonreactive", "absent")
_RESULT_WORDS = dict.fromkeys(_POSITIVE_WORDS, True) | dict.fromkeys(_NEGATIVE_WORDS, False)
_TRUTH_WORDS = dict.fromkeys(("yes", "y", "true", "t", "1", "1.0"), True)
_TRUTH_WORDS |= dict.fromkeys(("no", "n", "false", "f", "0", "0.0"), False)
BOOLEAN_WORDS = _RESULT_WORDS | _TRUTH_WORDS
_RESULTS_HINT = 'Write results like ++-, pos,pos,neg, "2 positives, 1 negative" or "7 of 10".'
_RESULT_COUNT = (
    r"([0-9][0-9,]*+|[a-z]+ty[ -][a-z]++|[a-z]++) ?(?:[x×] ?)?(?<![a-z])"
    r"(positive|negative|pos|neg|yes|no)(?:e?s)?(?: results?| tests?)?(?:$|[,;]? and |[,;] ?| )"
)
_COUNT_OF_TOTAL = (
    r"(.+?)(?: (positive|negative)s?)?[ -](?:out[ -])?of[ -](.+?)"
    r"(?: (?:test|result|trial|time)s?)?(?: (?:are |were )?(positive|negative)s?)?"
)
_COMPLEMENT_LIMITS = {ge: "fewer than", le: "more than", gt: "at most", lt: "at least"}
_TAIL = re.compile(f"({'|'.join(COUNT_LIMITS)}) (.*)")
MAX_TAIL_RESULTS = 1000
_RESULT_IN_NAME = (
    r"negativ|\b(neg|positives|undetect\w+|nonreactive|absent|not|no(?!\.? ?[0-9]))\b|[-−–]ve\b"
    r"|([-−–]|\+\+|\bnormal|^false)\)?$|\([-−–]\)|\w[-−–] |^[0-9]+ of [0-9]+$"
)


def parse_boolean_word(text: str) -> bool | None:
    """Return the boolean that `text` names, or None if it names neither."""
    return BOOLEAN_WORDS.get(_join_negations(text.strip().casefold()))


def _join_negations(text: str) -> str:
    text = re.sub(r"\bno[nt][ _-]?detected\b", "undetected", text)
    return re.sub(r"\bno[nt][ _-]?reactive\b", "nonreactive", text).replace("not present", "absent")


def parse_boolean_option(text: str) -> bool:
    """Parse a boolean option. Reject a result's name, as in `negative=positive`."""
    if (value := _TRUTH_WORDS.get(text.strip().casefold())) is None:
        raise BayesError("is neither true nor false", "Write true or false.")
    return value


@lru_cache(maxsize=256)
def parse_results(text: str, names: Names | None = None) -> Results:
    """Parse a list or counts of results. Custom `names` allow text such as "7 heads, 3 tails"."""
    if _TAIL.fullmatch(text.strip().casefold()):
        fix = "Ask posterior or compare, with no other test, and pipe the answer onward."
        raise BayesError("is a limit on a count, which cannot be used here", fix)
    if names and names.observation:
        text = _replace_custom_names(text.casefold(), names)
    text = _join_negations(" ".join(text.casefold().replace("−", NEGATIVE).split()))
    if not text.strip(" ,;"):
        raise BayesError("is empty", _RESULTS_HINT)
    may_be_counts = len(text) < 200 and " " in text.replace("-of-", " of ")
    if may_be_counts and (counts := _parse_result_counts(text)):
        validate_result_count(sum(counts))
        if not any(counts):
            raise BayesError("counts no result at all", _RESULTS_HINT)
        return Results(POSITIVE * counts[0] + NEGATIVE * counts[1], is_counted=True)
    phrases = [phrase.split() for phrase in re.split("[,;]| and | then ", text)]
    words = [word for phrase in phrases for word in phrase]
    for word in filter(str.isalpha, words):
        _parse_signs(word, text)  # in "10 heads", report the word and not the count
    signs = "".join(_parse_signs(word, text) for word in words)
    validate_result_count(len(signs))
    for phrase in phrases:
        _reject_qualifiers(phrase)
    if len(words) == 2 and is_result_name(words[1]):  # "yes, positive"
        _reject_qualifiers(words)
    return Results(signs)


class ResultTail(NamedTuple):
    """A count of one result that is known only as a limit, such as "at least 8 of 10"."""

    counts: range  # the numbers of positives that satisfy the limit
    total: int
    labels: str  # of this observation and of its complement, as in `Names.observation`


def parse_tail(text: str, names: Names) -> ResultTail | None:
    """Return the tail that `text` states, or None if it is any other kind of results."""
    if not (match := _TAIL.fullmatch(" ".join(text.casefold().split()))):
        return None
    signs = parse_results(match[2], names).signs
    if not re.search("[ -]of[ -]", match[2]) or len(signs) > MAX_TAIL_RESULTS:
        problem = f"needs a count of at most {MAX_TAIL_RESULTS:,} results"
        raise BayesError(problem, 'Write it like "at least 8 of 10".')
    counted = _replace_custom_names(match[2], names) if names.observation else match[2]
    is_of_negatives = "negative" in counted
    sign, total = NEGATIVE if is_of_negatives else POSITIVE, len(signs)
    count, compare = signs.count(sign), COUNT_LIMITS[match[1]]
    counts = [k for k in range(total + 1) if compare(total - k if is_of_negatives else k, count)]
    if not counts:
        raise BayesError("is impossible", "Check the count.")
    limits = match[1], _COMPLEMENT_LIMITS[compare]
    labels = (f"{limit} {count} of {total} {names.results[sign]}" for limit in limits)
    return ResultTail(range(counts[0], counts[-1] + 1), total, ",".join(labels))


def _replace_custom_names(text: str, names: Names) -> str:
    """Replace the custom `names` of results, and initials as in HHT, by the standard names."""
    standard = {name.casefold(): RESULT_NAMES[sign] for sign, name in names.results.items()}
    pattern = "|".join(map(re.escape, sorted(standard, key=len, reverse=True)))
    text = re.sub(rf"(?<!\w)(?:{pattern})(?!\w)", lambda match: standard[match[0]], text)
    initials = {name[0]: result for name, result in standard.items() if name[0].isalpha()}
    if len(initials) == 2 and "," in names.observation:
        letters = rf"(?<![\w-])(?!(?:no|on|of|in|and)\b)[{''.join(initials)}]+(?![\w-])"
        return re.sub(letters, lambda match: " ".join(initials[char] for char in match[0]), text)
    if re.search(r"\b[tf]\b", text):
        problem = "is ambiguous: T and F may be true and false, or the initials of your results"
        raise BayesError(problem, "Write + and -, or the results' whole names.")
    return text


def _parse_result_counts(text: str) -> tuple[int, int] | None:
    """Return the numbers of positives and negatives, or None if `text` is not counts."""
    if match := re.fullmatch(_COUNT_OF_TOTAL, text):
        count, total = try_parse(parse_count, match[1]), try_parse(parse_count, match[3])
        if count is None or total is None or (match[2] and match[4]):
            return None
        if count > total:
            raise BayesError("counts more than all the results", f'Write "{total} of {count}".')
        counts_negatives = "negative" in (match[2], match[4])
        return (total - count, count) if counts_negatives else (count, total - count)
    items = list(re.finditer(_RESULT_COUNT, text))
    if "".join(item[0] for item in items) != text:
        return None
    counts = {bool(parse_boolean_word(item[2])): try_parse(parse_count, item[1]) for item in items}
    positives, negatives = counts.get(True, 0), counts.get(False, 0)
    if positives is None or negatives is None:
        return None
    if len(counts) < len(items):
        raise BayesError("counts the same result twice", "Add up the counts, or write ++-.")
    return positives, negatives


def _parse_signs(word: str, text: str) -> str:
    if (positive := parse_boolean_word(word)) is not None:
        return POSITIVE if positive else NEGATIVE
    if word.strip("+-"):
        problem = f"has {quote_value(word)}, which is not a result"
        fix = "For words of your own, name the results: --observation POSITIVE,NEGATIVE."
        raise BayesError("is not a result" if word == text else problem, f"{_RESULTS_HINT} {fix}")
    return word


def is_result_name(word: str) -> bool:
    return word in _RESULT_WORDS or not word.strip("+-")


def _reject_qualifiers(words: Sequence[str]) -> None:
    """Reject adjacent `words` that may be one phrase: "false positive", "- negative"."""
    for first, second in pairwise(words):
        kinds = {(is_result_name(word), word.isalpha()) for word in (first, second)}
        if len(kinds) > 1:
            signs = _parse_signs(first, first) + _parse_signs(second, second)
            problem = f"is ambiguous: {quote_value(f'{first} {second}')} may be one result or two"
            fix = f"Write {signs} for two, or just + or - for what the test showed."
            raise BayesError(problem, fix)


def validate_test_name(name: str) -> str:
    """Return the `name` of a test that has no result, unless it appears to state one."""
    text = _join_negations(" ".join(name.casefold().replace("_", " ").split()))
    if re.search(_RESULT_IN_NAME, text.replace("gram-negative", "")):  # a kind of bacterium
        fix = "Keep the name, and add --positive or --negative (as a key, results=+ or results=-)."
        raise BayesError("is ambiguous: it is the test's name, but seems to give its result", fix)
    return name
