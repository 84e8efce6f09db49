"""Open and validate a data file. Its format is detected from its first bytes, never its name."""

import re
import weakref
from codecs import BOM_UTF8
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack
from enum import Enum
from functools import partial
from typing import Any

import polars as pl

from bayescli.errors import BayesError, add_error_context, quote_value, require_library
from bayescli.streams import InputStream, find_bom, open_input
from bayescli.tabular.blocks import LINE_COLUMN, DataFile, Dialect, RowBlock, read_large_chunks
from bayescli.tabular.cells import normalize_label
from bayescli.tabular.columns import Column, Heading, Schema
from bayescli.tabular.header import ColumnResolver, HasColumns, HeaderSearch
from bayescli.tabular.missing import MissingValueTracker
from bayescli.tabular.readers.csv import read_delimited
from bayescli.tabular.readers.dataframe import read_frame, read_labelled, read_parquet
from bayescli.tabular.readers.json import COMMENT_LINES, read_json
from bayescli.tabular.source import Source
from bayescli.tabular.vectorized import find_matching_cells
lazy from bayescli.tabular.readers.excel import read_workbook

type FormatReader = Callable[[InputStream, HeaderSearch[Any]], DataFile]

_EXPORT_AS_CSV, _SAVE_AS_XLSX = "Export it as CSV.", "Save it as xlsx or CSV."
_UTF_16_FIX = "If it is UTF-16 with no byte-order mark, add --encoding utf-16-le."
_ARRAY_START = COMMENT_LINES + rb"\s*+\[\s*+(?:\{|\]|$)"
# Number forms that indicate whether a dot is a decimal or a thousands separator.
_DOT_PATTERNS = {
    "decimal": r"^\W*(?:(?:0|[0-9]{4,})?\.[0-9]|[0-9]+\.(?:[0-9]{1,2}|[0-9]{4,})(?:$|[^0-9.]))",
    "grouped": r"^\W*[1-9][0-9]{0,2}\.[0-9]{3}\s*$",
    "whole": r"^[^\w.,]*[1-9][0-9]*\s*$",
}


def _read_xlsx(stream: InputStream, search: HeaderSearch[Any]) -> DataFile:
    require_library("openpyxl", "reading xlsx")
    return read_workbook(stream.to_seekable(), search.source.sheet, search)


class FileFormat(Enum):
    """A description, a signature, a reader (or the fix, if unsupported) and applicable options.

    The first member whose signature matches is the file's format.
    """

    XLSX = "a workbook", rb"PK\x03\x04", _read_xlsx, "--sheet", "--no-header"
    PARQUET = "Parquet", rb"PAR1", read_parquet
    JSON_LINES = "JSON Lines", COMMENT_LINES + rb'\s*+\{\s*+(?:"|\}|$)', read_json, "--encoding"
    JSON_ARRAY = "a JSON array", _ARRAY_START, partial(read_json, is_array=True), "--encoding"
    XLS = "an old .xls workbook, or one with a password", rb"\xd0\xcf\x11\xe0", _SAVE_AS_XLSX
    STATA = "a Stata file", rb"<stata_dta>|[f-s][\x01\x02]\x01", partial(read_labelled, "Stata")
    SPSS = "an SPSS file", rb"\$FL[23]", partial(read_labelled, "SPSS")
    SAS = "a SAS file", rb"\0{12}\xc2\xea\x81\x60|HEADER RECORD\*{7}", _EXPORT_AS_CSV
    ARROW = "an Arrow file", rb"ARROW1\0", "Save it as Parquet or CSV."
    SQLITE = "a SQLite database", rb"SQLite format 3\0", _EXPORT_AS_CSV
    PDF = "a PDF", rb"%PDF-", "Copy its table into a CSV file."
    BINARY = "data that is not text", rb"[^\0]{0,100}\0", f"{_EXPORT_AS_CSV} {_UTF_16_FIX}"
    CSV = "CSV", rb"", read_delimited, "--encoding", "--no-header"

    def __init__(
        self, description: str, signature: bytes, reader_or_fix: FormatReader | str, *options: str
    ) -> None:
        self.description, self.signature = description, signature
        self.reader_or_fix, self.options = reader_or_fix, options
        self.is_text, self.is_supported = "--encoding" in options, callable(reader_or_fix)

    def __str__(self) -> str:
        return self.description


def detect_format(start: bytes) -> FileFormat:
    """Return the format of a file that begins with `start`. Text must be in UTF-8."""
    return next(member for member in FileFormat if re.match(member.signature, start))


