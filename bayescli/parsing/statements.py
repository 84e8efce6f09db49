"""A parser for facts and queries: `P(a | b & not c) = 0.3`, `a independent of b`."""

import re
from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from itertools import combinations, pairwise, product
from typing import NamedTuple

from bayescli.core.joint import events as model
from bayescli.core.joint.events import Conditional, Constraint, Count, ValueConstraint
from bayescli.core.probability import ONE, ZERO, Number
from bayescli.errors import BayesError
from bayescli.parsing.events import EventParser, SymbolTable, parse_event
from bayescli.parsing.numbers import parse_count, parse_number, parse_prior, parse_probability

_Parser = Callable[[str], Number | int]
MAX_LISTED_EVENTS = 6
_MEASURE = r"(?<![^\W\d])(?:(?:p|pr|prob)(?= ?[(\[])|(?P<count>n)(?= ?(?:[-+−=/(\[]|$)))"
_COEFFICIENT = r"(?:(?P<factor>[0-9.]+(?:/[0-9]+)?%?|\([0-9]+/[0-9]+\)) ?(?:[*×·]|times )? ?)?"
_DIVISOR = r"[0-9.]+%?|\([^()]*\)"
_ADDEND = r"(?i)(?:[0-9.]e[-+]|[a-z]-[a-z]{3}|[^-+−=])*"
_IMPLICATION = re.compile(r"(?i)(.+?)(?: impl(?:ies|y) | ?(?:=>|[⇒⟹⊂⊆]) ?)(.+)")
_CONDITION = r"(?:,? ?(?:\bgiven |[|∣] ?|\bconditional on )(?P<given>.+))?"
_BINARY_RELATION = re.compile(
    r"(?i)(?P<left>.+?)(?:(?: is| are)?(?: conditionally)? (?:independent|indep\.?) (?:of|from) "
    r"(?!each other|one another)"
    rf"| ?(?:[⊥⫫⟂]+|_\|\|?_) ?)(?P<right>.+?){_CONDITION}"
)
_MUTUAL_RELATION = re.compile(
    r"(?i)(?P<left>.+?)(?: are)?(?: all)?(?: mutually| conditionally| (?P<pairwise>pairwise))* "
    r"(?P<kind>independent|exhaustive|(?:exclusive|disjoint)(?: and exhaustive)?)"
    rf"(?: events)?(?: of each other| of one another)?{_CONDITION}"
)
_RELATIONS = (_IMPLICATION, _BINARY_RELATION, _MUTUAL_RELATION)
_SYNTAX = 'A fact is like P(a | b) = 0.3, P(a) = 2 P(b), or "a independent of b given whether c".'


class Statement(NamedTuple):
    """The source `text` of a fact or a question, and its probability, count or constraints."""

    text: str
    target: Conditional | list[Constraint]
    is_question: bool = True


class _Term(NamedTuple):
    """A `coefficient` times zero or more probabilities or counts."""

    coefficient: Fraction
    measures: Sequence[Conditional] = ()


def parse_statement(text: str, symbols: SymbolTable) -> Statement:
    if re.match(r"(?i)(?:e|var) ?[(\[]", text):
        fix = "Ask for the probability of each value, or use compare --values."
        raise BayesError("is a mean or a variance, which ask does not compute", fix)
    if is_verbal_statement(text):
        relation = re.sub(r"(?i)^(?:is|are|does) | ?\?$", "", text)
        constraints = list(_parse_relation(relation.removesuffix("."), symbols))
        return Statement(text, constraints, is_question=relation != text)
    parser = EventParser(text := re.sub(r" ?= ?\?$|(?<=\))\?$", "", text), symbols)
    sides = [_parse_side(parser)]
    while parser.token:
        parser.expect_token("= or the end", "=", fix=_SYNTAX)
        sides.append(_parse_side(parser))
    terms = [term for side in sides if isinstance(side, list) for term in side]
    measures = [measure for term in terms for measure in term.measures]
    if len({type(measure) for measure in measures}) > 1:
        raise BayesError("mixes counts and probabilities", "Write it like N(a) = 0.3 N.")
    if len(sides) > 1 or not measures:
        return Statement(text, list(_equate_sides(parser, sides)), is_question=False)
    if sides != [[_Term(ONE, measures[:1])]]:
        raise BayesError("asks for more than one probability", "Ask for each, as in P(a | b).")
    return Statement(text, measures[0])


