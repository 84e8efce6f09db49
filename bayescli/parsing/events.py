"""A recursive-descent parser for events in textbook notation: `a | b & not c`.

conditional := "(" union ["|" union] ")"
events      := union {("," | "and") union}    in a list, those two tokens only separate
union       := conjunction {("or" | "∪") conjunction} ["but not" factor]
conjunction := factor {("and" | "&" | "∩" | ",") factor}
factor      := ("not" | "~" | "!" | "¬") factor | (name | "(" union ")") ["'" | "^c"] | predicate
             | quantifier "of" factor {("," | "and") factor} | [quantifier "of"] draws comparison
             | ("both" | "either" | "neither") factor {("and" | "or" | "nor") factor}
"""

import re
from collections.abc import Container, Mapping, Sequence
from operator import eq
from unicodedata import normalize

from bayescli.core.joint.events import Cells, Conditional
from bayescli.errors import BayesError, quote_value
from bayescli.parsing.lexer import build_ambiguity_error
from bayescli.parsing.numbers import COUNT_LIMITS, parse_count
from bayescli.parsing.predicates import COMPARISON, Declarations

CellsByKey = Mapping[str | bytes, Cells]  # by name or predicate; "" has the sample space
MAX_DEPTH = 50
_OR, _AND, _SEPARATORS = ("or", "∪", "∨"), ("&", "∩", "∧"), ("and", ",")
_NOT, _COMPLEMENT = ("not", "~", "!", "¬"), ("'", "’", "′", "^c", "ᶜ")
_DIFFERENCE = ("\\", "∖", "but not")
_PHRASE_OPERATORS = {"both": ("and", "&"), "either": ("or",), "neither": ("nor",)}
_GIVEN = ("|", "∣", "given")
_WORD = r"[^\s|∣&∩∧∪∨,;~!¬()\[\]=<>'’′^ᶜ*/?\\∖\x00-\x1f\x7f]+"
_EVENT_TOKEN = re.compile(rf"(?i)but not\b|{_WORD}(?:['’](?!(?:and|or|given)\b){_WORD})*|\^c|\S")
_OVERLINED = re.compile("(.)[\u0304\u0305]")  # a letter with an overline
_POSITIVE_NAMES = {"-": "+", "−": "+", "neg": "pos", "negative": "positive"}
_KEYWORDS = (*_OR, *_AND, *_SEPARATORS, *_NOT, *_GIVEN, *_DIFFERENCE, "nor")
_EVENT_HINT = "Write it like P(a | b), or P(a & not b) = 0.3."
_NUMBER = r"[0-9]+|zero|one|two|three|four|five|six|seven|eight|nine|ten"
_QUANTIFIER = (
    r"(?i:(?:(?P<relation>at least|at most|exactly|only|(?:no )?(?:more|fewer|less) than) )?"
    rf"(?P<number>{_NUMBER}) of |(?P<word>none|neither|any|either|all|both|each) of )"
)
_LIST_SEPARATOR = "(?i:,? (?:and|or|nor) |, ?)"
_DRAW_LIST = re.compile(
    rf"(?:{_QUANTIFIER}|(?i:both |either |neither (?=\w+ nor )))?"
    rf"(?P<draws>\w+(?:{_LIST_SEPARATOR}\w+)+) ?(?={COMPARISON})"
)
_PHRASE = "(?i)" + "|".join(
    rf"{keyword}(?= ?\(| [^|∣(),]+? ?(?<!\w)(?:{'|'.join(operators)})(?!\w))"
    for keyword, operators in _PHRASE_OPERATORS.items()
)
_ONLY = re.compile(rf"(?i)only (?P<selected>{_WORD}(?:,? {_WORD})*?) of ")
_PREDICATE_END = re.compile(r"(?i)[|∣&∩∧∪∨,)\]\\∖]|\b(?:and|or|nor|given|but not)\b|$")


