"""The report of `ask`."""

import json
from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import cache
from itertools import islice
from string import Formatter
from string.templatelib import Template

from bayescli.commands import ask
from bayescli.commands.ask import AskRequest
from bayescli.core.joint import derivation
from bayescli.core.joint import events as joint
from bayescli.core.joint.events import Cells, Conditional, EventSpace
from bayescli.core.joint.fitting import Model
from bayescli.core.joint.simplex import Weights
from bayescli.core.probability import INFINITY, ZERO, Bounds, Probability
from bayescli.core.urns import to_int_if_whole
from bayescli.errors import format_list
from bayescli.parsing.statements import Statement
from bayescli.rendering import document
from bayescli.rendering.document import Block, Cell, Line, Paragraph, Report, Table
from bayescli.reports.explanation import build_section, join_terms
from bayescli.results import Diagnostics

MAX_TERMS_LISTED = 36
OVERLAP_REMARK = (
    "The events are {}, and any may happen together unless a fact rules it out. "
    'If one is the opposite of another, write it as "not NAME".'
)


def build_report(request: AskRequest, result: ask.Inquiry) -> Report:
    rows = [(row.question, row.value, *(row.bounds or (None, None))) for row in result.answers]
    cells = [_simplify_bounds(answer.bounds) for answer in result.answers]
    for index, (query, _) in enumerate(result.queries):
        if isinstance(query.target, list):
            cells[index] = json.dumps(result.answers[index].value)
    has_ranges = any(answer.bounds and answer.value is None for answer in result.answers)
    remarks = []
    if len(names := request.model.events.names) > 2 and has_ranges:
        remarks.append(OVERLAP_REMARK.format(format_list(names)))
    return Report(
        result,
        cells,
        lambda: Table(("question", "value", "low", "high"), rows),
        lambda: _build_blocks(request, result, remarks),
        build_explanation=lambda: explain_inquiry(request, result),
        diagnostics=Diagnostics(remarks=remarks),
    )


def _simplify_bounds(bounds: Bounds[Probability] | None) -> Cell:
    return bounds.simplified if bounds else None


def _build_blocks(request: AskRequest, result: ask.Inquiry, remarks: list[str]) -> Iterator[Block]:
    if request.queries:
        pairs = zip(result.answers, result.queries, strict=True)
        yield Paragraph([x for answer, item in pairs for x in _describe_answer(answer, *item)])
    else:
        answers = [(answer.question, _simplify_bounds(answer.bounds)) for answer in result.answers]
        yield Table(("Question", "Answer"), answers)
        if any(isinstance(cell, Bounds) for _, cell in answers):
            yield Paragraph([document.mark_aside(t"A range is the tightest that the facts allow.")])
    yield build_section(t"Facts", (t"{text}" for text in request.fact_texts))
    yield from (Paragraph([document.mark_aside(t"{remark}")]) for remark in remarks)
    if result.joint_table:
        events = request.model.events
        rows, columns = ([events.labels[a], events.labels[b], "Total"] for a, b in events.literals)
        named_rows = zip(rows, result.joint_table, strict=True)
        *body, total = ([name, *map(_simplify_bounds, cells)] for name, cells in named_rows)
        yield Table(("Joint", *columns), body, total)
        pair = document.join_cells(" and ", events.names)
        sentences = {
            True: t"{pair} are independent: knowing one says nothing about the other.",
            False: t"{pair} are not independent.",
            None: t"The facts leave open whether {pair} are independent.",
        }
        yield Paragraph([sentences[result.independent]])


def _describe_answer(answer: ask.Answer, query: Statement, model: Model) -> Iterator[Line]:
    if not (answer.bounds and isinstance(target := query.target, Conditional)):
        verdict = t"The facts leave it open" if answer.value is None else t"No"
        verdict = t"Yes" if answer.value else verdict
        yield document.mark_headline(t"{answer.question.rstrip('?.')}? {verdict}.")
    elif answer.value is not None:
        yield document.mark_headline(t"{answer.question} = {answer.value}")
    else:
        low, high = answer.bounds
        extent = t"{low} or more" if high == INFINITY else t"anywhere from {answer.bounds}"
        yield document.mark_headline(t"{answer.question} is {extent}")
        yield from _describe_range(target, model)


