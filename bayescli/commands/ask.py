"""The `ask` command: a sample space with its facts, and the tightest bounds on each query."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from fractions import Fraction
from functools import partial
from itertools import combinations, permutations, product, starmap
from math import lcm, log10, perm, prod
from typing import Any, NamedTuple, cast

from bayescli import errors
from bayescli.commands.compare_urns import SYNTAX_HINT, UrnParser, parse_range
from bayescli.core.joint import events as joint
from bayescli.core.joint.events import Conditional, Constraints, Count, EventSpace
from bayescli.core.joint.fitting import Model, check_relation
from bayescli.core.probability import ZERO, Bounds, Probability, count_bits
from bayescli.core.urns import MAX_OUTCOMES, DrawGroup, Urn, Value, partition_outcomes
from bayescli.errors import BayesError, check_limit, find_nearest, format_list, quote_value
from bayescli.options.values import Inputs, RawInput
from bayescli.parsing.events import SymbolTable, parse_event
from bayescli.parsing.lexer import MAX_CHARACTERS
from bayescli.parsing.predicates import Declarations
from bayescli.parsing.statements import Statement, is_verbal_statement, parse_statement
from bayescli.results import Result, detail_field, to_exact_fraction

_Parsed = tuple[Model, SymbolTable]
MAX_EVENTS = 6
MAX_CELLS = 128  # of the linear program
MAX_STATEMENTS = 100
MAX_DRAWS = 30
MAX_WEIGHT_DIGITS = 300  # in the common denominator of the outcomes' probabilities
MAX_NAMES_COMPARED = 20
# Total digits in the facts, by cell count. Each pivot mixes all of them into every cell.
MAX_DIGITS = {8: 20_000, 16: 4_000, 32: 1_000, MAX_CELLS: 400}
EXAMPLE = 'bayescli ask "P(A | B)" "P(A)=2%" "P(B | A)=95%" "P(B | not A)=5%"'
_DRAW = re.compile(
    r"(?i)(?P<names>[^\W\d]\w*(?:(?:,? and |, ?)[^\W\d]\w*)*)(?: is| are)?(?: drawn)? from "
    r"(?P<contents>.+?)(?:,? \(?(?P<mode>with|without) replacement\)?)?\.?"
)
_NAME_SEPARATOR = re.compile(r"(?i),? and |, ?")
_DRAW_HINT = 'Write it like "X, Y from 1..6", "X from 5 red, 3 blue" or "X from 60% a, 40% b".'
_DEFINITION = re.compile(r"(?i)([^()=]+?) means (.+)")
_NUMERIC_VALUE = re.compile(r"[-+]?(?!0[0-9])(?:[0-9]{0,20}\.)?[0-9]{1,20}|-?[0-9]/[1-9][0-9]?")
_check_limit = partial(check_limit, subject="the question")


class AskRequest(NamedTuple):
    """The `model` of the facts, and each query with a model that is fine enough to answer it."""

    model: Model
    queries: Sequence[tuple[Statement, Model]]
    fact_texts: Sequence[str]
    draw_names: Sequence[str] = ()
    case_remark: str = ""  # for an error about the facts, if two names differ only in case


def parse_request(inputs: Inputs) -> AskRequest:
    inputs.require_key("statements", EXAMPLE)
    items = inputs.list_items("statements")
    _check_limit(len(items), MAX_STATEMENTS, "statements", "Six events need at most 63 facts.")
    texts = [" ".join(raw.get_text().split()) for raw in items]
    statements = [RawInput(raw.name, text) for raw, text in zip(items, texts, strict=True)]
    for text in texts:
        _check_limit(len(text), MAX_CHARACTERS, "characters in a statement", "Shorten it.")
    declared = _parse_declarations(texts)
    # The first pass finds the events. Once they have cells, the second pass evaluates them.
    stated, facts, asked = SymbolTable({}, declared), [], {}
    used = {x: SymbolTable({}, declared) for x in statements if not _DRAW.fullmatch(x.get_text())}
    for raw, symbols in used.items():
        if _DEFINITION.fullmatch(raw.get_text()):
            raw.parse_text(partial(_check_definition, symbols))
        elif (query := _parse_raw(raw, symbols)).is_question:
            asked[raw] = query
        else:
            facts.append(raw)
            _parse_raw(raw, stated)
    if not (facts or declared.names):
        raise BayesError("no fact is given", f"Give some with =, as in: {EXAMPLE}")
    if not (stated.names or asked):
        raise BayesError("no question is given", 'Ask one, as in "P(X + Y = 7 | X = 3)".')
    remark = _check_names(stated, used)
    base, queries = _build_model(stated, stated, facts), []
    for raw in filter(asked.__contains__, statements):
        symbols = used[raw]
        if symbols.names or symbols.has_counts:
            is_finer = symbols.predicates.keys() - stated.predicates.keys()
            model, symbols = _build_model(stated, symbols, facts) if is_finer else base
        else:  # the draws alone answer it
            is_relation = isinstance(asked[raw].target, list)
            model, symbols = _build_model(symbols, symbols, [] if is_relation else None)
        queries.append((_parse_raw(raw, symbols), model))
    fact_texts = [_describe_fact(raw.get_text()) for raw in statements if raw not in asked]
    return AskRequest(base[0], queries, fact_texts, declared.names, remark)


def _parse_raw(raw: RawInput, symbols: SymbolTable) -> Statement:
    return raw.parse_text(partial(parse_statement, symbols=symbols))


def _describe_fact(text: str) -> str:
    match = _DRAW.fullmatch(text)
    is_implicit = match and not match["mode"] and not match["names"].isidentifier()
    return f"{text} with replacement" if is_implicit else text


def _build_model(used: SymbolTable, extra: SymbolTable, facts: list[RawInput] | None) -> _Parsed:
    """Group the outcomes by the predicates of `used` and `extra`, and parse `facts`."""
    predicates = extra.predicates | used.predicates
    blocks = partition_outcomes(used.declarations.outcomes, list(predicates))
    cell_count = 0 if facts is None else len(blocks) << len(used.names)
    _check_limit(cell_count, MAX_CELLS, "combinations of events", "Use fewer events in facts.")
    truths = dict(zip(predicates.values(), zip(*blocks, strict=True), strict=True))
    events = EventSpace(list(used.names.values()), truths, used.has_counts)
    keys: list[str | bytes] = ["", *used.names, *predicates]
    cells = zip(keys, [events.sample_space, *events.cells.values()], strict=True)
    symbols = SymbolTable(dict(cells), used.declarations)
    events.definitions = symbols.defined
    parsed = {x.get_text(): cast(Constraints, _parse_raw(x, symbols).target) for x in facts or ()}
    fields = [field for items in parsed.values() for item in items for field in item]
    fields += [item for field in fields if isinstance(field, list) for item in field]
    digits = sum(count_bits(item) - 1 for item in fields if isinstance(item, Fraction)) * log10(2)
    limit = next(limit for size, limit in MAX_DIGITS.items() if cell_count <= size)
    _check_limit(digits, limit, "digits in all, for so many events", "Round their values.")
    return Model(events, None if facts is None else parsed, blocks), symbols


def _parse_declarations(texts: Sequence[str]) -> Declarations:
    draws = list(filter(None, map(_DRAW.fullmatch, texts)))
    definitions = list(filter(None, map(_DEFINITION.fullmatch, texts)))
    fix = 'Merge the values that no event tells apart, as in "4 ace, 48 other".'
    _check_limit(prod(map(_bound_outcome_count, draws)), MAX_OUTCOMES, "outcomes", fix)
    try:
        contents = RawInput("the list of", [{match["names"]: match["contents"]} for match in draws])
        parser = UrnParser(contents, MAX_OUTCOMES + MAX_DRAWS)
    except BayesError as error:
        raise BayesError(error.problem, error.fix.replace(SYNTAX_HINT, _DRAW_HINT)) from None
    groups = list(map(_build_draw_group, draws, parser.urns, strict=True))
    names = [name for group in groups for name in group.names]
    _check_limit(len(names), MAX_DRAWS, "draws", "Use fewer.")
    keys = [name.casefold() for name in [*names, *(match[1] for match in definitions)]]
    repeated = [key for key in keys if keys.count(key) > 1]
    for name in repeated or filter(parser.find_outcome, names):
        raise BayesError(f"{quote_value(name)} names two things", "Rename a draw or a definition.")
    _check_limit(prod(group.count_outcomes() for group in groups), MAX_OUTCOMES, "outcomes", fix)
    digits = sum(len(group.names) * log10(sum(group.amounts.values())) for group in groups)
    _check_limit(digits, MAX_WEIGHT_DIGITS, "digits in an outcome's probability", "Round them.")
    bodies = {match[1].casefold(): match[2].removesuffix(".") for match in definitions}
    return Declarations(groups, bodies, lambda text: _to_value(parser.find_outcome(text)))


def _bound_outcome_count(statement: re.Match[str]) -> int:
    """Return a lower bound on the outcomes of draws from a range, without listing its values."""
    with suppress(BayesError):  # `UrnParser` reports it in context
        size = len(parse_range(statement["contents"]))
        return perm(size, min(size, len(_NAME_SEPARATOR.split(statement["names"]))))
    return 1


def _build_draw_group(statement: re.Match[str], urn: Urn) -> DrawGroup:
    subject, mode = f"the draw {quote_value(statement[0])}", (statement["mode"] or "").lower()
    names = _NAME_SEPARATOR.split(statement["names"])
    *earlier, last = (len(name.split()) for name in urn.amounts)
    has_longer_last_name = not mode and names[1:] and last > max(earlier, default=1)
    if has_longer_last_name or re.search("(?i)replac", statement["contents"]):
        problem = f"{subject} is ambiguous: its last words may name a value, or say how it is drawn"
        raise BayesError(problem, 'End it in "with replacement" or "without replacement".')
    if not isinstance(urn.total, Fraction):
        raise BayesError(f"{subject} has a share that is no exact fraction", "Round it.")
    ratios = {name: amount.as_integer_ratio() for name, amount in urn.amounts.items()}
    scale = lcm(*{denominator for _, denominator in ratios.values()})
    if mode == "without" and (scale > 1 or urn.total < len(names)):
        problem = f"{subject} needs counts that add up to {len(names)} or more"
        raise BayesError(problem, 'Give counts, as in "5 red, 3 blue", or draw with replacement.')
    amounts: Counter[Value] = Counter()
    for name, (numerator, denominator) in ratios.items():
        amounts[_to_value(name)] += numerator * scale // denominator
    return DrawGroup(names, amounts, mode != "without")


def _to_value(name: str) -> Value:
    if not _NUMERIC_VALUE.fullmatch(name):
        return name
    return int(name) if name.lstrip("+-").isdigit() else Fraction(name)


def _check_definition(symbols: SymbolTable, text: str) -> None:
    """Parse the definition `text`, as a quantity or an event, even if no statement uses it."""
    name, body = re.split("(?i) means ", text.removesuffix("."), maxsplit=1)
    try:
        symbols.declarations.evaluate_quantity(body, allows_words=True)
    except BayesError:
        parse_event(name, symbols)
        is_valid = name.casefold() in symbols.defined
    else:
        is_valid = name.isidentifier() and symbols.declarations.find_value(name) == ""
    if not is_valid:
        raise BayesError("defines no name of its own", 'Write it like "works means a or b".')


def _check_names(stated: SymbolTable, used: Mapping[RawInput, SymbolTable]) -> str:
    """Reject a name that may be an expression or a typo. Return a remark on any merged names."""
    names = {key: name for table in (*used.values(), stated) for key, name in table.names.items()}
    compared = list(names.values())[:MAX_NAMES_COMPARED]
    for name in reversed(compared):
        others = [x for x in (*compared, *stated.declarations.definitions) if x != name]
        _reject_compound_name(name, others)
    for key in (key for key in names if not any(key in x.standalone for x in used.values())):
        problem = f"{quote_value(names[key])} may continue the comparison before it, or be an event"
        raise BayesError(problem, "Compare in full, as in X >= 5, or put the event first.")
    in_notation = [table for raw, table in used.items() if not is_verbal_statement(raw.get_text())]
    for key, name in stated.names.items():
        if " " in key and not any(key in table.names for table in in_notation):  # such as "b if h"
            problem = f"{quote_value(name)} would be an event of its own, which is in no P(...)"
            raise BayesError(problem, 'Write it like "a independent of b, c given h".')
    for raw, table in used.items():
        for key in (key for key in table.names if key not in stated.names):
            nearest = find_nearest(key, stated.names.values())
            fix = 'State a fact about it, or write the opposite of an event as "not NAME".'
            problem = f"{raw.value} names {quote_value(names[key])}, which is in no fact"
            raise BayesError(problem, f"Did you mean {nearest}?" if nearest else fix)
        if table.has_counts and not stated.has_counts:
            problem = f"{raw.value} asks for a count, but no fact gives one"
            raise BayesError(problem, 'Give the total, as in "N = 200".')
    if len(names) > MAX_EVENTS:
        problem = f"the facts name {len(names)} events, past the limit of {MAX_EVENTS}"
        fix = 'Write an opposite as "not NAME". For hypotheses that exclude each other, use compare'
        raise BayesError(f"{problem}: {format_list(stated.names.values())}", f"{fix}.")
    variants = {name for table in used.values() for name in table.spellings} - {*names.values()}
    pairs = {name: f"{names[name.casefold()]} and {name}" for name in sorted(variants)}
    for name in filter(re.compile(r"(?i)(\w)\1").fullmatch, pairs):  # genotypes
        problem = f"{pairs[name]} would be one event, as case makes no difference"
        raise BayesError(problem, "Give them names that differ more.")
    return f"{pairs[min(pairs)]} are one event, as case makes no difference." if pairs else ""


# A pattern for the English logical operators and quantifiers. The grammar accepts only some.
_OPERATOR = (
    "and|or|xor|not|non|nor|but|if|iff|unless|implies|without|except"
    "|only|exactly|least|most|all|any|both|either|neither|none|never"
)
_AFFIX = f"(?:{_OPERATOR}|no|un)"
_WORD = re.compile(r"[^\W_]+")


def _reject_compound_name(name: str, others: Sequence[str]) -> None:
    """Reject `name` if it holds one of `others` or an operator; with underscores, only if both."""
    words, fix = _WORD.findall(name), "rename it"
    operator = next(filter(re.compile(_OPERATOR).fullmatch, map(str.casefold, words)), None)
    contained = next((other for other in others if _has_words(name, other)), None)
    if not (operator and contained):
        if re.fullmatch(r"\w+_\w+", name):
            operator = contained = None
        elif len(words) > 1 and not _find_joined_name("".join(words), others):
            fix = f"write {'_'.join(words)}"
    if part := contained or operator or _find_joined_name(name, others):
        problem = f"{quote_value(name)} would be an event of its own, though it holds"
        fix = f"{_suggest_expressions(name, others)} If it is an event of its own, {fix}."
        raise BayesError(f"{problem} {quote_value(part)}", fix)


def _suggest_expressions(name: str, others: Sequence[str]) -> str:
    """Return example expressions for `name`, from the `others` that it contains, if any."""
    parts = [other for other in others if other.casefold().strip("+-") in name.casefold()]
    if re.match(r"(?i)only |exactly |at (?:least|most) |(?:none|any|all)$", name):
        return f'Say among which events, as in "{name} of {", ".join(others[:6] or "ab")}".'
    if len(parts) == 1:
        return f'For the opposite of {parts[0]}, write "not {parts[0]}"; join events by & and or.'
    first, second = (parts or others)[:2] if len(parts or others) > 1 else ("a", "b")
    forms = (f"{first} or {second}", f"{first} & {second}", f"neither {first} nor {second}")
    return f"Write it out, as {format_list(map(quote_value, forms), 'or')}."


def _has_words(name: str, other: str) -> bool:
    """Return whether `name` contains the words of `other`. One letter is matched with its case."""
    if len(other) == 1:
        return other in _WORD.findall(name)
    words, other_words = (f" {' '.join(_WORD.findall(x))} ".casefold() for x in (name, other))
    return bool(other_words.strip()) and other_words in words


def _find_joined_name(name: str, others: Sequence[str]) -> str | None:
    """Return one of `others` that forms `name` when concatenated with an affix or more names."""
    key = name.casefold().replace("_", "")
    any_name = f"(?:{'|'.join(re.escape(other.casefold()) for other in others)})"
    for other in others:
        first = re.escape(other.casefold())
        # Such as notA, unhappy, Aonly, AUB and ABC; and Ac, for a complement.
        joined = f"{first}(?:(?:[unvx]|\\W|{_AFFIX})?{any_name}){{1,5}}"
        forms = [_AFFIX + first, first + _AFFIX, joined]
        if re.fullmatch("|".join([*forms, f"{first}c"] if len(other) == 1 else forms), key):
            return other
    return None


MAX_ENUMERATED_EVENTS = 3  # with more, the combinations are too many to list or to search


class Answer(NamedTuple):
    """A probability or a count, as a `value` or `bounds`; or the truth of a relation, if known."""

    question: str
    value: Probability | Fraction | int | None
    exact: Fraction | None
    bounds: Bounds[Any] | None


class Inquiry(Result):
    """The result of `ask`. `independent` and `joint_table`, with margins, are of two events."""

    answers: Sequence[Answer]
    independent: bool | None
    queries: Sequence[tuple[Statement, Model]] = detail_field()
    joint_table: Sequence[Sequence[Bounds[Probability] | None]] = detail_field()


def compute_result(request: AskRequest) -> Inquiry:
    model, events, asked = request.model, request.model.events, request.queries
    with errors.add_error_context(fix=request.case_remark):
        feasible = model.feasible_set
    queries = asked or [(query, model) for query in _generate_default_queries(events)]
    independent, table = None, []
    if len(events.names) == len(events.cells) == 2:
        rows, columns = ([*pair, events.sample_space] for pair in events.literals)
        table = [[model.compute_bounds(events.to_marginal(a & b)) for b in columns] for a in rows]
        relation = joint.IndependenceConstraint(rows[:1], columns[:1], [], [], events.sample_space)
        independent = check_relation(feasible, [relation])
    answers = [_answer_query(*item, is_required=bool(asked)) for item in queries]
    return Inquiry(answers=answers, independent=independent, queries=queries, joint_table=table)


def _answer_query(query: Statement, model: Model, is_required: bool) -> Answer:
    text, target, _ = query
    if isinstance(target, Conditional):
        bounds = model.compute_bounds(target)
        value = bounds.point_value if bounds else None
        if bounds or not is_required:
            return Answer(text, value, to_exact_fraction(value), bounds)
    else:
        feasible, conditions = model.feasible_set, [x for item in target for x in item.conditions]
        if all(cells - feasible.impossible_cells for cells in conditions):
            return Answer(text, check_relation(feasible, target), None, None)
    problem = f"{text} has no answer: by these facts, its condition is impossible"
    raise BayesError(problem, "Ask about something that can happen.")


def _generate_default_queries(events: EventSpace) -> Iterator[Statement]:
    literals = events.literals[: len(events.names)]
    defaults = [events.to_marginal(cells) for pair in literals for cells in pair]
    if 1 < len(literals) <= MAX_ENUMERATED_EVENTS:
        defaults += map(events.to_marginal, starmap(frozenset.intersection, product(*literals)))
    for first, second in permutations(literals) if len(literals) == 2 else ():
        defaults += [Conditional(event, given) for given, event in product(second, first)]
    return (Statement(events.format_probability(term), term) for term in defaults)


def solve_stratified(model: Model, query: Conditional) -> Any:
    """Return the answer if each independence "given h" also held given not h."""
    stratified = [
        item._replace(given=[], stratifiers=[*item.given, *item.stratifiers])
        for item in model.constraints
        if isinstance(item, joint.IndependenceConstraint) and item.conditions != [item.sample_space]
    ]
    return _compute_assuming(model, stratified, query) if stratified else None


def list_sufficient_terms(model: Model, query: Conditional) -> list[str]:
    """Return a minimal list of probabilities that would determine `query`, if there is one."""
    events, feasible = model.events, model.feasible_set

    def is_sufficient(known: joint.Events) -> bool:
        cell_sets = (query.intersection, query.given, *known)
        forms = [joint.build_indicator(cells, events.cell_count) for cells in cell_sets]
        return feasible.polytope.is_determined_by(forms[:2], forms[2:])

    literals = [literal for literal, _ in events.literals]
    sizes = range(1, len(literals) + 1) if len(literals) <= MAX_ENUMERATED_EVENTS else [1]
    needed = [frozenset.intersection(*x) for size in sizes for x in combinations(literals, size)]
    if isinstance(query, Count) or query.given == events.sample_space:
        needed = [cells for cells in needed if cells != query.event]
    if (events.total and not feasible.is_determined(events.total)) or not is_sufficient(needed):
        return []
    needed = next(([cells] for cells in needed if is_sufficient([cells])), needed)
    for cells in needed[::-1]:
        if is_sufficient(remaining := [other for other in needed if other != cells]):
            needed = remaining
    return [events.format_probability(events.to_marginal(cells)) for cells in needed]


def find_partition(model: Model, query: Conditional) -> tuple[Sequence[str], Any] | None:
    """Return events whose probabilities sum to 1, and `query`'s value if they were exclusive."""
    events, feasible = model.events, model.feasible_set
    terms = {name: events.to_marginal(events.cells[name]) for name in events.names}
    known = [name for name, term in terms.items() if feasible.is_determined(term)]
    subsets = (names for size in range(len(known), 1, -1) for names in combinations(known, size))
    for names in subsets:
        if sum(terms[name].evaluate_at(feasible.interior_point) or 0 for name in names) == 1:
            overlaps = (terms[a].event & terms[b].event for a, b in combinations(names, 2))
            constraints = [joint.ValueConstraint(events.to_marginal(x), ZERO) for x in overlaps]
            if (value := _compute_assuming(model, constraints, query)) is not None:
                return names, value
    return None


def _compute_assuming(model: Model, constraints: joint.Constraints, query: Conditional) -> Any:
    """Return the value of `query` under further `constraints`, or None if it has none."""
    feasible = model.feasible_set.add_constraints(constraints)
    if not feasible or feasible.unused_constraints or not feasible.is_determined(query):
        return None
    value = query.evaluate_at(feasible.interior_point)
    return None if value is None else query.to_number(value)
