"""Groups of equivalent rows, from a data file or from inline rows."""

from collections import Counter, defaultdict
from collections.abc import Callable, Container, Iterator, Sequence
from functools import reduce
from itertools import compress, pairwise, product
from math import prod
from operator import add, and_
from typing import Any, NamedTuple

lazy import polars as pl

from bayescli import errors
from bayescli.errors import BayesError, add_error_context, format_list, quote_value
from bayescli.options.specs import normalize_key
from bayescli.results import Diagnostics, Exclusion
from bayescli.tabular import predicates
from bayescli.tabular.cells import is_number, normalize_label
from bayescli.tabular.columns import Column, Schema
from bayescli.tabular.missing import MissingValueTracker
from bayescli.tabular.predicates import Condition, CutOffCondition, LabelCondition
from bayescli.tabular.source import InlineRows, Source
from bayescli.tabular.validation import reject_total_rows, reject_unused_counts
lazy from bayescli.tabular import vectorized
lazy from bayescli.tabular.blocks import LINE_COLUMN, DataFile, RowBlock
lazy from bayescli.tabular.formats import open_data_file

SCORE_PLACEHOLDER = "\0"  # replaces a score that `ScoreCollector` ranks in bulk


class Layout(NamedTuple):
    """The used columns, by role. Within a row, `counts` must be non-decreasing."""

    labels: Sequence[Column]
    conditions: Sequence[Condition]
    counts: Sequence[Column]

    @property
    def columns(self) -> list[Column]:
        return [*self.labels, *(condition.column for condition in self.conditions), *self.counts]


class RowGroup(NamedTuple):
    """Equivalent rows and their `cells`. Multiply each count cell by `multiplier`."""

    location: str
    cells: Sequence[str]
    row_count: int = 1
    multiplier: int = 1


MAX_SUMMED_COUNT = 10**8
MAX_MASK_COMBINATIONS = 100
# The size of the sample that is tested for being a contingency table.
MAX_CELLS_SAMPLED, MIN_ROWS_SAMPLED, MAX_ROWS_SAMPLED = 100_000, 50, 2000
MAX_EXCLUSIONS_LISTED = 3
MAX_TOTAL_COLUMNS = 50
type LayoutResolver = Callable[[Schema], Layout]
type BlockTransform = Callable[[Any, Layout], Any] | None  # maps an iterator of blocks to another


