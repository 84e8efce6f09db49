"""A report or a stream of rows in each format. `json` would convert our numbers to floats."""

import csv
import io
import json
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache, partial
from itertools import chain, repeat
from typing import Any

lazy import matplotlib

from bayescli.core.probability import NumberLiteral, Probability
from bayescli.errors import require_library
from bayescli.escapes import escape_formula
from bayescli.number_format import format_decimal, format_fraction, format_json_probability
from bayescli.rendering.cells import Screen, Style, format_cell, serialize_cell
from bayescli.rendering.document import Cell, Line, Paragraph, Report, RowStream, Table
from bayescli.results import LazySequence, get_json_fields, is_record
lazy from bayescli.rendering import markdown, terminal

type RowFormatter = Callable[[Sequence[Cell]], str]
MIN_STREAM_WIDTHS = (4, 8, 9, 9)


def _render_csv(table: Table, style: Style) -> str:
    def format_field(cell: Cell) -> str:
        text = serialize_cell(cell, style)
        return escape_formula(text) if isinstance(cell, str) else text

    writer = csv.writer(output := io.StringIO(), delimiter=style.separator, lineterminator="\n")
    writer.writerows(map(format_field, row) for row in chain([table.columns], table.rows))
    return output.getvalue()


def render_chunks(report: Report, style: Style) -> Iterable[str]:
    """Return the output of `render_report` in chunks, so that a long CSV table is streamed."""
    has_default_precision = not (style.exact or style.has_explicit_digits)
    if report.stream_csv and style.format == "csv" and has_default_precision:
        return (text.replace(",", style.separator) for text in report.stream_csv())  # all numbers
    return [render_report(report, style)]


def render_report(report: Report, style: Style) -> str:
    match style.format:
        case "value":
            texts = (serialize_cell(value, style) or "undefined" for value in report.values)
            return "".join(f"{text}\n" for text in texts)
        case "json":
            return encode_record(report.build_data(), style) + "\n"
        case "csv":
            return _render_csv(report.build_table(), style)
        case "markdown":
            return markdown.render_markdown(report, style)
        case _:
            return terminal.render_terminal(report, style)


def load_matplotlib(feature: str) -> None:
    """Import matplotlib for `feature`, even if MPLBACKEND names a missing backend.

    Jupyter exports such a name to its shell commands, and matplotlib's import would raise.
    """
    backend = None if "matplotlib" in sys.modules else os.environ.pop("MPLBACKEND", None)
    try:
        require_library("matplotlib", feature)
    finally:
        if backend:
            os.environ["MPLBACKEND"] = backend
    if backend:
        with suppress(ValueError):
            matplotlib.rcParams["backend"] = backend


def render_stream(stream: RowStream, style: Style) -> Iterator[str]:
    """Yield the text of each non-empty batch. The first includes the header."""
    header, format_row = _build_stream_formatter(stream, style)
    for rows in filter(None, stream.batches):
        yield header + "".join([format_row(row) + "\n" for row in rows])
        header = ""


def _build_stream_formatter(stream: RowStream, style: Style) -> tuple[str, RowFormatter]:
    def align_cells(row: Sequence[Cell]) -> str:
        texts = [format_cell(cell, style) for cell in row]
        return "  ".join(map(str.rjust, texts, widths, strict=True))

    def label_result(row: Sequence[Cell]) -> Sequence[Cell]:
        return (row[0], stream.result_labels[row[1]], *row[2:])

    column_count = len(stream.columns)
    match style.format:
        case "value":
            return "", lambda row: serialize_cell(row[-1], style)
        case "json":
            template = "{" + ", ".join(f'"{key}": %s' for key in stream.columns) + "}"
            return "", lambda row: template % tuple([encode_json(cell, style) for cell in row])
        case "csv":  # no heading or cell is user input, so none needs escaping
            header = style.separator.join(stream.columns) + "\n"
            join_fields = style.separator.join
            return header, lambda row: join_fields([serialize_cell(cell, style) for cell in row])
        case "markdown":
            preamble = markdown.render_markdown_block(Paragraph(stream.preamble), style)
            header = markdown.render_pipe_header(stream.headings, [True] * column_count, style)
            render_row = partial(markdown.render_pipe_row, styles=repeat(style))
            return f"{preamble}\n\n{header}\n", lambda row: render_row(label_result(row))
    screen = Screen(style)
    headings = [screen.to_text(heading).plain for heading in stream.headings]
    widths = list(map(max, MIN_STREAM_WIDTHS, map(len, headings), strict=True))
    widths[1] = max(widths[1], *map(len, stream.result_labels.values()))
    preamble = screen.capture_output(chain.from_iterable(map(screen.wrap_cell, stream.preamble)))
    return f"{preamble}\n{align_cells(headings)}\n", lambda row: align_cells(label_result(row))


MAX_FRACTION_LENGTH = 1000

_encode_string = lru_cache(maxsize=256)(json.dumps)


def encode_record(record: Mapping[str, Any], style: Style) -> str:
    """Return `record` as a JSON object. Its `exact` field is a fraction in every `style`."""
    if "exact" in record:
        text = format_fraction(record["exact"])
        record = {**record, "exact": text if text and len(text) <= MAX_FRACTION_LENGTH else None}
    return _encode_object(record, style)


def _encode_object(items: Mapping[str, Any], style: Style) -> str:
    pairs = [f"{_encode_string(key)}: {encode_json(item, style)}" for key, item in items.items()]
    return "{" + ", ".join(pairs) + "}"


def encode_json(value: Any, style: Style) -> str:
    if isinstance(value, Probability):
        return format_json_probability(value, style.exact)
    if isinstance(value, str):
        return _encode_string(value)
    if isinstance(value, NumberLiteral):
        is_number = not style.exact and value.text[-1].isdigit() and "/" not in value.text
        return value.text if is_number else _encode_string(value.text)
    if value is None or isinstance(value, int | float):  # floats come from the rows of `batch`
        return "null" if value is None else str(value).lower()
    if isinstance(value, dict):
        return _encode_object(value, style)
    if isinstance(value, Line):
        return _encode_string(format_cell(value, style))
    if is_record(value):
        return encode_record(get_json_fields(value), style)
    if isinstance(value, list | tuple | LazySequence):
        return "[" + ", ".join([encode_json(item, style) for item in value]) + "]"
    if style.exact and (exact := format_fraction(value)):
        return f'"{exact}"'
    text = format_decimal(value)
    return f'"{text}"' if text.endswith("inf") else text
