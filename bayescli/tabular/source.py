"""The source of the input rows, and the options for reading it."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

from bayescli.errors import BayesError
from bayescli.options.values import STDIN, Inputs, RawInput, is_frame
from bayescli.tabular.cells import normalize_label

FILE_ONLY_OPTIONS = ("file", "sheet", "encoding", "no-header")


class InlineRows(NamedTuple):
    """Rows given in a scenario or a library call. Reading them does not need Polars."""

    name: str
    rows: Sequence[Mapping[str, str]]


class Source(NamedTuple):
    """A file or inline rows, with the options for reading them."""

    file: Any = STDIN  # a path, inline rows or a frame
    sheet: str = ""
    encoding: str = ""
    has_header: bool = True
    has_decimal_commas: bool = False
    missing: Sequence[str] = ()
    fills: Sequence[tuple[str, str]] = ()  # pairs of COLUMN or COLUMN:WORD and a replacement
    ignored: Sequence[str] = ()
    non_total_keys: Collection[str] = ()  # from `normalize_label`
    skip_flags: str = ""  # what a command needs beside --missing, to go past such a row
    filters: Sequence[RawInput] = ()  # each --where


def read_source(inputs: Inputs) -> Source:
    file: Any = STDIN
    if raw := inputs.get("file"):
        file = raw.value if is_frame(raw.value) else raw.get_text()
    if not isinstance(file, str):
        reason = "is for a file, and not for a frame"
        inputs.reject_options(FILE_ONLY_OPTIONS[1:], reason, "Leave it out.")
    if rows := inputs.get("rows"):
        inputs.reject_options(FILE_ONLY_OPTIONS, f"cannot go with {rows.name}")
        file = _read_inline_rows(rows)
    if (raw := inputs.get("where")) and hasattr(raw.value, "dtype"):
        raise BayesError(f"{raw} is an array, not a condition", 'Write it like "day>=30".')
    return Source(
        file,
        inputs.get_text("sheet"),
        inputs.parse_text("encoding", _parse_encoding) or "",
        has_header=not inputs.is_on("no-header"),
        has_decimal_commas=inputs.is_on("decimal-comma"),
        missing=[item.get_text() for item in inputs.list_items("missing")],
        fills=[item.parse_text(_parse_fill) for item in inputs.list_items("fill")],
        ignored=[item.get_text() for item in inputs.list_items("ignore")],
        non_total_keys={x.parse_text(normalize_label) for x in inputs.list_items("not-a-total")},
        filters=inputs.list_items("where"),
    )


def _read_inline_rows(raw: RawInput) -> InlineRows:
    rows: list[dict[str, str]] = []
    for number, row in enumerate(raw.list_items(), 1):
        if not isinstance(row.value, Mapping):
            problem = f"{raw.name} is not a list of tables"
            raise BayesError(problem, "Write rows = [{ a = 1 }, ...].")
        # Only an integer needs checks: a date or a list may be in a column that is not used.
        rows.append({})
        location = f"{raw.name}, row {number}"
        for name, cell in row.value.items():
            if cell is not None:
                value = cell if isinstance(cell, int) else str(cell)
                rows[-1][str(name)] = RawInput(f"{location}, {name}", value).get_text()
    return InlineRows(raw.name, rows)


def _parse_fill(text: str) -> tuple[str, str]:
    name, _, value = text.rpartition("=")
    if not (name.strip() and value.strip()):
        raise BayesError("is not COLUMN=VALUE", "Write it like --fill case=no.")
    return name, value.strip()


def _parse_encoding(text: str) -> str:
    try:
        "".encode(text)
    except LookupError, ValueError:
        raise BayesError("is not an encoding", "Name one like cp1252 or utf-16.") from None
    return text
