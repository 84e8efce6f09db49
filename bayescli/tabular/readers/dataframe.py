"""The reader of typed columns, from Parquet, Stata, SPSS, or a Polars or pandas frame."""

import json
import math
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from fractions import Fraction
from functools import partial
from itertools import chain
from typing import Any

import polars as pl
lazy import pyreadstat

from bayescli.core.probability import Probability
from bayescli.errors import BayesError, format_list, require_library
from bayescli.number_format import format_fraction, serialize_probability
from bayescli.options.values import RawInput
from bayescli.parsing.lexer import MAX_CHARACTERS
from bayescli.streams import InputStream, translate_read_errors
from bayescli.tabular.blocks import LINE_COLUMN, MAX_BLOCK_CHARACTERS, DataFile, RowBlock
from bayescli.tabular.cells import normalize_label
from bayescli.tabular.columns import Heading
from bayescli.tabular.vectorized import is_number_type, round_to_type

MAX_BLOCK_CELLS = 3_000_000
MAX_STREAMED_BLOCK_CELLS = 600_000  # a writer holds several blocks as text
_TEXT_COLUMNS = pl.selectors.string(include_categorical=True) | pl.selectors.enum()
MAX_EPOCH_DAYS = 90_000_000  # Polars writes no date further from 1970

type Selector = Callable[[Sequence[int], int | None], Any]  # indexes and a row limit, to a frame
type ValueLabels = Mapping[str, Mapping[Any, str]]  # by heading and code

_translate_parquet_errors = partial(
    translate_read_errors,
    problem="cannot be read as Parquet",
    fix="Export it again, with only the columns that you need.",
    error_types=(OSError, ValueError, pl.exceptions.PolarsError, pl.exceptions.PanicException),
)


def read_parquet(stream: InputStream, *_: object) -> DataFile:
    # Without this, one timestamp at an offset such as +05:30 makes the whole file unreadable.
    os.environ.setdefault("POLARS_IGNORE_TIMEZONE_PARSE_ERROR", "1")
    with _translate_parquet_errors(stream.name):
        frame = pl.scan_parquet(stream.to_seekable())
        names = frame.collect_schema().names()
        return _build_data_file(stream.name, names, partial(_select_columns, frame), {})


def _select_columns(frame: Any, indexes: Sequence[int], limit: int | None) -> Any:
    return frame.select(pl.nth(indexes))[:limit]


def read_frame(frame: Any, name: str, value_labels: ValueLabels = frozendict()) -> DataFile:
    """Read `frame`. Of pandas, a named index level is a column, and a name may be repeated."""
    if not (len(frame.columns) or (hasattr(frame, "index") and any(frame.index.names))):
        raise BayesError(f"{name} has no columns", "Give it a column for each input that varies.")
    if isinstance(frame, pl.DataFrame):
        return _build_data_file(name, frame.columns, partial(_select_columns, frame), value_labels)
    levels = (level for level in frame.index.names if level and level not in frame.columns)
    pairs = [(key, column.array) for key, column in frame.items()]
    pairs += [(level, frame.index.get_level_values(level)) for level in levels]

    def convert_columns(indexes: Sequence[int], limit: int | None) -> pl.DataFrame:
        return pl.DataFrame({str(index): _to_series(pairs[index][1][:limit]) for index in indexes})

    return _build_data_file(name, [str(key) for key, _ in pairs], convert_columns, value_labels)


def _build_data_file(
    name: str, names: list[str], select: Selector, labels: ValueLabels
) -> DataFile:
    headings = list(map(Heading, names))
    types = select(range(len(names)), 100).collect_schema().dtypes()
    for heading, data_type in zip(headings, types, strict=True):
        pairs = labels.get(heading, {}).items()
        heading.value_labels = {normalize_label(str(code)): label for code, label in pairs}
        if data_type.is_numeric():
            heading.number_type = partial(_convert_to_type, data_type)
    read = partial(_read_blocks, name, select)
    blocks = read(range(len(names)), is_projected=False)
    return DataFile(name, headings, blocks, row_noun="row", data_types=types, read_columns=read)


def _convert_to_type(data_type: pl.DataType, value: Fraction) -> Fraction | float:
    """Return `value` as the Python number that a column of `data_type` holds for it."""
    if data_type.is_float():
        return round_to_type(float(value), data_type)
    return int(value) if data_type.is_integer() and value.denominator == 1 else value


