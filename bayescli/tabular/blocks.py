"""The output of every reader: blocks of rows, read in large chunks and prefetched."""

import io
import os
import sys
import time
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from contextlib import suppress
from enum import Enum
from queue import Empty, Queue
from threading import Thread
from typing import Any, NamedTuple
lazy import fcntl

import polars as pl

from bayescli.errors import BayesError, check_limit
from bayescli.streams import InputStream
from bayescli.tabular.columns import Column

LINE_COLUMN = "line"
MAX_RECORD_BYTES = 4 * 2**20
MAX_BLOCK_CHARACTERS = 8 * 2**20  # in a block of a compressed format
MAX_SPARSE_CELLS = 1_000_000


class RowBlock(NamedTuple):
    """A block of rows."""

    cells: pl.DataFrame  # text or typed columns "0", "1", ... and LINE; an empty cell is null
    row_errors: Mapping[int, BayesError]  # of the malformed rows, by row index
    csv_bytes: bytes | None = None  # a header and these rows verbatim, if each is one line
    is_strict_csv: bool = True  # false if `csv_bytes` may have stray quotes, which `csv` accepts
    to_json: Callable[[], pl.Series] | None = None  # each row's object, if its cells have types
    # By column index, each cell that the file holds as a date, a time or a duration, or else None.
    get_temporal_cells: Callable[[], Mapping[int, Sequence[Any]]] = dict
    column_errors: Mapping[int, BayesError] = {}  # by index; raised only if the column is used
    late_keys: Mapping[str, BayesError] = {}  # JSON keys that are not among the columns

    def reject_late_keys(self) -> None:
        if self.late_keys:
            raise next(iter(self.late_keys.values()))

    @staticmethod
    def from_records(
        width: int, records: Mapping[int, Sequence[str | None]], errors: Mapping[int, BayesError]
    ) -> RowBlock:
        """Truncate or pad each record to `width`. Both mappings are keyed by line number."""
        rows = [[*row, *[None] * (width - len(row))][:width] for row in records.values()]
        columns = zip(*rows, strict=True) if rows else [()] * width
        texts = ([text or None for text in column] for column in columns)
        cells = [pl.Series(str(index), column, pl.String) for index, column in enumerate(texts)]
        row_errors = {index: errors[line] for index, line in enumerate(records) if line in errors}
        cells.append(pl.Series(LINE_COLUMN, list(records), pl.Int64))
        return RowBlock(pl.DataFrame(cells), row_errors)


class Dialect(NamedTuple):
    """The layout of a text file. JSON and a single-column file have no separator."""

    separator: str = ""
    line_end: str = "\n"
    encoding: str = "utf-8"
    preamble: bytes = b""  # any BOM and the lines before the header, in UTF-8
    has_header: bool = True


class DataFile(NamedTuple):
    """A file that has been read up to its header."""

    name: str
    headings: Sequence[str]
    blocks: Iterator[RowBlock]
    dialect: Dialect = Dialect()
    row_noun: str = "line"  # how an error message refers to a row
    notes: Sequence[str] = ()  # may grow until the last block is read
    merged_columns: Container[int] = ()
    hidden_columns: Container[int] = ()
    data_types: Sequence[pl.DataType] = ()  # of each column, in a frame or a Parquet file
    # Of a typed source: reads only the columns with these indexes, up to an optional row limit.
    read_columns: Callable[..., Iterator[RowBlock]] | None = None
    used_columns: Sequence[Column] = ()  # the columns that the command uses
    file_format: Enum | None = None  # a `FileFormat`, whose table imports this module
    stream: InputStream = InputStream(io.BytesIO(), "", lambda _: ())  # empty for a frame

    def format_location(self, line: int) -> str:
        return f"{self.name}, {self.row_noun} {line},"


def build_json_keys(headings: Sequence[str]) -> list[str]:
    return [heading or f"column {number}" for number, heading in enumerate(headings, 1)]


def check_density(name: str, cell_count: int, filled_count: int) -> None:
    """Reject sparse data that would expand to a very large table of empty cells."""
    if cell_count > max(MAX_SPARSE_CELLS, 100 * filled_count):
        fix = "Give the rows the same columns, and drop those that are hardly used."
        limit = f"{MAX_SPARSE_CELLS:,} cells in a table 99% empty"
        raise BayesError(f"{name} is past the limit of {limit}", fix)


def check_record_size(name: str, line: int, byte_count: int, fix: str) -> None:
    subject = f"{name}, line {line} starts a record that"
    check_limit(byte_count / 2**20, MAX_RECORD_BYTES >> 20, "MB", fix, subject)


BLOCK_BYTES = 2 * 2**20
READ_TIMEOUT_SECONDS = 0.05
_PIPE_READ_BYTES = 2**18


def read_large_chunks(stream: InputStream, scale: int = 1) -> Iterator[bytes]:
    """Yield chunks of `scale` times `BLOCK_BYTES`, or what a pipe delivers before a timeout."""
    if not stream.is_pipe:
        yield from iter(lambda: stream.file.read(scale * BLOCK_BYTES), b"")
        return
    queue: Queue[bytes | OSError] = Queue(scale * BLOCK_BYTES // _PIPE_READ_BYTES)
    Thread(target=_drain_pipe, args=(os.dup(stream.file.fileno()), queue), daemon=True).start()
    is_open = True
    while is_open:
        parts, size, deadline = [], 0, None
        with suppress(Empty):
            while is_open and size < scale * BLOCK_BYTES:
                part = queue.get(timeout=deadline and max(0, deadline - time.monotonic()))
                if isinstance(part, OSError):
                    raise part
                parts.append(part)
                size, is_open = size + len(part), bool(part)
                deadline = deadline or time.monotonic() + READ_TIMEOUT_SECONDS
        if size:
            yield b"".join(parts)


def _drain_pipe(descriptor: int, queue: Queue[bytes | OSError]) -> None:
    """Read unbuffered, so that this thread holds no lock if it is blocked at exit."""
    with suppress(ImportError, AttributeError, OSError):
        fcntl.fcntl(descriptor, fcntl.F_SETPIPE_SZ, 2**20)  # on Linux: fewer context switches
    try:
        while part := os.read(descriptor, _PIPE_READ_BYTES):
            queue.put(part)
        queue.put(b"")
    except OSError as error:
        queue.put(error)
    finally:
        os.close(descriptor)


def prefetch_items[Item](items: Iterator[Item]) -> Iterator[Item]:
    """Yield `items`, producing each in a worker thread while the previous one is consumed."""
    requests: Queue[bool] = Queue()
    results: Queue[Item | BaseException] = Queue()

    def produce_items() -> None:
        while requests.get():
            try:
                results.put(next(items))
            except BaseException as error:
                results.put(error)

    producer = Thread(target=produce_items, daemon=True)
    producer.start()
    requests.put(True)
    try:
        while not isinstance(item := results.get(), BaseException):
            requests.put(True)
            yield item
    finally:
        requests.put(False)
        if not sys.is_finalizing():  # a join would raise PythonFinalizationError
            producer.join(timeout=0.3)  # after that, it is blocked on a pipe
    if not isinstance(item, StopIteration):
        raise item
