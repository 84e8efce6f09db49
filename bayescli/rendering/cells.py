"""The output style, and cells as text that fits a terminal's width and encoding."""

import re
import shutil
import sys
from collections.abc import Iterable, Iterator, Sequence
from itertools import count
from string.templatelib import Template
from typing import NamedTuple

from rich.cells import cell_len
from rich.console import Console, RenderableType
from rich.text import Text

from bayescli import escapes, number_format
from bayescli.core.probability import Bounds, Number, NumberLiteral, Probability
from bayescli.number_format import MIN_PERCENT_EXPONENT
from bayescli.rendering import document

FORMATS = ("table", "value", "json", "csv", "tsv", "markdown", "toml")
NOTATIONS = ("percent", "decimal", "odds", "frequency")
EMPHASIS_STYLES = {"": "", "answer": "bold cyan", "bold": "bold", "aside": "dim", "hint": "dim"}
MAX_PROSE_WIDTH = 100  # for readability
# Such as "about 1 in 5,000", "27 of 30" and "3% to 9%", which are not split across lines.
_NUMERIC_PHRASE = re.compile(r"(?:about )?(?<!\S)\(?[<>]?[0-9]\S*+ (?:in|of|to) [<>]?[0-9]\S*")
ASCII_FALLBACKS = str.maketrans({"…": "...", "≥": ">=", "≤": "<=", "±": "+/-"})
ASCII_FALLBACKS |= str.maketrans(dict(zip("÷×−●○▲·█░─│├└┼┤┬", "/x-#o^.#:-||`+++", strict=True)))


class Style(NamedTuple):
    """An output format, and how it formats numbers."""

    format: str = "table"
    exact: bool = False
    digits: int = 3
    decimals: int | None = None  # of every percentage; overrides `digits`
    min_percent_exponent: int = MIN_PERCENT_EXPONENT  # smaller values use scientific notation
    notation: str = NOTATIONS[0]
    has_explicit_digits: bool = False  # which then also round -q and CSV, and end shared decimals
    separator: str = ","  # of the format "csv", which serves TSV too

    @property
    def tick_style(self) -> Style:
        """The style of tick labels, which are round numbers already."""
        return self._replace(exact=False, decimals=None)

    @property
    def is_human_readable(self) -> bool:
        return self.format in ("table", "markdown")


class TextSegment(NamedTuple):
    """A run of text with one emphasis."""

    text: str
    emphasis: document.Emphasis = ""
    is_label: bool = False  # may be user input, so markup in it must be escaped


def iter_segments(
    cell: document.Cell, style: Style, format_spec: str = "", emphasis: document.Emphasis = ""
) -> Iterator[TextSegment]:
    """Yield the human-readable text of `cell`, in segments that a renderer styles or escapes."""
    if isinstance(cell, document.Emphasized):
        if cell.emphasis != "hint" or style.format not in ("markdown", "pdf"):
            yield from iter_segments(cell.line, style, format_spec, cell.emphasis)
    elif isinstance(cell, Template):
        for part in cell:
            if isinstance(part, str):
                yield TextSegment(part, emphasis)
            else:
                yield from iter_segments(part.value, style, part.format_spec, emphasis)
    elif isinstance(cell, str):
        yield TextSegment(escapes.escape_controls(cell), emphasis, is_label=True)
    elif isinstance(cell, NumberLiteral):
        yield TextSegment(cell.text, emphasis)
    elif isinstance(cell, document.PreciseProbability):
        style = style._replace(digits=max(style.digits, cell.digits))
        yield from iter_segments(cell.probability, style, format_spec, emphasis)
    else:
        decimals = None
        if isinstance(cell, document.AlignedNumber):
            if cell.group and not style.has_explicit_digits:
                decimals = number_format.choose_shared_decimals(cell.group)
            cell = cell.cell
        numbers = cell if isinstance(cell, Bounds) else [cell]
        texts = (_format_number(number, style, format_spec, decimals) for number in numbers)
        yield TextSegment(" to ".join(texts), emphasis)


def format_cell(cell: document.Cell, style: Style) -> str:
    return "".join(segment.text for segment in iter_segments(cell, style))


def _format_number(
    cell: int | Number | Probability | None, style: Style, format_spec: str, decimals: int | None
) -> str:
    """Return `cell` in the notation of `format_spec` or `style`. `decimals` are a percentage's."""
    if cell is None:
        return "undefined"
    if isinstance(cell, int):
        return f"{cell:,}"
    notation = format_spec if format_spec in (*NOTATIONS, "level") else style.notation
    if notation == "odds" and isinstance(cell, Probability):
        return number_format.format_odds(cell, style.digits, style.exact)
    number = cell.value if isinstance(cell, Probability) else cell
    if format_spec == "rough":
        return number_format.format_decimal(number, digits=2, grouping=",")
    if style.exact and notation != "level" and (exact := number_format.format_fraction(number)):
        return exact
    if not isinstance(cell, Probability):
        if decimals:
            return number_format.format_fixed_quantity(number, decimals)
        return number_format.format_quantity(number, style.digits, 2 * (format_spec == "amount"))
    if notation == "frequency":
        return f"1 in {number_format.format_quantity(1 / number, style.digits)}" if cell else "0"
    is_decimal = notation == "decimal"
    if style.decimals is not None and not format_spec:
        decimals = style.decimals
    elif decimals and is_decimal:
        decimals += 2
    if decimals is not None:
        return number_format.format_fixed_percent(cell, decimals, "" if is_decimal else "%")
    if is_decimal:
        return number_format.format_probability(cell, style.digits)
    return number_format.format_percent(cell, style.digits, style.min_percent_exponent)


