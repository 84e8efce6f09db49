"""The input of a writer, and the choice of a format in which `-o` loses no data."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Final, Literal, NamedTuple

import polars as pl

from bayescli import streams
from bayescli.core.probability import Probability
from bayescli.errors import BayesError
from bayescli.rendering.cells import Style
from bayescli.tabular.blocks import DataFile, Dialect, RowBlock
from bayescli.tabular.formats import FileFormat, detect_format


class AddedColumns(NamedTuple):
    """The headings of the new columns. `error` is set only with --keep-going."""

    posterior: str
    error: str | None

    @property
    def headings(self) -> list[str]:
        return [self.posterior, self.error] if self.error else [self.posterior]


class ScoredBlock(NamedTuple):
    """A block of rows. Each has a float, or else an exact posterior or an error, by row index."""

    rows: RowBlock
    float_posteriors: pl.Series
    exact_posteriors: Mapping[int, Probability]
    errors: Mapping[int, str]

    def build_error_column(self) -> pl.Series:
        errors = pl.repeat(None, len(self.float_posteriors), dtype=pl.String, eager=True)
        texts = [text.encode(errors="backslashreplace").decode() for text in self.errors.values()]
        return errors.scatter(list(self.errors), texts)


type OutputFormat = FileFormat | Literal["bare values"]

VALUES: Final = "bare values"
_FORMAT_BY_OPTION: dict[str, OutputFormat] = {
    "csv": FileFormat.CSV,
    "json": FileFormat.JSON_LINES,
    "value": VALUES,
}
_FORMAT_BY_SUFFIX = {
    **dict.fromkeys((".csv", ".tsv", ".tab"), FileFormat.CSV),
    **dict.fromkeys((".jsonl", ".ndjson"), FileFormat.JSON_LINES),
    ".json": FileFormat.JSON_ARRAY,
    ".xlsx": FileFormat.XLSX,
}
# This only prevents a misleading name. An existing file is protected by its signature.
_UNWRITABLE_SUFFIX = r"\.(xls[mb]?|ods|parquet|pq|dta|z?sav|[bt]?gz|bz2|xz|zstd?|zip|toml)"
_NEW_PATH_FIX = "Write to a new name that ends in .csv, .tsv, .json, .jsonl or .xlsx."


class Destination(NamedTuple):
    """The format and dialect in which scored rows are written."""

    format: OutputFormat
    dialect: Dialect = Dialect(",")
    input_status: os.stat_result | None = None  # set only if the output replaces the input


def choose_destination(name: str | None, style: Style, data: DataFile) -> Destination:
    """Choose by the format of `style`, and by the suffix and content of the file `name`, if any."""
    requested = _FORMAT_BY_OPTION.get(style.format)
    if name is None:
        return Destination(requested or FileFormat.CSV, Dialect(style.separator))
    start, suffix = streams.read_file_start(path := Path(name)), path.suffix.lower()
    separator = "\t" if suffix in (".tsv", ".tab") else style.separator
    allowed = [requested, FileFormat.JSON_ARRAY] if style.format == "json" else [requested]
    if suffix == ".csv" and separator != ",":
        raise BayesError("names CSV, but the flags ask for TSV", "Change one of them.")
    if start.startswith(streams.COMPRESSION_SIGNATURES):
        raise BayesError("now holds compressed data, which batch never replaces", _NEW_PATH_FIX)
    if isinstance(old := data.file_format, FileFormat) and _is_input_file(path, start, data):
        if not old.is_text:
            problem = f"is the input, and batch never replaces {old} that it read"
            raise BayesError(problem, _NEW_PATH_FIX)
        is_new_separator = style.separator not in (",", data.dialect.separator)
        if requested and (old not in allowed or is_new_separator):
            problem = f"is the input, whose {old} would be replaced by {requested}"
            raise BayesError(problem, _NEW_PATH_FIX)
        dialect = data.dialect._replace(separator=data.dialect.separator or separator)
        return Destination(old, dialect, data.stream.status or path.stat())
    if re.fullmatch(_UNWRITABLE_SUFFIX, suffix):
        raise BayesError("names a kind of file that batch does not write", _NEW_PATH_FIX)
    old, new = detect_format(start), _FORMAT_BY_SUFFIX.get(suffix) or requested or FileFormat.CSV
    if requested == VALUES and new is FileFormat.CSV:
        new = VALUES
    if requested and new not in allowed:
        raise BayesError(f"names {new}, but the flags ask for {requested}", "Change one of them.")
    if not (old.is_text or old is new or streams.find_bom(start)):
        raise BayesError(f"now holds {old}, which would be replaced by {new}", _NEW_PATH_FIX)
    return Destination(new, Dialect(separator))


def _is_input_file(path: Path, start: bytes, data: DataFile) -> bool:
    """Compare inodes, so that links count. If the input is a pipe, compare first lines."""
    if start and data.stream.status:
        return os.path.samestat(data.stream.status, path.stat())
    first_line = data.stream.start[: streams.FILE_START_BYTES].partition(b"\n")[0]
    return bool(start) and start.partition(b"\n")[0] == first_line