class SymbolTable:
    """The cells of each event. In the first pass it is empty, and only collects the events."""

    def __init__(self, cells: CellsByKey, declarations: Declarations | None = None) -> None:
        self.cells, self.sample_space = cells, cells.get("", frozenset())
        self.declarations = declarations or Declarations([], {}, lambda _: "")
        self.names: dict[str, str] = {}  # from the case-folded name to its first spelling
        self.spellings: set[str] = set()
        self.standalone: set[str] = set()  # the keys that occur other than as in "X is 5 or more"
        self.predicates: dict[bytes, str] = {}  # with the text of each
        self.defined: dict[str, Cells] = {}
        self.has_counts = False

    def resolve_name(self, name: str, depth: int) -> Cells:
        key, declared = name.casefold(), self.declarations
        if key in declared.definitions:
            if key not in self.defined:
                if depth >= MAX_DEPTH:
                    raise BayesError(f"has a circular or too deep definition of {name}")
                self.defined[key] = parse_event(declared.definitions[key], self, depth + 1)
            return self.defined[key]
        if declared.is_about_draws(name):
            fix = "Compare a draw with a value each time, as in X = 1 or X = 2."
            raise BayesError(f"has {quote_value(name)}, a draw or a value, as an event", fix)
        self.names.setdefault(key, name)
        self.spellings.add(name)
        return self.cells.get(key, self.sample_space)

    def is_literal(self, cells: Cells) -> bool:
        return any(self.cells.get(key) in (cells, self.sample_space - cells) for key in self.names)


def parse_event(text: str, symbols: SymbolTable, depth: int = 1) -> Cells:
    parser = EventParser(text, symbols)
    cells = parser.parse_union(depth)
    parser.expect_token("the end", "")
    return cells