def serialize_cell(cell: document.Cell, style: Style) -> str:
    """Return `cell` in a form that the number parser accepts, by default at full precision."""
    digits = style.digits if style.has_explicit_digits else number_format.FULL_DIGITS
    if isinstance(cell, Probability):
        return number_format.serialize_probability(cell, style.exact, digits)
    if isinstance(cell, NumberLiteral) or not isinstance(cell, Bounds | int | Number | None):
        return escapes.escape_controls(cell) if isinstance(cell, str) else format_cell(cell, style)
    if isinstance(cell, Bounds):
        return "..".join(serialize_cell(bound, style) for bound in cell)
    if cell is None or isinstance(cell, int):
        return "" if cell is None else str(cell).lower()
    exact = style.exact and number_format.format_fraction(cell)
    return exact or number_format.format_decimal(cell, digits)


def is_numeric_column(column: Sequence[document.Cell]) -> bool:
    return any(not isinstance(cell, str | document.Line) for cell in column)


def choose_column_style(column: Sequence[document.Cell], style: Style) -> Style:
    """If a probability in `column` needs an exponent, give its other small values one too."""
    values = (value for cell in column for value in (cell if isinstance(cell, Bounds) else [cell]))
    tails = (min(value.with_complement) for value in values if isinstance(value, Probability))
    has_exponent = any(0 < tail < 10.0**style.min_percent_exponent for tail in tails)
    return style._replace(min_percent_exponent=-4) if has_exponent else style


class Screen:
    """The dimensions, encoding and Rich console of the output."""

    def __init__(self, style: Style) -> None:
        self.style = style
        self.console = Console(file=sys.stdout, width=2**31, height=25)
        if self.console.legacy_windows:  # Windows' classic console would show the colour codes
            self.console = Console(file=sys.stdout, width=2**31, height=25, color_system=None)
        # Unlike Rich's, this width depends only on stdout, so piped output is reproducible.
        self.width = max(shutil.get_terminal_size().columns, 1)
        self.height = sys.maxsize  # printed text scrolls, but the live view sets a limit
        self.is_ascii = self.console.options.ascii_only
        if style.format == "markdown":  # independent of the terminal
            self.width, self.is_ascii = 80, True

    def format_tick(self, cell: document.Cell) -> str:
        return self.to_text(cell, self.style.tick_style).plain

    def to_text(self, cell: document.Cell, style: Style | None = None) -> Text:
        """Return `cell` as Rich text, without interpreting markup or emoji codes."""
        segments = iter_segments(cell, style or self.style)
        parts = ((self.to_encodable(text), EMPHASIS_STYLES[kind]) for text, kind, _ in segments)
        return Text.assemble(*parts)

    def draw_glyphs(self, glyphs: str, highlight: str = "") -> Text:
        """Return `glyphs` as Rich text, with the matches of the regex `highlight` in colour."""
        text = Text(self.to_encodable(glyphs))
        text.highlight_regex(highlight, EMPHASIS_STYLES["answer"])
        return text

    def to_encodable(self, text: str) -> str:
        if not self.is_ascii:
            return text
        encoding = self.console.encoding if self.style.format == "table" else "utf-8"
        text = text.translate(ASCII_FALLBACKS).replace("(Fréchet", "(Frechet")
        return text.encode(encoding, "backslashreplace").decode(encoding)

    def wrap_text(self, text: Text, indent: int = 0) -> list[Text]:
        """Wrap `text` only between words, so that no number is split."""
        width = max(min(self.width - indent, MAX_PROSE_WIDTH), measure_longest_word(text), 1)
        if text.cell_len <= width:
            return [text]
        plain, text = text.plain, text.copy()
        sentinel = next(chr(code) for code in count(0xE000) if chr(code) not in plain)
        text.plain = _NUMERIC_PHRASE.sub(
            lambda match: match[0].replace(" ", sentinel if len(match[0]) <= width else " "), plain
        )
        lines = list(text.wrap(self.console, width))
        for line in lines:
            line.plain = line.plain.replace(sentinel, " ")
            line.rstrip()
        return lines

    def wrap_cell(self, cell: document.Cell, indent: int = 0) -> list[Text]:
        return self.wrap_text(self.to_text(cell), indent)

    def hang_text(self, prefix: Text, text: Text, margin: str = "", offset: int = 0) -> list[Text]:
        """Wrap `text` after `prefix`, with a hanging indent that starts with `margin`."""
        first, *rest = self.wrap_text(text, offset + prefix.cell_len)
        indent = self.draw_glyphs(margin.ljust(prefix.cell_len))
        return [prefix + first, *(indent + line for line in rest)]

    def capture_output(self, renderables: Iterable[RenderableType]) -> str:
        with self.console.capture() as capture:
            for renderable in renderables:
                self.console.print(renderable)
        return "".join(f"{line.rstrip(' ')}\n" for line in capture.get().splitlines())


def measure_longest_word(text: Text) -> int:
    return max(map(cell_len, text.plain.split()), default=0)
