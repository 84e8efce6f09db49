"""Whole-column operations on text or typed cells.

They only sort out the plain cases. A typed cell means its shortest text, and any cell that is not
plain goes as that text to the scalar rules, so each rule is written once.
"""

import math
import re
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from fractions import Fraction
from typing import Any

import polars as pl

from bayescli.core.probability import to_decimal
from bayescli.parsing.observations import BOOLEAN_WORDS
from bayescli.tabular import cells as cell_rules
from bayescli.tabular.columns import DECIMAL_COMMA_PATTERN, UNCALCULATED_PREFIX, Column
from bayescli.tabular.predicates import Condition, CutOffCondition, LabelCondition

SAMPLE_SIZE = 100
MAX_UNMERGED_LABELS = 20  # in a sample
MAX_MASKS = 6  # for more distinct values, hashing is faster than a comparison with each
_NARROW_FLOATS = (pl.Float32, pl.Float16)
# Cells that may be more than a plain label: numbers in any notation, totals, negations and so on.
_SPECIAL_TEXT = (
    rf"(?i)^[+-]?[0-9., ]*(?:e[+-][0-9]+)?$|^no[nt][ _-]?[a-z]+$|^{UNCALCULATED_PREFIX}"
    f"|{cell_rules.TOTAL_PATTERN}|{cell_rules.MISSING_PATTERN}"
)

type CellParser = Callable[[str], Sequence[Any]]


def to_texts(cells: pl.Series) -> list[str]:
    return [text or "" for text in cells.cast(pl.String).to_list()]


