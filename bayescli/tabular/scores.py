"""Collect a file's scores as floats, and sort them into a ranking in Polars columns.

Floats preserve the order of decimals, and distinguish any two of up to 15 digits. A longer score
also keeps its text, so that two that round to the same float remain distinct.
"""

import math
import re
import sys
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
from functools import partial, reduce
from itertools import chain
from operator import add
from typing import Any

import polars as pl

from bayescli.core.roc import ORIGIN, RocPoint, Summand, is_above_chord
from bayescli.errors import check_limit
from bayescli.tabular import vectorized
from bayescli.tabular.blocks import RowBlock
from bayescli.tabular.columns import Column
from bayescli.tabular.rows import SCORE_PLACEHOLDER, Layout
from bayescli.tabular.score_keys import UNIT_DENOMINATORS, ScoreCounts, ScoreKeys
from bayescli.tabular.vectorized import map_distinct

CSV_CHUNK_ROWS = 250_000
MAX_SCORES = 20_000_000
MAX_PENDING_ROWS = 8_000_000  # before equal scores are merged
MAX_EXACT_LENGTH = 15
_KEY, _TEXT, _TRUE, _FALSE = map(pl.col, ("key", "text", "true", "false"))
_IS_TRUE, _WEIGHT, _COUNTS = pl.col("is_true"), pl.col("weight"), pl.col("true", "false")
_SCHEMA: dict[str, Any] = {"key": pl.Float64, "true": pl.Int64, "false": pl.Int64}
_MAX_FLOAT = Fraction(sys.float_info.max)
_PLACEHOLDER = pl.Series([SCORE_PLACEHOLDER], dtype=pl.Categorical)
type ExactKeys = Mapping[int, Fraction]  # by row index, each key that its float does not determine


def to_nearest_float(key: Fraction) -> float:
    return float(max(-_MAX_FLOAT, min(key, _MAX_FLOAT))) + 0.0  # adding 0.0 normalizes -0.0


class ColumnarRanking:
    """A `Ranking` whose keys and cumulative counts are columns of a frame."""

    def __init__(self, table: pl.DataFrame, exact: ExactKeys, collector: ScoreCollector) -> None:
        self._table = table.with_columns(tp=_TRUE.cum_sum(), fp=_FALSE.cum_sum())
        self._exact, self._collector, self._score_keys = exact, collector, collector.keys
        self.end = RocPoint(table.height, *self._table.select("tp", "fp").row(-1))
        self._product_dtype = pl.Int64 if table["true"].dtype == pl.Int32 else pl.Int128

    def sum_terms(self, term: Summand) -> Any:
        columns = (pl.col(name).cast(self._product_dtype) for name in ("true", "false", "tp", "fp"))
        return self._table.lazy().select(term(*columns).sum()).collect(engine="streaming").item()

    def find_indexes(self, is_match: Callable[[Any, Any], Any]) -> Any:
        matches = is_match(*(pl.col(name).cast(self._product_dtype) for name in ("tp", "fp")))
        mask = self._table.lazy().select(matches).collect(engine="streaming").to_series()
        return mask.arg_true() + 1

    def get_points(self, indexes: Sequence[int]) -> list[RocPoint]:
        get_row = self._table.row  # a select or a gather would first copy every chunk
        return [RocPoint(n, *get_row(n - 1)[-2:]) if n else ORIGIN for n in indexes]

    def get_keys(self, indexes: Sequence[int]) -> list[Fraction]:
        rows, sign = [index - 1 for index in indexes], self._score_keys.sign
        pairs = zip(rows, self._collector.format_scores(self._table["key"][rows]), strict=True)
        return [self._exact[n] if n in self._exact else sign * Fraction(text) for n, text in pairs]

    def find_threshold_index(self, key: Fraction) -> int:
        nearest = vectorized.round_to_type(to_nearest_float(key), self._collector.float_type)
        search = partial(self._table["key"].search_sorted, nearest)
        start, end = search("left"), search("right")
        return start + bisect_right(self.get_keys(range(start + 1, end + 1)), key)

    def get_hull_candidates(self) -> Iterable[RocPoint]:
        """Return a superset of the convex hull vertices, by repeatedly dropping concave points."""
        is_corner = (_TRUE > 0) & (_FALSE.shift(-1, fill_value=1) > 0)
        is_last = pl.col("index") == self.end.threshold_index
        rows = self._table.lazy().with_row_index("index", 1).filter(is_corner | is_last)
        points = rows.select("index", pl.col("tp", "fp").cast(self._product_dtype)).collect()
        columns = map(pl.col, ("tp", "fp"))
        tp, fp = ([column.shift(fill_value=0), column, column.shift(-1)] for column in columns)
        is_convex = is_above_chord(tp, fp).fill_null(True)
        while (convex := points.filter(is_convex)).height < 0.9 * points.height:
            points = convex
        return map(RocPoint._make, convex.iter_rows())

    def to_csv(self, columns: Callable[[Any, Any], Mapping[str, Any]]) -> Iterator[str]:
        """Yield CSV chunks with one row per cut-off, and the `columns` derived from tp and fp."""
        for start in range(0, self.end.threshold_index, CSV_CHUNK_ROWS):
            rows = self._table.slice(start, CSV_CHUNK_ROWS)
            cut_offs = self._collector.format_scores(rows["key"]) + (self._score_keys.unit or "")
            if indexes := [index for index in self._exact if 0 <= index - start < len(rows)]:
                names = [str(self._score_keys.format_cut_off(self._exact[n])) for n in indexes]
                cut_offs.scatter([index - start for index in indexes], names)
            rows = rows.select(cut_off=cut_offs, **columns(pl.col("tp"), pl.col("fp")))
            yield rows.fill_nan(None).write_csv(include_header=not start)


