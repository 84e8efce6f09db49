"""Escaping of user input for terminals, plots, spreadsheets and shells."""

import re
import shlex
from collections.abc import Iterable

# Text that a spreadsheet would evaluate, and harmless text with the same prefix: a signed
# number, or a string of results. Polars uses these patterns too.
FORMULA_PATTERN = r"^\s*[=+\-@]"
NON_FORMULA_PATTERN = r"^([+-]+|[+-]?[0-9.,]+([eE][+-]?[0-9]+)?%?)$"

# Control codes, bidirectional overrides (which can reverse digits), and code points invalid in XML.
_CONTROLS = "[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
_LINE_BREAKS = frozenset("\t\n\r\u2028\u2029")
MAX_SPACES = 40


def escape_controls(text: str) -> str:
    """Return `text` on one line, with each control code as an escape sequence."""
    if text.isprintable() and len(text) <= MAX_SPACES:
        return text
    return escape_multiline(re.sub(r"\s{2,}|[^\S ]", _collapse_whitespace, text))


def _collapse_whitespace(match: re.Match[str]) -> str:
    """Replace a line break, or a long run that Rich wraps in quadratic time, by one space."""
    return match[0] if len(match[0]) <= MAX_SPACES and _LINE_BREAKS.isdisjoint(match[0]) else " "


def escape_multiline(text: str) -> str:
    """As `escape_controls`, but keep the line breaks and tabs in `text`."""
    return re.sub(_CONTROLS, lambda match: ascii(match[0])[1:-1], text.replace("\r\n", "\n"))


def escape_formula(text: str) -> str:
    """Prefix `text` with an apostrophe if a spreadsheet would evaluate it."""
    is_formula = re.match(FORMULA_PATTERN, text) and not re.match(NON_FORMULA_PATTERN, text)
    return f"'{text}" if is_formula else text


def quote_argument(text: str) -> str:
    """Quote `text` as one argument, portably across bash, PowerShell and cmd.exe if possible."""
    if re.fullmatch(r"[\w%./:+=-]+", text):
        return text
    return shlex.quote(text) if re.search(r'["$`!\\]', text) else f'"{text}"'


def format_command(arguments: Iterable[str]) -> str:
    return " ".join(["bayescli", *map(quote_argument, arguments)])
