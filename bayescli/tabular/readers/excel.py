"""The reader of xlsx: the one sheet that has the required columns, with its number formats."""

import json
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, islice
from typing import Any, BinaryIO
from warnings import catch_warnings

import polars as pl
from openpyxl.worksheet.cell_range import CellRange

from bayescli.errors import BayesError, format_list, quote_value, suggest_name
from bayescli.streams import translate_read_errors
from bayescli.tabular import blocks
from bayescli.tabular.blocks import DataFile, Dialect, RowBlock
from bayescli.tabular.header import MAX_TITLE_ROWS, Header, HeaderSearch
from bayescli.tabular.readers.excel_cells import SheetCell, SheetRow, Workbook

MAX_SHEET_BLOCK_CELLS = 100_000
MAX_COLUMN_GAP = 20  # a longer run of columns with no heading is skipped
_EMPTY_CELL = SheetCell("", None)


def read_workbook(file: BinaryIO, title: str, search: HeaderSearch[Any]) -> DataFile:
    """Read the sheet named `title`, or else the one visible sheet that has the columns."""
    with _translate_xlsx_errors(name := search.name):
        book = Workbook(file, name)
        named = [key for key in book.paths if key.casefold() == title.casefold()]
        if title and not named:
            fix = suggest_name(title, book.paths)
            raise BayesError(f"{name} has no sheet {quote_value(title)}", fix)
        titles = named or [key for key in book.paths if key not in book.hidden_titles]
        tables = {key: data for key in titles if (data := _read_sheet(book, key, search))}
        # If no column is required, a sheet of notes has a header too.
        usable = [key for key in tables if search.resolve_columns(tables[key].headings).columns]
        if len(keys := usable or list(tables)) == 1:
            return tables[keys[0]]
        if keys:
            problem = f"{name} has those columns in sheets {format_list(map(quote_value, keys))}"
            raise BayesError(problem, "Choose one with --sheet.")
        failure = search.build_error()
        for key in () if named else book.hidden_titles:
            if _read_sheet(book, key, search):
                problem = f"{name} has those columns in the hidden sheet {quote_value(key)}"
                raise BayesError(problem, "To read that one, name it with --sheet.")
        raise failure


def _read_sheet(book: Workbook, title: str, search: HeaderSearch[Any]) -> DataFile | None:
    merges, has_hidden_rows, hidden_ranges = book.scan_layout(title)
    # A heading may be merged vertically across a two-row header.
    vertical = [
        span for span in merges if span.min_col == span.max_col and span.min_row <= MAX_TITLE_ROWS
    ]
    vertical_columns = sorted({span.min_col for span in vertical})
    rows = _fill_merged_cells(book.read_rows(title), vertical, vertical_columns)
    first_rows = list(islice(rows, MAX_TITLE_ROWS + 1))
    candidates = (
        Header([cells.get(key, _EMPTY_CELL).text for key in _list_columns(cells)], index, index + 1)
        for index, (_, cells) in enumerate(first_rows)
    )
    if not (header := search.find_header_row(candidates)):
        return None
    number, cells = first_rows[header.start]
    columns, notes = _list_columns(cells), search.build_notes(header.start)
    if has_hidden_rows:
        notes.append(f"{search.name}: rows that are hidden or filtered out are counted too.")
    first_row = number + search.source.has_header
    rows = chain(first_rows[header.end :], rows)
    if len(columns) == 1:  # an empty row is then an empty cell
        rows = _insert_empty_rows(rows, first_row)
    rows = _fill_merged_cells(rows, merges, columns)
    body = _build_sheet_blocks(rows, columns, blocks.build_json_keys(header.cells), search.name)
    spans = {range(span.min_col, span.max_col + 1) for span in merges if span.min_row >= first_row}
    merged, hidden = (
        {index for index, column in enumerate(columns) if any(column in span for span in ranges)}
        for ranges in (spans, hidden_ranges)
    )
    return DataFile(search.name, header.cells, body, Dialect(), "row", notes, merged, hidden)


