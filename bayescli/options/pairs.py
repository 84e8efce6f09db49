"""A parser for the KEY=VALUE pairs of `--then`."""

import re
from collections.abc import Iterator

from bayescli.errors import BayesError, quote_value
from bayescli.options.specs import RATE_KEYS, find_option_key

# An = sign, an optional quoted value, and the remaining text up to the next = sign.
_ASSIGNMENT = re.compile(r"""=\s*(?:"([^"]*)"|'([^']*)')?([^=]*)""")
_KEY_FRAGMENTS = {"rate", "ratio", "log", "ln", "type"}
_MAX_KEY_WORDS = 3  # as in "false alarm rate"
_SYNTAX_ERROR = "is not a list of KEY=VALUE", 'Write it like --then "accuracy=98% results=-".'
_NUMERIC_KEYS = (*RATE_KEYS, "lr", "repeat")


def parse_pairs(text: str) -> list[tuple[str, str]]:
    """Parse KEY=VALUE pairs. Both may contain spaces, so a value ends at the next key."""
    if "=" not in text:
        if re.search(r"[%/]|\.[0-9]*[1-9]", text):  # a rate without its key
            raise BayesError(*_SYNTAX_ERROR)
        return [("results", text)] if text.strip() else []
    pairs: list[tuple[str, str]] = []
    key, matches = text[: text.index("=")].strip(), list(_ASSIGNMENT.finditer(text))
    for match in matches:
        rest, next_key = (match[3], "") if match is matches[-1] else _split_key(match[3])
        pairs += _extract_pairs(key, match[1] or match[2], rest.strip().rstrip(",;"))
        key = next_key
    return pairs


def _extract_pairs(key: str, quoted: str | None, rest: str) -> Iterator[tuple[str, str]]:
    """Yield any `positive` or `negative` switch next to the pair, then the pair itself."""
    for switch in ("negative", "positive"):
        if key.startswith(f"{switch} ") and not find_option_key(key):
            yield switch, "true"
            key = key.removeprefix(f"{switch} ")
        is_free_text = find_option_key(key) in ("test", "results") and quoted is None
        if not is_free_text and rest.split()[-1:] == [switch]:
            yield switch, "true"
            rest = rest.removesuffix(switch).strip()
    if not key or (quoted is not None and rest):
        raise BayesError(*_SYNTAX_ERROR)
    if find_option_key(key) == "test":
        _reject_keys_in_name(rest)
    yield key, quoted or rest


def _reject_keys_in_name(name: str) -> None:
    """Reject `test=PCR accuracy 99%`, where a missing = would make a rate part of the name."""
    words = re.findall(r"[a-z]+", name.casefold())
    has_key = any(find_option_key(word) in _NUMERIC_KEYS for word in words)
    if has_key or set(words) & _KEY_FRAGMENTS or re.search(r"%|(?<![\w.])0?\.[0-9]", name):
        problem = f"{quote_value(name)} may be the test's name, or may also give a rate"
        fix = "Put = between each key and its value, or quotes round the name."
        raise BayesError(f"is ambiguous: {problem}", fix)


def _split_key(text: str) -> tuple[str, str]:
    """Split `text` before its longest suffix that is a known key, or else its last word."""
    words = list(re.finditer(r"[^\s,;]+", text))[-_MAX_KEY_WORDS:]
    if not (suffixes := [text[word.start() :] for word in words]):
        raise BayesError(*_SYNTAX_ERROR)
    # A key never starts with a lone dash, which is a negative result.
    keys = (key for key in suffixes if key.split()[0].strip("-") and find_option_key(key))
    key = next(keys, suffixes[-1])
    return text.removesuffix(key), key.strip()
