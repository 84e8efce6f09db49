"""The columns that `batch` uses as inputs, and how a row and the flags make up a case."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cache, lru_cache
from itertools import filterfalse
from typing import Any

import polars as pl

from bayescli.case import Case, Results
from bayescli.core.probability import Probability
from bayescli.core.sequences import NEGATIVE, POSITIVE
from bayescli.errors import BayesError, format_list, quote_value, suggest_name
from bayescli.options import specs
from bayescli.options.case import get_variable, get_variable_parser, merge_specs, parse_case
from bayescli.options.specs import HIT_RATE_KEYS, RATE_KEYS, RATIO_KEYS, RESULT_KEYS
from bayescli.options.values import Inputs, RawInput
from bayescli.parsing.numbers import build_bare_one_error, parse_binomial_count
from bayescli.tabular.blocks import DataFile, RowBlock
from bayescli.tabular.cells import (
    is_indeterminate,
    is_missing,
    is_number,
    normalize_label,
    parse_cell_result,
)
from bayescli.tabular.columns import Column, Heading, Schema, normalize_heading
from bayescli.tabular.predicates import LabelCondition, parse_condition
from bayescli.tabular.validation import reject_unused_input, validate_unused_labels
from bayescli.tabular.vectorized import sample_cells, to_texts

COLUMN_KEYS = ("prior", *RATE_KEYS, "lr", *RESULT_KEYS, "repeat")
# For each required input, the options that state it.
_REQUIRED_KEYS = {"prior": ("prior",)} | {
    rate: (*keys, "lr", "match-probability") for rate, keys in specs.KEYS_BY_RATE.items()
}
_EXCLUSIVE_KEYS = {
    "hit rate": HIT_RATE_KEYS,
    "false-alarm rate": specs.FALSE_ALARM_OR_EVIDENCE_KEYS,
    "results": RESULT_KEYS,
}
MAX_DISTINCT_RESULTS = 20
# A probability s counts as the ratio s / (1 - s), which is that of a test with the accuracy s.
SCORE_KEY = "accuracy"
_COLUMN_FIX = "Choose one with --column KEY=COLUMN."


class RowPlan:
    """The input columns. A cell overrides the flags unless missing, as flags do a scenario."""

    def __init__(self, inputs: Inputs, schema: Schema) -> None:
        self.schema = schema
        self.flags = inputs.select_keys(specs.CASE_KEYS).drop_keys(["test"])
        mappings, score = inputs.list_items("column"), inputs.get("score")
        test = inputs.select_explicit().get("test")
        named = dict(_parse_column_option(mapping, schema) for mapping in mappings)
        self.condition = test and parse_condition(test, schema)
        if score:
            named[SCORE_KEY] = schema.get_column(score.get_text(), score.name)
        if self.condition:
            named["results"] = self.condition.column
        if isinstance(condition := self.condition, LabelCondition) and condition.is_equal:
            # No report shows the classification, so any other label must be the opposite.
            words = (label for label in condition.labels if len(label) > 1)
            condition.requires_opposite = not all(map(is_number, words))
        if score and named.keys() - {"prior", SCORE_KEY}:
            problem = f"cannot be read by --column, as {score.name} is the test"
            raise BayesError(problem, "Keep one.")
        if len(named) < len(mappings) + bool(test) + bool(score):
            raise BayesError("gets two columns for one input from --column", "Keep one.")
        self.has_score, self.has_one_column = bool(score), len(schema.headings) == 1
        self.named_keys = set(named)  # the others were recognised by their headings
        keys = {"prior"} if score else _list_unnamed_keys(self.named_keys)
        self.by_key = schema.infer_columns(named, keys)
        self.columns = list(self.by_key.values())
        for key, column in self.by_key.items():
            column.is_numeric |= key in RATIO_KEYS
            column.is_probability = key not in (*RATIO_KEYS, *RESULT_KEYS, "repeat")
        # Only "results", in the plural, says that ++ is two results and not a grade.
        names = [mapping.get_text().partition("=")[0] for mapping in mappings]
        names += [column.name for column in self.columns]
        self.has_result_lists = "results" in map(normalize_heading, names)
        if self.has_result_lists:
            self.flags.reject_options(["match-probability"], "cannot go with lists of results")
        self._reject_missing_inputs(schema.headings)
        self.get_template = cache(self._parse_template)
        self.compute_row = lru_cache(maxsize=10_000)(self._compute_row)
        self.has_zero_counts = False  # in the flags, or in a cell that was read

    def _reject_missing_inputs(self, headings: Sequence[str]) -> None:
        supplied = self.by_key.keys() | self.flags.keys()
        has_only_then = "then" in supplied and supplied.isdisjoint(RATE_KEYS)
        for key, group in _REQUIRED_KEYS.items():
            if supplied.isdisjoint(group) and (key == "prior" or not has_only_then):
                names = format_list((quote_value(text.strip(), 30) for text in headings), limit=12)
                fix = f"Name the column with --column {key}=COLUMN, "
                fix += f"or give one value for all with --{key}."
                if key != "prior" and supplied.intersection(RATIO_KEYS):
                    fix += " A row states a test by its two rates, or its two ratios."
                raise BayesError(f"has no column for {key}; its header seems to be {names}", fix)

    def merge_cells(self, keys: Iterable[str]) -> Inputs:
        """Return the flags merged with a deferred cell for each of `keys`."""
        return merge_specs(self.flags, Inputs.from_deferred(keys))

    def parse_cell(self, key: str, text: str | None) -> Any:
        """Return the value of the cell `text` for the option `key`, or None if it is missing."""
        column = self.by_key[key]
        if self.condition and key == "results":
            is_positive = self.condition.evaluate(text)
        elif (cell := column.get_value(text)) is None:
            return None
        elif key == "results" and is_indeterminate(cell):
            fix = f"Put it on one side with --test, or add {column.format_missing_option(cell)}."
            raise column.build_error(cell, "which is neither positive nor negative", fix)
        elif key == "results" and re.fullmatch(r"[-+−]{2,}", cell) and not self.has_result_lists:
            raise column.build_error(
                cell,
                f"which may be a grade or {len(cell)} results",
                f"For a grade, name the negative one: --test {quote_value(f'{column.name}!=-')}. "
                f"For several results, add --column {quote_value(f'results={column.name}')}.",
            )
        elif key != "results" or (is_positive := parse_cell_result(cell)) is None:
            value = column.parse_cell(cell, get_variable_parser(key))
            if isinstance(value, Probability) and value.is_certain and key != "evidence":
                counts = parse_binomial_count(cell)
                self.has_zero_counts |= bool(counts)
                return counts or value
            return value
        return None if is_positive is None else Results(POSITIVE if is_positive else NEGATIVE)

    def _compute_row(self, *texts: str) -> Probability | BayesError:
        """Return the exact posterior of the row that has `texts` in `columns`, or its error."""
        try:
            cells = zip(self.by_key, texts, strict=True)
            values = {key: self.parse_cell(key, text) for key, text in cells}
            present = tuple(key for key, value in values.items() if value is not None)
            case = self.get_template(present)
            for key in present:
                case = case.with_value(get_variable(key), values[key])
            case.reject_certainty_from_counts()
            return case.posterior
        except BayesError as error:
            return error.with_traceback(None)

    def _parse_template(self, present: tuple[str, ...]) -> Case:
        """Return the case of the rows that have just the cells `present`, without their values."""
        self._reject_conflicts(present)
        merged = self.merge_cells(present)
        groups = [*_REQUIRED_KEYS.values(), ("repeat",), () if "lr" in merged else RESULT_KEYS]
        for key, column in self.by_key.items():
            # Whatever a missing cell would have stated, another cell or a flag must state.
            if any(not merged.find_key(keys) for keys in groups if key in keys):
                is_score = self.has_score and key == SCORE_KEY
                flag = "" if is_score else f" give --{key} for the rows that lack one,"
                cause = " (in one column, an empty line is a cell)" if self.has_one_column else ""
                fix = f"Fill it in,{flag} or add --keep-going."
                raise BayesError(f"{column} has no value{cause}", fix)
        return parse_case(merged)

    def _reject_conflicts(self, present: Collection[str]) -> None:
        """Reject two cells for one rate, and a likelihood ratio beside a rate."""
        names = {key: str(self.by_key[key]) for key in present}
        for subject, keys in _EXCLUSIVE_KEYS.items():
            if len(columns := [names[key] for key in keys if key in names]) > 1:
                raise BayesError(f"{format_list(columns[:2])} both give the {subject}", _COLUMN_FIX)
        if "lr" in self.named_keys and self.named_keys.intersection(RATE_KEYS):
            return  # --column names both
        flags = {key: str(raw) for key, raw in self.flags.select_explicit().items()}
        for ratios, rates in ((names, names), (names, flags), (flags, names)):
            rate = next((rates[key] for key in RATE_KEYS if key in rates), None)
            if "lr" in ratios and rate:
                fix = f"{_COLUMN_FIX} A further test goes in --then."
                raise BayesError(f"{ratios['lr']} and {rate} both state the test", fix)

    @property
    def lacks_result(self) -> bool:
        """Whether every row would count as a positive, though nothing says that it is one."""
        merged = self.merge_cells(self.by_key)
        has_result = self.has_score or merged.find_key([*RESULT_KEYS, "lr"])
        return bool(merged.find_key(RATE_KEYS)) and not has_result

    def list_notes(self) -> Iterator[str]:
        """Yield a note for each flag that cells override, and one if there is no result."""
        kept = self.merge_cells(self.by_key).values()
        for flag in self.flags.select_explicit().values():
            if flag not in kept:
                yield f"{flag.name} counts only where the file's own cell is empty."
        if self.lacks_result:
            yield "no result is given, so every row counts as a positive."


def _parse_column_option(mapping: RawInput, schema: Schema) -> tuple[str, Column]:
    name, equals, heading = mapping.get_text().partition("=")
    if not equals or (key := specs.find_option_key(name)) is None or key not in COLUMN_KEYS:
        typo = "" if specs.find_option_key(name) else name
        fix = suggest_name(typo, specs.list_option_names(COLUMN_KEYS))
        raise BayesError(f"cannot be read by {mapping}, which is not KEY=COLUMN", fix)
    return key, schema.get_column(heading, mapping.name)


def _list_unnamed_keys(named: set[str]) -> set[str]:
    """Return the keys that a heading may still give, beside those that are `named` by a flag."""
    overridden = named.union(*(group for group in _EXCLUSIVE_KEYS.values() if named & {*group}))
    if "lr" in named:
        overridden.update(RATE_KEYS)
    elif named.intersection(RATE_KEYS):
        overridden.add("lr")
    return set(COLUMN_KEYS) - overridden


class ColumnValidator:
    """Validates each column block by block, until its cells determine its role."""

    def __init__(self, data: DataFile, plan: RowPlan) -> None:
        self.headings, self.plan = list(map(Heading.from_text, data.headings)), plan
        inferred = {key: plan.by_key[key] for key in plan.by_key.keys() - plan.named_keys}
        for key, column in inferred.items():
            if key == "repeat" or column.index in data.hidden_columns:
                reason = "may number the rows" if key == "repeat" else "is hidden"
                raise _build_inferred_column_error(key, column, reason).add_context(data.name)
        self.pending_rates = inferred.keys() & {"prior", *specs.PLAIN_RATE_KEYS}
        self.pending_unused = plan.schema.find_unused_indexes(plan.columns)
        self.has_result_column = not plan.by_key.keys().isdisjoint(RESULT_KEYS)
        may_miss_results = plan.lacks_result or self.has_result_column
        self.result_candidates = list(self.pending_unused) if may_miss_results else []
        test_groups = [*specs.KEYS_BY_RATE.values(), (*RATE_KEYS, "lr")]
        groups = [("prior",), *([] if plan.has_score else test_groups)]
        unassigned_groups = filter(plan.by_key.keys().isdisjoint, groups)
        self.unassigned_keys = [key for keys in unassigned_groups for key in keys]

    def validate_block(self, block: RowBlock) -> None:
        for key, column in self.plan.by_key.items():
            cells = block.cells[column.key]
            # A malformed row is reported first, as it may have split 0,02 into 0 and 02.
            is_pending = key in self.pending_rates and not (block.row_errors or column.unit)
            if is_pending and (values := set(map(normalize_label, _find_distinct_texts(cells)))):
                self.pending_rates.remove(key)
                if values <= {"0", "1"}:
                    reason = "has only 0 and 1, so may be a yes or no"
                    raise _build_inferred_column_error(key, column, reason)
            may_be_percent = key in specs.SMALL_PROBABILITY_KEYS and not column.unit
            if may_be_percent and "%" in "".join(sample_cells(cells)) and "1" in cells.cast(str):
                raise build_bare_one_error("1").add_context(f'has "1" in {column}, which')
        for index in list(self.result_candidates):
            heading = self.headings[index]
            labels = list(map(heading.get_label, _find_distinct_texts(block.cells[str(index)])))
            name, has_many = heading.strip() or str(index + 1), len(labels) > MAX_DISTINCT_RESULTS
            if has_many or not validate_unused_labels(name, labels, self.has_result_column):
                self.result_candidates.remove(index)
        for index in list(self.pending_unused):
            if texts := list(filterfalse(is_missing, sample_cells(block.cells[str(index)]))):
                reject_unused_input(self.headings[index].strip(), texts, self.unassigned_keys)
                self.pending_unused.remove(index)


def _find_distinct_texts(cells: pl.Series) -> list[str]:
    """Return the distinct values of a column, or only some if there are too many for results."""
    if len(distinct := set(sample_cells(cells))) <= MAX_DISTINCT_RESULTS:
        distinct = set(to_texts(cells.unique().head(10 * MAX_DISTINCT_RESULTS)))
    return [text.strip() for text in distinct if not is_missing(text)]


def _build_inferred_column_error(key: str, column: Column, reason: str) -> BayesError:
    option = f"--column {quote_value(f'{key}={column.name}')}"
    fix = f"Read it with {option}, or skip it with --ignore {quote_value(column.name)}."
    return BayesError(f"has a {column} that {reason}", fix)
