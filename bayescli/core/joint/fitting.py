"""Bounds on any probability given a set of facts, and diagnostics of those facts.

Linear constraints define a polytope of joint distributions, and a conditional probability attains
its extrema at vertices. A nonlinear constraint is added once the others make it linear.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
from functools import cached_property
from itertools import combinations, islice, product
from math import gcd, lcm
from typing import Any

from bayescli.core.joint import events
from bayescli.core.joint.events import Cells, Conditional, Proportion, build_indicator
from bayescli.core.joint.simplex import LinearForm, Polytope, Weights, combine_forms, evaluate_form
from bayescli.core.probability import ZERO, Bounds, Probability
from bayescli.core.urns import Blocks
from bayescli.errors import BayesError, format_list, quote_value

MAX_RAYS = 60
SEARCH_BUDGET = 64_000  # divided by cell_count², the subsets of facts tried for a small conflict
Ratio = tuple[LinearForm, LinearForm]
Facts = Mapping[str, events.Constraints]  # by the text of each statement
Nonlinear = tuple[events.Constraint, Proportion | events.SumConstraint]  # a source, and one part


class FeasibleSet:
    """The nonempty set of joint distributions that satisfy some equations."""

    def __init__(self, polytope: Polytope, conditions: Iterable[Cells]) -> None:
        self.cell_count = polytope.cell_count
        self.conditions = set(conditions)
        self.unused_constraints: Sequence[Nonlinear] = ()
        self.visited: dict[Weights, Polytope] = {}  # the tableau of each visited vertex
        self.vertices = [polytope.get_vertex()]  # enough to give each possible cell a weight
        self.interior_point = self.vertices[0]  # their sum
        while zero_cells := frozenset(range(self.cell_count)) - _get_support(self.interior_point):
            vertex = polytope.maximize(build_indicator(zero_cells, self.cell_count)).get_vertex()
            if not any(vertex[cell] for cell in zero_cells):
                break
            self.vertices.append(vertex)
            self.interior_point = combine_forms(self.interior_point, 1, vertex, 1)
        self.impossible_cells = zero_cells
        # Add these as equations, so that every determined value follows from the equations.
        for form in (build_indicator({cell}, self.cell_count) for cell in zero_cells):
            polytope = polytope.restrict_to_zero(form) or polytope
        self.polytope = polytope

    def is_admissible(self, weights: Weights) -> bool:
        """Return whether each condition is possible in `weights`: P(X | Y) implies P(Y) > 0."""
        return all(any(weights[cell] for cell in cells) for cells in self.conditions)

    def add_equations(self, forms: Iterable[LinearForm], *conditions: Cells) -> FeasibleSet | None:
        """Return the subset where `forms` are 0 and `conditions` are possible, or None if empty."""
        polytope = self.polytope
        for form in forms:
            if not (restricted := polytope.restrict_to_zero(form)):
                return None
            polytope = restricted
        subset = FeasibleSet(polytope, [*self.conditions, *conditions])
        return subset if subset.is_admissible(subset.interior_point) else None

    def add_constraints(self, constraints: events.Constraints) -> FeasibleSet | None:
        """Like `add_equations`. What never becomes linear is left in `unused_constraints`."""
        linear, pending = list[LinearForm](), list[Nonlinear]()
        for constraint in constraints:
            if isinstance(constraint, events.ValueConstraint):
                linear.append(constraint.conditional.to_form(constraint.value, self.cell_count))
            elif isinstance(constraint, events.SumConstraint):
                pending += [(constraint, constraint.to_proportion(self.cell_count) or constraint)]
            else:
                pending += product([constraint], constraint.iter_proportions(self.cell_count))
        subset = self.add_equations(linear, *(x for item in constraints for x in item.conditions))
        while subset and pending:
            forms = [subset._linearize_constraint(item) for _, item in pending]
            pending = [item for item, form in zip(pending, forms, strict=True) if form is None]
            if not any(forms):
                subset.unused_constraints = pending
                break
            subset = subset.add_equations(filter(None, forms))
        return subset

    def is_determined(self, term: Conditional) -> bool:
        value = term.evaluate_at(self.interior_point)
        return value is None or self.polytope.is_always_zero(term.to_form(value, self.cell_count))

    def compute_bounds(self, conditional: Conditional) -> Bounds[Probability] | None:
        """Return the tightest bounds on `conditional`, or None if its condition is impossible."""
        if (value := conditional.evaluate_at(self.interior_point)) is None:
            return None
        if self.is_determined(conditional):
            return Bounds(Probability(value), Probability(value))
        return Bounds(*(Probability(self._find_extremum(conditional, value, x)) for x in (-1, 1)))

    def _find_extremum(self, conditional: Conditional, value: Fraction, sign: int) -> Fraction:
        """Return the maximum (`sign` 1) or minimum (-1) from `value`, by Dinkelbach's method."""
        polytope = self.polytope
        for vertex, visited in self.visited.items():  # warm start from the best vertex
            candidate = conditional.evaluate_at(vertex)
            if candidate is not None and sign * candidate > sign * value:
                polytope, value = visited, candidate
        while True:
            objective = [sign * term for term in conditional.to_form(value, self.cell_count)]
            polytope = polytope.maximize(objective)  # starts at the previous vertex
            self.visited[vertex := polytope.get_vertex()] = polytope
            next_value = conditional.evaluate_at(vertex)
            if next_value is None or next_value == value:
                return value
            value = next_value

    def find_example(self) -> Weights:
        """Return an admissible distribution, as a mixture of as few `vertices` as needed."""
        weights = self.vertices[0]
        for vertex in self.vertices[1:]:
            if not self.is_admissible(weights):
                weights = combine_forms(weights, sum(vertex), vertex, sum(weights))
        return weights

    def _linearize_sum(self, constraint: events.SumConstraint) -> LinearForm | None:
        """Return a linear form, if the conditions of the unknown terms are in a fixed ratio."""
        coefficients, terms, remainder = constraint
        unknown = [term for term in terms if not self.is_determined(term)]
        reference = build_indicator((unknown or terms)[0].given, self.cell_count)
        form = [Fraction(0)] * self.cell_count
        for coefficient, term in zip(coefficients, terms, strict=True):
            given = build_indicator(term.given, self.cell_count)
            if term not in unknown:
                remainder -= coefficient * (term.evaluate_at(self.interior_point) or 0)
            elif ratio := self._find_fixed_ratio(reference, given):
                for cell in term.intersection:
                    form[cell] += coefficient * ratio[0] / ratio[1]
            else:
                return None
        form = [item - remainder * weight for item, weight in zip(form, reference, strict=True)]
        scale = lcm(*(item.denominator for item in form))
        return [int(item * scale) for item in form]

    def _linearize_constraint(self, item: Proportion | events.SumConstraint) -> LinearForm | None:
        """Return the linear form of `item`. A proportion has one if a ratio in it is fixed."""
        if not isinstance(item, Proportion):
            return self._linearize_sum(item)
        a, b, c, d = item.forms
        for first, second in (((a, b), (c, d)), ((a, c), (b, d))):
            left, right = (combine_forms(x, 1, y, 1) for x, y in zip(first, second, strict=True))
            for known, other in (((left, right), first), (first, second), (second, first)):
                if (ratio := self._find_fixed_ratio(*known)) and self._is_binding(known, other):
                    return combine_forms(other[0], ratio[1], other[1], -ratio[0])
        return None

    def _find_fixed_ratio(self, left: LinearForm, right: LinearForm) -> Sequence[int]:
        """Return `left` : `right` in lowest terms, or () if it can vary."""
        sums = [evaluate_form(form, self.interior_point) for form in (left, right)]
        first, second = (term // (gcd(*sums) or 1) for term in sums)
        is_fixed = self.polytope.is_always_zero(combine_forms(left, second, right, -first))
        return (first, second) if is_fixed else ()

    def _is_binding(self, known: Ratio, other: Ratio) -> bool:
        """Return whether the `known` ratio fixes `other`. At 0 : 0, `other` must be 0 : 0 too."""
        cells = _get_support(*known) | self.impossible_cells
        if _get_support(*other) <= cells or any(given <= cells for given in self.conditions):
            return True
        return not self.add_equations([build_indicator(cells, self.cell_count)])


def _get_support(*forms: LinearForm) -> Cells:
    return frozenset(cell for form in forms for cell, coefficient in enumerate(form) if coefficient)


def _find_minimal_conflict(facts: Facts, simplex: FeasibleSet) -> Sequence[str]:
    """Return an irreducible inconsistent subset of `facts`, by a deletion filter."""

    def is_inconsistent(subset: Sequence[str]) -> bool:
        return not simplex.add_constraints([item for text in subset for item in facts[text]])

    conflict = list(facts)
    for stride in (16, 4, 1):  # most facts are redundant, so delete in batches first
        for index in reversed(range(0, len(conflict), stride)):
            if is_inconsistent(remaining := conflict[:index] + conflict[index + stride :]):
                conflict = remaining
    subsets = (subset for count in range(1, len(conflict)) for subset in combinations(facts, count))
    candidates = islice(subsets, SEARCH_BUDGET // simplex.cell_count**2)
    return next(filter(is_inconsistent, candidates), conflict)


def check_relation(feasible: FeasibleSet, constraints: events.Constraints) -> bool | None:
    """Return True if `constraints` always hold, False if they never do, and None otherwise."""
    if not (restricted := feasible.add_constraints(constraints)):
        return False
    pending = [item for _, item in restricted.unused_constraints if isinstance(item, Proportion)]
    # A constraint that always holds is linear, and leaves the dimension as it was.
    if not pending and len(restricted.polytope.rows) == len(feasible.polytope.rows):
        return True
    return None if all(_is_satisfiable(restricted, item.forms) for item in pending) else False


def _is_satisfiable(feasible: FeasibleSet, forms: Sequence[LinearForm]) -> bool:
    """Return whether the covariance of the 2×2 table `forms` can be 0.

    It is a saddle function, so its extrema lie on the edges of the set of feasible tables.
    """
    visited = [tuple(evaluate_form(form, vertex) for form in forms) for vertex in feasible.visited]
    if _has_sign_change(visited):  # the vertices of earlier searches usually decide it
        return True
    all_cells = frozenset(range(feasible.cell_count))
    shares = (Conditional(_get_support(form), all_cells) for form in forms)
    a, b, c, d = filter(None, map(feasible.compute_bounds, shares))
    if a.low * d.low > b.high * c.high or a.high * d.high < b.low * c.low:
        return False
    for vertices in _project_polytope(feasible.polytope, forms):
        if _has_sign_change(points := [*vertices, *_iter_edge_points(vertices)]):
            return True
    roots = [point for point in points if not _compute_covariance(point, point)]
    roots += [combine_forms(first, 1, second, 1) for first, second in combinations(roots, 2)]
    total = build_indicator(_get_support(*forms), feasible.cell_count)
    for root in (point for point in roots if not _compute_covariance(point, point)):
        pairs = zip(forms, root, strict=True)
        equations = [combine_forms(form, sum(root) or 1, total, -entry) for form, entry in pairs]
        if feasible.add_equations(equations):
            return True
    return False


def _project_polytope(polytope: Polytope, forms: Sequence[LinearForm]) -> Iterator[list[Weights]]:
    """Yield the extreme rays found so far of the image under four `forms`, after each round."""
    axes = [build_indicator({index}, 4) for index in range(4)]
    points: list[Weights] = []
    visited: set[LinearForm] = set()
    while facets := {
        normal
        for a, b, c in combinations([*points, *axes], 3)
        for normal in _compute_normals(a, b, c)
        if normal not in visited and all(evaluate_form(normal, point) <= 0 for point in points)
    }:
        visited |= facets
        for normal in facets:
            objective = [evaluate_form(normal, column) for column in zip(*forms, strict=True)]
            vertex = polytope.maximize(objective).get_vertex()
            point = tuple(evaluate_form(form, vertex) for form in forms)
            if point not in points and (evaluate_form(normal, point) > 0 or not points):
                points.append(point)
        yield points
        if len(points) > MAX_RAYS:  # each round takes time in its cube
            raise BayesError("the facts leave too much open to decide independence", "Give more.")


def _compute_normals(*rows: LinearForm) -> Iterator[LinearForm]:
    """Yield both normals, in lowest terms, of the hyperplane through three `rows` in 4-space."""
    minors = []
    for column in range(4):
        a, b, c = ([*row[:column], *row[column + 1 :]] for row in rows)
        minor = sum(a[i] * (b[i - 2] * c[i - 1] - b[i - 1] * c[i - 2]) for i in range(3))
        minors.append(-minor if column % 2 else minor)
    for divisor in filter(None, (gcd(*minors), -gcd(*minors))):
        yield tuple(minor // divisor for minor in minors)


def _compute_covariance(first: Weights, second: Weights) -> int:
    """Return 2(ad - bc) for the 2×2 table, as a symmetric bilinear form."""
    return first[0] * second[3] + first[3] * second[0] - first[1] * second[2] - first[2] * second[1]


def _has_sign_change(tables: Sequence[Weights]) -> bool:
    covariances = [0, *map(_compute_covariance, tables, tables, strict=True)]
    return min(covariances) < 0 < max(covariances)


def _iter_edge_points(vertices: Sequence[Weights]) -> Iterator[Weights]:
    """Yield an interior point and the covariance's stationary point between each two vertices."""
    for first, second in combinations(vertices, 2):
        yield combine_forms(first, 1, second, 1)
        cross = _compute_covariance(first, second)
        first_weight = _compute_covariance(second, second) * sum(first) - cross * sum(second)
        second_weight = _compute_covariance(first, first) * sum(second) - cross * sum(first)
        if first_weight * second_weight > 0:
            yield combine_forms(first, abs(first_weight), second, abs(second_weight))


class Model:
    """The `facts` about `events`, and the `blocks` of draws. If `facts` is None, it enumerates."""

    def __init__(self, space: events.EventSpace, facts: Facts | None, blocks: Blocks) -> None:
        self.events, self.blocks = space, list(blocks.values())
        size = 1 << len(space.names)
        self.weights = [weight for block in self.blocks for weight in [sum(block.values())] * size]
        self.is_enumerated, self.facts = facts is None, facts or {}
        if facts is not None and len(blocks) > 1:
            parts = (frozenset(range(i * size, (i + 1) * size)) for i in range(len(blocks)))
            predicates = islice(space.cells.values(), len(space.names), None)
            terms = map(space.to_marginal, dict.fromkeys([*predicates, *parts]))
            shares = [events.ValueConstraint(x, x.evaluate_at(self.weights) or ZERO) for x in terms]
            self.facts = {"the draws": shares, **facts}
        self.constraints = [item for items in self.facts.values() for item in items]

    @cached_property
    def feasible_set(self) -> FeasibleSet:
        """The distributions that fit the facts, which must be consistent and usable."""
        cell_count = self.events.cell_count
        simplex = FeasibleSet(Polytope({0: [1] * (cell_count + 1)}, cell_count), ())  # sums to 1
        if not (feasible := simplex.add_constraints(self.constraints)):
            texts = _find_minimal_conflict(self.facts, simplex)
            problem = f"these facts contradict each other: {format_list(texts)}"
            fix = "Correct or drop one. A fact P(X | Y) also says that Y can happen."
            if len(texts) == 1:
                problem, fix = f"the fact {texts[0]} contradicts itself", "Check its value."
            raise BayesError(problem, fix)
        for source, part in feasible.unused_constraints:
            text = next(quote_value(text, 200) for text in self.facts if source in self.facts[text])
            terms = format_list(map(self.events.format_probability, part.terms), "or")
            reason = "it multiplies probabilities that the other facts leave open"
            problem = f"the fact {text} cannot be used: {reason}"
            raise BayesError(problem, f"It would help to give {terms}.")
        return feasible

    def compute_bounds(self, term: Conditional) -> Bounds[Any] | None:
        """Return the tightest bounds on `term`, or None if its condition is impossible."""
        if self.is_enumerated:
            value = term.evaluate_at(self.weights)
            return None if value is None else Bounds(Probability(value), Probability(value))
        if not isinstance(term, events.Count):
            return self.feasible_set.compute_bounds(term)
        # A count may be unbounded, so it is the odds of its event against the unit cell.
        shares = self.feasible_set.compute_bounds(Conditional(term.event, term.event | term.given))
        return shares and Bounds(*(term.to_number(share.odds) for share in shares))
