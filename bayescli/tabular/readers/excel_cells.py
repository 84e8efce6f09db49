"""Streaming a workbook's cells through openpyxl's internal parsers.

Its public readers either load a whole sheet or pad each row to the last used column, and neither
distinguishes a formula from its cached value. Polars' reader exposes no number formats.
"""

import io
import re
import shutil
from collections.abc import Iterator
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from functools import cache, lru_cache
from typing import Any, BinaryIO, NamedTuple, cast
from zipfile import ZIP_DEFLATED, ZipFile

from openpyxl.cell.read_only import ReadOnlyCell
from openpyxl.cell.text import Text
from openpyxl.reader.excel import ExcelReader
from openpyxl.styles.numbers import is_date_format, is_timedelta_format
from openpyxl.styles.stylesheet import apply_stylesheet
from openpyxl.utils.datetime import from_excel
from openpyxl.utils.escape import unescape
from openpyxl.worksheet._reader import FORMULA_TAG, WorkSheetParser
from openpyxl.worksheet.cell_range import CellRange
from openpyxl.worksheet.worksheet import Worksheet
from openpyxl.xml.constants import REL_NS, SHARED_STRINGS, SHEET_MAIN_NS
from openpyxl.xml.functions import iterparse

from bayescli.errors import BayesError
from bayescli.tabular.blocks import MAX_RECORD_BYTES
from bayescli.tabular.columns import UNCALCULATED_PREFIX, parse_heading_unit

_LITERAL = re.compile(r'"[^"]*"|\\.')
_DECORATION = re.compile(r'("[^"]*"|\\.)|[_*].|\[[^\]<>=]*\]')  # padding and colours
_QUOTING = re.compile(r'[\\"]')
_LETTER = re.compile(r"[^\W\d]")
_RATIO_SUFFIX = re.compile(r" ?(?:[/:×x*]|in|of|to) ?[0-9]")
_CONDITION = re.compile(r"\[([<>=]+) *(-?[0-9.]+(?:e[+-]?[0-9]+)?)\]", re.IGNORECASE)
MAX_INFLATE_RATIO = 200  # of a part that is larger than LARGE_PART_BYTES
LARGE_PART_BYTES = 20 * 2**20
_VISIBLE = ("visible", None)  # the states of a sheet that is not hidden
_MERGE_TAG = re.compile(rb'mergeCell ref="([A-Z]+[0-9]+:[A-Z]+[0-9]+)"')
_HIDDEN_COLUMN_TAG = re.compile(rb'[<:]col [^<>]*hidden="(?:1|true)"[^<>]*>')
# Strict Open XML differs from Transitional, for reading cells, only in these namespaces.
_STRICT_NAMESPACES = {
    b"http://purl.oclc.org/ooxml/spreadsheetml/main": SHEET_MAIN_NS.encode(),
    b"http://purl.oclc.org/ooxml/officeDocument/relationships": REL_NS.encode(),
}
_HIDDEN_ROW_TAG = re.compile(rb'row [^<>]*hidden="(?:1|true)"[^<>/]*><(?!/)')

type SheetRow = tuple[int, dict[int, SheetCell]]  # its number, and non-empty cells by column


class SheetCell(NamedTuple):
    """A cell's text, and its value in JSON."""

    text: str
    json_value: object
    temporal: object = None  # its date, time or duration
    scaling_format: str = ""  # the format, if that shows it in thousands or millions with no unit


class _FormatSection:
    """The parts of one section of a number format that change a value's text or meaning."""

    def __init__(self, text: str) -> None:
        self.operators, self.limit = (_CONDITION.findall(text) or [("", "0")])[0]
        text = _CONDITION.sub("", text)
        symbols, pattern = _LITERAL.sub("", text), _QUOTING.sub("", text)
        scale = parse_heading_unit(_QUOTING.sub("", "".join(_LITERAL.findall(text))))
        sign = next((sign for sign in "%‰" if sign in text), "")
        self.unit = sign or (f" per {scale.denominator}" if scale else "")
        self.exponent = 2 * symbols.count("%")  # the power of ten that multiplies the number
        self.zero_padding = pattern if re.fullmatch("0[0 -]*0", pattern) else ""  # of a code
        self.decimal_count = len(text) - 2 if re.fullmatch(r"0\.0+", text) else 0
        self.is_scaled = re.search(r"[0#?],+(?![0#?,])", symbols) and not _LETTER.search(pattern)
        masked = _LITERAL.sub(lambda literal: " " * len(literal[0]), text)
        self.digits = re.search("(?i)[0#?](?:.*[0#?])?|general", masked)
        self.affixes = None  # the literals around the digits, if part of the number, as "1/" is
        if self.digits and not self.unit:
            prefix = _QUOTING.sub("", text[: self.digits.start()])
            suffix = _QUOTING.sub("", text[self.digits.end() :])
            if re.search("[0-9<>≤≥]", prefix) or _RATIO_SUFFIX.match(suffix):
                self.affixes = prefix, suffix


