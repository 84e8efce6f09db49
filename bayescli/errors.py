"""The exception types, and helpers that format their messages."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from difflib import get_close_matches
from importlib import import_module


@dataclass(eq=False, repr=False)
class BayesError(ValueError):
    """Invalid input, or a question with no answer. It states the `problem` and its `fix`."""

    problem: str
    fix: str = ""
    excerpt: Sequence[str] = ()
    correction: tuple[str, str] | None = None  # the invalid text, and its unambiguous replacement

    def __str__(self) -> str:
        return "\n".join(self.format_lines())

    def format_lines(self) -> list[str]:
        return [line for line in (f"{self.problem}.", *self.excerpt, self.fix) if line]

    def add_context(self, subject: str) -> BayesError:
        """Return a copy prefixed with `subject`. A parser knows a value, but not its name."""
        return type(self)(f"{subject} {self.problem}", self.fix, self.excerpt, self.correction)


@contextmanager
def add_error_context(subject: str = "", fix: str = "") -> Iterator[None]:
    """Prefix `subject` and append `fix` to any BayesError that the block raises."""
    try:
        yield
    except BayesError as error:
        if fix:
            error.fix += f" {fix}"
        raise (error.add_context(subject) if subject else error) from None


def check_limit(amount: float, limit: int, unit: str, fix: str, subject: str = "") -> None:
    """Raise if `amount` exceeds `limit`. A parser leaves `subject` to its caller's context."""
    if amount > limit:
        raise BayesError(f"{subject} is past the limit of {limit:,} {unit}".strip(), fix)


def try_parse[Text, Parsed](parse: Callable[[Text], Parsed], text: Text) -> Parsed | None:
    """Return the parsed `text`, or None if it is invalid."""
    with suppress(BayesError):
        return parse(text)
    return None


def quote_value(value: object, limit: int = 60) -> str:
    """Return `value` in double quotes, truncated to `limit` characters."""
    text = str(value)
    return f'"{text}"' if len(text) <= limit else f'"{text[: limit - 3]}..."'


def format_list(words: Iterable[str], conjunction: str = "and", limit: int = 20) -> str:
    """Join at most `limit` of `words` as "a, b and c"."""
    items = list(words)
    if len(items) > limit:
        items[limit:] = ["more"]
    return f" {conjunction} ".join([", ".join(items[:-1]), items[-1]] if items[1:] else items)


def format_count(count: int, noun: str) -> str:
    """Return text such as "1 cell" or "2 cells"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def find_nearest(word: str, known: Iterable[str], cutoff: float = 0.6) -> str | None:
    """Return the name in `known` that `word` is a misspelling or an abbreviation of.

    Similar letters are not enough: true-positive-rate is most like false-positive-rate.
    """
    spellings, typed = {name.casefold(): name for name in known}, word.casefold()[:100]
    matches = get_close_matches(typed, spellings, n=10, cutoff=cutoff)
    return next((spellings[name] for name in matches if _has_same_words(typed, name)), None)


def _has_same_words(typed: str, name: str) -> bool:
    """Return whether each word of `typed` is a typo of the word at its index in `name`."""
    typed_words, words = (re.findall(r"[^\W_]+", text) for text in (typed, name))
    if len(typed_words) > len(words) or 1 == len(typed_words) < len(words):
        typed_words, words = ["".join(typed_words)], ["".join(words)]
    cutoff = 0.74 if len(words) > 1 else 0.6
    for actual, expected in zip(typed_words, words, strict=False):
        shorter, longer = sorted((actual, expected), key=len)
        # An affix may negate: abnormal, without.
        has_prefix = longer.endswith(shorter) and len(longer) > len(shorter) + 1
        is_abbreviation = longer.startswith(shorter) and not longer.endswith(("out", "less"))
        if has_prefix or not (is_abbreviation or get_close_matches(actual, [expected], 1, cutoff)):
            return False
    return True


def suggest_name(word: str, known: Iterable[str]) -> str:
    """Suggest the name in `known` nearest to `word`, or list them all if none is near."""
    names = list(dict.fromkeys(known))
    if nearest := find_nearest(word, names):
        return f"Did you mean {nearest}?"
    return f"Choose from {format_list(names, 'or', 30)}." if names else ""


def parse_choice(choices: Collection[str], description: str, text: str) -> str:
    """Return the member of `choices` that equals `text`, ignoring case."""
    if (name := text.strip().lower()) not in choices:
        correction = (text, nearest) if (nearest := find_nearest(text, choices)) else None
        raise BayesError(f"is not {description}", suggest_name(text, choices), (), correction)
    return name


class BayesWarning(UserWarning):
    """A note that the command line prints on standard error."""


class MissingExtraError(BayesError):
    """The input is valid, but needs an optional dependency that is not installed."""


_EXTRAS = {"scipy": "stats", "matplotlib": "plot", "textual": "live"}  # any other is in "data"


def require_library(name: str, feature: str) -> None:
    """Import the optional library `name`, or raise an error that names its extra."""
    try:
        import_module(name)
    except ModuleNotFoundError as error:
        problem = f"{feature} needs {error.name}, which is not installed"
        fix = f'In the clone of bayescli, run: pip install ".[{_EXTRAS.get(name, "data")}]"'
        raise MissingExtraError(problem, fix) from None