def _list_columns(cells: dict[int, SheetCell]) -> list[int]:
    """Return the numbers of the columns that have a heading, and of short gaps between them."""
    columns = [0]
    for column in sorted(cells):
        is_near = column - columns[-1] <= MAX_COLUMN_GAP
        columns += range(columns[-1] + 1 if is_near else column, column + 1)
    return columns[1:]


def _build_sheet_blocks(
    rows: Iterator[SheetRow], columns: list[int], keys: list[str], name: str
) -> Iterator[RowBlock]:
    cell_count = filled_count = 0
    while True:
        block, character_count = {}, 0  # many cells may share one long string
        with _translate_xlsx_errors(name):
            for number, cells in islice(rows, MAX_SHEET_BLOCK_CELLS // len(columns) + 1):
                block[number] = cells
                character_count += sum(len(cell.text) for cell in cells.values())
                if character_count > blocks.MAX_BLOCK_CHARACTERS:
                    break
        if not block:
            return
        cell_count += len(block) * len(columns)
        filled_count += sum(map(len, block.values()))
        blocks.check_density(name, cell_count, filled_count)
        yield _build_block(block, columns, keys, name)


def _build_block(
    rows: dict[int, dict[int, SheetCell]], columns: list[int], keys: list[str], name: str
) -> RowBlock:
    grid = [[cells.get(column, _EMPTY_CELL) for column in columns] for cells in rows.values()]
    indexes = {column: index for index, column in enumerate(columns)}
    row_errors: dict[int, BayesError] = {}
    column_errors: dict[int, BayesError] = {}
    for number, cells in rows.items():
        for column, cell in cells.items():
            if column not in indexes:
                problem = f"{name}, row {number} has {quote_value(cell.text)} under no heading"
                row_errors.setdefault(number, BayesError(problem, "Give that column a heading."))
            elif cell.scaling_format and indexes[column] not in column_errors:
                column_errors[indexes[column]] = BayesError(
                    f"{name}, row {number} holds {cell.text}, but its format "
                    f"{cell.scaling_format} shows it scaled down",
                    "Give that column the General format, or divide its values.",
                )

    def to_json() -> pl.Series:
        objects = (zip(keys, (cell.json_value for cell in row), strict=True) for row in grid)
        return pl.Series([json.dumps(dict(pairs), separators=(",", ":")) for pairs in objects])

    def get_temporal_cells() -> dict[int, list[object]]:
        return {index: [row[index].temporal for row in grid] for index in indexes.values()}

    records = dict(zip(rows, ([cell.text for cell in row] for row in grid), strict=True))
    return RowBlock.from_records(len(columns), records, row_errors)._replace(
        to_json=to_json, get_temporal_cells=get_temporal_cells, column_errors=column_errors
    )


def _fill_merged_cells(
    rows: Iterator[SheetRow], merges: list[CellRange], columns: list[int]
) -> Iterator[SheetRow]:
    """Copy the value of each merged range to those of `columns` that it covers."""
    merges_by_row = defaultdict(list)
    for merge in merges:
        merges_by_row[merge.min_row].append(merge)
    active: list[tuple[int, dict[int, SheetCell]]] = []
    for number, cells in rows:
        active = [(last_row, copies) for last_row, copies in active if last_row >= number]
        for merge in merges_by_row.get(number, ()):
            if cell := cells.get(merge.min_col):
                start = bisect_left(columns, merge.min_col)
                end = bisect_right(columns, merge.max_col)
                active.append((merge.max_row, dict.fromkeys(columns[start:end], cell)))
        for _, copies in active:
            cells.update(copies)
        yield number, cells


def _insert_empty_rows(rows: Iterator[SheetRow], number: int) -> Iterator[SheetRow]:
    """Yield `rows` from row `number` on, with the empty ones between them."""
    for row in rows:
        yield from ((empty, {}) for empty in range(number, row[0]))
        yield row
        number = row[0] + 1


@contextmanager
def _translate_xlsx_errors(name: str) -> Iterator[None]:
    """openpyxl propagates any error of its zip and XML readers, and warns about unused styles."""
    problem, fix = "cannot be read as xlsx", "Save it again, as xlsx or CSV."
    with catch_warnings(action="ignore"), translate_read_errors(name, problem, fix, (Exception,)):
        yield
