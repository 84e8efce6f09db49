"""Events as sets of *cells*, the atoms of the sample space, and the constraints on them."""

from collections.abc import Container, Iterator, Mapping, Sequence
from fractions import Fraction
from itertools import chain, product
from typing import Any, NamedTuple

from bayescli.core.joint.simplex import LinearForm
from bayescli.core.probability import Number, Probability
from bayescli.core.urns import to_int_if_whole

Cells = frozenset[int]
Events = Sequence[Cells]
TruthTable = Mapping[str, Sequence[int]]  # the truth of each predicate on the draws, by block


class Conditional(NamedTuple):
    """P(`event` | `given`)."""

    event: Cells
    given: Cells

    @property
    def intersection(self) -> Cells:
        return self.event & self.given

    def evaluate_at(self, weights: Sequence[int]) -> Fraction | None:
        """Return its value in the distribution `weights`, or None if P(`given`) is 0 there."""
        total = sum(weights[cell] for cell in self.given)
        return Fraction(sum(weights[cell] for cell in self.intersection), total) if total else None

    def to_form(self, value: Fraction, cell_count: int) -> LinearForm:
        event, (p, q) = self.intersection, value.as_integer_ratio()
        return [q * (cell in event) - p * (cell in self.given) for cell in range(cell_count)]

    def to_number(self, value: Number) -> Any:
        return Probability(value)


class Count(Conditional):
    """N(`event`). `given` is the *unit cell*, outside the sample space, which weighs one member."""

    @property
    def intersection(self) -> Cells:
        return self.event

    def to_number(self, value: Number) -> Any:
        return to_int_if_whole(value)


Terms = Sequence[Conditional]


class EventSpace:
    """Each *block* of draws, split by the named events in the order of a table, true first."""

    def __init__(self, names: Sequence[str], predicates: TruthTable, has_counts: bool) -> None:
        self.names = names
        cells = range(max(map(len, predicates.values()), default=1) << len(names))
        self.sample_space = frozenset(cells)
        self.cell_count = len(cells) + has_counts
        self.unit = frozenset([len(cells)])
        self.total = Count(self.sample_space, self.unit) if has_counts else None
        self.cells: dict[str, Cells] = {}
        for name, bit in zip(names, reversed(range(len(names))), strict=True):
            self.cells[name] = frozenset(cell for cell in cells if not cell >> bit & 1)
        for text, truths in predicates.items():
            self.cells[text] = frozenset(cell for cell in cells if truths[cell >> len(names)])
        self.definitions: Mapping[str, Cells] = {}
        # A *literal* is an event or its negation. X != 6 and X = 6 are one pair of literals.
        pairs = [(event, self.sample_space - event) for event in self.cells.values()]
        self.literals = list({frozenset(pair): pair for pair in pairs}.values())
        self.labels = {self.sample_space - x: f"not {name}" for name, x in self.cells.items()}
        self.labels |= {event: name for name, event in self.cells.items()}

    def to_marginal(self, cells: Cells) -> Conditional:
        return Conditional(cells, self.sample_space)

    def find_implied_literals(self, cells: Cells) -> list[Cells]:
        return [literal for literal in chain(*self.literals) if cells <= literal]

    def is_conjunction(self, cells: Cells) -> bool:
        """Return whether `cells` is a conjunction of literals, such as `a & not b`."""
        return self.sample_space.intersection(*self.find_implied_literals(cells)) == cells

    def split_conjunctions(self, cells: Cells, within: Cells) -> list[Cells]:
        """Return disjoint conjunctions whose union is `cells` & `within`, by Shannon expansion."""
        if within <= cells or not within & cells:
            return [within] if within <= cells else []
        relevant = (
            pair
            for bit, pair in enumerate(self.literals[: len(self.names)][::-1])
            if any((cell in cells) != (cell ^ 1 << bit in cells) for cell in within)
        )
        splits = ((within & a, within & b) for a, b in chain(relevant, self.literals[::-1]))
        first, second = next(filter(all, splits))
        return self.split_conjunctions(cells, first) + self.split_conjunctions(cells, second)

    def format_event(self, cells: Cells) -> str:
        for name, event in chain(self.cells.items(), self.definitions.items()):
            if event == cells:
                return name
        if not cells or cells == self.sample_space:
            return "anything" if cells else "nothing"
        if self.is_conjunction(cells):
            literals = self.find_implied_literals(cells)
            for literal in sorted(literals, key=len, reverse=True):
                if self.sample_space.intersection(*{*literals} - {literal}) == cells:
                    literals.remove(literal)  # such as X != 2 beside X = 1
            return " & ".join(self.labels[literal] for literal in literals)
        if self.is_conjunction(self.sample_space - cells):
            return " or ".join(self.labels[x] for x in chain(*self.literals) if x <= cells)
        terms = map(self.format_event, self.split_conjunctions(cells, self.sample_space))
        return " or ".join(f"({term})" if " & " in term else term for term in terms)

    def format_probability(self, conditional: Conditional) -> str:
        event, given = self.format_event(conditional.event), conditional.given
        if isinstance(conditional, Count):
            return "N" if conditional == self.total else f"N({event})"
        condition = "" if given == self.sample_space else f" | {self.format_event(given)}"
        return f"P({event}{condition})"