@lru_cache(maxsize=1000)
def _parse_number_format(code: str) -> list[_FormatSection]:
    stripped = _DECORATION.sub(lambda part: (part[1] or "").replace(";", ""), code)
    return list(map(_FormatSection, stripped.split(";")))


def _select_format_section(code: str, value: float) -> _FormatSection:
    """Return the section of `code` for `value`, skipping any that is only text, such as "<1%"."""
    sections = _parse_number_format(code)
    if not any(section.operators for section in sections):
        return sections[1 if value < 0 and len(sections) > 1 else 0]
    numeric_sections = [section for section in sections if section.digits] or sections
    for section in numeric_sections:
        limit = float(section.limit)
        if "=><"[(value > limit) - (value < limit)] in (section.operators or "<=>"):
            return section
    return numeric_sections[0]


def format_number_cell(value: float, code: str, epoch: datetime) -> SheetCell:
    if code != "General" and is_date_format(code):
        temporal = from_excel(value, epoch, timedelta=is_timedelta_format(code))
        text = str(temporal).removesuffix(" 00:00:00")
        return SheetCell(text, text, temporal)
    rounded = f"{value:.15g}" if isinstance(value, float) else str(value)
    section = _select_format_section(code, value)
    if section.affixes:
        return SheetCell(text := rounded.join(section.affixes).strip(), text)
    if section.unit:
        text = f"{Decimal(rounded).scaleb(section.exponent):f}{section.unit}"
        return SheetCell(text, float(rounded) if section.exponent else text)
    if rounded.isdigit() and len(rounded) <= (padding := section.zero_padding).count("0"):
        digits = iter(rounded.zfill(padding.count("0")))
        text = "".join(next(digits) if char == "0" else char for char in padding)
        return SheetCell(text, int(rounded) if text == rounded else text)
    json_value = float(rounded) if isinstance(value, float) else value
    padded = f"{Decimal(rounded):.{section.decimal_count}f}" if section.decimal_count else rounded
    rounded = padded if float(padded) == json_value else rounded  # the code 250.10 is not 250.1
    return SheetCell(rounded, json_value, scaling_format=code if section.is_scaled else "")


class Workbook:
    """An open xlsx file."""

    def __init__(self, file: BinaryIO, name: str) -> None:
        reader: Any = ExcelReader(file, read_only=True, data_only=True, keep_links=False)
        self.name, self.archive = name, reader.archive
        for part in self.archive.infolist():
            if part.file_size > max(LARGE_PART_BYTES, MAX_INFLATE_RATIO * part.compress_size):
                problem = f"is past the limit of unpacking to {MAX_INFLATE_RATIO} times its size"
                fix = "Look for a huge cell, or save the rows that you need as CSV."
                raise BayesError(f"{name} {problem}", fix)
        if "[Content_Types].xml" not in reader.valid_files:
            raise BayesError(f"{name} is a zip archive, not an xlsx file", "Unpack it first.")
        if b"purl.oclc.org" in self.archive.read("_rels/.rels"):
            reader.archive = self.archive = _translate_strict_namespaces(self.archive)
        reader.read_manifest()
        reader.read_workbook()
        apply_stylesheet(self.archive, reader.wb)
        self.strings, self.epoch = _read_shared_strings(reader), reader.wb.epoch
        sheets = [pair for pair in reader.parser.find_sheets() if "worksheet" in pair[1].Type]
        self.paths = {sheet.name: relationship.target for sheet, relationship in sheets}
        self.hidden_titles = [sheet.name for sheet, _ in sheets if sheet.state not in _VISIBLE]
        # A writer with no formula engine caches 0 for each formula, and sets fullCalcOnLoad.
        settings = self.archive.read(reader.parser.workbook_part_name)
        self.placeholders = (None, 0) if re.search(rb'fullCalcOnLoad="[1t]', settings) else (None,)
        worksheet = Worksheet(reader.wb)
        self.get_number_format = cache(
            lambda style: ReadOnlyCell(worksheet, 1, 1, 0, style_id=style).number_format
        )

    def scan_layout(self, title: str) -> tuple[list[CellRange], bool, list[range]]:
        """Return the merged cells, whether any row is hidden, and the ranges of hidden columns."""
        hidden_tags: set[bytes] = set()
        references: set[bytes] = set()
        has_hidden_rows, tail = False, b""
        with self.archive.open(self.paths[title]) as part:
            while chunk := part.read(2**20):
                text, tail = tail + chunk, chunk[-500:]
                references.update(_MERGE_TAG.findall(text))
                hidden_tags.update(_HIDDEN_COLUMN_TAG.findall(text) if b"col " in text else ())
                has_hidden_rows |= b"hidden=" in text and bool(_HIDDEN_ROW_TAG.search(text))
        limits = (dict(re.findall(rb'\b(min|max)="([0-9]+)"', tag)) for tag in hidden_tags)
        hidden = [range(int(limit[b"min"]), int(limit[b"max"]) + 1) for limit in limits]
        return [CellRange(reference.decode()) for reference in references], has_hidden_rows, hidden

    def read_rows(self, title: str) -> Iterator[SheetRow]:
        """Yield the non-empty rows of the sheet named `title`."""
        with self.archive.open(self.paths[title]) as part:
            parser = _SheetParser(part, self)
            for number, cells in parser.parse():
                parser.row_dimensions.clear()
                if filled := {column: cell for column, cell in cells if cell.text.strip()}:
                    yield number, filled


