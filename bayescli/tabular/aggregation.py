"""Aggregate rows into counts, and reject input that would bias them."""

from collections import Counter
from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import partial
from typing import Any

from bayescli.errors import BayesError, add_error_context, format_list, quote_value
from bayescli.options.values import Inputs
from bayescli.parsing.numbers import parse_count, parse_proportion
from bayescli.results import Diagnostics
from bayescli.tabular.cells import is_number, normalize_label
from bayescli.tabular.columns import BLANK_GROUP, Schema
from bayescli.tabular.predicates import Condition, CutOffCondition, LabelCondition, parse_condition
from bayescli.tabular.rows import BlockTransform, Layout, RowGroup, RowReader
from bayescli.tabular.source import read_source
from bayescli.tabular.validation import reject_total_rows

MAX_COMBINATIONS = 200_000  # label combinations that are searched for total rows
MAX_MERGES_LISTED = 5
# The labels, outcomes and counts of a group. If no column has counts, it is the number of rows.
type CountedRows = tuple[Sequence[str], Sequence[bool], Sequence[Any]]


class RowCounter(RowReader):
    """Iterates over the complete rows of a source. Equal labels take their first spelling."""

    def __init__(
        self,
        inputs: Inputs,
        labels: Sequence[str] = (),
        conditions: Sequence[str] = (),
        counts: Sequence[str] = (),
        transform: BlockTransform = None,
    ) -> None:
        """`labels`, `conditions` and `counts` are the keys of the inputs that name the columns."""
        resolve = partial(_resolve_layout, inputs, (labels, conditions, counts))
        super().__init__(read_source(inputs), resolve, transform, per_row=False)
        self._is_survey = list(conditions) == ["test"]  # which may have no positive sample
        self.has_scores = "score" in labels  # scores are not merged or checked as totals
        self.location = ""  # of the last group yielded
        self._skipped_cases = 0
        self._spellings: list[dict[str, str]] = [{} for _ in self.layout.columns]
        self._merged_labels: dict[str, str] = {}
        self._empty_columns = list(self.layout.columns)  # those with no value so far
        self._sums: dict[tuple[str, ...], list[int]] = {}
        self._outcomes: list[set[bool | None]] = [set() for _ in self.layout.conditions]
        # By condition index and outcome: a missing cell whose skipped row may have had it.
        self._missing_cells: dict[tuple[int, bool], tuple[str, str]] = {}

    def __iter__(self) -> Iterator[CountedRows]:
        for group in self.groups:
            with add_error_context(group.location):
                counted_rows = self._count_group(group)
            if counted_rows:
                self.location = group.location
                yield counted_rows
        self.validate_filters()
        with add_error_context(f"{self.name}:"):
            self._validate_all_rows()

    def _count_group(self, group: RowGroup) -> CountedRows | None:
        labels, conditions, counts = self.layout
        cells = zip(self.layout.columns, group.cells, strict=True)
        if all(column.name == cell.strip() and not is_number(cell) for column, cell in cells):
            raise BayesError("the header is repeated", "Delete that row.")
        texts = iter(group.cells)
        names = [column.get_value(next(texts)) for column in labels]
        outcomes = [condition.evaluate(next(texts)) for condition in conditions]
        values = [column.get_value(text) for column, text in zip(counts, texts, strict=True)]
        amounts: list[Any] = [
            column.parse_cell(value, parse_count) * group.multiplier
            for column, value in zip(counts, values, strict=True)
            if value is not None and not column.is_probability
        ]
        parsed = [*names, *outcomes, *values]
        for column, value in zip(self.layout.columns, parsed, strict=True):
            if value is not None and column in self._empty_columns:
                self._empty_columns.remove(column)
        if None in parsed or (len(counts) > 1 and BLANK_GROUP in names):
            parsed = [None if value == BLANK_GROUP else value for value in parsed]
            self._skip_group(group, parsed, amounts)
            return None
        summed = amounts  # excludes a rounded rate, whose sum would not match a total
        if counts and counts[0].is_probability:
            rate = counts[0].parse_cell(str(values[0]), parse_proportion)
            amounts = [Fraction(rate.value) * amounts[0], *amounts]
        if amounts != sorted(amounts):
            successes, trials = (amount // group.multiplier for amount in amounts)
            problem = f"({successes:,}) is more than {quote_value(counts[1].name)} ({trials:,})"
            raise BayesError(f"{counts[0]} {problem}", "Correct the row, or swap the two columns.")
        canonical = list(map(str, names))
        if not self.has_scores:
            canonical = [self._canonicalize(index, label) for index, label in enumerate(canonical)]
        if any(amounts) or not counts:
            for seen, outcome in zip(self._outcomes, outcomes, strict=True):
                seen.add(outcome)
        if counts and len(self._sums) <= MAX_COMBINATIONS:
            key = list(canonical)
            for condition, outcome in zip(conditions, outcomes, strict=True):
                if isinstance(condition, CutOffCondition):
                    key.append(str(outcome))
                else:
                    key.append(self._canonicalize(len(key), group.cells[len(key)]))
            sums = self._sums.setdefault(tuple(key), [0] * len(summed))
            sums[:] = map(sum, zip(sums, summed, strict=True))
        return canonical, list(map(bool, outcomes)), amounts or [group.row_count]

    def _canonicalize(self, index: int, label: str) -> str:
        first = self._spellings[index].setdefault(normalize_label(label), label)
        is_merged = first != label and index < len(self.layout.labels)
        if is_merged and len(self._merged_labels) <= MAX_MERGES_LISTED:
            self._merged_labels[label] = first
        return first

    def _skip_group(self, group: RowGroup, parsed: Sequence[object], amounts: list[int]) -> None:
        cells = zip(self.layout.columns, group.cells, parsed, strict=True)
        absent = [(column, cell.strip()) for column, cell, value in cells if value is None]
        missing = [(item.name, cell) for item, cell in absent if not item.is_declared_missing(cell)]
        is_declared = len(missing) < len(absent)
        blanks = [name for name, cell in missing if not cell]
        if blanks and len(self.layout.counts) > 1 and any(amounts) and not is_declared:
            fix = "Fill it in, also under a merged cell, or delete the row if it is a total."
            raise BayesError(f"a row of counts has no {quote_value(blanks[0])}", fix)
        categories = parsed[: len(parsed) - len(self.layout.counts)]
        if missing and not is_declared and None not in categories:
            name, cell = missing[0]
            fill = f"--fill {quote_value(f'{name}{cell and ":"}{cell}=0')}"
            skip = f"--missing {quote_value(f'{name}={cell}')}"
            fix = f"Fill it in. If it is 0, add {fill}; to leave the row out, {skip}."
            raise BayesError(f"column {quote_value(name)} has no count", fix)
        self.exclude_rows(*absent[0], group.row_count)
        self._skipped_cases += sum(amounts[-1:])
        if is_declared:
            return
        outcomes = categories[len(self.layout.labels) :]
        for index, condition in enumerate(self.layout.conditions):
            in_column = [item for item in missing if item[0] == condition.column.name]
            for outcome in (True, False):
                if outcomes[index] in (None, outcome):
                    self._missing_cells.setdefault((index, outcome), (in_column or missing)[0])

    def _validate_all_rows(self) -> None:
        """Run the checks that need all rows."""
        labels, conditions, _ = self.layout
        if self.exclusions and len(self._empty_columns) in range(1, len(self.layout.columns)):
            problem = f"{self._empty_columns[0]} has no value in any row"
            raise BayesError(problem, "Name a column that has some.")
        for condition in conditions:
            condition.validate()
        for (index, outcome), (name, cell) in self._missing_cells.items():
            if self._outcomes[index] == {not outcome}:
                fix = f"{quote_value(cell)} in the condition" if cell else f'--fill "{name}=VALUE"'
                rows = f"rows where {quote_value(name)} is {quote_value(cell) if cell else 'blank'}"
                claim = f"{conditions[index].option_name} holds for {'none' if outcome else 'all'}"
                fix = f"Say what those cells mean, with {fix}; or name them in --missing."
                raise BayesError(f"without the {rows}, {claim} of the rest", fix)
        for condition in conditions:
            if isinstance(condition, CutOffCondition) and not self._is_survey:
                condition.require_both_classes()
        axes = [[index] for index in range(int(self.has_scores), len(labels) + len(conditions))]
        if len(labels) > 2:  # the confounders together
            axes.append(list(range(1, len(labels))))
        for axis in axes if len(self._sums) <= MAX_COMBINATIONS else ():
            reject_total_rows(self._sums, axis, self.source.non_total_keys)

    def collect_diagnostics(self) -> Diagnostics:
        """Return the notes and remarks. Call it after the iteration has ended."""
        remarks = [condition.build_remark() for condition in self.layout.conditions]
        merged = self._merged_labels.items()
        pairs = (f"{quote_value(label)} as {quote_value(first)}" for label, first in merged)
        if listed := format_list(pairs, limit=MAX_MERGES_LISTED):
            remarks.append(f"Labels taken as the same: {listed}.")
        return self.build_diagnostics(self._skipped_cases).add_remarks(*remarks)


def _resolve_layout(inputs: Inputs, keys: Sequence[Sequence[str]], schema: Schema) -> Layout:
    """Return the columns that the options with `keys`, a list for each role, name."""
    by_role = ([raw for key in role for raw in inputs.list_items(key)] for role in keys)
    labels, conditions, counts = by_role
    layout = Layout(
        [schema.get_column(raw.get_text(), raw.name) for raw in labels],
        [parse_condition(raw, schema) for raw in conditions],
        [schema.get_column(raw.get_text(), raw.name) for raw in counts],
    )
    if "rate" in inputs:
        layout.counts[0].is_probability = True
    label_keys = [key for key in keys[0] for _ in inputs.list_items(key)]
    for column, key in zip(layout.labels, label_keys, strict=True):
        column.is_grouping = key == "by"
        column.is_numeric = key == "score" and "levels" not in inputs
    for column in layout.counts:
        column.is_numeric = True
    names = Counter(column.name for column in layout.columns)
    if names.total() - len(names) > _can_share_column(layout.conditions):
        problem = f"has its column {quote_value(names.most_common(1)[0][0])} in two roles"
        raise BayesError(problem, "Name each column once.")
    return layout


def _can_share_column(conditions: Sequence[Condition]) -> bool:
    """Return whether two tests cut one score, or labels cross, like cell=TP,FN and cell=TP,FP."""
    match conditions:
        case [_, CutOffCondition() as lower, CutOffCondition() as upper]:
            return lower.column.index == upper.column.index
        case [LabelCondition() as first, LabelCondition() as second]:
            left, right = ({*map(normalize_label, item.labels)} for item in (first, second))
            is_same_column = first.column.index == second.column.index
            return is_same_column and bool(left & right and left - right and right - left)
    return False
