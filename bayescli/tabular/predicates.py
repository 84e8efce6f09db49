"""Predicates on a column: `diagnosis=sick`, `score>=0.5`, or a plain yes/no column."""

import re
from copy import copy
from datetime import date
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

from bayescli.core.probability import INFINITY, Number
from bayescli.errors import BayesError, add_error_context, find_nearest, format_list, quote_value
from bayescli.number_format import format_decimal
from bayescli.options.values import RawInput
from bayescli.parsing.lexer import normalize_text
from bayescli.parsing.numbers import parse_number, split_list
from bayescli.tabular import cells
from bayescli.tabular.columns import Column, Schema, match_headings

_CENSORED_VALUE = re.compile(r"^(<=|>=|=<|=>|[<>≤≥])?\s*(.*)", re.DOTALL)
_NUMERAL = r"[0-9.,_' ]++(?:e[+-]?[0-9]+)?(?: ?[x*] ?10\^[+-]?[0-9]+)?"
_MEASUREMENT = re.compile(rf"[+-]?{_NUMERAL}(?: ?[%‰]| ?(?:in|per) {_NUMERAL})?")


class Measurement(NamedTuple):
    """A value, or the limit of a left-censored (`side` -1) or right-censored (1) value."""

    value: Number
    side: int = 0
    is_inclusive: bool = True
    has_unit: bool = False

    def compare(self, cut_off: Number) -> set[int]:
        """Return the possible orders: -1 below `cut_off`, 0 equal to it, 1 above it."""
        order = (self.value > cut_off) - (self.value < cut_off)
        if self.side == 0 or order == self.side:
            return {order}
        if order == 0:
            return {self.side, 0} if self.is_inclusive else {self.side}
        return {-1, 0, 1}


def parse_measurement(column: Column, text: str) -> Measurement:
    [(operator, number)] = _CENSORED_VALUE.findall(text)
    if number.lower().lstrip("+-−") in ("inf", "infinity", "∞"):
        return Measurement(-INFINITY if number[0] in "-−" else INFINITY)
    column.parse_cell(number, lambda _: _reject_expression(column, number, text))
    side = bool({">", "≥"} & set(operator)) - bool({"<", "≤"} & set(operator))
    value, has_unit = column.parse_cell(number, parse_number), number.endswith(("%", "‰", "％"))
    return Measurement(value, side, operator not in ("<", ">"), has_unit)


def _reject_expression(column: Column, text: str, cell: str) -> None:
    if _MEASUREMENT.fullmatch(normalize_text(text)):
        return
    if re.fullmatch(r"[0-9.,]++ ?[/:] ?[0-9.,]+", text):
        problem = "may be a titre, a blood pressure or a fraction, so no cut-off can be applied"
        fix = "Give the column one plain number, or name its positive values: COLUMN=A,B."
        raise BayesError(problem, fix)
    fix = "Correct it"
    if not re.search("[0-9]", text):
        fix = f"Say what it stands for, with --fill {quote_value(f'{column.name}:{cell}=NUMBER')}"
    fix += f", or leave such rows out with {column.format_missing_option(cell)}."
    raise BayesError("is not one number", fix)


MAX_VALUES_LISTED = 12
MAX_FILTER_VALUES = 2000  # those that are searched for the nearest label

# The results of `Measurement.compare` that satisfy each operator.
_ACCEPTED_ORDERS = {">=": {0, 1}, "≥": {0, 1}, ">": {1}, "<=": {-1, 0}, "≤": {-1, 0}, "<": {-1}}
DATE_PATTERN = r"^([0-9]{4}-(?:0[1-9]|1[0-2])-(?:[0-2][0-9]|3[01]))(?:[T ][0-9].*)?$"  # ISO 8601
_DATE_LIKE = re.compile(r"[0-9]{4}-[0-9]|[0-9]+([-/])[0-9]+\1[0-9]")
_OPERATOR = re.compile("(>=|<=|!=|==|[=<>≥≤])")