def is_verbal_statement(text: str) -> bool:
    if re.search(rf"(?i){_MEASURE} ?[(\[]", text):
        return False
    is_relation = any(p.fullmatch(text.rstrip("?. ")) for p in _RELATIONS)
    return is_relation or not re.search(r"(?i)=|^n$", text)


def _parse_side(parser: EventParser) -> list[_Term] | int:
    """Parse a sum of terms. For a number, whose grammar depends on the rest, return its offset."""
    start, side = parser.position, parser.text[parser.position :].partition("=")[0]
    if not re.search(_MEASURE, side, re.IGNORECASE):
        parser.advance_position(len(side))
        return start
    terms: list[_Term] = []
    while (sign := parser.accept_pattern("[-+−]")) or not terms:
        coefficient, measures = _parse_term(parser)
        terms.append(_Term(-coefficient if sign and sign[0] != "+" else coefficient, measures))
    return terms


def _parse_term(parser: EventParser) -> _Term:
    if not (match := re.match(f"(?i){_COEFFICIENT}(?={_MEASURE})", parser.text[parser.position :])):
        return _Term(_parse_constant(parser, _ADDEND))
    coefficient = _parse_constant(parser, re.escape(match["factor"])) if match["factor"] else ONE
    measures = []
    while match := parser.accept_pattern(rf"(?i)(?:[*×·]|times)? ?{_MEASURE}"):
        measures.append(_parse_count_term(parser) if match["count"] else parser.parse_conditional())
    divisor = _parse_constant(parser, _DIVISOR) if parser.accept_token("/") else ONE
    if not (coefficient and divisor):
        fix = "Give its value, as in P(a) = 0."
        raise BayesError("multiplies or divides a probability by 0", fix)
    return _Term(coefficient / divisor, measures)


def _parse_count_term(parser: EventParser) -> Count:
    parser.symbols.has_counts, sample_space = True, parser.symbols.sample_space
    event, given = parser.parse_conditional() if parser.token in ("(", "[") else [sample_space] * 2
    if given != sample_space:
        raise BayesError("has a condition in a count", "Write it like N(a and b).")
    return Count(event, frozenset([len(sample_space)]))


def _parse_constant(parser: EventParser, pattern: str, parse: _Parser = parse_number) -> Fraction:
    excerpt, match = parser.format_excerpt(), parser.accept_pattern(pattern)
    try:
        if not isinstance(value := parse(match[0].strip() if match else ""), Fraction | int):
            raise BayesError("is too long for an exact fraction", "Give it as a rounded decimal.")
    except BayesError as error:
        raise BayesError(f"has a value that {error.problem}", error.fix, excerpt) from None
    return Fraction(value)