def _read_blocks(
    name: str, select: Selector, indexes: Any, limit: int | None = None, is_projected: bool = True
) -> Iterator[RowBlock]:
    """Yield `limit` rows of the columns `indexes`: in smaller blocks unless `is_projected`."""
    with _translate_parquet_errors(name):
        is_lazy = isinstance(table := select(indexes, limit), pl.LazyFrame)
        max_cells = MAX_STREAMED_BLOCK_CELLS if is_lazy and not is_projected else MAX_BLOCK_CELLS
        row, size = 1, max_cells // (len(indexes) + 1) + 1
        batches = table.collect_batches(chunk_size=size) if is_lazy else table.iter_slices(size)
        if not is_projected:
            batches = chain.from_iterable(map(_split_by_text_size, batches))
        for batch in batches:
            frame = pl.DataFrame(map(_to_serializable, batch))
            cells = dict(zip(map(str, indexes), map(_to_cells, frame), strict=True))
            cells[LINE_COLUMN] = pl.int_range(row, row + frame.height, eager=True)
            yield RowBlock(pl.DataFrame(cells), {})._replace(
                to_json=partial(_frame_to_json, frame),
                get_temporal_cells=partial(_get_temporal_columns, frame),
            )
            row += frame.height


def _split_by_text_size(batch: pl.DataFrame) -> Iterator[pl.DataFrame]:
    """Slice `batch` by text size: dictionary encoding lets many rows share one long string."""
    texts = batch.select(_TEXT_COLUMNS)
    accessors = (column.str if column.dtype == pl.String else column.cat for column in texts)
    byte_count = sum(accessor.len_bytes().cast(pl.Int64).sum() for accessor in accessors)
    return batch.iter_slices(batch.height // int(1 + byte_count // MAX_BLOCK_CHARACTERS) + 1)


def _to_serializable(column: pl.Series) -> pl.Series:
    """Return `column` in a type that Polars can write as text and as JSON."""
    data_type = column.dtype
    if isinstance(data_type, pl.BaseExtension):
        return _to_serializable(column.ext.storage())
    if data_type == pl.Binary:
        return column.bin.encode("hex")
    if isinstance(data_type, pl.Datetime) and data_type.time_zone:
        return column.to_physical().cast(pl.Datetime(data_type.time_unit, "UTC"))
    if data_type == pl.Date and (column.to_physical().abs() > MAX_EPOCH_DAYS).any():
        return column.to_physical()
    if data_type == pl.Object or (data_type.is_nested() and "Binary" in str(data_type)):
        return _serialize_with_json(column)
    return column


def _to_cells(column: pl.Series) -> pl.Series:
    """Return `column` as it is if it has numbers, booleans or labels, and otherwise as text."""
    if column.dtype == pl.Float16:  # Polars would write 0.7 as 0.7001953
        roundings = (pl.lit(column).cast(float).round_sig_figs(digits) for digits in range(3, 6))
        matches = (pl.when(value.cast(pl.Float16) == column).then(value) for value in roundings)
        return pl.select(pl.coalesce(*matches, column)).to_series()
    if is_number_type(column.dtype) or column.dtype in (pl.Boolean, pl.Categorical, pl.Enum):
        return column
    if column.dtype in (pl.Duration, pl.Time):  # a cast drops a time's fraction of a second
        return column.dt.to_string()
    return _serialize_with_json(column) if column.dtype.is_nested() else column.cast(pl.String)


def _serialize_with_json(column: pl.Series) -> pl.Series:
    texts = [
        cell if cell is None or isinstance(cell, str) else json.dumps(cell, default=str)
        for cell in column.to_list()
    ]
    return pl.Series(column.name, texts, pl.String)


def _frame_to_json(frame: pl.DataFrame) -> pl.Series:
    objects = frame.to_struct().struct.json_encode()
    floats, texts = frame.select(pl.selectors.float()), {}
    if floats.width:  # Polars writes null for an infinity, so those rows go through `json`
        is_infinite = floats.select(pl.any_horizontal(pl.all().is_infinite())).to_series()
        for index in is_infinite.arg_true():
            cells = floats.row(index, named=True).items()
            infinite = {key: cell for key, cell in cells if cell and math.isinf(cell)}
            texts[index] = json.dumps(json.loads(objects[index]) | infinite, separators=(",", ":"))
    return objects.scatter(list(texts), list(texts.values()))


def _get_temporal_columns(frame: pl.DataFrame) -> dict[int, Sequence[Any]]:
    """Return each column of dates, times or durations as Python values, by its index."""
    columns: dict[int, Sequence[Any]] = {}
    for index, column in enumerate(frame.iter_columns()):
        if column.dtype in (pl.Date, pl.Datetime):  # Python has only the years 1 to 9999
            is_valid = column.dt.year().is_between(2, 9998)
            columns[index] = pl.select(pl.when(is_valid).then(column)).to_series().to_list()
        elif column.dtype.is_temporal():
            columns[index] = column.to_list()
    return columns


def build_frame(arrays: Mapping[str, RawInput]) -> pl.DataFrame:
    """Return a frame with a column for each list, array or series. Rows are matched by index."""
    for raw in arrays.values():
        if not raw.is_list or len(getattr(raw.value, "shape", [0])) != 1:
            fix = "Give every column as one, or name a file."
            raise BayesError(f"{raw} is not a one-dimensional array", fix)
    columns = [_to_series(raw.value).alias(key) for key, raw in arrays.items()]
    if len({len(column) for column in columns}) > 1:
        lengths = format_list(f"{column.name} has {len(column):,}" for column in columns)
        raise BayesError(f"the arrays differ in length: {lengths}", "Give each a value per case.")
    return pl.DataFrame(columns)


def _to_series(values: Any) -> pl.Series:
    """Convert without `pl.from_pandas`, which needs PyArrow and rejects mixed types."""
    if isinstance(values, pl.Series):
        return values
    if hasattr(values, "isna"):
        kind = values.dtype.kind
        is_dense = kind == "f" or (kind in "biu" and not values.isna().any())
        values = values.to_numpy() if is_dense else values.to_numpy(object, na_value=None)
    if getattr(getattr(values, "dtype", None), "kind", "O") in "biuf":
        return pl.Series(values, nan_to_null=True)
    cells = list(values)
    types: set[Any] = {float if issubclass(cls, float) else cls for cls in set(map(type, cells))}
    with suppress(OverflowError, TypeError, UnicodeError):  # a huge integer, or a lone surrogate
        if len(types := types - {type(None)}) == 1 and types <= {bool, int, float, str}:
            return pl.Series(cells, dtype=types.pop())
    texts = [None if cell is None else _format_object(cell) for cell in cells]
    return pl.Series(texts, dtype=pl.String)


def _format_object(cell: object) -> str:
    if isinstance(cell, Probability):
        return serialize_probability(cell, exact=len(format_fraction(cell) or "") < MAX_CHARACTERS)
    return str(cell).encode(errors="replace").decode()


def append_result_columns(frame: Any, new_columns: Mapping[str, Any]) -> Any:
    """Return a copy of `frame` with the `series` of each of `new_columns`."""
    if isinstance(frame, pl.DataFrame):
        return frame.with_columns(view.series.alias(name) for name, view in new_columns.items())
    frame = frame.copy(deep=False)
    for name, view in new_columns.items():
        frame[name] = view.series.to_numpy()
    return frame


def read_labelled(program: str, stream: InputStream, *_: object) -> DataFile:
    """Read a whole Stata or SPSS file. Cells hold codes or null, and headings hold their labels."""
    require_library("pyreadstat", f"reading a file from {program}")
    read: Any = pyreadstat.read_dta if program == "Stata" else pyreadstat.read_sav
    errors = (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, ValueError, OverflowError)
    problem = f"cannot be read as {program}"
    with translate_read_errors(stream.name, problem, "Export it again.", errors):
        frame, metadata = read(stream.to_seekable(), output_format="polars")
    columns = []
    for column in frame:
        if metadata.readstat_variable_types[column.name] == "float" and column.dtype.is_float():
            column = column.cast(pl.Float32)  # pyreadstat widens 0.7 to 0.699999988
        if column.dtype.is_float() and ((column % 1 == 0) & (column.abs() < 2**24)).all():
            column = column.cast(pl.Int64)  # SPSS has no integer type
        columns.append(column)
    return read_frame(pl.DataFrame(columns), stream.name, metadata.variable_value_labels)
