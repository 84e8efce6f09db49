"""An input column: its heading, missing values, fill values, unit and number notation."""

import re
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from fractions import Fraction
from functools import lru_cache, partial
from typing import NamedTuple
from unicodedata import digit

from bayescli.errors import BayesError, quote_value, suggest_name, try_parse
from bayescli.options.specs import find_option_key, normalize_key
from bayescli.parsing.numbers import is_bare_numeral, parse_count, parse_proportion
from bayescli.tabular.cells import is_missing, normalize_label
from bayescli.tabular.source import Source

MAX_HEADING_LENGTH = 300  # longer text is prose, and is not searched for a unit

# The % of "95% CI" is not a unit.
_UNIT = re.compile(
    r"(?:\bin )?(?:(?P<percent>(?<!\b[0-9]{2})(?<!\b[0-9]{2} )%|\b(?:pct|perc|per ?cent(?:age)?)\b)"
    r"|(?P<mille>‰|\bper ?mill?e?\b)"
    r"|(?P<ppm>\bppm\b)|(?P<odds>\bodds\b)"
    r"|(?:\bper ?|/ ?(?=10[0-9 ,.]*[0k]|10\^))"
    r"(?P<per>(?:[0-9]+(?:(?:,[0-9]{2})*[,. '’][0-9]{3})*(?:[e^][0-9])?|(?=[a-z]))"
    r"(?: ?(?:k|hundred|thousand|million|billion)\b)*)(?<=[0-9kdn])(?![0-9]| ?m?l\b))"
)
_NAMED_DENOMINATORS = {"percent": 100, "mille": 1000, "ppm": 10**6}


def _separate_words(heading: str) -> str:
    """Return `heading` case-folded, with camelCase, underscores and R's dots as spaces."""
    text = heading.strip().strip('"')[:MAX_HEADING_LENGTH]
    text = re.sub(r"(?<=[a-z])(?=[A-Z])|_|(?<![0-9])\.|\.(?![0-9])", " ", text)
    text = re.sub("(?<=10)[²³⁴⁵⁶⁷⁸⁹]", lambda power: f"^{digit(power[0])}", text)
    return " ".join(text.replace("％", "%").casefold().split())


def split_heading(heading: str) -> list[str]:
    return re.findall(r"[^\W\d]+", _UNIT.sub(" ", _separate_words(heading)))


@lru_cache(maxsize=4096)
def normalize_heading(heading: str) -> str:
    """Return `heading` without case, padding, quotes or unit."""
    text, units = _UNIT.subn(" ", _separate_words(heading))
    name = re.sub(r"\( *\)|\[ *\]", "", text).strip(" ,.:-") if units else text
    return normalize_key(name or heading)


def parse_heading_unit(heading: str) -> Fraction | None:
    """Return the scale factor in `prevalence (%)`, `prior_pct` or `cases per 100,000`."""
    units = set()
    for match in _UNIT.finditer(_separate_words(heading)):
        if match.lastgroup in _NAMED_DENOMINATORS:
            units.add(Fraction(1, _NAMED_DENOMINATORS[match.lastgroup]))
        elif match["per"]:
            count = re.sub(r"[,. '’](?=[0-9]{2})", "", match["per"]).replace("k", " thousand")
            with suppress(BayesError):
                units.add(Fraction(1, parse_count(count, minimum=1)))
    if len(units) > 1:
        problem = f"has two units in the heading {quote_value(heading.strip())}"
        raise BayesError(problem, "Keep one.")
    return units.pop() if units else None


def find_input_key(heading: str) -> str | None:
    """Return the key of the input whose name equals `heading`, ignoring any unit."""
    return find_option_key(normalize_heading(heading))


def find_duplicate_indexes(headings: Sequence[str], index: int) -> list[int]:
    """Return the indexes of the other columns that have the same heading as column `index`."""
    target, keys = normalize_key(headings[index]), map(normalize_key, headings)
    return [other for other, key in enumerate(keys) if other != index and key == target != ""]


def match_headings(headings: Sequence[str], name: str) -> list[int]:
    """Return the indexes of `name`. An exact match excludes those that differ in case or unit."""
    for normalize in (str.strip, normalize_key, normalize_heading):
        keys = list(map(normalize, headings))
        if (target := normalize(name)) and target in keys:
            return [index for index, key in enumerate(keys) if key == target]
    return []


# The prefix of a workbook cell that holds a formula with no cached value.
UNCALCULATED_PREFIX = "uncalculated: ="
BLANK_GROUP = "(blank)"
_NUMBER_WITH_COMMA = re.compile(r"[+-]?[0-9]+,[0-9]+(?:[eE][+-]?[0-9]+)?\s*%?")
_AMBIGUOUS_SEPARATOR = re.compile(r"[+-]?[1-9][0-9]{0,2}([.,])[0-9]{3}\s*%?")
_THOUSANDS_DOTS = re.compile(r"[+-]?[1-9][0-9]{0,2}(?:\.[0-9]{3})+(?:,[0-9]+)?")
# A comma that cannot be a thousands separator. Polars must also accept this pattern.
DECIMAL_COMMA_PATTERN = r"^\s*[+-]?((0|[0-9]{4,}),[0-9]+|[0-9]+,([0-9]{1,2}|[0-9]{4,}))\s*(%\s*)?$"