class Condition:
    """A predicate on the cells of a column. The base class parses each cell as yes or no."""

    def __init__(self, column: Column, option_name: str, operator: str, text: str) -> None:
        self.column, self.option_name = column, option_name
        self.operator, self.text = operator, text  # both are empty for a yes/no column
        self.values: dict[str, str] = {}  # the first distinct cells by key, for error messages
        self._has_non_boolean = False

    def evaluate(self, text: str | None) -> bool | None:
        """Return whether `text` satisfies the condition, or None if it is missing."""
        value = self.column.get_value(text)
        return None if value is None else self._evaluate_value(value)

    def _evaluate_value(self, value: str) -> bool:
        self._record_value(value)
        if (result := cells.parse_cell_result(value)) is None:
            self._has_non_boolean = True
            if cells.is_indeterminate(value) or len(self.values) > MAX_VALUES_LISTED:
                self.validate()
        return bool(result)

    @property
    def has_pending_error(self) -> bool:
        """Whether `validate` would raise if there were no more rows."""
        return self._has_non_boolean

    def validate(self) -> None:
        """Raise any error that the whole column shows. Call it after the last row."""
        self.validate_partial()

    def validate_partial(self) -> None:
        """Raise any error that is already certain. The positive class is never guessed."""
        if not self._has_non_boolean:
            return
        flag, name = self.option_name, self.column.name
        values = list(reversed(self.values.values()))
        examples = dict(zip(map(cells.parse_cell_result, values), values, strict=True))
        indeterminate = next(filter(cells.is_indeterminate, self.values.values()), None)
        if indeterminate or len(examples) == 3:
            value = indeterminate or examples[None]
            raise self._build_third_value_error(value, examples.get(True), examples.get(False))
        problem = f"{self.column} is not plainly yes or no: it has {self._format_values()}"
        fix = f'Say which is positive: {flag} "{name}=VALUE", or by cut-off, "{name}>=NUMBER".'
        raise BayesError(problem, fix)

    def build_remark(self) -> str:
        return ""

    def _record_value(self, value: str) -> None:
        if len(self.values) <= (MAX_FILTER_VALUES if self.column.is_filter else MAX_VALUES_LISTED):
            self.values.setdefault(cells.normalize_label(value), value)

    def _format_values(self) -> str:
        return format_list(map(quote_value, self.values.values()), limit=MAX_VALUES_LISTED)

    def _build_third_value_error(
        self, value: str, true_label: str | None, false_label: str | None, reason: str = ""
    ) -> BayesError:
        """Return the error for `value`, with a fix that extends `true_label` or `false_label`."""
        fixes = [f"Leave such rows out with {self.column.format_missing_option(value)}."]
        for answer, operator, label in (("yes", "=", true_label), ("no", "!=", false_label)):
            if label is not None:
                separator = ";" if "," in value or ";" in label else ","
                labels = f"{label}{separator}{value}" if label else value
                condition = quote_value(f"{self.column.name}{operator}{labels}", 200)
                fixes.append(f"To count them as a {answer}: {self.option_name} {condition}.")
        if None in (true_label, false_label):
            fixes.append("For the other side, name all the labels of that side.")
        reason = reason or "which is neither of its two results"
        return self.column.build_error(value, reason, " ".join(fixes))