class ScoreCollector:
    """Extracts the plain decimals from each block, and leaves other cells to `RowCounter`."""

    def __init__(self, keys: ScoreKeys) -> None:
        self.keys = keys
        self._merged = pl.DataFrame(schema=_SCHEMA)
        self._pending: list[pl.DataFrame] = []
        self._long_rows: list[pl.DataFrame] = []  # with the text of each score that a float rounds
        self._is_weighted = False
        self.float_type: Any = pl.Float64  # in which the scores were stored

    def extract_scores(self, blocks: Iterator[RowBlock], layout: Layout) -> Iterator[RowBlock]:
        [column] = layout.labels
        for block in blocks:
            cells = block.cells[column.key]
            plain = self._parse_plain_scores(column, cells)
            rest = _PLACEHOLDER.new_from_index(0, len(cells))
            if plain["key"].has_nulls():
                rest = cells.cast(pl.String).zip_with(plain["key"].is_null(), rest.cast(pl.String))
            yield block._replace(cells=block.cells.with_columns(rest.alias(column.key)))
            self._store_scores(plain, block.cells, layout)  # `RowCounter` has validated them

    def _parse_plain_scores(self, column: Column, cells: pl.Series) -> pl.DataFrame:
        """Return each cell's `key`, or null if it is not plain, and its `text` if untyped."""
        is_typed = vectorized.is_number_type(cells.dtype) and not column.fills
        if is_typed and cells.dtype.is_float():
            self.float_type = cells.dtype
        elif not (is_typed and (cells.cast(pl.Float64).abs() < 2**53).all()):
            is_typed, cells = False, cells.cast(pl.String)
        sampled = filter(re.compile("[1-9]").search, map(str.strip, vectorized.sample_cells(cells)))
        if self.keys.unit is None and (suffixes := {text[-1] for text in sampled}):
            default = "" if any(map(str.isdigit, suffixes)) else None
            self.keys.unit = next((unit for unit in UNIT_DENOMINATORS if unit in suffixes), default)
        text = pl.col(cells.name)
        if unit := self.keys.unit:
            text = pl.when(text.str.ends_with(unit)).then(text.str.strip_suffix(unit))
        text, number = vectorized.parse_bare_decimals(column, cells, text)
        key = number * self.keys.sign + 0.0
        plain = cells.to_frame().select(key=key, **({} if is_typed else {"text": text}))
        keys = plain["key"]
        is_plain = (keys > -math.inf) & (keys < math.inf)
        if not is_typed:
            is_normal = ((keys > 1e-300) | (keys < -1e-300)) & (unit is not None)
            if (keys == 0).any():  # zero may be an underflow, and is the same in any unit
                is_normal |= (keys == 0) & ~plain["text"].str.contains("[eE]")
            is_plain &= is_normal & (plain["text"].str.len_bytes() <= 100)
        return plain if is_plain.all() else plain.with_columns(pl.when(is_plain).then(_KEY))

    def _store_scores(self, plain: pl.DataFrame, cells: pl.DataFrame, layout: Layout) -> None:
        [truth] = layout.conditions
        is_true = vectorized.evaluate_cells(truth, cells[truth.column.key])
        plain = plain.with_columns(is_true=is_true, weight=pl.lit(1, pl.UInt8))
        if layout.counts:
            [count], self._is_weighted = layout.counts, True
            [weights] = map_distinct(cells[count.key], lambda text: [count.read_count(text)], int)
            plain = plain.with_columns(weight=weights).filter(_WEIGHT > 0)
        plain = plain.drop_nulls()
        self._pending.append(plain.drop("text", strict=False))
        if "text" in plain and (is_long := plain["text"].str.len_bytes() > MAX_EXACT_LENGTH).any():
            is_mostly_long = is_long.sum() > len(plain) / 2  # then a filter only copies
            self._long_rows.append(plain if is_mostly_long else plain.filter(is_long))
        if sum(map(len, self._pending)) > MAX_PENDING_ROWS:
            self._merge_pending(pl.Int64)

    def _count_long_scores(self, keys: pl.Series) -> pl.DataFrame:
        """Return the key, the text and the case counts of each long score that is among `keys`."""
        if not (self._long_rows and len(keys)):
            return pl.DataFrame(schema=_SCHEMA).insert_column(1, pl.Series("text", dtype=pl.String))
        rows = pl.concat(self._long_rows).filter(_KEY.is_in(keys.implode())).cast({"weight": int})
        true, false = ((_WEIGHT * is_in_class).sum() for is_in_class in (_IS_TRUE, ~_IS_TRUE))
        return rows.group_by("key", "text").agg(true=true, false=false)

    def format_scores(self, keys: pl.Series) -> pl.Series:
        """Return the score of each float key as an exact decimal, without its unit."""
        texts = self._count_long_scores(keys).unique("key")
        rows = keys.to_frame().join(texts, "key", how="left", maintain_order="left")
        score = (_KEY * self.keys.sign + 0.0).cast(self.float_type).cast(pl.String)
        return rows.select(pl.coalesce("text", score.str.strip_suffix(".0"))).to_series()

    def _merge_pending(self, dtype: Any, *extra_frames: pl.DataFrame) -> None:
        parts = [part.lazy() for part in (self._merged, *extra_frames) if part.height]
        if self._pending:
            rows = self._sort_class(True).merge_sorted(self._sort_class(False), "key")
            weight = _WEIGHT if self._is_weighted else 1
            parts.append(rows.select("key", true=_IS_TRUE * weight, false=~_IS_TRUE * weight))
        parts = [part.with_columns(_COUNTS.cast(dtype)) for part in parts or [self._merged.lazy()]]
        merged = reduce(lambda left, right: left.merge_sorted(right, "key"), parts).collect()
        self._pending = []
        is_last = merged.select(_KEY.ne_missing(_KEY.shift(-1))).to_series()
        if not is_last.all():
            sums = merged.with_columns(_COUNTS.cum_sum()).filter(is_last)
            merged = sums.with_columns(_COUNTS - _COUNTS.shift(fill_value=0))
        check_limit(merged.height, MAX_SCORES, "different scores", "Round them.", "the data")
        self._merged = merged

    def _sort_class(self, is_true: bool) -> pl.LazyFrame:
        """Return the pending rows of one class, sorted. A single column sorts much faster."""
        rows = pl.concat(self._pending).lazy().filter(is_true=is_true)
        rows = rows.select("key", "weight") if self._is_weighted else rows.select("key")
        return rows.sort("key").with_columns(is_true=is_true)

    def build_ranking(self, others: ScoreCounts, case_count: int) -> ColumnarRanking:
        """Return the ranking of all scores. `others` holds those that are not plain decimals."""
        other_rows = _to_count_frame(others)
        self._merge_pending(pl.Int32 if case_count < 2**31 else pl.Int64, other_rows)
        table = self._merged
        # A long score has collided if its float has more cases than its text.
        tied = table.filter(_TRUE + _FALSE > 1) if self._long_rows else table.clear()
        texts = self._count_long_scores(tied["key"]).join(tied, "key")
        collided = texts.filter(pl.col("true_right") + pl.col("false_right") > _TRUE + _FALSE)
        if (ambiguous := pl.concat([other_rows["key"], collided["key"]])).is_empty():
            return ColumnarRanking(table, {}, self)
        # Replace the row of each ambiguous float with one row per exact score.
        is_ambiguous = _KEY.is_in(ambiguous.implode())
        long_rows = self._count_long_scores(ambiguous)
        known = pl.concat([other_rows, long_rows.drop("text")]).with_columns(-_COUNTS)
        remainders = pl.concat([table.filter(is_ambiguous).cast(known.schema), known])
        short_rows = remainders.group_by("key").sum().filter(_TRUE + _FALSE > 0)
        exact = dict(others)
        for key, counts in chain(
            ((self.keys.sign * Fraction(text), row) for _, text, *row in long_rows.iter_rows()),
            ((Fraction(repr(number)), row) for number, *row in short_rows.iter_rows()),
        ):
            exact[key] = list(map(add, exact.get(key, (0, 0)), counts, strict=True))
        exact_rows = _to_count_frame(exact).cast(table.schema)
        table = table.filter(~is_ambiguous).merge_sorted(exact_rows, "key")
        indexes = table.select(is_ambiguous).to_series().arg_true()
        return ColumnarRanking(table, dict(zip(indexes, sorted(exact), strict=True)), self)


def _to_count_frame(counts: ScoreCounts) -> pl.DataFrame:
    rows = [(to_nearest_float(key), *counts[key]) for key in sorted(counts)]
    return pl.DataFrame(rows, _SCHEMA, orient="row")