class Heading(str):
    """A heading, with what a typed source states about its column."""

    number_type: Callable[[Fraction], Fraction | float] | None = None  # None for text
    value_labels: Mapping[str, str] = frozendict()  # by the label key of each code

    @staticmethod
    def from_text(text: str) -> Heading:
        return text if isinstance(text, Heading) else Heading(text)

    def get_label(self, code: str) -> str:
        return self.value_labels.get(normalize_label(code), code) if self.value_labels else code

    def find_codes(self, texts: Iterable[str]) -> set[str]:
        """Return the keys of the cells that `texts` name. A label takes precedence over a code."""
        keys, labels = set(map(normalize_label, texts)), self.value_labels
        codes = {code for code, label in labels.items() if normalize_label(label) in keys}
        return codes | keys.difference(map(normalize_label, labels.values()))

    def to_label(self, text: str) -> str:
        """Return the label that `text` names, as a label or as a code."""
        return self.get_label(text) if normalize_label(text) in self.find_codes([text]) else text


class Column:
    """One input column. It infers from its cells whether a comma is a decimal separator."""

    def __init__(self, schema: Schema, index: int) -> None:
        (headings, source), self.index = schema, index
        self.key = str(index)  # its name in `RowBlock.cells`
        self.heading = Heading.from_text(headings[index])
        self.name = self.heading.strip()
        self.unit = parse_heading_unit(self.name)
        self.is_odds = any(match["odds"] for match in _UNIT.finditer(_separate_words(self.name)))
        self.duplicate_indexes = find_duplicate_indexes(headings, index)
        self.fills: dict[str, str] = {}
        for name, word, value in schema.iter_fills():
            is_target = index in match_headings(headings, name)
            for key in self.heading.find_codes([word] if is_target else []):
                if self.fills.setdefault(key, value) != value:
                    problem = f"has two values in --fill for {quote_value(word or name)}"
                    raise BayesError(problem, "Keep one.")
        self.missing_keys = self.heading.find_codes(
            value
            for name, _, value in (entry.rpartition("=") for entry in source.missing)
            if not name or index in match_headings(headings, name)
        )
        self.source = source
        self.is_filter = False  # if true, --where reads it
        self.is_grouping = False  # if true, missing cells form their own group
        self.is_numeric = False  # if true, cells are compared as numbers
        self.is_probability = False
        # Evidence for decimal commas: --decimal-comma, the file's delimiter, and the cells.
        self.has_decimal_comma_option = source.has_decimal_commas
        self.allows_decimal_comma = self.has_seen_decimal_comma = False
        self._has_seen_thousands_comma = False

    def __str__(self) -> str:
        return f"column {quote_value(self.name)}"

    @property
    def has_decimal_commas(self) -> bool:
        votes = self.allows_decimal_comma, self.has_seen_decimal_comma, not self.can_reach_thousands
        return self.has_decimal_comma_option or sum(votes) > 1

    @property
    def can_reach_thousands(self) -> bool:
        """Whether a cell can be 1,000 or more: a probability needs a unit such as per 100,000."""
        return not self.is_probability or bool(self.unit and self.unit.denominator > 1000)

    def apply_fill(self, text: str | None) -> str:
        """Return `text` stripped, or its replacement from --fill."""
        text = (text or "").strip()
        text = self.fills.get(normalize_label(text), text) if self.fills else text
        if text.startswith(UNCALCULATED_PREFIX):
            problem = f"has the formula {quote_value(text.partition(' ')[2])}, but not its value"
            fix = "Open the file in a spreadsheet, and save it again."
            raise BayesError(f"{self} {problem}", fix)
        return text

    def build_error(self, value: str, reason: str, fix: str) -> BayesError:
        return BayesError(f"{self} has {quote_value(value)}, {reason}", fix)

    def format_missing_option(self, value: str) -> str:
        """Return the flags that skip the rows whose cell is `value`."""
        return f"--missing {quote_value(f'{self.name}={value}', 200)}{self.source.skip_flags}"

    def is_declared_missing(self, text: str) -> bool:
        return bool(self.missing_keys) and normalize_label(text) in self.missing_keys

    def get_value(self, text: str | None) -> str | None:
        """Return `text` after --fill, or None if it is missing. A code is a label or a number."""
        if self.is_declared_missing(text := self.apply_fill(text)):
            return None
        if not (self.is_numeric or self.is_probability):
            text = self.heading.get_label(text)
        if self.is_grouping:
            return text or BLANK_GROUP
        return None if is_missing(text) else text

    def parse_cell[Parsed](self, text: str, parse: Callable[[str], Parsed]) -> Parsed:
        """Return `parse` applied to `text`, in the notation and the unit of this column."""
        try:
            return parse(self.normalize_number(text))
        except BayesError as error:
            raise error.add_context(f"{self}: {quote_value(text)}") from None

    def is_uncertain_probability(self, text: str) -> bool:
        return 0 < (try_parse(partial(self.parse_cell, parse=parse_proportion), text) or 0) < 1

    def read_count(self, text: str | None) -> int | None:
        value = self.get_value(text)
        return None if value is None else self.parse_cell(value, parse_count)

    def normalize_number(self, text: str) -> str:
        """Return `text` in the notation of the number parser, with the unit of this column."""
        if self.is_odds and self.is_probability and is_bare_numeral(text):
            fix = f"Write them with a colon, as {text}:1 or 1:{text}, or give a probability."
            raise BayesError("is odds by its heading, which may be for or against", fix)
        if "," in text or not self.heading.number_type:  # a typed number's dot is a decimal point
            text = self._normalize_separators(text)
        if not (self.unit and is_bare_numeral(text)):
            return text
        return f"{text}%" if self.unit.denominator == 100 else f"({text})/{self.unit.denominator}"

    def _normalize_separators(self, text: str) -> str:
        fix = "Save it without thousands marks. If its commas are decimal, add --decimal-comma."
        has_option = self.has_decimal_comma_option
        if has_option and _THOUSANDS_DOTS.fullmatch(text) and self.can_reach_thousands:
            text = text.replace(".", "")
        if has_decimal_comma := "," in text and re.match(DECIMAL_COMMA_PATTERN, text):
            self.has_seen_decimal_comma = True
            if self._has_seen_thousands_comma:
                raise BayesError("has a decimal comma, unlike cells above", fix)
        if (match := _AMBIGUOUS_SEPARATOR.fullmatch(text)) and self.can_reach_thousands:
            is_comma = match[1] == ","
            may_be_decimal = self.allows_decimal_comma or self.has_seen_decimal_comma or has_option
            if is_comma and not may_be_decimal:
                self._has_seen_thousands_comma = True
            elif is_comma != self.has_decimal_commas:
                raise BayesError("is ambiguous: decimals, or thousands", fix)
        is_decimal = has_decimal_comma or self.has_decimal_commas
        return text.replace(",", ".") if is_decimal and _NUMBER_WITH_COMMA.fullmatch(text) else text


