"""The simplex method in integer arithmetic, on distributions that satisfy linear equations."""

from collections.abc import Mapping, Sequence
from functools import partial
from math import gcd, hypot, inf, lcm, log
from typing import NamedTuple

LinearForm = Sequence[int]  # a coefficient for each cell
Weights = tuple[int, ...]  # a distribution, up to scale
Equation = Sequence[int]  # a form, followed by its right-hand side


class Polytope(NamedTuple):
    """A simplex tableau: `rows` maps each basic cell to its equation. Other cells are *free*.

    Setting the free cells to 0 gives a vertex, since no right-hand side is negative.
    """

    rows: Mapping[int, Equation]
    cell_count: int

    def get_vertex(self) -> Weights:
        scale = lcm(*(row[cell] for cell, row in self.rows.items() if row[-1]))
        weights = {cell: row[-1] * scale // row[cell] for cell, row in self.rows.items()}
        return tuple(weights.get(cell, 0) for cell in range(self.cell_count))

    def is_always_zero(self, form: LinearForm) -> bool:
        """Return whether the equations alone imply that `form` is 0."""
        return not any(self._reduce_form(form))

    def maximize(self, form: LinearForm) -> Polytope:
        """Return the same polytope, pivoted to a vertex that maximizes `form`."""
        polytope, objective = self, self._reduce_form(form)
        while step := polytope._select_pivot(objective):
            polytope, objective = polytope._pivot_on(*step), _eliminate_cell(objective, *step)
        return polytope

    def restrict_to_zero(self, form: LinearForm) -> Polytope | None:
        """Return the subset on which `form` is 0, or None if it is empty."""
        polytope, objective = self, self._reduce_form(form)
        if objective[-1] < 0:
            objective = [-term for term in objective]
        while objective[-1]:  # pivot until an edge crosses 0
            if not (step := polytope._select_pivot(objective)):
                return None
            entering, pivot_row = step
            if objective[-1] * pivot_row[entering] <= pivot_row[-1] * objective[entering]:
                return polytope._pivot_on(entering, objective)
            polytope, objective = polytope._pivot_on(*step), _eliminate_cell(objective, *step)
        for cell in reversed(range(self.cell_count)):
            if objective[cell]:
                row = objective if objective[cell] > 0 else [-term for term in objective]
                return polytope._pivot_on(cell, row)
        return polytope

    def is_determined_by(self, forms: Sequence[LinearForm], known: Sequence[LinearForm]) -> bool:
        """Return whether the equations and the values of `known` would determine `forms`."""
        rows = [self._reduce_form(form)[:-1] for form in (*known, *forms)]
        for _ in known:
            pivot, *rows = rows
            if cells := [cell for cell, term in enumerate(pivot) if term]:
                rows = [_eliminate_cell(row, cells[0], pivot) for row in rows]
        return not any(map(any, rows))

    def _reduce_form(self, form: LinearForm) -> Equation:
        """Return the equation `form` = 0, with the basic cells eliminated."""
        objective: Equation = [*form, 0]
        for cell, row in self.rows.items():
            objective = _eliminate_cell(objective, cell, row)
        return objective

    def _select_pivot(self, objective: Equation) -> tuple[int, Equation] | None:
        """Return the entering cell and pivot row that raise `objective`, or None at the optimum.

        The steepest-edge rule takes far fewer pivots. At a degenerate pivot, Bland's rule prevents
        cycling.
        """
        if not (candidates := [cell for cell in range(self.cell_count) if objective[cell] > 0]):
            return None
        steepest = max(candidates, key=partial(self._compute_log_slope, objective))
        for entering in (steepest, candidates[0]):
            pivot, *others = (row for _, row in sorted(self.rows.items()) if row[entering] > 0)
            for row in others:  # the minimum ratio test
                if row[-1] * pivot[entering] < pivot[-1] * row[entering]:
                    pivot = row
            if pivot[-1]:
                break
        return entering, pivot

    def _compute_log_slope(self, objective: Equation, free_cell: int) -> float:
        """Return the approximate log of the gain in `objective` per unit of `free_cell`'s edge."""
        try:
            length = hypot(1, *(row[free_cell] / row[cell] for cell, row in self.rows.items()))
        except OverflowError:
            return -inf
        return log(objective[free_cell]) - log(length)

    def _pivot_on(self, entering: int, pivot: Equation) -> Polytope:
        """Make `entering` the basic cell of `pivot`, which is a new equation or one of `rows`."""
        remaining = ((cell, row) for cell, row in self.rows.items() if row is not pivot)
        rows = {cell: _eliminate_cell(row, entering, pivot) for cell, row in remaining}
        return Polytope({**rows, entering: pivot}, self.cell_count)


def evaluate_form(form: LinearForm, weights: Sequence[int]) -> int:
    return sum(term * weight for term, weight in zip(form, weights, strict=False) if term)


def combine_forms(x: LinearForm, x_scale: int, y: LinearForm, y_scale: int) -> tuple[int, ...]:
    return tuple([a * x_scale + b * y_scale for a, b in zip(x, y, strict=True)])


def _eliminate_cell(row: Equation, cell: int, pivot: Equation) -> Equation:
    """Return `row` with `cell` eliminated by a multiple of `pivot`, in lowest terms."""
    if not row[cell]:
        return row
    divisor = gcd(row[cell], pivot[cell])
    scale, multiple = pivot[cell] // divisor, row[cell] // divisor
    reduced = [a * scale - b * multiple if a or b else 0 for a, b in zip(row, pivot, strict=True)]
    divisor = gcd(*reduced)
    return [term and term // divisor for term in reduced] if divisor > 1 else reduced