class _SheetParser(WorkSheetParser):
    """Converts each cell. A formula that was never calculated gives its text, not 0 or None."""

    def __init__(self, part: Any, book: Workbook) -> None:
        super().__init__(part, cast("Any", book.strings), data_only=True)
        self.book = book

    def parse_cell(self, element: Any) -> Any:
        cell: Any = super().parse_cell(element)
        may_be_placeholder = cell["value"] in self.book.placeholders and cell["data_type"] == "n"
        if may_be_placeholder and (formula := element.find(FORMULA_TAG)) is not None:
            cell["value"] = UNCALCULATED_PREFIX + (formula.text or "...")
        return cell["column"], self._convert_value(cell["value"], cell["style_id"] or 0)

    def _convert_value(self, value: Any, style: int) -> SheetCell:
        if type(value) in (int, float):
            try:
                code = self.book.get_number_format(style)
                return format_number_cell(value, code, self.book.epoch)
            except OverflowError, ValueError:  # outside the range of dates
                return SheetCell("#NUM!", "#NUM!")
        if isinstance(value, date | time | timedelta):  # stored in ISO 8601
            return SheetCell(str(value), str(value), value)
        if len(text := "" if value is None else str(value)) > MAX_RECORD_BYTES:
            problem = f"a cell of {self.book.name} is past the limit of {MAX_RECORD_BYTES >> 20} MB"
            raise BayesError(problem, "Shorten it.")
        if "_x" in text:  # each escape such as _x000D_ is a UTF-16 code unit (ECMA-376, 22.9.2.19)
            text = unescape(text).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        return SheetCell(text, value if isinstance(value, bool) else text)


def _translate_strict_namespaces(archive: ZipFile) -> ZipFile:
    """Return a copy of a Strict Open XML `archive` that openpyxl can read."""
    content = io.BytesIO()
    with ZipFile(content, "w", ZIP_DEFLATED, compresslevel=1) as copy:
        for name in archive.namelist():
            with archive.open(name) as source, copy.open(name, "w", force_zip64=True) as target:
                start = source.read(2**22)  # a larger part declares them in its root element
                for strict, transitional in _STRICT_NAMESPACES.items():
                    start = start.replace(strict, transitional)
                target.write(start)
                shutil.copyfileobj(source, target)
    return ZipFile(content)


def _read_shared_strings(reader: Any) -> list[str]:
    """Return the strings as stored. openpyxl's reader deletes `x005F_`, which changes them."""
    strings = []
    if part := reader.package.find(SHARED_STRINGS):
        with reader.archive.open(part.PartName[1:]) as source:
            for _, node in iterparse(source):
                if node.tag == f"{{{SHEET_MAIN_NS}}}si":
                    strings.append(cast("Any", Text).from_tree(node).content)
                    node.clear()
    return strings