class RowReader:
    """The row groups of a source, without the rows that --where or --missing leaves out."""

    def __init__(
        self, source: Source, resolve: LayoutResolver, transform: BlockTransform, per_row: bool
    ) -> None:
        """Open `source`. Equivalent rows of a file form one group, unless `per_row` is true."""
        self.source, self._resolve, self._is_summed = source, resolve, not per_row
        self.notes: Sequence[str] = ()
        self.hidden_columns: Container[int] = ()
        self.exclusions: Counter[tuple[str, str]] = Counter()  # rows, by column and value
        self._row_count = self._kept_count = 0  # before and after --where
        if isinstance(source.file, InlineRows):
            self.name = source.file.name
            self.groups = iter(self._read_inline_rows(source.file))
            return
        errors.require_library("polars", "reading a data file")
        # Among rows of counts, any column may mark a total.
        data, _, self._tracker = open_data_file(source, self._select, lambda x: not x.layout.counts)
        self.name, self.notes, self.hidden_columns = data.name, data.notes, data.hidden_columns
        blocks = self._filter_blocks(data)
        data = data._replace(blocks=transform(blocks, self.layout) if transform else blocks)
        self.groups = _iter_row_groups(data, self.layout, per_row)

    def _select(self, schema: Schema) -> RowReader:
        """Resolve the columns from `schema`. The last call has the confirmed header."""
        self.schema, self.layout = schema, self._resolve(schema)
        self._filters = [predicates.parse_condition(raw, schema) for raw in self.source.filters]
        # Labels go first, as they may exclude a cell that a cut-off would refuse.
        self._filters.sort(key=lambda condition: not isinstance(condition, LabelCondition))
        for condition in self._filters:
            condition.column.is_filter = True
        self.columns = [*self.layout.columns, *(item.column for item in self._filters)]
        return self

    def exclude_rows(self, column: Column, cell: str, row_count: int = 1) -> None:
        self.exclusions[column.name, column.heading.get_label(cell.strip())] += row_count

    def _read_inline_rows(self, inline: InlineRows) -> list[RowGroup]:
        headings = list({normalize_key(name): name for row in inline.rows for name in row}.values())
        keyed = [{normalize_key(name): cell for name, cell in row.items()} for row in inline.rows]
        columns = [[row.get(key, "") for row in keyed] for key in map(normalize_key, headings)]
        with add_error_context(inline.name):
            self._select(Schema(headings, self.source))
            self._tracker = MissingValueTracker(self.schema, self.columns)
            self._tracker.observe_block(
                lambda index, keys: any(normalize_label(cell) in keys for cell in columns[index])
            )
            if not self.layout.counts:
                reject_unused_counts(self.schema, self.columns, columns)
        groups, self._row_count = {}, len(keyed)
        for index, row in enumerate(zip(*columns, strict=True)):
            met: dict[Column, bool | None] = {}
            with add_error_context(location := f"{inline.name}, row {index + 1},"):
                for item in self._filters:
                    if isinstance(item, LabelCondition) or False not in met.values():
                        met[item.column] = item.evaluate(row[item.column.index])
            self._kept_count += all(met.values())
            missing = [column for column in met if met[column] is None]
            unread = self._tracker.filter_columns
            missing += [item for item in unread if item.is_declared_missing(row[item.index])]
            if missing and False not in met.values():
                self.exclude_rows(missing[0], row[missing[0].index])
            elif all(met.values()):
                groups[index] = RowGroup(location, [row[x.index] for x in self.layout.columns])
        if self.layout.counts:
            self._reject_totals(columns, [index in groups for index in range(len(keyed))])
        return list(groups.values())

    def _filter_blocks(self, data: DataFile) -> Iterator[RowBlock]:
        is_first, width = True, len(data.headings)
        for block in data.blocks:
            if block.row_errors:
                raise next(iter(block.row_errors.values()))
            if not (cells := block.cells).height:
                continue
            if is_first and not self.layout.counts:
                limit = min(max(MAX_CELLS_SAMPLED // width, MIN_ROWS_SAMPLED), MAX_ROWS_SAMPLED)
                sample = next(read(range(width), limit)) if (read := data.read_columns) else block
                columns = list(map(vectorized.to_texts, sample.cells.head(limit).drop(LINE_COLUMN)))
                with add_error_context(data.name):
                    reject_unused_counts(self.schema, self.columns, columns)
            if self._filters:
                with add_error_context(f"{data.name}:"):
                    cells = self._apply_filters(cells)
            for column in self._tracker.filter_columns:
                matches = vectorized.find_matching_cells(cells[column.key], column.missing_keys)
                is_missing = cells[column.key].is_in(matches.implode(), nulls_equal=True)
                self._exclude_cells(column, cells, is_missing)
                cells = cells.filter(~is_missing)
            if is_first and self.layout.counts and block.cells.height * width <= MAX_CELLS_SAMPLED:
                columns = list(map(vectorized.to_texts, block.cells.drop(LINE_COLUMN)))
                is_kept = block.cells[LINE_COLUMN].is_in(cells[LINE_COLUMN].implode())
                self._reject_totals(columns, is_kept.to_list())
            is_first = False
            if cells.height:
                yield block._replace(cells=cells)

    def _apply_filters(self, cells: pl.DataFrame) -> pl.DataFrame:
        """Keep the rows that meet every filter. A row that only lacks a value is an exclusion."""
        met: dict[Condition, pl.Series] = {}
        for item in self._filters:
            texts = cells[item.column.key]
            if met and not isinstance(item, LabelCondition):
                texts = texts.zip_with(reduce(and_, met.values()).fill_null(True), texts.clear(1))
            met[item] = vectorized.evaluate_cells(item, texts)
        is_kept = reduce(and_, met.values())  # null only if no filter is false
        is_undecided = is_kept.is_null()
        for condition, outcomes in met.items():
            self._exclude_cells(condition.column, cells, is_undecided & outcomes.is_null())
            is_undecided &= outcomes.is_not_null()
            if condition.has_pending_error and len(condition.values) < predicates.MAX_FILTER_VALUES:
                labels = cells[condition.column.key].head(MAX_CELLS_SAMPLED).unique().sort()
                for label in vectorized.to_texts(labels.head(predicates.MAX_FILTER_VALUES)):
                    condition.evaluate(label)  # records it, as a candidate for the nearest label
        self._row_count += cells.height
        self._kept_count += int(is_kept.sum())
        if not self.layout.counts:  # copy only the columns that are read from here on
            keys = {column.key for column in (*self.layout.columns, *self._tracker.filter_columns)}
            cells = cells.select(LINE_COLUMN, *keys)
        return cells.filter(is_kept)

    def _reject_totals(self, columns: Sequence[Sequence[str]], is_kept: Sequence[bool]) -> None:
        """Reject a total that `RowCounter` cannot see: in an unread column, or after a filter."""
        if not self._is_summed:
            return
        counts = [column.index for column in self.layout.counts if not column.is_probability]
        read = {item.index: item for item in self.layout.columns if item not in self.layout.counts}
        keys = (map(normalize_label, columns[index]) for index in counts)
        numbers = ([int(key) if key.isdecimal() else 0 for key in column] for column in keys)
        amounts = list(zip(*numbers, strict=True))
        axes = [index for index, cells in enumerate(columns) if not all(map(is_number, cells))]
        axes = [index for index in axes if index not in counts] or counts[-1:]
        for index in axes[:MAX_TOTAL_COLUMNS]:
            labels = list(map(str.strip, columns[index]))
            # With one count, some row of its own would equal the sum of its neighbours by chance.
            is_row_name = len(counts) == 1 and 2 * len(set(labels)) > len(labels)
            if (index in read and all(is_kept)) or (is_row_name and index not in read):
                continue
            sums: dict[tuple[str, ...], list[int]] = defaultdict(lambda: [0] * len(counts))
            others = (columns[other] for other in read if other != index)
            for key, row in zip(zip(labels, *others, strict=True), amounts, strict=True):
                sums[key] = list(map(add, sums[key], row, strict=True))
            missing_keys = (x.missing_keys for x in self.layout.columns if x.index == index)
            allowed = set(self.source.non_total_keys).union(*missing_keys)
            kept = {(label,) for label in compress(labels, is_kept)}
            with add_error_context(f"{self.name}:"):
                reject_total_rows(sums, [0], allowed, kept, self.schema.headings[index].strip())

    def _exclude_cells(self, column: Column, cells: pl.DataFrame, mask: pl.Series) -> None:
        texts = cells[column.key].filter(mask).cast(pl.String)
        for text, row_count in texts.value_counts().sort(column.key).iter_rows():
            self.exclude_rows(column, text or "", row_count)

    def validate_filters(self) -> None:
        """Reject a --where or a --missing that the rows do not fit. Call it after the last row."""
        with add_error_context(self.name):
            self.notes = [*self.notes, *self._tracker.collect_notes()]
        with add_error_context(f"{self.name}:"):
            for condition in self._filters if self._row_count else ():
                condition.validate()
                is_cause = len(self._filters) == 1 and not self._kept_count
                if isinstance(condition, CutOffCondition) and is_cause:
                    condition.require_both_classes()
            if self._filters and self._row_count and not self._kept_count:
                problem = f"no row meets {format_list(map(str, self.source.filters))}"
                fix = "A row must meet every condition. For either of two labels, write COLUMN=A,B."
                raise BayesError(problem, fix)

    def build_diagnostics(self, skipped_cases: int = 0) -> Diagnostics:
        """Return the notes, the exclusions and the remarks on the rows that were left out."""
        ranked = sorted(self.exclusions.items(), key=lambda item: (-item[1], item[0]))
        exclusions = [Exclusion(*cell, row_count) for cell, row_count in ranked]
        remarks = [condition.build_remark() for condition in self._filters]
        if filters := format_list(quote_value(raw.get_text(), 200) for raw in self.source.filters):
            kept = f"{self._kept_count:,} of {self._row_count:,}"
            remarks.insert(0, f"Rows kept by {filters}: {kept}.")
        if exclusions:
            cases = f" ({errors.format_count(skipped_cases, 'case')} by their counts)"
            total = f"{self.exclusions.total():,}{cases if skipped_cases else ''}"
            causes = (
                f"{quote_value(value) if value else 'a blank'} in {column} ({row_count:,})"
                for column, value, row_count in exclusions
            )
            listed = format_list(causes, "or", MAX_EXCLUSIONS_LISTED)
            remarks.append(f"Rows left out for a missing cell: {total}. They have {listed}.")
        return Diagnostics(exclusions, self.notes).add_remarks(*remarks)


def _iter_row_groups(data: DataFile, layout: Layout, per_row: bool) -> Iterator[RowGroup]:
    """Yield the groups of equivalent rows, or each row as its own group if `per_row`."""
    for column in layout.counts:
        if column.index in data.merged_columns and not per_row:
            problem = f"{data.name} has merged cells in {column}, which would be counted twice"
            raise BayesError(problem, "Give each row its own count.")
    names = [LINE_COLUMN, *(column.key for column in layout.columns)]
    for cells in (block.cells for block in data.blocks):
        groups = [(row, 1) for row in range(len(cells))] if per_row else _group_rows(cells, layout)
        firsts = pl.Series([group[0] for group in groups])
        rows = zip(*(vectorized.to_texts(cells[name][firsts]) for name in names), strict=True)
        for (_, count, *sums), (line, *texts) in zip(groups, rows, strict=True):
            if is_summed := sums and None not in sums:
                texts[-len(sums) :] = map(str, sums)
            yield RowGroup(data.format_location(int(line)), texts, count, 1 if is_summed else count)


def _group_rows(cells: pl.DataFrame, layout: Layout) -> list[tuple[Any, ...]]:
    """Return each group's first row index, its row count, and the sum of each plain count."""
    labels, conditions, counts = layout
    keys: list[Any] = [cells[column.key] for column in labels]
    keys += [vectorized.build_outcome_key(item, cells[item.column.key]) for item in conditions]
    masks = list(map(vectorized.split_by_value, keys))
    if not counts and 0 < prod(map(len, masks)) <= MAX_MASK_COMBINATIONS:
        intersections = (reduce(and_, combination) for combination in product(*masks))
        return sorted((mask.arg_max(), mask.sum()) for mask in intersections if mask.any())
    # Sum plain, non-decreasing integer counts here. `RowCounter` validates all others.
    texts = [pl.col(column.key).cast(pl.String) for column in counts]
    amounts = [text.cast(pl.Int64, strict=False) for text in texts]
    limits = pairwise([pl.lit(0), *amounts, pl.lit(MAX_SUMMED_COUNT)])
    is_plain = pl.all_horizontal(low <= high for low, high in limits).fill_null(False)
    is_plain &= not any(item.missing_keys or item.unit or item.is_probability for item in counts)
    keys += [is_plain, *(pl.when(~is_plain).then(text) for text in texts)] if counts else []
    sums = (pl.when(is_plain.first()).then(amount.sum()) for amount in amounts)
    named = {f"key {index}": key for index, key in enumerate(keys)}
    rows = cells.lazy().with_row_index().with_columns(**named)
    groups = rows.group_by(list(named)).agg(pl.col("index").first(), pl.len(), *sums)
    return groups.drop(list(named)).sort("index").collect(engine="in-memory").rows()