def sample_cells(cells: pl.Series) -> list[str]:
    """Return the texts of non-null cells from the start and the middle of `cells`."""
    cells = cells.drop_nulls() if cells.has_nulls() else cells
    middle = cells.slice(max(len(cells) // 2, SAMPLE_SIZE), SAMPLE_SIZE)
    return to_texts(cells.head(SAMPLE_SIZE).append(middle))


def is_number_type(data_type: pl.DataType) -> bool:
    return data_type.is_float() or data_type.is_integer()


def round_to_type(value: float, data_type: Any) -> float:
    """Return the float that a column of `data_type` holds for `value`, if it is in its range."""
    rounded = pl.Series([value]).cast(data_type)[0] if data_type in _NARROW_FLOATS else value
    return float(rounded if math.isfinite(rounded) else value)


def parse_floats(column: Column, cells: pl.Series, marks: Sequence[str] = (" in ",)) -> pl.Expr:
    """Return `cells` as floats, with only the steps that a sample needs. `marks` divide ratios."""
    if column.is_odds and column.is_probability:
        return pl.repeat(None, len(cells), dtype=pl.Float64)
    sampled, text = sample_cells(cells), pl.col(cells.name).cast(pl.String)
    characters = "\n".join(sampled)
    ratios = [_parse_ratios(column, text, mark, sampled) for mark in marks if mark in characters]
    if ratios and all(any(mark in cell for mark in marks) for cell in sampled):
        return pl.coalesce(ratios)
    scale: Any = column.unit and float(column.unit)
    if "%" in characters:
        text = text.str.strip_chars() if " " in characters else text
        scale = pl.when(text.str.ends_with("%")).then(0.01).otherwise(scale or 1.0)
        text = text.str.strip_suffix("%")
    _, number = parse_bare_decimals(column, cells, text)
    return pl.coalesce(number if scale is None else number * scale, *ratios)


def parse_bare_decimals(column: Column, cells: pl.Series, text: pl.Expr) -> tuple[pl.Expr, pl.Expr]:
    """Return `text`, which is `cells` less any unit, with a decimal point and as floats."""
    is_typed = is_number_type(cells.dtype)
    characters = "" if is_typed else "".join(sample_cells(cells))
    if "," in characters and not column.has_seen_decimal_comma:
        column.has_seen_decimal_comma = cells.cast(str).str.contains(DECIMAL_COMMA_PATTERN).any()
    if " " in characters:
        text = text.str.strip_chars()
    if column.has_decimal_commas and column.can_reach_thousands:
        text = pl.when(~text.str.contains(".", literal=True)).then(text)  # may group thousands
    if "," in characters and column.has_decimal_commas:
        text = text.str.replace(",", ".", literal=True)
    number = (pl.col(cells.name) if is_typed else text).cast(pl.Float64, strict=False)
    if codes := _parse_keys((key.removesuffix("%") for key in column.missing_keys), cells.dtype):
        number = pl.when(~number.is_in(codes)).then(number)
    return text, number


def _parse_ratios(column: Column, text: pl.Expr, separator: str, sampled: list[str]) -> pl.Expr:
    """Parse a ratio of integers. 30/70 may be a split of 100, so it is left null."""
    if any("," in cell for cell in sampled):
        integer = r"(?:[0-9]+|[1-9][0-9]{0,2}(?:,[0-9]{3})+)"
        is_plain = text.str.contains(f"^{integer}{separator}{integer}$")
        text = pl.when(is_plain).then(text.str.replace_all(",", "", literal=True))
    parts = text.str.splitn(separator, 2).struct
    numerator, denominator = (parts[n].cast(pl.UInt64, strict=False).cast(float) for n in (0, 1))
    is_plain = (denominator > 0) & ((numerator + denominator != 100) | (separator != "/"))
    if column.missing_keys:
        is_plain &= ~text.is_in(list(column.missing_keys))
    return pl.when(is_plain).then(numerator / denominator)


def _parse_keys(keys: Iterable[str], data_type: pl.DataType) -> list[float]:
    """Return the label `keys` that are numbers, as a column of `data_type` would hold them."""
    numbers = []
    for key in keys:
        with suppress(ValueError, ArithmeticError):
            numbers.append(round_to_type(float(Fraction(key) if "/" in key else key), data_type))
    return numbers


def build_outcome_key(condition: Condition | None, cells: pl.Series) -> pl.Series:
    """Return a column with few distinct values, which are equal only where the outcomes are."""
    if isinstance(condition, CutOffCondition):
        sides, is_plain = _compare_with_cut_off(condition, cells)
    elif condition and re.fullmatch("[^:]*?[0-9]{4}-[0-9]{2}-[^:]*+", condition.text):  # days
        is_day = cells.dtype == pl.Date
        return cells if is_day else cells.cast(str).str.replace(r"^([0-9-]{10})[T ][0-9].*", "${1}")
    elif isinstance(condition, LabelCondition) and not condition.column.heading.value_labels:
        if len(set(sample_cells(cells))) <= MAX_UNMERGED_LABELS:
            return cells
        labels = list(map(cell_rules.normalize_label, (*condition.labels, condition.text)))
        keys = {*labels, *condition.column.missing_keys, *condition.column.fills, *BOOLEAN_WORDS}
        sides = ~_find_candidates(cells, keys | cell_rules.INDETERMINATE_LABELS, labels)
        is_plain = sides & (sides.cum_sum() > SAMPLE_SIZE)  # a remark lists the first few
    else:
        return cells
    if is_plain.all():
        return sides
    ranks = cells.filter(~is_plain).cast(pl.String).rank("dense").fill_null(0)
    return sides.cast(pl.UInt32).scatter((~is_plain).arg_true(), ranks + 2)


def _compare_with_cut_off(condition: CutOffCondition, cells: pl.Series) -> Sequence[pl.Series]:
    """Return which `cells` are above the cut-off, and which are beyond its rounding error."""
    unit = condition.column.unit or Fraction(1)
    cut_off = round_to_type(float(to_decimal(condition.cut_off / unit)), cells.dtype) * float(unit)
    margin = 1e-12 * abs(cut_off) + 1e-300
    numbers = cells.to_frame().select(parse_floats(condition.column, cells)).to_series()
    is_above = (numbers > cut_off + margin) & (numbers < math.inf)  # NaN exceeds every number
    is_below = (numbers < cut_off - margin) & (numbers > -math.inf) & math.isfinite(cut_off)
    is_plain = is_above | is_below
    if not condition.column.unit and (condition.has_unit or "%" in "".join(sample_cells(cells))):
        is_plain &= cells.cast(pl.String).str.contains("%", literal=True) == condition.has_unit
    if not (is_above.any() and is_below.any()):
        plain = numbers.filter(is_plain)  # an error would quote its extremes
        is_plain &= (numbers > (plain.min() or 0)) & (numbers < (plain.max() or 0))
    return is_above, is_plain.fill_null(False) if is_plain.has_nulls() else is_plain


def split_by_value(cells: pl.Series) -> list[pl.Series]:
    """Return a mask for each distinct value in order of appearance, or none if there are many."""
    masks: list[pl.Series] = []
    is_left = pl.Series([True]).new_from_index(0, len(cells))
    has_few = cells.head(SAMPLE_SIZE).n_unique() <= MAX_MASKS
    while has_few and is_left.any() and len(masks) < MAX_MASKS:
        masks.append(cells.eq_missing(cells.slice(is_left.arg_max() or 0, 1)))
        is_left &= ~masks[-1]
    return [] if is_left.any() else masks


def map_distinct(
    cells: pl.Series, parse: CellParser, dtype: Any, condition: Condition | None = None
) -> list[pl.Series]:
    """Return a column per item of `parse`, which is called once for each outcome of `condition`."""
    masks = split_by_value(key := build_outcome_key(condition, cells))
    firsts = [mask.arg_max() or 0 for mask in masks] or key.arg_unique()
    columns = []
    for items in zip(*map(parse, to_texts(cells[firsts])), strict=True):
        values = pl.Series(items, dtype=dtype)
        column = values.new_from_index(0, len(key))
        for index, mask in enumerate(masks[1:], 1):
            column = values.slice(index, 1).zip_with(mask, column)
        columns.append(column if masks else key.replace_strict(key[firsts], values))
    return columns


def evaluate_cells(condition: Condition, cells: pl.Series) -> pl.Series:
    """Return whether each of `cells` satisfies `condition`, or null if it is missing."""
    return map_distinct(cells, lambda text: [condition.evaluate(text)], bool, condition)[0]


def _find_candidates(cells: pl.Series, keys: Iterable[str], parts: Iterable[str]) -> pl.Series:
    """Return false for each cell that can neither be in `keys` nor contain one of `parts`."""
    numbers = (cells if is_number_type(cells.dtype) else cells.cast(str)).cast(float, strict=False)
    is_candidate = numbers.is_in(_parse_keys(keys, cells.dtype))
    indexes = (~numbers.is_finite()).fill_null(True).arg_true()
    texts, text = cells.gather(indexes).cast(pl.String), pl.col(cells.name)
    # As `normalize_label`. Upper case stands in for case folding, which Polars lacks.
    if texts.str.contains(r"[^ -~]|  ").any():
        text = text.str.normalize("NFKC").str.replace_all("−", "-").str.to_lowercase()
        text = text.str.replace_all(r"[\s\x1c-\x1f]+", " ")
    patterns = [_SPECIAL_TEXT]
    for part in filter(None, (part.upper().strip(" .'") for part in parts)):
        boundary = r"[^\pL\pN]" if part[0].isalnum() else ""
        patterns.append(f"(?:^|{boundary}){pl.escape_regex(part)}(?:$|{boundary})")
    text = text.str.to_uppercase().str.strip_chars(" .'")
    is_key = text.is_in([key.upper().strip(" .'") for key in keys])
    tests = [is_key, *map(text.str.contains, patterns)]
    matches = texts.to_frame().lazy().select(pl.any_horizontal(tests).fill_null(True)).collect()
    return is_candidate.scatter(indexes, matches.to_series())


def find_matching_cells(cells: pl.Series, keys: Collection[str]) -> pl.Series:
    """Return the distinct `cells` whose label key is in `keys`. That of null is empty."""
    cells = cells if cells.head(SAMPLE_SIZE).n_unique() > MAX_UNMERGED_LABELS else cells.unique()
    candidates = cells.filter(_find_candidates(cells, keys, ())).unique()
    is_match = [cell_rules.normalize_label(text) in keys for text in to_texts(candidates)]
    return candidates.filter(pl.Series(is_match, dtype=pl.Boolean))
