"""The shortest derivation of an answer from the facts, by the textbook rules of probability."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from functools import lru_cache
from heapq import heappop, heappush
from itertools import permutations, product
from operator import mul, truediv
from typing import NamedTuple

from bayescli.core.joint import events as joint
from bayescli.core.joint.events import Cells, Conditional, Count, EventSpace, Terms
from bayescli.core.joint.fitting import Model
from bayescli.core.probability import ONE, ZERO

Factors = Sequence[Fraction | int]
ConditionalKey = tuple[Cells, Cells]  # equal for P(a | b) and P(a & b | b)
Formula = tuple[str, Callable[..., Fraction]]  # a format string, and the function that evaluates it
IDENTITY: Formula = "{0}", lambda a: a
PRODUCT: Formula = "{0} × {1}", mul
QUOTIENT: Formula = "{0} ÷ {1}", truediv
MIXTURE_WEIGHT: Formula = "({0} − {2}) ÷ ({1} − {2})", lambda a, b, c: (a - c) / (b - c)


@lru_cache
def _build_sum_formula(*factors: Fraction | int) -> Formula:
    text = ""
    for index, factor in enumerate(factors):
        multiplier = "" if abs(factor) == 1 else f"{abs(factor)} × "
        text += f" {'−' if factor < 0 else '+'} {multiplier}{{{index}}}"
    return text.removeprefix(" +").strip(), lambda *x: sum(map(mul, factors, x, strict=True), ZERO)


class Inference(NamedTuple):
    """A rule that computes the probability `result` from `terms`, by the named `law`."""

    law: str
    result: Conditional
    formula: Formula
    terms: Sequence[Conditional | Fraction]
    values: Sequence[Fraction] = ()  # of `terms`, once they are derived
    value: Fraction = ZERO  # of `result`

    @property
    def dependencies(self) -> Terms:
        return [term for term in self.terms if isinstance(term, Conditional)]

    def is_sound(self, impossible: Cells) -> bool:
        """Return whether it is valid: a term with an impossible condition may only be a factor."""
        is_product = self.law == "Product rule" and self.formula is PRODUCT
        return is_product or not any(term.given <= impossible for term in self.dependencies)


Inferences = Iterator[Inference]
Steps = dict[ConditionalKey, Inference]


@lru_cache(maxsize=10_000)
def get_key(conditional: Conditional) -> ConditionalKey:
    return conditional.intersection, conditional.given


def derive_steps(model: Model, asked: Terms) -> Steps:
    """Return the shortest derivation of each probability in `asked` that the rules can reach."""
    impossible = model.feasible_set.impossible_cells
    targets = set(map(get_key, asked))
    # Every rule also holds conditionally, which helps if P(condition) is unknown.
    for conditions in ([], [conditional.given for conditional in asked[:3]]):
        scopes = list(dict.fromkeys([model.events.sample_space, *conditions]))
        rules = _generate_rules(model, asked, scopes)
        steps = _search_derivations([rule for rule in rules if rule.is_sound(impossible)], targets)
        if targets <= steps.keys():
            break
    return steps


def _search_derivations(rules: Sequence[Inference], targets: set[ConditionalKey]) -> Steps:
    dependencies = [set(map(get_key, rule.dependencies)) for rule in rules]
    dependents = defaultdict(list)
    for index, keys in enumerate(dependencies):
        for key in keys:
            dependents[key].append(index)
    heap = [(0, index) for index, keys in enumerate(dependencies) if not keys]
    steps: Steps = {}
    lengths: dict[ConditionalKey, int] = {}
    while heap and not targets <= steps.keys():
        length, index = heappop(heap)
        rule = rules[index]
        if (result := get_key(rule.result)) in steps:
            continue
        values = [steps[get_key(x)].value if isinstance(x, Conditional) else x for x in rule.terms]
        _, evaluate = rule.formula
        try:
            steps[result] = rule._replace(values=values, value=evaluate(*values))
        except ZeroDivisionError:
            continue
        lengths[result] = length
        for dependent in dependents[result]:
            if dependencies[dependent] <= lengths.keys():
                cost = 1 + sum(lengths[key] for key in dependencies[dependent])
                heappush(heap, (cost, dependent))
    return steps


def iter_derivation(key: ConditionalKey, steps: Steps, visited: set[ConditionalKey]) -> Inferences:
    """Yield the steps in topological order, skipping those in `visited` and adding to it."""
    if key not in visited:
        visited.add(key)
        for term in steps[key].dependencies:
            yield from iter_derivation(get_key(term), steps, visited)
        yield steps[key]


def _generate_rules(model: Model, asked: Terms, scopes: list[Cells]) -> Inferences:
    """Yield the candidate rules. Of two equally short derivations, the earlier one is chosen."""
    events, sample_space = model.events, model.events.sample_space
    stated, independent = list(asked), list[Inference]()
    for constraint in model.constraints:
        match constraint:
            case joint.ValueConstraint(conditional, value):
                yield Inference("Given", conditional, IDENTITY, [value])
                stated.append(conditional)
            case joint.SumConstraint(factors, terms, total):
                yield from _solve_sum("Given", terms, factors, total)
                stated += terms
            case _:
                independent += _generate_independence_rules(constraint)
    yield from independent
    shares = (events.to_marginal(x.event) if isinstance(x, Count) else x for x in stated)
    stated = list(dict.fromkeys(shares))
    for term in stated if events.total else ():
        counts = (Count(cells, events.unit) for cells in get_key(term))
        yield from _solve_product(["Relative frequency"] * 2, *counts, term)
    yield from _generate_total_rules(stated, events, model.feasible_set.impossible_cells)
    used = [*stated, *(rule.result for rule in independent if rule.formula is IDENTITY)]
    negations = {term: Conditional(sample_space - term.event, term.given) for term in used}
    for conditional, negation in negations.items():
        yield from _solve_complement([negation, conditional])
    yield from _generate_mixture_rules(stated, sample_space)
    for scope in scopes:
        for term in dict.fromkeys([*negations, *negations.values()]):
            if term.given < scope:
                part, whole = (_condition_event(x, scope, events) for x in get_key(term))
                laws = ["Product rule", "Conditional probability"]
                yield from _solve_product(laws, part, whole, term)
        yield from _generate_addition_rules([x for x in stated if x.given <= scope], scope, events)
        yield from _generate_partition_rules(scope, events)


def _solve_sum(law: str, terms: Terms, factors: Factors, total: Fraction = ZERO) -> Inferences:
    """Yield the equation, sum of `factors` × `terms` = `total`, solved for each term."""
    for index, (result, factor) in enumerate(zip(terms, factors, strict=True)):
        scale = factor if abs(factor) == 1 else ONE / factor
        addends: list[tuple[Fraction | int, Conditional | Fraction]]
        addends = [(-factors[i] * scale, term) for i, term in enumerate(terms) if i != index]
        addends += [(1 if total * scale > 0 else -1, abs(total * scale))] if total else []
        multipliers, operands = zip(*sorted(addends, key=lambda item: item[0] < 0), strict=True)
        yield Inference(law, result, _build_sum_formula(*multipliers), operands)


def _solve_complement(parts: Terms) -> Inferences:
    return _solve_sum("Complement", parts, [1] * len(parts), ONE)


def _solve_partition(law: str, whole: Conditional, parts: Terms) -> Inferences:
    return _solve_sum(law, [*parts, whole], [1] * len(parts) + [-1])


def _solve_product(laws: Sequence[str], *terms: Conditional) -> Inferences:
    """Yield part = whole × share, solved for each of `terms`. The second law gives the share."""
    part, whole, share = terms
    yield Inference(laws[0], part, PRODUCT, [whole, share])
    yield Inference(laws[1], share, QUOTIENT, [part, whole])
    yield Inference(laws[0], whole, QUOTIENT, [part, share])


def _generate_total_rules(stated: Terms, events: EventSpace, impossible: Cells) -> Inferences:
    """Yield the law of total probability for each partition among the stated conditions."""
    possible = events.sample_space - impossible
    for event in dict.fromkeys(term.event for term in stated):
        partition = [given for other, given in stated if other == event and not possible <= given]
        covered = sorted(cell for cells in partition for cell in cells & possible)
        # An event and its complement have other rules.
        if covered == sorted(possible) and (impossible or len(partition) > 2):
            yield from _solve_complement(list(map(events.to_marginal, partition)))
            joints = [events.to_marginal(cells & event) for cells in partition]
            yield from _solve_partition("Total probability", events.to_marginal(event), joints)


def _generate_independence_rules(constraint: joint.IndependenceConstraint) -> Inferences:
    for left, right, scope in constraint.iter_triples():
        both, *marginals = (Conditional(cells, scope) for cells in (left & right, left, right))
        yield from _solve_product(["Independence"] * 2, both, *marginals)
        for first, second in permutations(marginals):
            if second.intersection:
                for a, b in permutations([Conditional(first.event, second.intersection), first]):
                    yield Inference("Independence", a, IDENTITY, [b])


def _generate_mixture_rules(stated: Terms, sample_space: Cells) -> Inferences:
    """Yield the rules that solve the law of total probability for P(y)."""
    candidates = [*stated, *(Conditional(sample_space - event, given) for event, given in stated)]
    for first, second in product(stated, candidates):
        if first.event == second.event and not first.given & second.given:
            mixture = Conditional(first.event, first.given | second.given)
            weight = Conditional(first.given, mixture.given)
            yield Inference("Total probability", weight, MIXTURE_WEIGHT, [mixture, first, second])


def _generate_addition_rules(stated: Terms, scope: Cells, events: EventSpace) -> Inferences:
    """Yield the rules that express each disjunction in `stated` by conjunctions."""
    for cells in dict.fromkeys(event for term in stated for event in (*term, term.intersection)):
        if events.is_conjunction(cells) or not cells:
            continue
        union, negation = Conditional(cells, scope), Conditional(events.sample_space - cells, scope)
        literals = [event for pair in events.literals for event in pair if event <= cells]
        if len(literals) == 2 and literals[0] | literals[1] == cells:
            first, second = (Conditional(event, scope) for event in literals)
            both = Conditional(first.event & second.event, scope)
            yield from _solve_sum("Addition rule", [union, both, first, second], [1, 1, -1, -1])
        yield from _solve_complement([union, negation])
        parts = events.split_conjunctions(cells, events.sample_space)
        yield from _solve_partition("Addition rule", union, [Conditional(x, scope) for x in parts])


def _generate_partition_rules(scope: Cells, events: EventSpace) -> Inferences:
    """Yield the rules that partition each conjunction by one more event."""
    conjunctions = [events.sample_space]
    literals = events.literals[:6]  # draws may add more, and each triples the conjunctions
    for pair in literals:
        conjunctions += [cells & literal for cells in conjunctions for literal in pair]
    for cells, pair in product(dict.fromkeys(conjunctions), literals):
        parts = [Conditional(cells & literal, scope) for literal in pair]
        if all(part.intersection for part in parts):
            yield from _solve_complement(parts) if scope <= cells else ()
            yield from _solve_partition("Total probability", Conditional(cells, scope), parts)


def _condition_event(cells: Cells, scope: Cells, events: EventSpace) -> Conditional:
    """Return P(`cells` | `scope`), without the literals that `scope` implies."""
    literals = [literal for literal in events.find_implied_literals(cells) if not scope <= literal]
    reduced = events.sample_space.intersection(*literals)
    return Conditional(reduced if reduced & scope == cells else cells, scope)
