"""Suggest a corrected command line after an error. It is suggested only if it parses."""

import re
from collections.abc import Callable
from contextlib import suppress

from bayescli.cli.options import find_option_keys, find_positional_indexes
from bayescli.commands import COMMANDS, scenario_files
from bayescli.errors import BayesError, find_nearest, try_parse
from bayescli.options import specs
from bayescli.parsing.numbers import is_bare_numeral, parse_number

MAX_CORRECTIONS = 8
MAX_WORDS = 100
MAX_NUMBER_WORDS = 7
# The option for each positional argument of `posterior`, with its mutually exclusive options.
_POSITIONAL_KEYS = {"prior": ("prior",), **specs.KEYS_BY_RATE}
type Words = list[str]


def find_corrected_command(
    words: Words, error: BayesError, validate: Callable[[Words], None]
) -> Words | None:
    """Return `words` with every typo corrected, if `validate` then accepts them."""
    if not 0 < len(words) <= MAX_WORDS:
        return None
    corrected = _join_numbers(_correct_command_name(words))
    prefix = [] if corrected[0] in COMMANDS else ["posterior"]
    corrected = _correct_extra_arguments(_correct_assignments(prefix + corrected))[len(prefix) :]
    if corrected == words and not error.correction:
        return None
    percentages = set()  # the bare numerals that were given a percent sign
    for _ in range(MAX_CORRECTIONS):
        try:
            validate(corrected)
        except BayesError as next_error:
            old, new = next_error.correction or ("", "")
            if not (old and (corrected := _replace_text(corrected, old, new))):
                return None
            percentages |= {old} if new == f"{old.strip()}%" else set()
        else:
            # A 1 that is the only bare numeral may as well be certainty.
            if percentages == {"1"} or (percentages and _has_ambiguous_unit(corrected, validate)):
                return None
            return corrected if corrected != words else None
    return None


def _has_ambiguous_unit(words: Words, validate: Callable[[Words], None]) -> bool:
    """Return whether a bare numeral or range up to 1 in `words` is valid as a percentage too."""
    for index, word in enumerate(words):
        numeral = re.split(r"=|\.\.", word)[-1]
        with suppress(BayesError):
            if is_bare_numeral(numeral) and 0 < parse_number(numeral) <= 1:
                validate([*words[:index], word.replace("..", "%..") + "%", *words[index + 1 :]])
                return True
    return False


def _replace_text(words: Words, old: str, new: str) -> Words:
    """Return `words` with `old` replaced, as a word or a side of `=`. Empty if it is absent."""
    pattern = re.compile(rf"(?<![^=]){re.escape(old)}(?![^=])")
    indexes = [index for index, word in enumerate(words) if pattern.search(word)]
    if len({words[index] for index in indexes}) != 1:
        return []
    # The same text may be right for another option, such as a count, so one is replaced at a time.
    index = indexes[0]
    return [*words[:index], pattern.sub(lambda _: new, words[index]), *words[index + 1 :]]


def _correct_command_name(words: Words) -> Words:
    first, *rest = words
    if first in ("help", "version"):
        return [*rest[:1], f"--{first}"]
    for index in find_positional_indexes(words):
        if words[index] in COMMANDS:  # it is moved to the front, if it is not there
            return [words[index], *words[:index], *words[index + 1 :]]
    if first in scenario_files.find_scenarios() or first.endswith(".toml"):
        return ["scenario", *words]
    command = first.isalpha() and find_nearest(first, COMMANDS)
    return [command or first, *rest]


def is_number(words: Words) -> bool:
    """Return whether `words` are one number. Adjacent numerals, as in 100 900, are two."""
    if len(words) > 1 and re.search(r"[0-9%]\n[+0-9.]|^-|\n-", "\n".join(words)):
        return False
    text = " ".join(words).replace(" to ", " in ").removesuffix(" against")
    return try_parse(parse_number, text) is not None


def _join_numbers(words: Words) -> Words:
    """Join the words of a number that lacks its quotes, such as 1 in 100."""
    joined, start = [], 0
    while start < len(words):
        ends = range(min(start + MAX_NUMBER_WORDS, len(words)), start + 1, -1)
        end = next((end for end in ends if is_number(words[start:end])), start + 1)
        joined.append(" ".join(words[start:end]))
        start = end
    return joined


def _correct_assignments(words: Words) -> Words:
    """Convert arguments such as prior=1% to flags, except the first argument of `sweep`."""
    command, arguments, corrected = words[0], find_positional_indexes(words)[1:], list(words)
    for index in reversed(arguments[command == "sweep" :]):
        name, equals, value = words[index].partition("=")
        key = specs.find_option_key(name) or ""
        if key in COMMANDS[command].flags and bool(equals) == bool(specs.OPTIONS[key].metavar):
            corrected[index : index + 1] = [f"--{key}", value] if equals else [f"--{key}"]
    return corrected


def _correct_extra_arguments(words: Words) -> Words:
    """Convert surplus positional arguments to flags: for the results, or the prior and rates."""
    command, arguments = words[0], find_positional_indexes(words)[1:]
    extra_indexes = arguments[len(COMMANDS[command].arguments) :]
    if not extra_indexes or command not in ("posterior", "sweep", "solve"):
        return words
    if words[(index := extra_indexes[0]) - 1].endswith("="):  # completion adds a space after it
        return [*words[: index - 1], words[index - 1] + words[index], *words[index + 1 :]]
    corrected = [word for index, word in enumerate(words) if index not in extra_indexes]
    values = [words[index] for index in extra_indexes]
    if command == "posterior":
        return words if is_number(values[:1]) else [*corrected, f"--results={' '.join(values)}"]
    given_keys = find_option_keys(corrected)
    missing_keys = [key for key, group in _POSITIONAL_KEYS.items() if given_keys.isdisjoint(group)]
    if len(values) != len(missing_keys):
        return words
    pairs = zip(missing_keys, values, strict=True)
    return [*corrected, *(word for key, value in pairs for word in (f"--{key}", value))]
