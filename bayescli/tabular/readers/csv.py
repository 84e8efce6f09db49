"""The reader of CSV and other delimited text, and the detection of its header and separator.

Polars parses each block of complete records, but only if the block is well formed: it pads short
rows and misparses a stray quote. `csv` parses any other block, and gives each record's line number.
"""

import csv
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from typing import Any

import polars as pl

from bayescli.errors import BayesError, format_count, quote_value
from bayescli.streams import InputStream
from bayescli.tabular import blocks
from bayescli.tabular.blocks import LINE_COLUMN, MAX_RECORD_BYTES, DataFile, Dialect, RowBlock
from bayescli.tabular.header import MAX_TITLE_ROWS, Header, HeaderSearch

SEPARATORS = "\t;|,"  # in order of preference: a comma is the likeliest to be inside a cell
NO_SEPARATOR = "\x1f"  # for a single-column file, in which a comma is part of the number
SPACE = " "
SAMPLE_ROW_COUNT = 20
_LINE_PATTERN = re.compile(rb"[^\r\n]*(?:\r\n?|\n|\Z)")
_LONG_RECORD_FIX = "Look there for a quote that is never closed."

csv.field_size_limit(4 * MAX_RECORD_BYTES)


def parse_records(lines: list[str], separator: str) -> Any:
    """Return a strict `csv` reader. If `separator` is a space, a run of spaces counts as one."""
    texts = map(str.strip, lines) if separator == SPACE else lines
    return csv.reader(texts, delimiter=separator, skipinitialspace=separator == SPACE, strict=True)


def find_header(lines: list[str], search: HeaderSearch[Any], is_complete: bool) -> Header | None:
    """Return the header, or None. Unless `is_complete`, a line must have been read after it."""
    starts = range(min(len(lines) - (not is_complete), MAX_TITLE_ROWS + 1))
    candidates = _generate_candidates(lines, starts, search.source.has_header)
    header = search.find_header_row(candidates, is_complete)
    # Titles contain spaces, so a space is the separator only if no other one gives the columns.
    is_separated = header and header.separator != NO_SEPARATOR
    if is_separated or (header and search.has_required_columns(header)):
        return header
    if not is_complete:
        return None
    candidates = _generate_space_candidates(lines, starts[:SAMPLE_ROW_COUNT])
    return search.find_header_row(candidates, is_complete=False) or header


def _parse_candidate(lines: list[str], start: int, separator: str) -> Iterator[Header]:
    reader = parse_records(lines[start : start + SAMPLE_ROW_COUNT], separator)
    with suppress(csv.Error):
        cells = next(reader)
        separator = separator if len(cells) > 1 else NO_SEPARATOR
        yield Header(cells, start, start + reader.line_num, separator)


def _generate_candidates(lines: list[str], starts: range, has_header: bool) -> Iterator[Header]:
    """Yield the record at each of `starts` as parsed with each possible separator, widest first."""
    for start in starts:
        is_multiline = lines[start].count('"') % 2
        separators = [char for char in SEPARATORS if char in lines[start] or is_multiline]
        separators += [NO_SEPARATOR] if has_header or not separators else []
        rows = [row for char in separators for row in _parse_candidate(lines, start, char)]
        # Without a header, numbers may have decimal commas, so any other separator comes first.
        rows.sort(key=lambda row: -len(row.cells) if has_header else len(row.cells) == 1)
        yield from rows


def _generate_space_candidates(lines: list[str], starts: range) -> Iterator[Header]:
    for header in (row for start in starts for row in _parse_candidate(lines, start, SPACE)):
        extra_widths = {len(row) - len(header.cells) for row in _sample_data_rows(header, lines)}
        if (header.separator == SPACE and extra_widths <= {0}) or extra_widths == {1}:
            yield header._replace(separator=SPACE)


def _sample_data_rows(header: Header, lines: list[str]) -> list[list[str]]:
    rows: list[list[str]] = []
    with suppress(csv.Error):
        reader = parse_records(lines[header.end :], header.separator)
        rows.extend(islice((row for row in reader if any(map(str.strip, row))), SAMPLE_ROW_COUNT))
    return rows


def _align_headings(header: Header, lines: list[str]) -> list[str]:
    """Match the headings to the rows' width, for a trailing separator or for R's row names."""
    headings, rows = list(header.cells), _sample_data_rows(header, lines)
    widths = set(map(len, rows))
    width = widths.pop() if len(widths) == 1 else len(headings)
    if width <= len(headings):
        return headings if any(map(str.strip, headings[width:])) else headings[:width]
    if width > len(headings) + 1:
        return headings
    if not any(row[-1].strip() for row in rows):
        return [*headings, ""]
    # A decimal comma also adds a cell to every row, so require other evidence of row names.
    names = [row[0] for row in rows]
    _, start, end, separator = header
    is_quoted = all(line.startswith('"') for line in (lines[start], lines[end]))
    is_numbered = names == [str(number + 1) for number in range(len(rows))] and separator != ","
    is_numbered |= separator == SPACE and all(map(str.isdigit, names))
    has_row_names = is_quoted or is_numbered or separator == "\t"
    return ["", *headings] if has_row_names and len(set(names)) == len(names) else headings


