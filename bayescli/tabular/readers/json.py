"""The reader of JSON Lines and of a JSON array of objects. Numbers keep their source text.

Polars' own reader would round numbers and drop unknown keys. So the lines are validated against
one pattern, and then split as CSV at the start of each key.
"""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import partial
from itertools import chain
from typing import Any

import polars as pl

from bayescli.errors import BayesError, quote_value
from bayescli.streams import InputStream
from bayescli.tabular import blocks
from bayescli.tabular.blocks import LINE_COLUMN, MAX_RECORD_BYTES, DataFile, Dialect, RowBlock

MAX_FLAT_KEYS = 500
COMMENT_LINES = rb"(?:\s*+(?:#|//)[^\n]*+\n)*+"
SAMPLE_LINE_COUNT = 100
_LAYOUT_FIX = 'Give one object a line, or an array of them. In pandas: to_json(orient="records").'

_JSON_STRING = r'"(?:[^"\\\x00-\x1f]|\\["\\/bfnrt]|\\u[0-9a-cefA-CEF][0-9a-fA-F]{3})*"'
_JSON_SCALAR = r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][+-]?[0-9]+)?|true|false|NaN|null"
_FIELD_SEPARATOR = "\x1f"  # JSON has no unescaped control character
_scan_json_value = json.JSONDecoder(parse_int=str, parse_float=str).raw_decode
_ARRAY_START, _ITEM_SEPARATOR = re.compile(r"\s*\[\s*"), re.compile(r"\s*,\s*")
_LINE_BREAK = re.compile(r"[\r\n]\s*")  # JSON has none inside a string


def _parse_flat_objects(
    block: bytes, is_string: Mapping[str, bool]
) -> tuple[pl.Series, pl.DataFrame] | None:
    """Return the lines and their cells, or None unless all have exactly the keys of `is_string`."""
    if not 0 < len(is_string) <= MAX_FLAT_KEYS:
        return None
    space = " " if block.startswith(b'": ', block.find(b'":')) else ""
    keys = {f"{json.dumps(key, ensure_ascii=False)}:{space}": is_string[key] for key in is_string}
    patterns = {False: f"(?:{_JSON_SCALAR})", True: f"(?:{_JSON_STRING}|{_JSON_SCALAR})"}
    pairs = (pl.escape_regex(key) + patterns[may_be_string] for key, may_be_string in keys.items())
    with suppress(pl.exceptions.PolarsError):
        lines = pl.read_lines(block).to_series()
        if not lines.str.contains(rf"^\{{{f',{space}'.join(pairs)}\}}$").all():
            return None
        separator, prefix = ",", f'{space}"'
        if any(is_string.values()) and block.count(b",") > len(lines) * (len(keys) - 1):
            # A string that ends in a comma gives an extra field here, and Polars raises.
            block = block.replace(f",{prefix}".encode(), _FIELD_SEPARATOR.encode())
            separator, prefix = _FIELD_SEPARATOR, ""
        schema = {str(index): pl.String for index in range(len(keys))}
        fields = pl.read_csv(
            block, has_header=False, separator=separator, quote_char=None, schema=schema
        )
        has_nulls, has_escapes = b"null" in block, b"\\" in block
        cells = []
        for index, (key, may_be_string) in enumerate(keys.items()):
            cell = pl.col(str(index)).str.strip_prefix(prefix + key[1:] if index else "{" + key)
            cell = cell.str.strip_suffix("}") if index == len(keys) - 1 else cell
            cell = pl.when(cell != "null").then(cell) if has_nulls else cell
            if may_be_string:
                text = cell.str.strip_prefix('"').str.strip_suffix('"')
                if has_escapes:
                    escaped = pl.when(cell.str.contains("\\", literal=True)).then(cell)
                    text = pl.coalesce(escaped.str.json_decode(pl.String), text)
                cell = pl.when(cell != '""').then(text)
            cells.append(cell.alias(str(index)))
        return lines, fields.select(cells)
    return None


def _convert_array_to_lines(chunks: Iterator[bytes], name: str) -> Iterator[bytes]:
    """Yield the source text of the array's items, one per line."""
    pending, item_count = "", 0
    for chunk in chunks:
        pending += chunk.decode()
        items, offset = [], 0
        while prefix := (_ITEM_SEPARATOR if item_count else _ARRAY_START).match(pending, offset):
            try:
                _, offset = _scan_json_value(pending, prefix.end())
            except ValueError, RecursionError:
                break
            items.append(_LINE_BREAK.sub(" ", pending[prefix.end() : offset]) + "\n")
            item_count += 1
        pending = pending[offset:]
        yield "".join(items).encode()
        if len(pending) > MAX_RECORD_BYTES:
            break
    if pending.strip() != "]":
        is_empty = "".join(pending.split()) == "[]"
        problem = "is an empty array" if is_empty else f"is not valid JSON at item {item_count + 1}"
        raise BayesError(f"{name} {problem}", "Give one array of objects, each under 4 MB.")


class _JsonNumber(str):
    """The source text of a JSON number."""

    __slots__ = ()


def _reject_duplicate_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(row := dict(pairs)) < len(pairs):
        raise ValueError
    return row


_NUMBER_HOOKS: Any = dict.fromkeys(("parse_float", "parse_int", "parse_constant"), _JsonNumber)
_decode_json = json.JSONDecoder(**_NUMBER_HOOKS, object_pairs_hook=_reject_duplicate_keys).decode


