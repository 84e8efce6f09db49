"""The `batch` command: each row's posterior, in floats if accurate to 1e-9, otherwise exactly."""

from collections.abc import Iterator, Sequence
from functools import partial
from math import nextafter
from typing import Any, NamedTuple

import polars as pl

from bayescli.case import Names, TestSpec
from bayescli.commands.batch_plan import COLUMN_KEYS, ColumnValidator, RowPlan
from bayescli.commands.batch_vectorized import VectorizedScorer, build_scorer, count_results
from bayescli.commands.scenario_files import merge_scenario_case
from bayescli.core.probability import Probability
from bayescli.errors import BayesError, add_error_context, quote_value
from bayescli.options.case import find_missing_keys, parse_case, resolve_figures
from bayescli.options.specs import CASE_KEYS, STATEMENT_KEYS, TEST_KEYS
from bayescli.options.values import Inputs, RawInput
from bayescli.parsing.numbers import parse_prior
from bayescli.results import LazySequence, Result, optional_field
from bayescli.tabular.blocks import LINE_COLUMN, DataFile, RowBlock
from bayescli.tabular.columns import find_input_key, normalize_heading
from bayescli.tabular.formats import open_data_file
from bayescli.tabular.predicates import CutOffCondition
from bayescli.tabular.source import read_source
from bayescli.tabular.vectorized import to_texts
from bayescli.tabular.writers import AddedColumns, ScoredBlock

MAX_BUFFERED_BLOCKS = 8


class BatchRequest(NamedTuple):
    """A data file, the columns to add and to read. With no `scorer`, all rows are exact."""

    data: DataFile
    added_columns: AddedColumns
    plan: RowPlan
    scorer: VectorizedScorer | None


class Batch(Result):
    """The added columns. A valid row usually has a float; an invalid one, None and an error."""

    posterior: Sequence[float | Probability | None]
    error: Sequence[str | None] | None = optional_field()


class SeriesView(LazySequence[Any]):
    """A result column for a frame, whose values never become Python objects."""

    def __init__(self, series: pl.Series) -> None:
        super().__init__(len(series), lambda start: iter(series[start:]))
        self.series = series


def compute_result(request: BatchRequest) -> Batch:
    """Score all rows in memory, for the library."""
    floats, errors = pl.Series(dtype=pl.Float64), pl.Series(dtype=pl.String)
    exact: dict[int, Probability] = {}
    for block in map(partial(_score_block, request), request.data.blocks):
        exact |= {len(floats) + index: value for index, value in block.exact_posteriors.items()}
        floats.append(block.float_posteriors)
        if request.added_columns.error:
            errors.append(block.build_error_column())
    if request.data.file_format:
        posteriors = [exact.get(index, value) for index, value in enumerate(floats)]
        return Batch(posterior=posteriors, error=[*errors] if request.added_columns.error else None)
    floats.scatter(list(exact), list(map(_to_unsaturated_float, exact.values())))
    error = SeriesView(errors) if request.added_columns.error else None
    return Batch(posterior=SeriesView(floats), error=error)


def _to_unsaturated_float(posterior: Probability) -> float:
    """Return the nearest float, but 0 or 1 only if `posterior` is exactly that."""
    value = float(posterior)
    return value if posterior.is_certain else min(max(value, nextafter(0, 1)), nextafter(1, 0))


def score_blocks(request: BatchRequest) -> Iterator[ScoredBlock]:
    """Yield the scored blocks for a writer, which takes every cell as text."""
    for block in request.data.blocks:
        texts = block.cells.with_columns(pl.exclude(LINE_COLUMN).cast(pl.String))
        yield _score_block(request, block)._replace(rows=block._replace(cells=texts))


def _score_block(request: BatchRequest, block: RowBlock) -> ScoredBlock:
    data, added_columns, plan, scorer = request
    if scorer:
        floats = scorer.compute_posteriors(block)
        if plan.has_zero_counts:  # the exact path rejects a certainty due to a count of 0
            floats = floats.replace([0, 1], None)
    else:
        floats = pl.repeat(None, block.cells.height, dtype=pl.Float64, eager=True)
    floats = floats.scatter(list(block.row_errors), None)
    indexes = floats.is_null().arg_true()
    columns = (to_texts(block.cells[column.key][indexes]) for column in plan.columns)
    exact_posteriors, errors = {}, {}
    for index, *texts in zip(indexes, *columns, strict=True):
        if isinstance(result := plan.compute_row(*texts), BayesError):
            result = result.add_context(data.format_location(block.cells[LINE_COLUMN][index]))
        if isinstance(result := block.row_errors.get(index, result), Probability):
            exact_posteriors[index] = result
        elif added_columns.error:
            errors[index] = " ".join(result.format_lines()).removeprefix(f"{data.name}, ")
        else:
            raise result
    return ScoredBlock(block, floats, exact_posteriors, errors)