def _equate_sides(parser: EventParser, sides: Sequence[list[_Term] | int]) -> Iterator[Constraint]:
    sums = [side for side in sides if isinstance(side, list)]
    if not (linear := [side for side in sums if all(len(term.measures) < 2 for term in side)]):
        fix = f'{_SYNTAX} An observation goes after the bar, and a name is like "S means X + Y".'
        raise BayesError("has no single probability on either side", fix)
    parse: _Parser = parse_number
    if any(len(side) == 1 and side[0].coefficient == 1 for side in linear):
        is_conditional = bool(re.search(r"(?i)[|∣]| given ", parser.text))
        parse_value = parse_probability if is_conditional else parse_prior
        is_count = any(isinstance(x, Count) for term in linear[0] for x in term.measures)
        parse = parse_count if is_count else lambda text: parse_value(text).value
    constants = []
    for offset in (side for side in sides if isinstance(side, int)):
        parser.position = offset
        constants.append([_Term(_parse_constant(parser, "[^=]*", parse))])
    for left, right in product(linear, constants) if constants else pairwise(linear):
        yield _equate_sums(left, right)
    for side in (side for side in sums if side not in linear):
        coefficient, (first, second, *others) = max(side, key=lambda term: len(term.measures))
        joint = _Term(coefficient, [Conditional(first.event & second.event, scope := first.given)])
        is_pair = not (side[1:] or others or isinstance(first, Count))
        if not is_pair or scope != second.given or linear[0] != [joint]:
            raise BayesError(
                "multiplies probabilities, and not as in P(a & b) = P(a) P(b)",
                'Say what is independent, as in "a, b and c are independent". The product rule '
                "itself needs no stating.",
            )
        sample_space = parser.symbols.sample_space
        yield model.IndependenceConstraint([first.event], [second.event], [scope], [], sample_space)


def _equate_sums(left: Sequence[_Term], right: Sequence[_Term]) -> Constraint:
    terms = [*left, *(_Term(-coefficient, measures) for coefficient, measures in right)]
    total = -sum((term.coefficient for term in terms if not term.measures), ZERO)
    factors = [term.coefficient for term in terms if term.measures]
    measures = [term.measures[0] for term in terms if term.measures]
    if isinstance(measures[0], Count) and not total.is_integer():
        raise BayesError("adds up to a count that is not whole", "Write a share like N(a) = 0.3 N.")
    if len(measures) == 1:
        return ValueConstraint(measures[0], total / factors[0])
    return model.SumConstraint(factors, measures, total)


def _parse_relation(text: str, symbols: SymbolTable) -> Iterator[Constraint]:
    if match := _IMPLICATION.fullmatch(text):
        premise, conclusion = (parse_event(side, symbols) for side in match.groups())
        yield ValueConstraint(Conditional(premise - conclusion, symbols.sample_space), ZERO)
        return
    if not (match := _BINARY_RELATION.fullmatch(text) or _MUTUAL_RELATION.fullmatch(text)):
        excerpt = EventParser(text, symbols).format_excerpt()
        raise BayesError("needs P( here", f"A question is like P(a | b). {_SYNTAX}", excerpt)
    groups = match.groupdict("")
    if re.search(r"(?:\bnot|n['’]t)$", groups["left"], re.IGNORECASE):
        raise BayesError("fixes nothing, as it only rules out one value", "Leave it out.")
    events, *variables = re.split(r"(?i)(?:^|,? and |, ?)whether (?:or not )?", groups["given"])
    sources = groups["left"], groups.get("right", ""), events, ", ".join(variables)
    parsed = (EventParser(source, symbols).parse_events() if source else [] for source in sources)
    left, right, given, strata = parsed
    if len(left) + len(right) + len(strata) > MAX_LISTED_EVENTS:
        raise BayesError(f"lists more than {MAX_LISTED_EVENTS} events", "Name each event once.")
    if not right and len(left) < 2:
        raise BayesError("names only one event", 'List two or more, as in "a and b".')
    if (kind := groups.get("kind", "independent").lower()) != "independent":
        condition = symbols.sample_space.intersection(*given)
        for first, second in combinations(left, 2) if kind != "exhaustive" else ():
            yield ValueConstraint(Conditional(first & second, condition), ZERO)
        if kind.endswith("exhaustive"):
            yield ValueConstraint(Conditional(frozenset().union(*left), condition), ONE)
        return
    if right:
        pairs = [(left, right)]
    elif groups["pairwise"]:
        pairs = [([a], [b]) for a, b in combinations(left, 2)]
    else:
        pairs = [(left[:index], [left[index]]) for index in range(1, len(left))]
    for pair in pairs:
        yield model.IndependenceConstraint(*pair, given, strata, symbols.sample_space)
