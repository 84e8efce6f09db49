"""The unparsed options of one request, from any source, each with the name that errors cite."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from fractions import Fraction
from numbers import Number
from os import PathLike, fspath
from typing import Any, NamedTuple

from bayescli.core.probability import MAX_EXACT_BITS, BigDecimal, Bounds, count_bits
from bayescli.errors import BayesError, check_limit, quote_value, suggest_name, try_parse
from bayescli.options import specs
from bayescli.parsing.lexer import MAX_CHARACTERS
from bayescli.parsing.numbers import PublishedValue, parse_number, split_list, split_numbers
from bayescli.parsing.observations import parse_boolean_option

STDIN = "-"
MAX_ITEMS = 100_000
MAX_HYPOTHESES = 10_000
_CLI_ONLY_KEYS = (*specs.OUTPUT_KEYS, "plot", "slide", "live", "follow", "output")

# The value of an option that a sweep, a solver or a cell sets later.
DEFERRED = ...


class RepeatedValues(list[object]):
    """The values of a flag or key that was given more than once."""


class RawInput(NamedTuple):
    """A value as the user gave it, and its name as they wrote it, with its location in a file."""

    name: str
    value: object
    is_optional: bool = False  # from a scenario: dropped, not refused, where it cannot be used

    def get_text(self) -> str:
        if isinstance(value := self.value, str | PathLike):
            return str(fspath(value))
        if isinstance(value, int | Fraction) and count_bits(value) > MAX_EXACT_BITS:
            problem = f"{self.name} is past the limit of {MAX_CHARACTERS:,} characters"
            raise BayesError(problem, "Use fewer digits.")
        if isinstance(value, RepeatedValues):
            raise BayesError(f"{self.name} is given more than once", "Keep one.")
        if not (isinstance(value, Number) or getattr(value, "shape", None) == ()):  # NumPy's too
            raise BayesError(f"{self.name} is not a single value", "Give one number or text.")
        return str(value)

    def parse_text[Parsed](self, parse: Callable[[str], Parsed]) -> Parsed:
        return self._apply_parser(self.get_text(), parse)

    def parse_number[Parsed](self, parse: Callable[[Any], Parsed]) -> Parsed:
        """Like `parse`, but a `Fraction` or an earlier result keeps all of its digits."""
        is_exact = isinstance(self.value, Fraction | BigDecimal)
        return self._apply_parser(self.value if is_exact else self.get_text(), parse)

    def _apply_parser[Parsed](self, value: Any, parse: Callable[[Any], Parsed]) -> Parsed:
        try:
            return parse(value)
        except BayesError as error:
            raise error.add_context(str(self)) from None

    @property
    def is_list(self) -> bool:
        is_array = len(getattr(self.value, "shape", ())) > 0 and not is_frame(self.value)
        return is_array or isinstance(self.value, list | tuple | range)

    def list_items(self) -> list[RawInput]:
        """Return the values of a repeatable option, or the items of an array."""
        items: Any = self.value
        if not self.is_list or isinstance(items, Bounds | PublishedValue):
            return [self]
        fix = "Split the question, or put its rows in a data file."
        check_limit(len(items), MAX_ITEMS, "items", fix, self.name)
        return [RawInput(self.name, item) for item in items]

    def split_items(self, split: Callable[[str], Sequence[str]]) -> list[RawInput]:
        """Return the pieces that `split` makes of each value."""
        pieces = (piece for item in self.list_items() for piece in item.parse_text(split))
        return [RawInput(self.name, piece) for piece in pieces]

    def __str__(self) -> str:
        has_text = isinstance(self.value, str | float) or type(self.value) is int
        return f"{self.name} {quote_value(self.get_text())}" if has_text else self.name


def format_value(value: object) -> str:
    """Return the value of an option as text, also if it is a list or a table."""
    if isinstance(value, Mapping):
        return " ".join(f"{key}={format_value(item)}" for key, item in value.items())
    if isinstance(value, PublishedValue):
        return "{:.6g} ({:.6g} to {:.6g})".format(value.estimate, *value.limits)
    if isinstance(value, list | tuple):
        return (".." if isinstance(value, Bounds) else ", ").join(map(format_value, value))
    return ("no", "yes")[value] if isinstance(value, bool) else str(value)


# The last = that is outside brackets, and is no part of >= or <=.
_NAMED_VALUE = re.compile(r"(.*[^<>=])=(?![^(\[]*[)\]])")
MAX_NAME_LENGTH = 300


def split_named(raw: RawInput) -> list[tuple[str, RawInput]]:
    """Return each name and value of a mapping or of NAME=VALUE. Any other value has no name."""
    pairs: Iterable[tuple[object, object]] = [("", value := raw.value)]
    if isinstance(value, Mapping):
        pairs = value.items()
    elif isinstance(value, str) and (match := _NAMED_VALUE.match(value, 0, MAX_NAME_LENGTH)):
        pairs = [(match[1], value[match.end() :])]
    return [(str(name).strip(), RawInput(raw.name, value)) for name, value in pairs]


def is_frame(value: object) -> bool:
    """Return whether `value` is a Polars or pandas DataFrame, without importing either."""
    return any(base.__name__ == "DataFrame" for base in type(value).__mro__)


class Inputs(dict[str, RawInput]):
    """Unparsed values by the key of their option."""

    @staticmethod
    def from_pairs(
        pairs: Iterable[tuple[str, object]], keys: tuple[str, ...], location: str = ""
    ) -> Inputs:
        """Return the `pairs` of one source. A name that is repeated or not in `keys` is refused."""
        inputs = Inputs()
        for name, value in pairs:
            key = specs.find_option_key(name) or specs.normalize_key(name)
            if key not in keys:
                known = [*specs.list_option_names(keys), *keys]
                fix = f"--{key} is only for the command line." if key in _CLI_ONLY_KEYS else ""
                problem = f"{location}{quote_value(name)} is not a known key here"
                raise BayesError(problem, fix or suggest_name(name, known))
            # `negative = false` says nothing, so it conflicts with nothing.
            if not (key == "negative" and value is False):
                inputs.add_value(key, RawInput(location + name, value))
        return inputs

    @staticmethod
    def from_deferred(keys: Iterable[str]) -> Inputs:
        return Inputs({key: RawInput(key, DEFERRED) for key in keys})

    def add_value(self, key: str, raw: RawInput) -> None:
        spec = specs.OPTIONS.get(key)
        if key in self and spec and spec.repeatable:
            if not isinstance(values := self[key].value, RepeatedValues):
                values = RepeatedValues(item.value for item in self[key].list_items())
            values.extend(item.value for item in raw.list_items())
            self[key] = RawInput(raw.name, values)
            return
        if key in self:
            raise BayesError(f"{key} is given twice: {self[key]} and {raw}", "Keep one.")
        for description, exclusive_keys in specs.MUTUALLY_EXCLUSIVE_OPTIONS.items():
            if key in exclusive_keys and (other := self.find_key(exclusive_keys)):
                raise BayesError(f"{self[other]} and {raw} both give {description}", "Keep one.")
        self[key] = raw

    def find_key(self, keys: Iterable[str]) -> str | None:
        return next((key for key in keys if key in self), None)

    def select_keys(self, keys: Iterable[str]) -> Inputs:
        return Inputs({key: self[key] for key in keys if key in self})

    def drop_keys(self, keys: Iterable[str]) -> Inputs:
        excluded = set(keys)
        return Inputs({key: raw for key, raw in self.items() if key not in excluded})

    def to_optional(self, location: str = "") -> Inputs:
        renamed = {key: RawInput(location + raw.name, raw.value, True) for key, raw in self.items()}
        return Inputs(renamed)

    def select_explicit(self) -> Inputs:
        """Return the options that did not come from a scenario."""
        return Inputs({key: raw for key, raw in self.items() if not raw.is_optional})

    def parse_number[Parsed](self, key: str, parse: Callable[[Any], Parsed]) -> Parsed | None:
        return self[key].parse_number(parse) if key in self else None

    def parse_text[Parsed](self, key: str, parse: Callable[[str], Parsed]) -> Parsed | None:
        return self[key].parse_text(parse) if key in self else None

    def require_key(self, key: str, example: str) -> RawInput:
        if key not in self:
            raise BayesError(f"{key} is missing", f"Give it, as in {example}.")
        return self[key]

    def list_items(self, key: str) -> list[RawInput]:
        return self[key].list_items() if key in self else []

    def get_text(self, key: str, default: str = "") -> str:
        return (self.parse_text(key, str) or "").strip() or default

    def is_on(self, key: str) -> bool:
        return bool(self.parse_text(key, parse_boolean_option))

    def reject_options(
        self, keys: Iterable[str], reason: str, fix: str = "Leave one of them out."
    ) -> None:
        """Raise if the user gave any of `keys`, so that no option is silently ignored."""
        for key in keys:
            if key in self and not self[key].is_optional:
                raise BayesError(f"{self[key].name} {reason}", fix)


def read_items[Parsed](
    raw: RawInput, parse: Callable[[str], Parsed], *, is_text: bool = False
) -> list[Parsed]:
    split = split_list if is_text else split_numbers
    items = raw.list_items() if raw.is_list else raw.split_items(split)
    check_limit(len(items), MAX_HYPOTHESES, "items", "Merge some hypotheses.", raw.name)
    return [item.parse_text(parse) if is_text else item.parse_number(parse) for item in items]


def split_observations(raw: RawInput) -> list[RawInput]:
    """Return one list of likelihoods per observation: per repeated flag, or per inner array."""
    is_nested = raw.is_list and any(map(_is_value_list, raw.list_items()))
    return raw.list_items() if is_nested or isinstance(raw.value, RepeatedValues) else [raw]


def _is_value_list(raw: RawInput) -> bool:
    if not isinstance(raw.value, str) or len(split_list(raw.value)) == 1:
        return raw.is_list or isinstance(raw.value, Mapping)
    return try_parse(parse_number, raw.value) is None
