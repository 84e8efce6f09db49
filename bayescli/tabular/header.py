"""Search for the header: the first row that has the required columns."""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, Protocol

from bayescli.errors import BayesError, add_error_context, check_limit, try_parse
from bayescli.tabular.cells import is_number, parse_cell_result
from bayescli.tabular.columns import Column, Schema
from bayescli.tabular.source import Source

MAX_TITLE_ROWS = 1000
MAX_COLUMNS = 20_000
_SETTING_VALUE = re.compile(r"0[.,][0-9]+|[0-9.,]++ ?%")  # as in a title row of "Prevalence, 2%"
_NO_HEADER_FIX = "If it has no header, add --no-header: its columns are then 1, 2 and so on."


class HasColumns(Protocol):
    """The columns that a command resolved from a header."""

    @property
    def columns(self) -> Sequence[Column]: ...


type ColumnResolver[Resolved] = Callable[[Schema], Resolved]


class Header(NamedTuple):
    """A candidate header, which occupies the lines or rows from index `start` up to `end`."""

    cells: Sequence[str]
    start: int
    end: int
    separator: str = ""


class HeaderSearch[Resolved: HasColumns]:
    """Tests rows as the header, and keeps the error of the most header-like one."""

    def __init__(self, name: str, resolve: ColumnResolver[Resolved], source: Source) -> None:
        self.name, self.source, self._resolve = name, source, resolve
        # The first error for each number of words in a row.
        self._errors = {-1: BayesError("is empty", "Give a header row, and rows below it.")}

    def resolve_columns(self, headings: Sequence[str]) -> Resolved:
        """Return the columns resolved from the confirmed header `headings`."""
        check_limit(len(headings), MAX_COLUMNS, "columns", "Keep fewer.", self.name)
        with add_error_context(self.name):
            return self._resolve(Schema(headings, self.source))

    def find_header_row(self, rows: Iterable[Header], is_complete: bool = True) -> Header | None:
        """Return the first row with a column to read, or else the widest row of text."""
        max_width, fallback = 0, None
        for row in rows:
            values = [cell.strip() for cell in row.cells if cell.strip()]
            if values and not self.source.has_header:  # the row is data, under numbered headings
                return row._replace(cells=[*map(str, range(1, len(row.cells) + 1))], end=row.start)
            is_first = not max_width
            is_wider, max_width = len(values) > max_width, max(max_width, len(values))
            sample = values[:50]
            is_data = any(is_number(cell) or parse_cell_result(cell) is not None for cell in sample)
            if not values or (is_data and not is_wider):
                continue
            is_setting = len(values) == 2 and _SETTING_VALUE.fullmatch(values[1])
            if is_setting and not values[0][0].isdigit():
                max_width = 1
                self._record_error(values, "has no header")
                continue
            check_limit(len(row.cells), MAX_COLUMNS, "columns", "Keep fewer.", self.name)
            if all(map(is_number, values)):
                self._record_error(values, "has a header of numbers")
                continue
            try:
                if self._resolve(Schema(row.cells, self.source)).columns:
                    return row
            except BayesError as error:
                fix = f"{error.fix} {_NO_HEADER_FIX}" if is_data and is_first else error.fix
                self._record_error(values, error.problem, fix)
                continue
            if is_data:
                self._record_error(values, "starts with a row that looks like data")
            elif is_wider:
                fallback = row
        return fallback if is_complete else None

    def has_required_columns(self, header: Header) -> bool:
        """Return whether `header` resolves without error to at least one column."""
        resolved = try_parse(self.resolve_columns, header.cells)
        return bool(resolved and resolved.columns)

    def _record_error(self, cells: Sequence[str], problem: str, fix: str = _NO_HEADER_FIX) -> None:
        word_count = sum(cell.strip('"')[:1].isalpha() for cell in cells)
        self._errors.setdefault(word_count, BayesError(problem, fix))

    def build_error(self, is_truncated: bool = False) -> BayesError:
        error = self._errors[max(self._errors)].add_context(self.name)
        if is_truncated:
            error.fix += f" A header is looked for below at most {MAX_TITLE_ROWS:,} other rows."
        return error

    def build_notes(self, title_row_count: int) -> list[str]:
        note = f"{self.name}: rows above the header are left out ({title_row_count})."
        return [note] if title_row_count else []