def _describe_range(query: Conditional, model: Model) -> Iterator[Line]:
    """Describe what would determine `query`, which the facts only bound."""
    partition = ask.find_partition(model, query)
    terms = "" if partition else format_list(ask.list_sufficient_terms(model, query))
    advice = t" Knowing {terms} would fix it." if terms else t""
    yield t"The facts allow no tighter range.{advice}"
    if partition:
        names, value = format_list(partition[0]), partition[1]
        advice = t'add "{names} are mutually exclusive", and the answer is {value}'
        yield t"The probabilities of {names} sum to 1. If it is true, {advice}."
    elif (value := ask.solve_stratified(model, query)) is not None:
        advice = t'If it holds there too, write "given whether h", and the answer is {value}.'
        yield t'Conditional independence "given h" says nothing of where h is false. {advice}'


def explain_inquiry(request: AskRequest, result: ask.Inquiry) -> Iterator[Paragraph]:
    @cache
    def derive_steps(model: Model) -> tuple[derivation.Steps, set[derivation.ConditionalKey]]:
        targets = [query.target for query, other in result.queries if other is model]
        asked = [target for target in targets if isinstance(target, Conditional)]
        return derivation.derive_steps(model, asked), set()

    for ((text, query, _), model), answer in zip(result.queries, result.answers, strict=True):
        if not isinstance(query, Conditional):
            text, lines = f'"{text}"', _explain_relation(query, model)
        elif model.is_enumerated:
            lines = _explain_enumeration(text, query, model, ", ".join(request.draw_names))
        elif answer.value is None:
            yield from _explain_bounds(answer, query, model) if request.queries else ()
            continue
        else:
            (steps, explained), key = derive_steps(model), derivation.get_key(query)
            if key in explained and not request.queries:
                continue
            lines = _explain_linear_system(text, query, model)
            if key in steps:
                used = list(derivation.iter_derivation(key, steps, explained)) or [steps[key]]
                used.sort(key=lambda step: bool(step.dependencies))
                lines = (_explain_deduction(step, model.events) for step in used)
        yield build_section(t"The working for {text}", lines)


def _explain_enumeration(text: str, query: Conditional, model: Model, names: str) -> Iterator[Line]:
    """Count the outcomes in the condition and in the event, or add their probabilities."""
    total, outcome_count = sum(model.weights), sum(map(len, model.blocks))
    is_uniform = len({weight for block in model.blocks for weight in block.values()}) == 1
    adjective = t"equally likely " if is_uniform else t""
    yield t"The sample space of ({names}) has {outcome_count} {adjective}outcomes."
    sizes: list[Cell] = []
    for cells in (query.given, query.intersection):
        outcomes = dict(item for cell in cells for item in model.blocks[cell].items())
        probability = Probability(Fraction(sum(outcomes.values()), total))
        sizes.append(len(outcomes) if is_uniform else t"{probability:decimal}")
        if len(sizes) == 1 and probability.is_certain:
            continue
        items: list[Cell] = []
        for outcome, weight in sorted(islice(outcomes.items(), MAX_TERMS_LISTED), key=repr):
            suffix = t"" if is_uniform else t" {Probability(Fraction(weight, total)):decimal}"
            items.append(t"({', '.join(map(str, outcome))}){suffix}")
        items += ["…"] * (len(outcomes) > len(items))
        listing = document.join_cells(", ", items or ["none"])
        event = model.events.format_event(cells)
        yield t"Outcomes with {event}: {listing}. {t'Count' if is_uniform else t'Sum'}: {sizes[-1]}"
    value = Probability(query.evaluate_at(model.weights) or ZERO)
    yield t"{text} = {sizes[1]} ÷ {sizes[0]} = {value:decimal}"


