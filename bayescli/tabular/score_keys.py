"""Convert scores to exact sort keys, and sort keys back to cut-offs."""

import math
from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction

from bayescli.core.probability import INFINITY, NumberLiteral
from bayescli.core.roc import Ranking
from bayescli.errors import BayesError, format_list, quote_value, suggest_name
from bayescli.number_format import format_lossless
from bayescli.parsing.lexer import MAX_EXPONENT
from bayescli.tabular.cells import is_number, normalize_label
from bayescli.tabular.columns import Column
from bayescli.tabular.predicates import Measurement, parse_measurement

UNIT_DENOMINATORS = {"%": 100, "％": 100, "‰": 1000}
_INFINITE_KEY = Fraction(10) ** (2 * MAX_EXPONENT)  # exceeds any parsable score

type ScoreCounts = Mapping[Fraction, Sequence[int]]  # true and false cases, by sort key


class ScoreKeys:
    """Sort keys, in the column's unit. The smallest key is the first to be classed positive."""

    def __init__(self, is_lower: bool, levels: Sequence[str]) -> None:
        self.sign = 1 if is_lower else -1
        self.levels = levels
        self.number_type: Callable[[Fraction], Fraction | float] = Fraction  # as in the column
        self._level_indexes = {normalize_label(label): index for index, label in enumerate(levels)}
        self.unit: str | None = None  # the cells' suffix; None until one is seen
        self.censored: dict[Fraction, tuple[str, Measurement]] = {}
        self._limit_equivalents: set[Fraction] = set()  # censored keys equivalent to their limit

    def parse_score(self, column: Column, text: str) -> Fraction:
        if self.levels:
            if (index := self._level_indexes.get(normalize_label(text))) is None:
                reason = f"which is not among {format_list(map(quote_value, self.levels))}"
                fix = "Add it to --levels, or name it in --missing."
                raise column.build_error(text, reason, fix)
            return Fraction(self.sign * index)
        try:
            measurement = parse_measurement(column, text)
        except BayesError as error:
            error.fix += "" if is_number(text) else " For labels, give their order with --levels."
            raise
        if abs(measurement.value) == INFINITY:
            return self.sign * (_INFINITE_KEY if measurement.value > 0 else -_INFINITE_KEY)
        if not isinstance(measurement.value, Fraction):
            fix = f"Give it a value, with --fill {quote_value(f'{column.name}:{text}=NUMBER')}."
            raise column.build_error(text, "which cannot be a cut-off", fix)
        unit = text[-1] if measurement.has_unit else ""
        if measurement.value:
            self.unit = unit if self.unit is None else self.unit
            if unit != self.unit:
                problem = f"{quote_value(text)} is not in the unit of the rest of {column}"
                raise BayesError(problem, f"Write {self.unit or unit} after all of them, or none.")
        scale = UNIT_DENOMINATORS[unit] if unit else 1 / (column.unit or Fraction(1))
        key = self.sign * measurement.value * scale
        if measurement.side:
            measurement = measurement._replace(value=key)
            if not measurement.is_inclusive:  # a separate level, just beyond the limit
                key += self.sign * measurement.side * Fraction(1, key.denominator * 10**40)
            self.censored[key] = text, measurement
        return key

    def parse_cut(self, column: Column, text: str) -> Fraction:
        if self.levels and normalize_label(text) not in self._level_indexes:
            raise BayesError("is not a level", suggest_name(text, self.levels))
        if not self.levels and parse_measurement(column, text).side:
            raise BayesError("is not one number", "Give it without < or >, as in 100.")
        return self.parse_score(column, text)

    def validate_censoring(self, column: Column, ranking: Ranking) -> None:
        """Reject a censored score such as "<5" if its order against another, like 3, is unknown."""
        for key, (text, (limit, side, *_)) in self.censored.items():
            limit_index, is_last = ranking.find_threshold_index(Fraction(limit)), side == self.sign
            has_limit = bool(limit_index) and ranking.get_keys([limit_index]) == [limit]
            later_count = ranking.end.threshold_index - limit_index
            beyond_count = later_count if is_last else limit_index - has_limit
            if not (is_last or (has_limit and key != limit)):
                self._limit_equivalents.add(key)
            if beyond_count > (key != limit):
                quoted = quote_value(text)
                fix = f"Make them all {quoted}, or leave it out with --missing {quoted}."
                reason = "and other scores that it may be above or below"
                raise column.build_error(text, reason, fix)

    def build_remarks(self) -> list[str]:
        inclusive = ((key, text) for key, (text, x) in self.censored.items() if x.is_inclusive)
        return [f"A score of {text} counts as {self._to_literal(key)}." for key, text in inclusive]

    def format_level(self, key: Fraction) -> NumberLiteral | str:
        if self.levels:
            return self.levels[int(self.sign * key)]
        return self.censored[key][0] if key in self.censored else self._to_literal(key)

    def format_cut_off(self, key: Fraction) -> NumberLiteral | str:
        """Return the cut-off in the syntax of `table`. ">100" is kept if 100 also occurs."""
        if key in self._limit_equivalents:
            return self._to_literal(Fraction(self.censored[key][1].value))
        return self.format_level(key)

    def _to_literal(self, key: Fraction) -> NumberLiteral:
        unit = self.unit or ""
        if abs(key) == _INFINITE_KEY:
            infinity = math.inf if self.sign * key > 0 else -math.inf
            return NumberLiteral(infinity, str(infinity))
        value = self.number_type(self.sign * key / UNIT_DENOMINATORS.get(unit, 1))
        return NumberLiteral(value, format_lossless(self.sign * key) + unit)