class Schema(NamedTuple):
    """The `headings` of a file, and the options in `source` that refer to them."""

    headings: Sequence[str]
    source: Source

    def get_index(self, name: str, option_name: str) -> int:
        headings, quoted = self.headings, quote_value(name.strip())
        match match_headings(headings, name):
            case [index, *others] if set(others) <= set(find_duplicate_indexes(headings, index)):
                return index  # `open_data_file` compares the cells of duplicate columns
            case []:
                fix = suggest_name(name, filter(None, map(str.strip, headings[:200])))
                raise BayesError(f"has no column {quoted}, which {option_name} names", fix)
        raise BayesError(f"has more than one column {quoted}", "Rename all but one.")

    def get_column(self, name: str, option_name: str) -> Column:
        return Column(self, self.get_index(name, option_name))

    def iter_fills(self) -> Iterator[tuple[str, str, str]]:
        """Yield the column, word and value of each --fill. An empty word selects blank cells."""
        for target, value in self.source.fills:
            name, _, word = target.rpartition(":")
            has_word = name and not match_headings(self.headings, target)
            yield (name, word, value) if has_word else (target, "", value)

    def validate_options(self, used: Sequence[Column]) -> None:
        """Reject a --fill or --ignore that names an absent column, or conflicts with `used`."""
        for name, word, _ in self.iter_fills():
            if re.search("[0-9]", word):
                problem = f"cannot have {quote_value(word)} filled in"
                raise BayesError(problem, "--fill replaces only words.")
            if self.get_index(name, "--fill") not in {column.index for column in used}:
                problem = f"has the column {quote_value(name)}, but it is not read"
                raise BayesError(problem, "Drop --fill.")
        for name in self.source.ignored:
            ignored = match_headings(self.headings, name) or [self.get_index(name, "--ignore")]
            if any(column.index in ignored and not column.is_filter for column in used):
                problem = f"has {quote_value(name)} both read and ignored"
                raise BayesError(problem, "Keep one of the two.")

    def find_unused_indexes(self, used: Iterable[Column], with_ignored: bool = False) -> list[int]:
        """Return the indexes of the columns that are neither in `used` nor named in --ignore."""
        known = {index for column in used for index in (column.index, *column.duplicate_indexes)}
        for name in () if with_ignored else self.source.ignored:
            known.update(match_headings(self.headings, name))
        return [index for index in range(len(self.headings)) if index not in known]

    def infer_columns(self, named: Mapping[str, Column], keys: Container[str]) -> dict[str, Column]:
        """Return `named`, with each column whose heading is the name of another of `keys`."""
        columns = dict(named)
        for index in self.find_unused_indexes(named.values()):
            if (key := find_input_key(self.headings[index])) and key in keys and key not in named:
                first = columns.get(key) or columns.setdefault(key, Column(self, index))
                if index not in (first.index, *first.duplicate_indexes):
                    pair = map(quote_value, (first.name, self.headings[index].strip()))
                    fix = f"Choose one with --column {key}=COLUMN, or rename the other."
                    raise BayesError(f"has two columns for {key}: {' and '.join(pair)}", fix)
        return columns