def build_indicator(cells: Container[int], cell_count: int, coefficient: int = 1) -> LinearForm:
    return tuple(coefficient * (cell in cells) for cell in range(cell_count))


class Proportion(NamedTuple):
    """The constraint a : b = c : d on sums of cells. It is linear once one ratio in it is known."""

    forms: Sequence[LinearForm]  # a, b, c and d
    terms: Terms  # any one of which would make it linear


class ValueConstraint(NamedTuple):
    """P(X | Y) = v, which is linear: P(X and Y) - v P(Y) = 0."""

    conditional: Conditional
    value: Fraction

    @property
    def conditions(self) -> Events:
        return [self.conditional.given]


class SumConstraint(NamedTuple):
    """The sum of `factors` × `terms` is `total`."""

    factors: Sequence[Fraction]
    terms: Terms
    total: Fraction

    @property
    def conditions(self) -> Events:
        return [term.given for term in self.terms]

    def to_proportion(self, cell_count: int) -> Proportion | None:
        """Return it as a proportion, if it is P(a | b) = k × P(c | d)."""
        if self.total or len(self.terms) != 2 or self.factors[0] * self.factors[1] > 0:
            return None
        (left, right), factor = self.terms, -self.factors[1] / self.factors[0]
        if factor != 1 or isinstance(left, Count):
            a = build_indicator(left.intersection, cell_count, factor.denominator)
            c = build_indicator(right.intersection, cell_count, factor.numerator)
            b, d = (build_indicator(term.given, cell_count) for term in self.terms)
            return Proportion((a, b, c, d), self.terms)
        inner, outer = sorted(self.terms, key=lambda conditional: len(conditional.given))
        if inner.given < outer.given and inner.intersection == outer.intersection & inner.given:
            outer = Conditional(outer.event, outer.given - inner.given)  # P(a | b) = P(a)
        return _equate_odds((inner, outer), cell_count, self.terms)


class IndependenceConstraint(NamedTuple):
    """Conditional independence of `left_events` and `right_events`, in every combination."""

    left_events: Events
    right_events: Events
    given: Events  # the condition is their conjunction,
    stratifiers: Events  # and any combination of these events and their negations
    sample_space: Cells

    @property
    def conditions(self) -> Events:
        return [self.sample_space.intersection(*self.given)]

    def iter_triples(self) -> Iterator[tuple[Cells, Cells, Cells]]:
        """Yield (event, event, condition) for each pairwise independence that this implies."""
        lefts = _list_assignments(self.left_events, self.sample_space, is_partial=True)
        rights = _list_assignments(self.right_events, self.sample_space, is_partial=True)
        return product(lefts, rights, _list_assignments(self.stratifiers, self.conditions[0]))

    def iter_proportions(self, cell_count: int) -> Iterator[Proportion]:
        # Complete assignments suffice. Single events are added as they are more often known.
        sides = self.left_events, self.right_events
        lefts, rights = ([*x, *_list_assignments(x, self.sample_space)[:-1]] for x in sides)
        strata = _list_assignments(self.stratifiers, self.conditions[0])
        for condition, left, right in product(strata, dict.fromkeys(lefts), dict.fromkeys(rights)):
            halves = (Conditional(left, condition & right), Conditional(left, condition - right))
            terms = [Conditional(left, condition), Conditional(right, condition)]
            yield _equate_odds(halves, cell_count, terms)


Constraint = ValueConstraint | SumConstraint | IndependenceConstraint
Constraints = Sequence[Constraint]


def _equate_odds(pair: Terms, cell_count: int, sufficient_terms: Terms) -> Proportion:
    cell_sets = (cells for term in pair for cells in (term.intersection, term.given - term.event))
    return Proportion([build_indicator(cells, cell_count) for cells in cell_sets], sufficient_terms)


def _list_assignments(events: Events, scope: Cells, is_partial: bool = False) -> Events:
    """Return the truth assignments of `events` in `scope`. If `is_partial`, some may be unset."""
    assignments = [scope]
    for event in events:
        split = [part for cells in assignments for part in (cells & event, cells - event) if part]
        assignments = list(dict.fromkeys(assignments + split if is_partial else split))
    return assignments[1:] if is_partial else assignments