class LabelCondition(Condition):
    """A condition by labels: `risk=medium,high` or `swab!=negative`."""

    def __init__(self, column: Column, option_name: str, operator: str, text: str) -> None:
        super().__init__(column, option_name, operator, column.heading.to_label(text))
        self.is_equal = operator != "!="
        self.labels = list(map(column.heading.to_label, split_list(text)))
        self.matched_labels: set[str] = set()
        # For yes/no labels: the first cell of the opposite polarity, and the first of neither.
        self.polarities = {cells.parse_result_code(label) for label in self.labels} - {None}
        self.opposite_value: str | None = None
        self.third_value: str | None = None
        self.requires_opposite = False  # if true, a third value is refused even with no opposite

    def evaluate(self, text: str | None) -> bool | None:
        filled = self.column.heading.get_label(self.column.apply_fill(text))
        candidates = filter(None, (*self.labels, self.text))  # one label may contain a comma
        if matches := [label for label in candidates if _is_same_label(label, filled)]:
            self.matched_labels.update(matches)
            return self.is_equal
        return super().evaluate(text)

    def _evaluate_value(self, value: str) -> bool:
        self._record_value(value)
        is_total = cells.is_total_label(value) and not (self.column.is_filter and self.is_equal)
        if is_total and cells.normalize_label(value) not in self.column.source.non_total_keys:
            fix = f"Leave it out with {self.column.format_missing_option(value)}."
            raise self.column.build_error(value, "which looks like a row of totals", fix)
        if self.column.is_filter:  # a subset needs no two classes, so it has no third value
            return not self.is_equal
        for label in self.labels:
            if _contains_label(value, label):
                reason = f"which holds {quote_value(label)} among other text"
                raise self._build_label_error(value, reason)
        if cells.is_indeterminate(value):
            raise self._build_label_error(value)
        if len(self.polarities) == 1:
            if cells.parse_result_code(value) not in (None, *self.polarities):
                self.opposite_value = self.opposite_value or value
            # Several numeric labels, as in grade=1,2, partition an ordinal scale.
            elif len(self.labels) == 1 or not cells.is_number(value):
                self.third_value = self.third_value or value
        return not self.is_equal

    def _build_label_error(self, value: str, reason: str = "") -> BayesError:
        is_only_other = len(self.values) == 1 and not reason  # so it alone can name its side
        labels = [self.text, self.opposite_value or ("" if is_only_other else None)]
        true_label, false_label = labels if self.is_equal else reversed(labels)
        return self._build_third_value_error(value, true_label, false_label, reason)

    def validate_partial(self) -> None:
        if self.third_value and (self.opposite_value or self.requires_opposite):
            raise self._build_label_error(self.third_value)

    def _find_absent_labels(self) -> list[str]:
        """Return the unmatched labels that may be typos, which excludes words like "negative"."""
        if self.text in self.matched_labels and len(self.labels) > 1:
            return []
        absent = [label for label in self.labels if label not in self.matched_labels]
        if self.values and None not in map(cells.parse_cell_result, self.values.values()):
            absent = [label for label in absent if cells.parse_cell_result(label) is None]
        if self.matched_labels:
            return [x for x in absent if not (cells.is_indeterminate(x) or cells.is_missing(x))]
        return absent

    @property
    def has_pending_error(self) -> bool:
        return bool(self._find_absent_labels())

    def validate(self) -> None:
        self.validate_partial()
        if absent := self._find_absent_labels():
            other = "other " if self.matched_labels else ""
            fix = f"Its {other}values are {self._format_values()}."
            problem = f"never has {quote_value(absent[0])}, which {self.option_name} names"
            may_be_typo = self.column.is_filter and not re.search("[<>=|]", absent[0])
            if may_be_typo and (nearest := find_nearest(absent[0], self.values.values())):
                fix = f"Did you mean {quote_value(nearest)}?"
            fix = fix if self.values else "It has no other values."
            raise BayesError(f"{self.column} {problem}", fix)
        parts = [label for label in self.matched_labels if not _is_same_label(label, self.text)]
        if parts and self.text in self.matched_labels:
            problem = f"{self.column} has both {quote_value(self.text)} and {quote_value(parts[0])}"
            raise BayesError(problem, "End each label with a semicolon, to say where it ends.")

    def build_remark(self) -> str:
        """Return a remark that lists the non-matching values, if there are several."""
        if len(self.values) < 2:
            return ""
        others = format_list(self.values.values(), limit=MAX_VALUES_LISTED - 1)
        return f"In {self.column.name}, these all count as not {self.text}: {others}."


def _is_same_label(label: str, value: str) -> bool:
    """Match POS to Positive and Y to yes, but not F to N: a single letter may be a code."""
    first, second = cells.normalize_label(label), cells.normalize_label(value)
    if first == second or ((day := re.match(DATE_PATTERN, value)) and day[1] == label):
        return True
    is_letter = any(len(key) == 1 and key.isalpha() for key in (first, second))
    result = cells.parse_cell_result(label)
    is_result = result is not None and result == cells.parse_cell_result(value)
    return is_result and (not is_letter or first[0] == second[0])


def _contains_label(value: str, label: str) -> bool:
    """Return whether `value` has `label` as one of its items or words, and does not negate it."""
    key, target = cells.normalize_label(value), cells.normalize_label(label)
    is_plain = cells.is_number(value) or cells.parse_cell_result(value) is not None
    if not target or target not in key or is_plain:
        return False
    if target in map(cells.normalize_label, re.split("[|;,/+&]", key)):
        return True
    if len(target) == 1 and target.isalnum():  # a one-character code is a word of many labels
        return False
    pattern = re.escape(target)
    if target[0].isalnum():
        pattern = rf"(?<![^\W_]){pattern}(?![^\W_])"
    return bool(re.search(pattern, key)) and not re.fullmatch(rf"no[nt]?[ _-]{pattern}", key)