class EventParser:
    """The parser's state, and a `parse_` method for each rule of the grammar."""

    def __init__(self, text: str, symbols: SymbolTable) -> None:
        self.text, self.symbols, self.position = text, symbols, 0
        self._comparison_end = 0
        self.advance_position(0)

    def advance_position(self, length: int) -> None:
        match = _EVENT_TOKEN.search(self.text, self.position + length)
        self.token, self.position = (match[0], match.start()) if match else ("", len(self.text))

    def accept_token(self, *tokens: str) -> bool:
        if is_match := self.token.lower() in tokens:
            self.advance_position(len(self.token))
        return is_match

    def expect_token(self, expected: str, *tokens: str, fix: str = _EVENT_HINT) -> None:
        if not self.accept_token(*tokens):
            raise BayesError(f"needs {expected} here", fix, self.format_excerpt())

    def format_excerpt(self) -> list[str]:
        start = max(0, self.position - 40)
        return [f"  {self.text[start : start + 76]}", "^".rjust(self.position - start + 3)]

    def accept_pattern(self, pattern: str | re.Pattern[str]) -> re.Match[str] | None:
        if match := re.compile(pattern).match(self.text, self.position):
            self.advance_position(len(match[0]))
        return match

    def parse_conditional(self) -> Conditional:
        self.expect_token("an opening bracket", "(", "[")
        event = self.parse_union(1)
        given = self.parse_union(1) if self.accept_token(*_GIVEN) else self.symbols.sample_space
        self.expect_token("a closing bracket", ")", "]")
        return Conditional(event, given)

    def parse_events(self) -> list[Cells]:
        events = [self.parse_union(0)]
        while self.token:
            self.expect_token("a comma", *_SEPARATORS, fix="List events like this: a, b and c.")
            self.accept_token("and")
            events.append(self.parse_union(0))
        return events

    def parse_union(self, depth: int) -> Cells:
        start, terms = self.position, [self._parse_conjunction(depth)]
        while self.accept_token(*_OR):
            terms.append(self._parse_conjunction(depth))
        if len(terms) > 1 and any("\0" in text for _, text in terms):
            raise _build_comma_error([text for _, text in terms], self._get_source(start))
        cells = frozenset.union(*(cells for cells, _ in terms))
        if self.accept_token(*_DIFFERENCE):
            cells -= self._parse_factor(depth)
            self._reject_operators(*_OR, *_AND, *_DIFFERENCE, "and")
        return cells

    def _get_source(self, start: int) -> str:
        return self.text[start : self.position].strip()

    def _parse_conjunction(self, depth: int) -> tuple[Cells, str]:
        """Return the intersection, and its source text with NUL for each comma at this level."""
        start, factors, items = self.position, [self._parse_factor(depth)], []
        while self.token.lower() in (_AND + _SEPARATORS if depth else _AND):
            if self.token == ",":
                items.append(self._get_source(start))
                start = self.position + 1
            self.advance_position(len(self.token))
            excerpt, factor = self.format_excerpt(), self._parse_factor(depth)
            if factor in factors and self.symbols.is_literal(factor):
                raise BayesError(
                    "is ambiguous: an event twice may be that one event, or two results alike",
                    "Write it once. For two results, name each and say how they depend, as in "
                    '"pos2 independent of pos1 given whether d"; or use bayescli --results ++.',
                    excerpt,
                )
            factors.append(factor)
        return frozenset.intersection(*factors), "\0".join([*items, self._get_source(start)])

    def _parse_phrase(self, keyword: str, depth: int) -> Cells:
        """Parse the operands that `keyword` groups: "both", "either" or "neither"."""
        operands = [self._parse_factor(depth)]
        while self.accept_token(*_PHRASE_OPERATORS[keyword]):
            operands.append(self._parse_factor(depth))
        if keyword == "either":
            self._reject_operators(*_AND, "and")
        return self._select_by_count(operands, _list_quantified_counts(keyword, len(operands)))

    def _select_by_count(self, events: Sequence[Cells], counts: Container[int]) -> Cells:
        cells = self.symbols.sample_space
        return frozenset(cell for cell in cells if sum(cell in x for x in events) in counts)

    def _parse_draw_list(self, match: re.Match[str], subjects: Sequence[str]) -> Cells:
        """Parse a comparison of several draws, such as "exactly 2 of X, Y, Z are red"."""
        self._reject_repeats([subject.casefold() for subject in subjects])
        joiners = set(re.findall(r" (and|or|nor) ", match["draws"].lower()))
        implied = "none" if "nor" in joiners else "any" if "or" in joiners else "all"
        if len(joiners) > 1 or ((match["number"] or match["word"]) and "nor" in joiners):
            raise BayesError("is ambiguous: its list mixes and, or and nor", "Compare each draw.")
        allowed = _list_allowed_counts(match, len(subjects), implied)
        self.position = match.end()
        self.advance_position(len(comparison := "".join(self._split_predicate())))
        if allowed == [len(subjects)]:
            comparison = re.sub("(?i)^are (?:all|both) ", "are ", comparison)
        counts = self.symbols.declarations.count_matches(subjects, comparison)
        return self._resolve_predicate(match.start(), bytes(map(allowed.__contains__, counts)))

    def _resolve_predicate(self, start: int, truths: bytes) -> Cells:
        self._comparison_end = self.position
        self.symbols.predicates.setdefault(truths, self._get_source(start))
        return self.symbols.cells.get(truths, self.symbols.sample_space)

    def _parse_items(self, depth: int) -> list[Cells]:
        """Parse "a, b and c", and reject an operator that may or may not continue the list."""
        items, is_last = [self._parse_factor(depth)], False
        while not is_last and (match := self.accept_pattern(r"(?i)(?:, ?)?(and|or)\b|,")):
            is_negated = match[1] and len(items) > 1 and self.token.lower() in _NOT
            is_disjunct = (match[1] or "").lower() == "or" and len(items) > 1
            if is_negated or is_disjunct or re.match(_QUANTIFIER, self.text[self.position :]):
                self.position, self.token = match.start(), ","
                break
            items.append(self._parse_factor(depth))
            is_last = bool(match[1])
        self._reject_operators(*_OR, *_AND, *_SEPARATORS)
        self._reject_repeats([x if self.symbols.is_literal(x) else object() for x in items])
        return items

    def _reject_repeats(self, items: Sequence[object]) -> None:
        if len(set(items)) < max(len(items), 2):
            fix = 'List each once, as in "at least 2 of a, b, c".'
            raise BayesError("must count among two or more different events", fix)

    def _split_predicate(self) -> tuple[str, str]:
        """Split the next operand at its first comparison outside brackets, if it has one."""
        text = flat = self.text[self.position :]
        while flat != (masked := re.sub(r"\([^()]*\)", lambda group: "_" * len(group[0]), flat)):
            flat = masked
        end = next(_PREDICATE_END.finditer(flat)).start()
        start = symbol.start() if (symbol := re.search(COMPARISON, flat[:end])) else end
        return text[:start], text[start:end]

    def _reject_operators(self, *tokens: str) -> None:
        if self.token.lower() in tokens:
            problem = "is ambiguous: this may join the last event, or all that went before"
            raise BayesError(problem, "Add brackets.", self.format_excerpt())

    def _parse_factor(self, depth: int) -> Cells:
        is_negated = False
        while self.accept_token(*_NOT):
            is_negated = not is_negated
        if depth > MAX_DEPTH:
            self.expect_token(f"at most {MAX_DEPTH} open brackets")
        cells = self._parse_operand(depth)
        while self.accept_token(*_COMPLEMENT):
            is_negated = not is_negated
        return self.symbols.sample_space - cells if is_negated else cells

    def _parse_operand(self, depth: int) -> Cells:
        start, declared = self.position, self.symbols.declarations
        if match := _DRAW_LIST.match(self.text, self.position):
            subjects = re.split(_LIST_SEPARATOR, match["draws"])
            if all(subject.casefold() in declared.urns for subject in subjects):
                return self._parse_draw_list(match, subjects)
        if match := self.accept_pattern(_QUANTIFIER):
            items = self._parse_items(depth + 1)
            return self._select_by_count(items, _list_allowed_counts(match, len(items)))
        if match := self.accept_pattern(_ONLY):
            selected = EventParser(match["selected"], self.symbols).parse_events()
            if not set(selected) <= set(items := self._parse_items(depth + 1)):
                problem = f'does not list {quote_value(match["selected"])} after "of"'
                raise BayesError(problem, 'Write it like "only a of a, b, c".')
            return frozenset.intersection(*selected).difference(*set(items) - set(selected))
        if match := self.accept_pattern(_PHRASE):
            return self._parse_phrase(match[0].lower(), depth + 1)
        subject, comparison = self._split_predicate()
        # Without a draw, "it is wet" is a name.
        if comparison and (not comparison[0].isalpha() or declared.has_quantity(subject)):
            self.advance_position(len(subject + comparison))
            counts = declared.count_matches([subject.strip()], comparison)
            return self._resolve_predicate(start, bytes(counts))
        if not self.accept_token("("):
            return self._parse_name(depth)
        cells = self.parse_union(depth + 1)
        self.expect_token("a closing bracket", ")")
        return cells

    def _parse_name(self, depth: int) -> Cells:
        words, gap = [], self._get_source(self._comparison_end).lower()
        while re.match(_WORD, self.token) and self.token.lower() not in _KEYWORDS:
            words.append(self.token)
            self.advance_position(len(self.token))
        if not words:
            self.expect_token("the name of an event")
        if is_negated := len(words) > 1 and words[0].lower() == "no":
            del words[0]
        name = " ".join(words)
        if match := _OVERLINED.fullmatch(normalize("NFD", name)):
            name, is_negated = match[1], not is_negated
        if name.lower() in _POSITIVE_NAMES:
            name, is_negated = _POSITIVE_NAMES[name.lower()], not is_negated
        if gap not in ("or", "and"):
            self.symbols.standalone.add(name.casefold())
        cells = self.symbols.resolve_name(name, depth)
        return self.symbols.sample_space - cells if is_negated else cells