def read_delimited(stream: InputStream, search: HeaderSearch[Any]) -> DataFile:
    data, max_lines = b"", MAX_TITLE_ROWS + SAMPLE_ROW_COUNT
    for chunk in chain(stream.text_chunks, [b""]):
        data += chunk
        end = _find_last_line_end(data) if chunk else len(data)
        matches = islice(_LINE_PATTERN.finditer(data, 0, end), max_lines)
        lines = [match[0] for match in matches if match[0]]
        texts = [line.decode() for line in lines]
        is_complete = not chunk or len(lines) == max_lines or end > 2 * MAX_RECORD_BYTES
        if header := find_header(texts, search, is_complete):
            break
        if is_complete:
            raise search.build_error(is_truncated=len(lines) > MAX_TITLE_ROWS)
        blocks.check_record_size(search.name, len(lines) + 1, len(data) - end, _LONG_RECORD_FIX)
    assert header
    _, start, end, separator = header
    headings = _align_headings(header, texts) if search.source.has_header else header.cells
    body: Iterator[bytes] = chain([data[sum(map(len, lines[:end])) :]], stream.text_chunks)
    body = _drop_final_blank_lines(body, search.name) if len(headings) == 1 else body
    parser = _CsvParser(search.name, headings, separator, end + 1)
    rows = blocks.prefetch_items(parser.parse_blocks(body))
    line_end, preamble = "\r\n" if texts[start].endswith("\r\n") else "\n", b"".join(lines[:start])
    dialect = Dialect(separator.strip(NO_SEPARATOR), line_end, preamble=preamble)
    title_count = sum(bool(text.strip(SEPARATORS + " \r\n")) for text in texts[:start])
    return DataFile(search.name, headings, rows, dialect, notes=search.build_notes(title_count))


def _drop_final_blank_lines(chunks: Iterator[bytes], name: str) -> Iterator[bytes]:
    """Drop only trailing blank lines: in a single-column file, the others are empty cells."""
    pending = b""
    for chunk in chunks:
        if content := chunk.rstrip():
            end = next(_LINE_PATTERN.finditer(chunk, len(content))).end()
            yield pending + chunk[:end]
            pending = chunk[end:]
        elif len(pending := pending + chunk) > MAX_RECORD_BYTES:
            raise BayesError(f"{name} is past the limit of 4 MB of blank lines", "Delete them.")