class CutOffCondition(Condition):
    """A condition by a cut-off, such as `score>=0.5`, which is compared exactly."""

    def __init__(self, column: Column, option_name: str, operator: str, text: str) -> None:
        super().__init__(column, option_name, operator, text)
        column.is_numeric = True
        self.has_unit = text.endswith(("%", "‰", "％", "cent"))
        self.extremes: list[Number] = []
        self.outcomes: set[bool] = set()

    @cached_property
    def cut_off(self) -> Number:
        """The parsed cut-off, in the column's notation as known before the first row."""
        with add_error_context(f"the cut-off of {self.option_name} for"):
            return copy(self.column).parse_cell(self.text, parse_number)

    def _evaluate_value(self, value: str) -> bool:
        if day := re.match(DATE_PATTERN, value):
            fix = f"Give {self.option_name} a whole date, like {day[1]}."
            raise self.column.build_error(value, f"which is a date, unlike {self.text}", fix)
        measurement = parse_measurement(self.column, value)
        is_scaled = measurement.value and self.cut_off and abs(measurement.value) != float("inf")
        if is_scaled and measurement.has_unit != self.has_unit and not self.column.unit:
            reason = f"and the cut-off is {quote_value(self.text)}: only one is a percentage"
            fix = f"Write the cut-off in {self.option_name} as the cells are written."
            raise self.column.build_error(value, reason, fix)
        accepted = _ACCEPTED_ORDERS[self.operator]
        outcomes = {order in accepted for order in measurement.compare(self.cut_off)}
        if len(outcomes) > 1:
            option = self.column.format_missing_option(value)
            fix = f"Choose another cut-off, or leave such rows out with {option}."
            raise self.column.build_error(value, f"which may be on either side of {self.text}", fix)
        self.extremes = [select([*self.extremes, measurement.value]) for select in (min, max)]
        self.outcomes |= outcomes
        return outcomes.pop()

    def reject_ambiguous_cut_off(self) -> None:
        """Reject a cut-off that may be a list. A stream has no known range to check it against."""
        if self.cut_off >= 1000 and "," in self.text:
            problem = f"the cut-off {quote_value(self.text)} may be one number, or several"
            raise BayesError(problem, f"Give {self.option_name} one, without commas.")

    def describe_single_class(self) -> str:
        """Describe a cut-off with all cells on one side, which may be a wrong unit or a typo."""
        is_all_true = self.outcomes == {True}
        if not (self.outcomes == {False} or (is_all_true and self.cut_off not in self.extremes)):
            return ""
        unit = self.column.unit or Fraction(1, 100 if self.has_unit else 1)
        cut_off, low, high = (format_decimal(x / unit, 12) for x in (self.cut_off, *self.extremes))
        claim = f"{'all' if is_all_true else 'none'} of its values are {self.operator} {cut_off}"
        return f"{self.column} runs from {low} to {high}, so {claim}"

    def build_remark(self) -> str:
        text = "" if self.column.is_filter else self.describe_single_class()
        return text and f"The {text}."

    def require_both_classes(self) -> None:
        if problem := self.describe_single_class():
            raise BayesError(problem, f"Give {self.option_name} one cut-off within that range.")


class DateCondition(Condition):
    """A condition such as `visit>=2020-03-01`. It compares days, and ignores a cell's time."""

    def _evaluate_value(self, value: str) -> bool:
        if not (match := re.match(DATE_PATTERN, value)):
            fix = f"Correct it, or leave it out with {self.column.format_missing_option(value)}."
            raise self.column.build_error(value, f"which is not a date like {self.text}", fix)
        return (match[1] > self.text) - (match[1] < self.text) in _ACCEPTED_ORDERS[self.operator]


def parse_condition(raw: RawInput, schema: Schema) -> Condition:
    """Return the condition that `raw` states. A heading may itself contain an operator."""
    text, headings = raw.get_text(), schema.headings
    name, operator, value, kind = text, "", "", Condition
    if not match_headings(headings, text) and (operators := list(_OPERATOR.finditer(text))):
        after_heading = (x for x in operators[:5] if match_headings(headings, text[: x.start()]))
        match = next(after_heading, operators[0])
        name, operator, value = text[: match.start()], match[0], text[match.end() :].strip()
        kind = CutOffCondition if operator in _ACCEPTED_ORDERS else LabelCondition
    if kind is CutOffCondition and _OPERATOR.search(value):
        problem = f"cannot be read by {quote_value(text)}, which is more than one condition"
        raise BayesError(problem, f"Give {raw.name} once for each.")
    if kind is CutOffCondition and _DATE_LIKE.match(value):
        kind = DateCondition
        try:
            date.strptime(value if len(value) == 10 else "", "%Y-%m-%d")
        except ValueError:
            problem = f"cannot be read by {quote_value(text)}, whose date is not a day"
            raise BayesError(problem, "Write it as year-month-day, like 2020-03-01.") from None
    return kind(schema.get_column(name, raw.name), raw.name, operator, value)
