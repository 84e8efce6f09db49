"""The writer of xlsx. Typed cells keep their types, and a code such as 007 or 12E3 is text."""

import io
import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import openpyxl
from openpyxl.cell import WriteOnlyCell
from openpyxl.worksheet._writer import ALL_TEMP_FILES

from bayescli.errors import check_limit
from bayescli.number_format import serialize_probability
from bayescli.tabular.blocks import LINE_COLUMN, DataFile, build_json_keys
from bayescli.tabular.columns import DECIMAL_COMMA_PATTERN
from bayescli.tabular.writers import AddedColumns, ScoredBlock

MAX_ROWS, MAX_COLUMNS, MAX_CHARACTERS = 1_048_576, 16_384, 32_767
MAX_DIGITS, MAX_FLOAT_DIGITS, MAX_DECIMALS = 15, 17, 30

_NUMERAL = re.compile(r"-?(0|[1-9][0-9]*|(?=\.[0-9]))(\.[0-9]+)?(?:( ?%)|([eE][+-]?[0-9]+))?")
# A spreadsheet keeps 15 digits, so it would show anything beyond these as certain.
MIN_POSTERIOR, MAX_POSTERIOR = 1e-307, 1 - 1e-15
# Escape as _x001B_ each character that is invalid in XML, and the underscore of a literal _x001B_.
_UNWRITABLE = re.compile("[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")

_check_limit = partial(check_limit, fix="Write it as .csv.", subject="the xlsx output")
type Cell = tuple[Any, str]  # a value, and its number format unless that is General


def write_workbook(
    data: DataFile, added: AddedColumns, blocks: Iterable[ScoredBlock], exact: bool, file: BinaryIO
) -> None:
    headings = [*data.headings, *added.headings]
    _check_limit(len(headings), MAX_COLUMNS, "columns")
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet("Scored")
    sheet.freeze_panes = "A2"
    sheet.sheet_format.defaultColWidth = 19  # a date that does not fit would show as ####
    row_count = 1
    try:
        sheet.append([_build_cell(sheet, heading) for heading in headings])
        for block in blocks:
            block.rows.reject_late_keys()
            _check_limit(row_count := row_count + len(block.float_posteriors), MAX_ROWS, "rows")
            for row in _convert_rows(block, data, exact):
                sheet.append([_build_cell(sheet, *cell) for cell in row[: len(headings)]])
    finally:
        sheet.close()
    content = io.BytesIO()  # if a write failed, openpyxl would leave its archive open
    book.save(content)
    file.write(content.getbuffer())


def delete_temporary_files() -> None:
    """Delete openpyxl's files. Its own exit handler does not run after a signal."""
    for name in ALL_TEMP_FILES:
        with suppress(OSError):
            Path(name).unlink()


def _convert_rows(block: ScoredBlock, data: DataFile, exact: bool) -> Iterator[list[Cell]]:
    objects = block.rows.to_json() if block.rows.to_json else None
    temporal_columns = block.rows.get_temporal_cells()
    keys = build_json_keys(data.headings)
    # Polars writes a decimal as a JSON string.
    decimal_indexes = {index for index, dtype in enumerate(data.data_types) if dtype.is_decimal()}
    may_have_decimal_commas = data.dialect.separator not in ("", ",")
    rows = zip(block.rows.cells.drop(LINE_COLUMN).iter_rows(), block.float_posteriors, strict=True)
    for row_index, (texts, posterior) in enumerate(rows):
        json_values = json.loads(objects[row_index], parse_int=float) if objects is not None else {}
        cells: list[Cell] = []
        for index, (key, text) in enumerate(zip(keys, texts, strict=True)):
            value = json_values.get(key)
            temporal = temporal_columns[index][row_index] if index in temporal_columns else None
            if temporal is not None:
                cells.append(_convert_temporal(temporal, text))
            elif isinstance(value, bool):
                cells.append((value, ""))
            elif not text or (isinstance(value, str) and index not in decimal_indexes):
                cells.append((text, ""))  # a string such as "123" stays text
            else:
                cells.append(_convert_numeral(text, value is not None, may_have_decimal_commas))
        if (probability := block.exact_posteriors.get(row_index)) is not None:
            posterior = serialize_probability(probability, exact) if exact else float(probability)
            if not (exact or probability.is_certain):
                posterior = min(max(posterior, MIN_POSTERIOR), MAX_POSTERIOR)
        yield [*cells, (posterior, ""), (block.errors.get(row_index), "")]


def _convert_temporal(temporal: date | time | timedelta, text: str) -> Cell:
    seconds = "ss.000" if "." in text else "ss"
    if not isinstance(temporal, date):
        return temporal, f"{'hh' if isinstance(temporal, time) else '[h]'}:mm:{seconds}"
    if temporal.year <= 1900:  # spreadsheets disagree about the days of 1900, and have none before
        return text, ""
    if not isinstance(temporal, datetime) or ":" not in text:
        return temporal, "yyyy-mm-dd"
    zone = ' "UTC"' if temporal.tzinfo else ""  # xlsx has no time zones
    return temporal.replace(tzinfo=None), f"yyyy-mm-dd hh:mm:{seconds}{zone}"


def _convert_numeral(text: str, is_typed: bool, may_have_decimal_comma: bool) -> Cell:
    """Return a number if `is_typed`, or if a format shows it as `text`. Otherwise return `text`."""
    literal = text.strip()
    if may_have_decimal_comma and re.match(DECIMAL_COMMA_PATTERN, literal):
        literal = literal.replace(",", ".")
    if not (number := _NUMERAL.fullmatch(literal)):
        return {"TRUE": True, "FALSE": False}.get(text, text), ""
    integer, fraction, percent, exponent = number.groups("")
    value = float(literal.removesuffix(percent) + "e-2" * bool(percent))
    digit_count = len((integer + fraction[1:]).lstrip("0"))
    is_in_range = 1e-307 < abs(value) < 1e308 if digit_count else is_typed or literal[0] != "-"
    if not is_in_range or (literal.lstrip("-") == integer and digit_count > MAX_DIGITS):
        return text, ""
    # No format shows 12E3 or 12e+3: a mantissa has one digit, and E+ shows the sign.
    is_reproducible = not exponent or re.fullmatch("[1-9][+-]", integer + exponent[1])
    if not is_reproducible or digit_count > MAX_FLOAT_DIGITS or len(fraction) > MAX_DECIMALS:
        return value if is_typed else text, ""
    pattern = "0" if integer else "#"
    pattern += re.sub("[0-9]", "0", fraction + exponent.replace("-", "+")) + percent
    is_general = literal == f"{value:.9g}" and not exponent
    return value, "" if is_general or (digit_count > MAX_DIGITS and not percent) else pattern


def _build_cell(sheet: Any, value: Any, number_format: str = "") -> Any:
    """Return a cell. A string stays one, even if it starts with = or is an error code."""
    if number_format:
        cell = WriteOnlyCell(sheet, value)
        cell.number_format = number_format
    elif value and isinstance(value, str):
        text = _UNWRITABLE.sub(lambda match: f"_x{ord(match[0]):04X}_", value)
        _check_limit(len(text), MAX_CHARACTERS, "characters in a cell")
        cell = WriteOnlyCell(sheet, text)
        cell.data_type = "s"
    else:
        return None if value == "" else value
    return cell