def _explain_relation(constraints: joint.Constraints, model: Model) -> Iterator[Line]:
    def describe_term(term: Conditional) -> Line:
        bounds = _simplify_bounds(model.compute_bounds(term))
        return t"{model.events.format_probability(term)} = {bounds:decimal}"

    for constraint in constraints:
        if isinstance(constraint, joint.ValueConstraint):
            yield t"Compare {describe_term(constraint.conditional)} with {constraint.value}."
        elif isinstance(constraint, joint.IndependenceConstraint):
            lefts, rights = (frozenset.intersection(*side) for side in constraint[:2])
            triples = (x for x in constraint.iter_triples() if lefts <= x[0] and rights <= x[1])
            for left, right, scope in islice(triples, MAX_TERMS_LISTED):
                terms = [Conditional(cells, scope) for cells in (left & right, left, right)]
                both, first, second = map(describe_term, terms)
                yield t"Compare {both} with the product of {first} and {second}."


def _explain_deduction(step: derivation.Inference, events: EventSpace) -> Line:
    law, result, (formula, _), terms, values, value = step
    sides: list[Cell] = [events.format_probability(result)]
    if step.dependencies:
        names = [events.format_probability(x) if isinstance(x, Conditional) else x for x in terms]
        sides.append(_substitute_formula(formula, names))
    if formula != "{0}":
        numbers = [Probability(x) if x <= 1 else to_int_if_whole(x) for x in values]
        sides.append(_substitute_formula(formula, numbers))
    return t"{Template(law)}: {join_terms('=', sides)} = {result.to_number(value):decimal}"


def _substitute_formula(formula: str, values: Sequence[Cell]) -> Line:
    line = t""
    for text, index, _, _ in Formatter().parse(formula):
        line += Template(text) + (t"{values[int(index)]:decimal}" if index else t"")
    return line


def _explain_linear_system(text: str, query: Conditional, model: Model) -> Iterator[Line]:
    feasible = model.feasible_set
    yield (  # the equations are labels, or Markdown would set it all as one unbreakable formula
        t"The facts must be solved together. Each is an equation in the "
        t"{len(model.events.sample_space)} combinations of the events, whose probabilities add up "
        t"to 1: {'P(X | Y) = v'} says that {'P(X & Y) = v × P(Y)'}."
    )
    is_unique = len(feasible.polytope.rows) == feasible.cell_count
    yield t"The solution:" if is_unique else t"Every solution gives the same answer. One is:"
    yield from _list_example(text, query, model, feasible.find_example())


def _explain_bounds(answer: ask.Answer, query: Conditional, model: Model) -> Iterator[Paragraph]:
    text, bounds = answer.question, answer.bounds or ()
    for side, bound in zip(("low", "high"), bounds, strict=False):
        if bound == INFINITY:
            continue
        constraint = joint.ValueConstraint(query, Fraction(bound))
        if subset := model.feasible_set.add_constraints([constraint]):
            heading = t"{text} is as {side} as {bound} in this distribution, which fits the facts"
            yield build_section(heading, _list_example(text, query, model, subset.find_example()))
        else:
            caveat = t"only as the condition of some fact becomes impossible"
            caveat = t"never reaches it" if model.events.total else caveat
            yield Paragraph([t"{text} comes as close to {bound} as you like, but {caveat}."])


def _list_example(text: str, query: Conditional, model: Model, weights: Weights) -> Iterator[Line]:
    events = model.events
    total = events.total or events.to_marginal(events.sample_space)
    values = {}
    for cell in filter(weights.__getitem__, sorted(events.sample_space)):
        term = total._replace(event=frozenset([cell]))
        values[cell] = t"{term.to_number(term.evaluate_at(weights) or ZERO):decimal}"
        yield t"{events.format_probability(term)} = {values[cell]}"
    if len(values) < len(events.sample_space):
        yield t"Every other combination has 0."

    def format_sum(cells: Cells) -> Line:
        terms = [value for cell, value in values.items() if cell in cells]
        line = join_terms("+", terms or [0])
        return t"({line})" if len(terms) > 1 and query.given != total.given else line

    expression = format_sum(query.intersection)
    if query.given != total.given:
        expression = t"{expression} ÷ {format_sum(query.given)}"
    yield t"{text} = {expression} = {query.to_number(query.evaluate_at(weights) or ZERO):decimal}"