def read_json(stream: InputStream, *_: object, is_array: bool = False) -> DataFile:
    """Read JSON whose columns are the keys in the first block of rows."""
    name, start = stream.name, next(stream.text_chunks, b"")
    preamble = comments[0] if (comments := re.match(COMMENT_LINES, start)) else b""
    chunks: Iterator[bytes] = chain([start[len(preamble) :]], stream.text_chunks)
    parser = _JsonParser(name, "item" if is_array else "line")
    parser.line += 0 if is_array else preamble.count(b"\n")
    chunks = parser.align_to_lines(_convert_array_to_lines(chunks, name) if is_array else chunks)
    while (first_block := next(chunks, b"")).isspace():
        parser.line += first_block.count(b"\n")
    parser.infer_headings(first_block)
    rows = blocks.prefetch_items(map(parser.parse_block, chain([first_block], chunks)))
    return DataFile(name, parser.headings, rows, Dialect(preamble=preamble), parser.row_noun)


class _JsonParser:
    """Parses blocks of complete lines into rows, and tracks their line numbers."""

    def __init__(self, name: str, row_noun: str) -> None:
        self.name, self.row_noun = name, row_noun
        self.line = 1  # of the next block
        self.headings: list[str] = []
        self.is_string: dict[str, bool] = {}  # for each key of the sampled rows

    def align_to_lines(self, chunks: Iterator[bytes]) -> Iterator[bytes]:
        pending = b""
        for chunk in chunks:
            if end := chunk.rfind(b"\n") + 1:
                yield b"".join((pending, memoryview(chunk)[:end]))
            pending = chunk[end:] if end else pending + chunk
            if pending.endswith(b"}") and _parse_json_object(pending.decode()):
                yield pending  # complete except for its newline
                pending = b""
            blocks.check_record_size(self.name, self.line, len(pending), _LAYOUT_FIX)
        yield from filter(None, [pending])

    def infer_headings(self, block: bytes) -> None:
        sample = block.split(b"\n", SAMPLE_LINE_COUNT)[:SAMPLE_LINE_COUNT]
        rows = [row for line in sample if (row := _parse_json_object(line.decode()))]
        if len(rows) == 1 and _is_pandas_table(rows[0]):
            raise BayesError(f"{self.name} has its whole table in one JSON object", _LAYOUT_FIX)
        self.is_string = {key: False for row in rows for key in row}
        self.is_string |= {key: True for row in rows for key in row if type(row[key]) is str}
        self.headings = list(self.is_string)
        if not _parse_flat_objects(block, self.is_string):
            lines = self._split_lines(block)
            keys = (key for text in lines.values() for key in _parse_json_object(text) or ())
            self.headings = list(dict.fromkeys(keys))
            if not self.headings:
                raise self._build_object_error(next(iter(lines), self.line))
            blocks.check_density(self.name, len(lines) * len(self.headings), block.count(b":"))

    def parse_block(self, block: bytes) -> RowBlock:
        has_all_keys = len(self.is_string) == len(self.headings)
        if has_all_keys and (parsed := _parse_flat_objects(block, self.is_string)):
            lines, cells = parsed
            line_numbers = pl.int_range(self.line, self.line + len(lines)).alias(LINE_COLUMN)
            self.line += len(lines) - (not block.endswith(b"\n"))
            return RowBlock(cells.with_columns(line_numbers), {}, to_json=lambda: lines)
        texts = self._split_lines(block)
        self.line += block.count(b"\n")
        blocks.check_density(self.name, len(texts) * len(self.headings), block.count(b":"))
        records, errors, late_keys, known_keys = {}, {}, {}, set(self.headings)
        for line, text in texts.items():
            if (row := _parse_json_object(text)) is None:
                errors[line] = self._build_object_error(line)
                row, texts[line] = {}, json.dumps({"text": text})
            for key in row.keys() - known_keys:
                known_keys.add(key)
                late_keys[key] = BayesError(
                    f"{self.name}, {self.row_noun} {line} has the key {quote_value(key)}, which "
                    "the first rows lack",
                    "Give the first row every key, with null where it has no value.",
                )
            records[line] = [
                cell if cell is None or isinstance(cell, str) else _encode_json_value(cell)
                for cell in map(row.get, self.headings)
            ]
        return RowBlock.from_records(len(self.headings), records, errors)._replace(
            to_json=lambda: pl.Series(list(texts.values()), dtype=pl.String), late_keys=late_keys
        )

    def _split_lines(self, block: bytes) -> dict[int, str]:
        lines = enumerate(block.split(b"\n"), self.line)
        return {number: line.decode().strip() for number, line in lines if line.strip()}

    def _build_object_error(self, line: int) -> BayesError:
        problem = f"{self.name}, {self.row_noun} {line} is not a JSON object with each key once"
        return BayesError(problem, _LAYOUT_FIX)


def _is_pandas_table(row: dict[str, Any]) -> bool:
    """Return whether `row` is a whole frame in pandas' orient of columns, index, split or table."""
    is_numbered = "0" in row or all(isinstance(cell, dict) and "0" in cell for cell in row.values())
    has_layout = is_numbered or ("data" in row and ("columns" in row or "schema" in row))
    return has_layout and all(isinstance(value, dict | list) for value in row.values())


def _parse_json_object(text: str) -> dict[str, Any] | None:
    try:
        value = _decode_json(text)
        if "\\ud" in text.lower():
            json.dumps(value, ensure_ascii=False).encode()  # raises for a lone surrogate
    except ValueError, RecursionError:
        return None
    return value if isinstance(value, dict) else None


def _encode_json_value(value: Any, depth: int = 0) -> str:
    if not isinstance(value, list | dict):
        return value if isinstance(value, _JsonNumber) else json.dumps(value, ensure_ascii=False)
    if depth > 100:
        return "..."
    encode = partial(_encode_json_value, depth=depth + 1)
    if isinstance(value, list):
        return f"[{', '.join(map(encode, value))}]"
    return f"{{{', '.join(f'{encode(key)}: {encode(item)}' for key, item in value.items())}}}"