def parse_request(inputs: Inputs) -> BatchRequest:
    inputs = _apply_score_prior(merge_scenario_case(inputs))
    if not find_missing_keys(inputs):  # then cells may override the rates that follow
        inputs = resolve_figures(inputs, Names())
    skip_flags = "" if inputs.is_on("keep-going") else " --keep-going"
    source = read_source(inputs)._replace(skip_flags=skip_flags)
    # Parse the flags first, so that an invalid one is rejected before any row is read.
    flags = inputs.select_keys(CASE_KEYS).drop_keys(["test"])
    is_bare_ratio = "lr" in flags and not flags.find_key(STATEMENT_KEYS)
    deferred = Inputs.from_deferred(["prior", *([] if is_bare_ratio else find_missing_keys(flags))])
    flag_case = parse_case(Inputs(deferred | flags))
    data, plan, tracker = open_data_file(source, partial(RowPlan, inputs))
    if isinstance(plan.condition, CutOffCondition):
        plan.condition.reject_ambiguous_cut_off()
    added = _name_added_columns(inputs, data)
    plan.has_zero_counts, tracker.can_filter = bool(flag_case.zero_counts), False
    if tracker.filter_columns:
        problem = f"--missing names {tracker.filter_columns[0]}, which is not read"
        raise BayesError(f"{problem}, and batch keeps every row", "Leave it out.")
    notes, validator = [*data.notes, *plan.list_notes()], ColumnValidator(data, plan)

    def read_blocks() -> Iterator[RowBlock]:
        yield from _validate_batch_blocks(data, plan, validator, added)
        with add_error_context(data.name):
            notes.extend(tracker.collect_notes())
        if plan.condition and (remark := plan.condition.build_remark()):
            notes.append(remark)

    validated_data = data._replace(blocks=read_blocks(), notes=notes)
    return BatchRequest(validated_data, added, plan, build_scorer(plan))


def _apply_score_prior(inputs: Inputs) -> Inputs:
    """Return `inputs` with a likelihood ratio that cancels the model's training prior."""
    if not inputs.find_key(["score", "score-prior"]):
        return inputs
    example = "--score p --score-prior 50% --prior 2%"
    score, raw = (inputs.require_key(key, example) for key in ("score", "score-prior"))
    reason = f"cannot go with {score.name}, which is the test"
    inputs.reject_options([*TEST_KEYS, "rule"], reason, "A further test goes in --then.")
    if (training_prior := raw.parse_number(parse_prior)).is_certain:
        fix = "Give the proportion of the model's training cases that had the condition."
        raise BayesError(f"{raw} is a certainty", fix)
    further = [step.value for step in inputs.select_explicit().list_items("then")]
    then = RawInput("--then", [{"lr": training_prior.negation.odds}, *further])
    return Inputs(inputs.drop_keys([*TEST_KEYS, "rule"]) | {"then": then})


def _name_added_columns(inputs: Inputs, data: DataFile) -> AddedColumns:
    name, error = inputs.get_text("as", "posterior"), "error"
    if normalize_heading(name) in (existing := set(map(normalize_heading, data.headings))):
        problem = f"{data.name} already has a column {quote_value(name)}"
        raise BayesError(problem, "Name the new one with --as NAME.")
    while normalize_heading(error) in (*existing, normalize_heading(name)):
        error = f"{name}_{error}"
    return AddedColumns(name, error if inputs.is_on("keep-going") else None)


def _validate_batch_blocks(
    data: DataFile, plan: RowPlan, validator: ColumnValidator, added: AddedColumns
) -> Iterator[RowBlock]:
    """Yield the blocks. The first few are buffered until each label of --test has occurred."""
    condition, buffered, new_keys = plan.condition, [], set(map(normalize_heading, added.headings))
    for block in data.blocks:
        with add_error_context(data.name):
            validator.validate_block(block)
        for key, error in block.late_keys.items():
            if find_input_key(key) in COLUMN_KEYS or normalize_heading(key) in new_keys:
                raise error
        if not block.cells.height:
            continue
        buffered.append(block)
        if condition and not isinstance(condition, CutOffCondition):
            count_results(plan, block, TestSpec())  # evaluates `condition` on each distinct cell
            with add_error_context(f"{data.name}:"):
                condition.validate_partial()
        if not (condition and condition.has_pending_error) or len(buffered) > MAX_BUFFERED_BLOCKS:
            yield from buffered
            buffered = []
    if condition:
        condition.validate()
    yield from buffered