def open_data_file[Selection: HasColumns](
    source: Source,
    select_columns: ColumnResolver[Selection],
    can_project: Callable[[Selection], bool] | None = None,
) -> tuple[DataFile, Selection, MissingValueTracker]:
    """Read `source` up to its header, and apply `select_columns` to the headings.

    A caller that writes no rows gives `can_project`, and gets larger blocks. If it holds, the
    blocks of a typed source hold only the columns that are needed.
    """
    with ExitStack() as on_failure:
        if isinstance(path := source.file, str):
            read_chunks = partial(read_large_chunks, scale=3 if can_project else 1)
            stream = on_failure.enter_context(open_input(path, read_chunks, source.encoding))
            search = HeaderSearch(stream.name, select_columns, source)
            data = _read_by_format(stream, source, search)
        else:
            search = HeaderSearch("the frame", select_columns, source)
            data = read_frame(source.file, search.name)
        selection = search.resolve_columns(data.headings)
        with add_error_context(data.name):
            tracker = MissingValueTracker(Schema(data.headings, source), selection.columns)
        resources = on_failure.pop_all()
    # A spreadsheet that writes decimal commas uses another separator.
    allows_decimal_comma = data.file_format is FileFormat.CSV and data.dialect.separator != ","
    for column in selection.columns:
        column.allows_decimal_comma = allows_decimal_comma
    if data.read_columns and can_project and can_project(selection):
        data = data._replace(blocks=data.read_columns(tracker.required_indexes))
    data = data._replace(used_columns=selection.columns)
    blocks = _validate_blocks(data, tracker, resources)
    weakref.finalize(blocks, resources.close).atexit = False  # in case `blocks` is never exhausted
    return data._replace(blocks=blocks), selection, tracker


def _read_by_format(stream: InputStream, source: Source, search: HeaderSearch[Any]) -> DataFile:
    name, file_format = stream.name, detect_format(stream.start)
    # The signature of a text format, such as JSON in UTF-16, matches only after decoding.
    if stream.declared_encoding and (file_format.is_text or not file_format.is_supported):
        file_format = detect_format(stream.peek_text())
    if isinstance(reader := file_format.reader_or_fix, str):
        raise BayesError(f"{name} is {file_format}, which cannot be read here", reader)
    given = source.sheet, source.encoding, not source.has_header
    for flag, is_given in zip(("--sheet", "--encoding", "--no-header"), given, strict=True):
        if is_given and flag not in file_format.options:
            problem = f"{flag} does not apply to {name}, which is {file_format}"
            raise BayesError(problem, "Leave it out.")
    data = reader(stream, search)
    encoding = stream.declared_encoding or "utf-8"
    preamble = (BOM_UTF8 if find_bom(stream.start) else b"") + data.dialect.preamble
    dialect = Dialect(*data.dialect[:2], encoding, preamble, source.has_header)
    return data._replace(file_format=file_format, stream=stream, dialect=dialect)


def _validate_blocks(
    data: DataFile, tracker: MissingValueTracker, resources: ExitStack
) -> Iterator[RowBlock]:
    """Yield the blocks of `data`, each after validating its used columns, then close the file."""
    numeric = (item for item in data.used_columns if item.is_numeric and item.allows_decimal_comma)
    dot_examples: dict[Column, dict[str, str]]
    dot_examples = {column: {} for column in numeric if not column.has_decimal_comma_option}
    for block in data.blocks:
        for column in data.used_columns:
            if column.index in block.column_errors:
                raise block.column_errors[column.index]
            _reject_conflicting_duplicates(data, block, column)
        with add_error_context(data.name):
            for column, examples in dot_examples.items():
                _reject_ambiguous_dots(column, block.cells[column.key], examples)
            tracker.observe_block(partial(_has_any_key, data, block))
        yield block
    resources.close()  # on Windows, `-o` cannot replace an open file


def _has_any_key(data: DataFile, block: RowBlock, index: int, keys: Collection[str]) -> bool:
    codes = Heading.from_text(data.headings[index]).find_codes(keys)
    return len(find_matching_cells(block.cells[str(index)], codes)) > 0


def _reject_conflicting_duplicates(data: DataFile, block: RowBlock, column: Column) -> None:
    for duplicate in column.duplicate_indexes:
        cells = block.cells.select(LINE_COLUMN, column.key, str(duplicate)).cast(pl.String)
        differing = cells.filter(pl.col(column.key).ne_missing(pl.col(str(duplicate))))
        for line, first, second in differing.fill_null("").iter_rows():
            if normalize_label(first) != normalize_label(second):
                pair = f"{quote_value(first)} and {quote_value(second)}"
                problem = f"has {pair} in its two columns {quote_value(column.name)}"
                raise BayesError(f"{data.format_location(line)} {problem}", "Rename one of them.")


def _reject_ambiguous_dots(column: Column, texts: pl.Series, examples: dict[str, str]) -> None:
    """Reject 1.500 among integers. `examples` accumulates one cell of each form."""
    for form, pattern in _DOT_PATTERNS.items():
        if "decimal" in examples or form in examples:
            continue
        if example := texts.filter(texts.str.contains(pattern)).first():
            examples[form] = str(example)
    if examples.keys() == {"grouped", "whole"}:
        problem = f"has {quote_value(examples['grouped'])} among whole numbers in {column}"
        fix = "For thousands, add --decimal-comma. For decimals, save it with commas between cells."
        raise BayesError(f"{problem}, so its dot may mark decimals or thousands", fix)