def _build_comma_error(terms: Sequence[str], text: str) -> BayesError:
    groups = [term.replace("\0", ", ") for term in terms]
    commas_first = " or ".join(f"({group})" if "," in group else group for group in groups)
    items = " or ".join(terms).split("\0")
    commas_last = ", ".join(f"({item})" if " or " in item else item for item in items)
    reason = f'in {quote_value(text)}, the comma may bind before or after "or"'
    return build_ambiguity_error(reason, commas_last, commas_first)


def _list_quantified_counts(word: str, item_count: int) -> list[int]:
    counts = list(range(item_count + 1))
    is_none, is_any = word in ("none", "neither"), word in ("any", "either")
    return counts[:1] if is_none else counts[1:] if is_any else counts[-1:]


def _list_allowed_counts(match: re.Match[str], item_count: int, default: str = "") -> list[int]:
    """Return the numbers of true items, out of `item_count`, that the quantifier `match` allows."""
    relation, number, word = (text.casefold() for text in match.groups("")[:3])
    if not number:
        return _list_quantified_counts(word or default, item_count)
    if not relation:
        rewrites = f"exactly {number} of", f"at least {number} of"
        raise build_ambiguity_error(f'"{number} of" may or may not allow more', *rewrites)
    if (limit := parse_count(number)) > item_count:
        raise BayesError(f"counts {limit} of only {item_count}", "List every event.")
    compare = COUNT_LIMITS.get(relation.removeprefix("no "), eq)  # eq for "exactly" and "only"
    is_negated = relation.startswith("no ")
    return [count for count in range(item_count + 1) if compare(count, limit) != is_negated]