class _CsvParser:
    """Parses the bytes after a header into blocks of rows, and tracks their line numbers."""

    def __init__(self, name: str, headings: Sequence[str], separator: str, line: int) -> None:
        self.name, self.separator, self.width = name, separator, (width := len(headings))
        # A row may omit trailing columns that have no heading.
        named_columns = (number for number, text in enumerate(headings, 1) if text.strip())
        self.min_width = max(named_columns, default=1)
        self.line = line  # of the next record
        # Without a synthetic header, Polars could take a block's first bytes for a BOM or a
        # compression signature.
        self.header = (separator.join(map(str, range(width))) + "\n").encode()
        escaped = f"\\x{ord(separator):02x}"
        field = f'(?:"(?:[^"\r]|""|\r\n)*"|[^"\r\n{escaped}]{"+" if separator == SPACE else "*"})'
        self.strict_pattern = f"^(?:(?:{field}(?:{escaped}{field}){{{width - 1}}})?\r?\n)*$"
        self.content_bytes = bytes(set(range(256)) - set(f'"\r\n{separator}'.encode()))
        self.syntax_pattern = f'("")?({escaped}("")?){{{width - 1}}}\r?\n'.encode()

    def parse_blocks(self, chunks: Iterator[bytes]) -> Iterator[RowBlock]:
        pending, counts_quotes = b"", False  # counting is slow, so it starts after a failed split
        for chunk in chunks:
            # Complete lines are pending only inside a quoted field, which only a quote can close.
            is_in_quotes = bool(_find_last_line_end(pending)) and b'"' not in chunk
            end = _find_last_record_end(chunk, pending) if counts_quotes else chunk.rfind(b"\n") + 1
            records = b"".join((self.header, pending, memoryview(chunk)[:end])) if end else b""
            if records and (block := self._parse_with_polars(records)):
                pending = chunk[end:]
                yield block
            else:
                pending, counts_quotes = pending + chunk, counts_quotes or bool(end)
            if _find_last_line_end(pending) and not is_in_quotes:
                block, pending = self._parse_with_csv(pending, is_last=False)
                yield block
            blocks.check_record_size(self.name, self.line, len(pending), _LONG_RECORD_FIX)
        yield self._parse_with_csv(pending, is_last=True)[0]

    def _count_valid_lines(self, data: bytes, cells: pl.DataFrame) -> int | None:
        """Return the number of lines in `data`, or None unless Polars' `cells` are right."""
        if self.separator != SPACE:
            if not (b'"' in data or b"\r" in data or cells[:, -1].has_nulls()):
                return cells.height
            # Faster than the pattern: all rows have the same syntax bytes, and no cell holds any.
            syntax = data.translate(None, self.content_bytes)[self.width :]
            row = re.match(self.syntax_pattern, syntax)
            if row and syntax == row[0] * cells.height:
                cell_bytes = sum(cells.select(pl.all().str.len_bytes().sum()).row(0))
                if len(self.header) + len(syntax) + cell_bytes == len(data):
                    return cells.height
        is_valid = pl.Series([data]).cast(str).str.contains(self.strict_pattern).item()
        return data.count(b"\n") - 1 if is_valid else None

    def _parse_with_polars(self, data: bytes) -> RowBlock | None:
        if self.width > 50 and data.count(b"\n") * self.width > 2 * len(data):
            return None  # the rows are short, and padding them could exhaust memory
        try:
            cells = pl.read_csv(data, separator=self.separator, infer_schema=False)
            if (line_count := self._count_valid_lines(data, cells)) is None:
                return None
        except pl.exceptions.PolarsError:
            return None
        line_numbers = pl.int_range(self.line, self.line + cells.height)
        if line_count != cells.height:
            newline_counts = pl.sum_horizontal(pl.all().str.count_matches("\n", literal=True))
            line_numbers += newline_counts.cum_sum() - newline_counts
        cells = cells.with_columns(line_numbers.alias(LINE_COLUMN))
        self.line += line_count
        if self.width > 1 and (cells["0"].has_nulls() or str(cells["0"].min()) < "!"):
            cells = cells.filter(pl.any_horizontal(pl.exclude(LINE_COLUMN).str.contains(r"\S")))
        return RowBlock(cells, {}, data if line_count == cells.height else None)

    def _parse_with_csv(self, data: bytes, is_last: bool) -> tuple[RowBlock, bytes]:
        """Return the complete records in `data`, and the remaining bytes."""
        lines = (data if is_last else data[: _find_last_line_end(data)]).splitlines(keepends=True)
        texts = [line.decode() for line in lines]
        reader = parse_records(texts, self.separator)
        rows, errors, first_line, is_line_per_row = {}, {}, self.line, True
        while (index := reader.line_num) < len(texts):
            line = first_line + index
            try:
                cells = next(reader)
            except csv.Error as error:
                is_unclosed = "end of data" in str(error)
                if is_unclosed and not is_last:
                    break
                errors[line] = self._build_quote_error(line, texts[index], is_unclosed)
                if is_unclosed or reader.line_num > index + 1:  # the next row's start is unknown
                    raise errors[line] from None
                cells = [texts[index].rstrip("\r\n")]
            if self.width == 1 or any(map(str.strip, cells)):
                rows[line] = cells = cells or [""]
                if not self.min_width <= len(cells) <= self.width:
                    errors.setdefault(line, self._build_width_error(line, cells))
                is_line_per_row &= reader.line_num == index + 1 and len(cells) == self.width
        self.line += index
        blocks.check_density(self.name, len(rows) * self.width, len(data))
        block = RowBlock.from_records(self.width, rows, errors)
        if is_line_per_row and not errors:
            row_lines = (lines[line - first_line].rstrip(b"\r\n") + b"\n" for line in rows)
            block = block._replace(csv_bytes=self.header + b"".join(row_lines), is_strict_csv=False)
        return block, data[sum(map(len, lines[:index])) :]

    def _build_quote_error(self, line: int, text: str, is_unclosed: bool) -> BayesError:
        defect = "never closed" if is_unclosed else "closed before the cell ends"
        fix = 'Put quotes round the whole cell, and double any inside it: "5"" nail".'
        if '\\"' in text:
            fix += ' A backslash does not escape a quote. In R, save with qmethod = "double".'
        return BayesError(f"{self.name}, line {line} has a quote that is {defect}", fix)

    def _build_width_error(self, line: int, cells: Sequence[str]) -> BayesError:
        problem = f"has {format_count(len(cells), 'cell')}, and the header has {self.width}"
        if len(cells) > self.width:
            extra = self.separator.join(cells[self.width :])
            problem += f"; left over is {quote_value(extra, len(extra))}"
        fix = "Give it a cell for each column, quoting any that holds the separator; or delete it."
        return BayesError(f"{self.name}, line {line} {problem}", fix)


def _find_last_line_end(data: bytes) -> int:
    """Return the offset after the last complete line. A final CR may be half of a CRLF."""
    return (data.rfind(b"\n") + 1) or (data.rfind(b"\r", 0, -1) + 1)


def _find_last_record_end(data: bytes, preceding: bytes) -> int:
    """Return the offset after the last newline of `data` that is outside quotes."""
    end = data.rfind(b"\n") + 1
    quote_count = preceding.count(b'"') + (b'"' in data and data.count(b'"', 0, end))
    while quote_count % 2 and end:
        start = data.rfind(b"\n", 0, max(data.rfind(b'"', 0, end), 0)) + 1
        quote_count -= data.count(b'"', start, end)
        end = start
    return end
