"""The writer of scored rows as delimited text, JSON or bare values."""

import codecs
import csv
import io
import json
import re
from collections import Counter
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from typing import Any, BinaryIO

import polars as pl

from bayescli.errors import BayesError, quote_value
from bayescli.escapes import FORMULA_PATTERN, NON_FORMULA_PATTERN, escape_formula, escape_multiline
from bayescli.rendering.cells import Style, serialize_cell
from bayescli.rendering.formats import encode_json
from bayescli.tabular.blocks import LINE_COLUMN, DataFile, build_json_keys
from bayescli.tabular.formats import FileFormat
from bayescli.tabular.writers import VALUES, AddedColumns, Destination, ScoredBlock

# JSON has no such constants. The infinities are spelled as in all other JSON output.
_NON_FINITE = {"NaN": "null", "Infinity": '"inf"', "-Infinity": '"-inf"'}
_STRING_OR_NON_FINITE = re.compile(r'"(?:[^"\\]++|\\.)*+"|NaN|-?Infinity')


@dataclass
class TextWriter:
    """Writes each block while the next is computed. The header is deferred until the first."""

    data: DataFile
    added: AddedColumns
    destination: Destination
    style: Style
    file: BinaryIO

    def write_blocks(self, blocks: Iterable[ScoredBlock]) -> None:
        output_format, dialect, input_status = self.destination
        self.is_json = output_format in (FileFormat.JSON_LINES, FileFormat.JSON_ARRAY)
        self.is_typed = self.data.file_format is not FileFormat.CSV  # so formulas need escaping
        self.keys = build_json_keys(self.data.headings)
        if self.is_json and (duplicates := Counter(self.keys) - Counter(set(self.keys))):
            problem = f"JSON cannot hold two columns named {quote_value(next(iter(duplicates)))}"
            raise BayesError(problem, "Rename one.")
        has_header = output_format is FileFormat.CSV and self.data.dialect.has_header
        self.header = dialect.preamble + (self._encode_header() if has_header else b"")
        self.item_separator = b"[\n"  # before the next object of a JSON array
        self.encoder = codecs.getincrementalencoder(dialect.encoding)()
        with ThreadPoolExecutor(1) as executor:
            pending = executor.submit(self.file.flush)
            for block in blocks:
                if output_format is FileFormat.CSV:
                    block.rows.reject_late_keys()
                if input_status and (error := next(iter(block.rows.row_errors.values()), None)):
                    problem = f"{error.problem}, so it cannot be written back whole"
                    raise BayesError(problem, "Correct that row, or write to another name.")
                pending.result()
                pending = executor.submit(self._write_block, block)
            pending.result()
        if input_status and self.data.stream.bytes_read < input_status.st_size:
            problem = "seems to be the input, but holds more than was piped in"
            raise BayesError(f"the file that -o names {problem}", "Write to another name.")
        footer = b"\n]\n" if self.item_separator == b",\n" else b"[]\n"
        self._write_bytes(footer if output_format is FileFormat.JSON_ARRAY else b"")

    def _write_bytes(self, content: bytes) -> None:
        for part in (self.header, content):
            if self.file.isatty():
                part = escape_multiline(part.decode()).encode()
            elif self.destination.dialect.encoding != "utf-8":
                try:
                    part = self.encoder.encode(part.decode())
                except UnicodeEncodeError as error:
                    character = quote_value(error.object[error.start])
                    fix = "Write to another name, which gets UTF-8."
                    raise BayesError(f"{error.encoding} cannot hold {character}", fix) from None
            self.file.write(part)
        self.header = b""
        self.file.flush()

    def _write_block(self, block: ScoredBlock) -> None:
        output_format, dialect, _ = self.destination
        posteriors, content = block.float_posteriors.alias("posterior"), io.BytesIO()
        if self.style.has_explicit_digits and not self.is_json:
            posteriors = _round_posteriors(posteriors, self.style.digits)
        if exact := block.exact_posteriors:
            encode = encode_json if self.is_json else serialize_cell
            texts = [encode(probability, self.style) for probability in exact.values()]
            posteriors = posteriors.cast(pl.String).scatter(list(exact), texts)
        options: dict[str, Any] = {"quote_style": "never", "line_terminator": dialect.line_end}
        if self.is_json:
            lines = self._encode_objects(block, posteriors)
        elif output_format == VALUES:
            lines, options["null_value"] = posteriors.to_frame(), "undefined"
        else:
            lines, options["quote_style"] = self._build_cells(block, posteriors)
        if output_format is not FileFormat.JSON_ARRAY:
            is_verbatim = dialect.encoding == "utf-8" and not (self.header or self.file.isatty())
            file = self.file if is_verbatim else content  # a copy of each block would be slow
            lines.write_csv(file, include_header=False, separator=dialect.separator, **options)
        elif lines.height:
            content.write(self.item_separator + lines.to_series().str.join(",\n").item().encode())
            self.item_separator = b",\n"
        self._write_bytes(content.getvalue())

    def _encode_header(self) -> bytes:
        headings, dialect, line = self.data.headings, self.destination.dialect, io.StringIO()
        names = map(escape_formula, headings) if self.is_typed else headings
        writer = csv.writer(line, delimiter=dialect.separator, lineterminator=dialect.line_end)
        writer.writerow([*names, *map(escape_formula, self.added.headings)])
        return line.getvalue().encode(errors="backslashreplace")

    @cached_property
    def _has_decimal_commas(self) -> bool:
        """Decided at the first block, so that all rows agree."""
        return self.destination.dialect.separator != "," and any(
            column.has_seen_decimal_comma or column.has_decimal_comma_option
            for column in self.data.used_columns
        )

    def _build_cells(self, block: ScoredBlock, posteriors: pl.Series) -> tuple[pl.DataFrame, str]:
        """Return the cells of CSV output, and their quote style."""
        _, dialect, input_status = self.destination
        if input_status and self._has_decimal_commas:
            posteriors = posteriors.cast(pl.String).str.replace(".", ",", literal=True)
        added = [posteriors]
        if self.added.error:
            added.append(block.build_error_column().alias("error"))
        can_copy_lines = dialect.separator == self.data.dialect.separator and not block.errors
        if block.rows.csv_bytes and can_copy_lines and (block.rows.is_strict_csv or input_status):
            return pl.read_lines(block.rows.csv_bytes).slice(1).hstack(added), "never"
        cells = block.rows.cells.drop(LINE_COLUMN)
        if self.is_typed:
            data_types = enumerate(self.data.data_types)
            text = pl.exclude([str(index) for index, dtype in data_types if dtype.is_numeric()])
            is_safe = ~text.str.contains(FORMULA_PATTERN) | text.str.contains(NON_FORMULA_PATTERN)
            escaped = pl.when(is_safe).then(text).otherwise("'" + text)
            cells = cells.with_columns(escaped.name.keep())
        return cells.with_columns(added), "necessary"

    def _encode_objects(self, block: ScoredBlock, posteriors: pl.Series) -> pl.DataFrame:
        """Return one column, with the JSON object of each row and its new keys."""
        if block.rows.to_json:
            rows = _replace_non_finite(block.rows.to_json())
        else:
            cells = block.rows.cells.drop(LINE_COLUMN).fill_null("")
            cells.columns = self.keys
            rows = cells.to_struct().struct.json_encode()
        unclosed, key = pl.col("row"), f"{json.dumps(self.added.posterior)}:"
        key_text = pl.when(unclosed == "{").then(pl.lit(key)).otherwise(pl.lit("," + key))
        posterior, end = pl.col("posterior").cast(pl.String).fill_null("null"), pl.lit("}")
        if self.added.error:
            errors = block.build_error_column().to_frame(self.added.error).to_struct()
            end = pl.lit("," + errors.struct.json_encode().str.slice(1))
        frame = rows.str.strip_suffix("}").str.strip_chars_end().to_frame("row")
        line = pl.concat_str(unclosed, key_text, posterior, end)
        return frame.with_columns(posteriors).select(line)


def _round_posteriors(posteriors: pl.Series, digits: int) -> pl.Series:
    """Round the smaller of p and 1 - p, as `format_probability` does, so never to 0 or 1."""
    upper = (1 - (1 - posteriors).round_sig_figs(digits)).round(15)
    is_upper_rounded = (posteriors > 0.5) & (upper < 1)
    lower = posteriors.round_sig_figs(digits).zip_with(posteriors <= 0.5, posteriors)
    return upper.zip_with(is_upper_rounded, lower).alias(posteriors.name)


def _replace_non_finite(objects: pl.Series) -> pl.Series:
    """Return JSON `objects` without the bare NaN and Infinity that Python's `json` writes."""
    indexes = objects.str.contains("NaN|Infinity").arg_true()
    texts = [
        _STRING_OR_NON_FINITE.sub(lambda token: _NON_FINITE.get(token[0], token[0]), text)
        for text in objects.gather(indexes)
    ]
    return objects.clone().scatter(indexes, texts)
