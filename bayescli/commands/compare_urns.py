"""Parse `--holds` into one urn per hypothesis, and `--seen` into the outcomes drawn."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import combinations_with_replacement, filterfalse, islice

from bayescli.case import MAX_RESULTS, validate_result_count
from bayescli.core.probability import ONE, ZERO, Number
from bayescli.core.urns import Urn
from bayescli.errors import BayesError, check_limit, format_list, quote_value, suggest_name
from bayescli.number_format import format_decimal
from bayescli.options.values import RawInput
from bayescli.parsing import arithmetic, numbers
from bayescli.tabular.cells import normalize_label

MAX_OUTCOMES = 200_000  # summed over all hypotheses
_OUTCOME_RANGE = re.compile(r"(-?[0-9][0-9,.' _e^]*?)(?: ?\.\. ?| to )(-?[0-9][0-9,.' _e^]*)")
# A possible thousands separator: before a group such as 000, in a range, or in a count.
_AMBIGUOUS_COMMA = re.compile(
    r"(?<![0-9])[1-9][0-9]{0,2},(0[0-9]{2})(?![0-9])"
    r"|(?:\.\. ?| to )[1-9][0-9]{0,2},([0-9]{3})(?![0-9]| ?\.\.| to )"
    r"|(?:^|, ?)[0-9]+,([0-9]{3}|[0-9]+ ?%) "
)
SYNTAX_HINT = 'Write it like "bowl=30 vanilla,10 chocolate", d6=1..6 or "sick=60% high,40% low".'


class UrnParser:
    """Parses the urn of each hypothesis. An outcome is displayed in its first spelling."""

    def __init__(self, holds: RawInput, max_outcomes: int = MAX_OUTCOMES) -> None:
        self.max_outcomes = max_outcomes
        self.spellings: dict[str, str] = {}  # by normalized name
        self.outcome_count, self.has_proportions = 0, False
        named_urns = [(name, self._parse_urn(raw)) for name, raw in _split_hypotheses(holds)]
        self.names, self.urns = [name for name, _ in named_urns], [urn for _, urn in named_urns]
        self._reject_similar_outcomes(holds.name)

    def _parse_urn(self, raw: RawInput) -> Urn:
        amounts: dict[str, Number] = {}
        total: Number = ZERO
        for amount, text in (items := list(_parse_urn_items(raw))):
            outcomes = RawInput(raw.name, text).parse_text(self._register_outcomes)
            total += amount * len(outcomes)
            for outcome in outcomes:
                amounts[outcome] = amounts[outcome] + amount if outcome in amounts else amount
        if "%" in str(raw.value) or any(amount != int(amount) for amount, _ in items):
            self.has_proportions = True
            if not -1e-14 < total - 1 < 1e-14:  # allows for the floats 1/3 and 2/3
                problem = f"{raw} has shares that add up to {format_decimal(total)}, not 1"
                raise BayesError(problem, "Give every outcome its share, or use counts.")
        if not total:
            raise BayesError(f"{raw} holds nothing", SYNTAX_HINT)
        return Urn(amounts, total)

    def _register_outcomes(self, text: str) -> list[str]:
        """Add the outcome or integer range in `text` to `spellings`, and return its outcomes."""
        if "…" in text or "..." in text:
            raise BayesError("is an ellipsis", "List every outcome, or write a range as 1..6.")
        if not text or "=" in text or (".." in text and not _OUTCOME_RANGE.fullmatch(text)):
            raise BayesError("is not an outcome", SYNTAX_HINT)
        integers = parse_range(text)
        self.outcome_count += len(integers) or 1
        check_limit(self.outcome_count, self.max_outcomes, "outcomes in all", "Merge some.")
        if integers:
            return [self.spellings.setdefault(name, name) for name in map(str, integers)]
        return [self.spellings.setdefault(_normalize_outcome(text), text)]

    def _reject_similar_outcomes(self, flag: str) -> None:
        """Reject a typo such as "blue balls" for "blue", which would give a likelihood of 0."""
        if len(self.urns) == 1:
            return
        urn_indexes = defaultdict(set)
        for index, urn in enumerate(self.urns):
            for outcome in urn.amounts:
                urn_indexes[outcome].add(index)
        for name in filterfalse(str.isdigit, urn_indexes):
            keys = [*_list_inflections(name), *_list_subphrases(name)]
            if name.isalpha() and all(letter in self.spellings for letter in name):
                keys += name  # such as HH, where H is also an outcome
            for other in filter(None, map(self.spellings.get, keys)):
                if urn_indexes[name].isdisjoint(urn_indexes[other]):
                    reason = f"{quote_value(name)} may mean {quote_value(other)}"
                    problem = f"{flag} is ambiguous: {reason}, or be an outcome of its own"
                    fix = f'If the two differ, give one hypothesis both: "0 {other}" will do.'
                    raise BayesError(problem, f"{SYNTAX_HINT} {fix}")

    def find_outcome(self, text: str) -> str:
        """Return the outcome that matches `text` or an inflection of it, or "" if none does."""
        return next(filter(None, map(self.spellings.get, _list_inflections(text))), "")

    def parse_observed(self, raw: RawInput) -> tuple[list[str], bool]:
        """Return the outcomes, and whether only their counts are known, not their order."""
        items = [x.parse_text(self._parse_observed_item) for x in raw.split_items(_split_outcomes)]
        runs = [(name, 1 if count is None else count) for names, count in items for name in names]
        validate_result_count(sum(count for _, count in runs), raw.name)
        is_counted = any(count is not None for _, count in items)
        if is_counted and len(dict(runs)) < len(runs):
            fix = 'Count each once, as in "2 red,1 blue", or list them all.'
            raise BayesError(f"{raw} both counts outcomes and lists them in order", fix)
        return [name for name, count in runs for _ in range(count)], is_counted

    def _parse_observed_item(self, text: str) -> tuple[list[str], int | None]:
        """Return one outcome or a sequence such as HHT, and the count if one is given."""
        parses: dict[str, tuple[list[str], int | None]] = {}
        if full_match := self.find_outcome(text):
            parses["one outcome"] = [full_match], None
        count, name = _split_amount(text)
        if count and (outcome := self.find_outcome(name)):
            parses["a count"] = [outcome], numbers.parse_count(count, maximum=MAX_RESULTS)
        tokens = list(text) if text.isalpha() else text.split()
        outcomes = [self.find_outcome(token) for token in tokens if token not in ("and", "then")]
        if len(outcomes) > 1 and all(outcomes) and not full_match:
            parses["several outcomes"] = outcomes, None
        if len(parses) > 1:
            fix = 'Put commas between outcomes, and x after a count, as in "2 x 6".'
            raise BayesError(f"is ambiguous: it may be {' or '.join(parses)}", fix)
        if parses:
            return parses.popitem()[1]
        known = list(self.spellings.values())[:1000]
        is_subphrase = any(_normalize_outcome(text) in _list_subphrases(other) for other in known)
        fix = suggest_name(name, known)
        # "3R" contains the outcome "R", but is not a misspelling of it.
        if is_subphrase or any(map(self.spellings.get, _list_subphrases(text))):
            fix = f"The outcomes are {format_list(map(quote_value, known), limit=8)}. {SYNTAX_HINT}"
        raise BayesError("is held by no hypothesis", fix)


def parse_range(text: str) -> range:
    """Return the integers in `text`, such as 1..6. The range is empty for any other text."""
    if not (ends := _OUTCOME_RANGE.fullmatch(text)):
        return range(0)
    low, high = (numbers.parse_count(end, minimum=-numbers.MAX_COUNT) for end in ends.groups())
    if low > high:
        raise BayesError("has its ends the wrong way round", f"Write {ends[2]}..{ends[1]}.")
    return range(low, high + 1)


def _normalize_outcome(text: str) -> str:
    """Return the lookup key of `text`. Only symbols such as A and a are case-sensitive."""
    is_symbol = len(text) <= 2 and (text.isalpha() or text == "00")  # as in roulette
    return text if is_symbol else normalize_label(text)


def _list_inflections(text: str) -> list[str]:
    """Return the key of `text`, then those of its plural, singular or other letter case."""
    if len(key := _normalize_outcome(text)) <= 2:
        return [key, key.upper(), key.lower()]
    return [key, f"{key}s", f"{key}es", key.removesuffix("s"), key.removesuffix("es")]


def _list_subphrases(text: str) -> list[str]:
    """Return the key of each contiguous span of words and numbers in `text`. 1-6 has 1 and 6."""
    words = islice(re.finditer(r"[^\W\d_]+|(?:^-)?[0-9.]+", text), 10)
    spans = combinations_with_replacement(words, 2)
    return [_normalize_outcome(text[first.start() : last.end()]) for first, last in spans]


def _split_hypotheses(holds: RawInput) -> Iterator[tuple[str, RawInput]]:
    """Yield each name ("" if omitted) and its contents, from NAME=CONTENTS or a mapping."""
    for raw in holds.list_items():
        if isinstance(raw.value, Mapping):
            for name, contents in raw.value.items():
                yield str(name).strip(), RawInput(f"{raw.name} {name}", contents)
        elif isinstance(raw.value, str) and "=" in raw.value:
            name, _, contents = raw.value.partition("=")
            yield name.strip(), RawInput(f"{raw.name} {name.strip()[:40]}", contents)
        else:
            yield "", raw


def _parse_urn_items(raw: RawInput) -> Iterator[tuple[Number, str]]:
    if isinstance(raw.value, Mapping):
        for name, amount in raw.value.items():
            value = RawInput(f"{raw.name} {name}", amount).parse_number(numbers.parse_nonnegative)
            yield value, str(name).strip()
        return
    texts = [item.get_text() for item in raw.split_items(_split_outcomes)]
    items = list(map(_split_amount, texts))
    words = {name for _, name in items if name[:1].isalpha()}
    has_bare_number = any(not amount and re.match("-?[0-9]", name) for amount, name in items)
    for text, (amount, name) in zip(texts, items, strict=True):
        is_explicit = re.search(r"[0-9] ?[x×] |%", text)
        if words == {name} and has_bare_number and not is_explicit:
            reason = f"{quote_value(name)} may continue the numbers, or be an outcome"
            fix = f'List every number, or write "{amount or 1} x {name}" for an outcome.'
            raise BayesError(f"{raw} is ambiguous: {reason}", fix)
        yield RawInput(raw.name, amount).parse_text(_parse_urn_amount) if amount else ONE, name


def _parse_urn_amount(text: str) -> Number:
    arithmetic.check_count(text)
    return numbers.parse_nonnegative(text)


def _split_outcomes(text: str) -> list[str]:
    if ";" not in text and (match := _AMBIGUOUS_COMMA.search(text)):
        comma = f"the comma before {quote_value(match[match.lastindex or 0])}"
        fix = 'End each item with a semicolon, as in "1,500 red; 20 blue" or "1..1,000;".'
        raise BayesError(f"is ambiguous: {comma} may be inside a number", fix)
    text = re.sub(r"^\s*[{\[](.*)[}\]]\s*$", r"\1", text)
    return numbers.split_list(re.sub(r"[,;]? and (?=[0-9.])", ";" if ";" in text else ",", text))


def _split_amount(item: str) -> tuple[str, str]:
    """Split `item` into its longest numeric prefix ("" if there is none) and the outcome name."""
    words = re.sub(r"(?<=[0-9])([x×])(?=[0-9]+$)|(?<=%)(?=[^\W\d])", r" \1 ", item).split()
    if not re.match(r"[0-9.(-]", item) or _OUTCOME_RANGE.fullmatch(item):
        return "", " ".join(words)
    for end in range(min(len(words) - 1, 5), 0, -1):
        try:
            numbers.parse_number(amount := " ".join(words[:end]))
        except BayesError as error:
            if not error.problem.startswith("is ambiguous") or end > 1:
                continue
        return amount, re.sub("^[x×] ", "", " ".join(words[end:]))
    return "", " ".join(words)
