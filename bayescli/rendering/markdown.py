"""A report as Markdown for GitHub and pandoc. It is ASCII and LaTeX math, apart from labels."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, repeat, takewhile

from bayescli.rendering import cells, diagrams
from bayescli.rendering.cells import Screen, Style, TextSegment, iter_segments
from bayescli.rendering.document import Block, Cell, Line, Paragraph, Report, Table

OPERATORS = {"×": r"\times", "÷": r"\div", "≥": r"\geq", "≤": r"\leq", "±": r"\pm"}
_SYMBOLS = OPERATORS | {"−": "-", "|": r"\mid", "…": r"\dots", "θ": r"\theta", "%": r"\%"}
_SYMBOLS |= {"∫": r"\int", "&": r"\&", ",": r",\,", "ln": r"\ln"}
_TOKEN = re.compile(
    r"(?P<number>[0-9]+(?:,[0-9]{3})*(?:\.[0-9]+)?)(?:e(?P<power>[+-]?[0-9]+))?(?P<unit>%?)"
    r"|(?P<words> ?LR[+−] ?| ?(?:(?!P\(|ln\(|LR[+−])[A-Za-z'’](?:-(?=[a-z]))?[,:.]? ?)+)|ln|\S"
)
# No escape inside math works in every renderer, so a line with any other label stays text.
_SAFE_LABEL = re.compile(r"(?:[^\W_]|[ ,.'+:/()=×|&]|-(?!-))*")
_TERM_SEPARATORS = ("=", "+", "-", ":", r",\,", r"\mid")


def render_formula(line: Line, style: Style) -> str:
    """Return `line` as `$…$`, or "" if it is no equation or has a label with markup."""
    segments = list(iter_segments(line, style))
    is_equation = any(" = " in text for text, _, is_label in segments if not is_label)
    if not is_equation or not all(_SAFE_LABEL.fullmatch(s.text) for s in segments if s.is_label):
        return ""
    tokens: list[str] = []
    for text, _, is_label in segments:
        if is_label:  # one token, so that a fraction takes all of it
            parts = filter(None, re.split(" ?([×|&]) ?", text))
            texts = [_SYMBOLS[part] if part in "×|&" else rf"\text{{{part}}}" for part in parts]
            tokens += [" ".join(texts)] if texts else []
        else:
            tokens += map(_convert_token, _TOKEN.finditer(text))
    size = r"\displaystyle " if "/" in tokens else ""  # or nested fractions are too small to read
    return f"${size}{_stack_fractions(iter(tokens))}$"


def _convert_token(match: re.Match[str]) -> str:
    if words := match["words"]:
        return rf"\text{{{words.replace('−', '-')}}}"
    if not match["number"]:
        return _SYMBOLS.get(match[0], match[0])
    power = rf" \times 10^{{{int(match['power'])}}}" if match["power"] else ""
    return match["number"].replace(",", "{,}") + power + _SYMBOLS.get(match["unit"], "")


def _stack_fractions(tokens: Iterator[str]) -> str:
    """Join `tokens` up to a closing bracket. A ÷ divides the term before it by the next item."""
    items: list[str] = []
    for token in takewhile(")".__ne__, tokens):
        if token == "(":
            prefix = items.pop() if items[-1:] in (["P"], [r"\ln"]) else ""
            token = f"{prefix}({_stack_fractions(tokens)})"
        items.append(f"{{{token}}}" if items[-1:] == ["^"] else token)
    for operator in ("/", r"\div"):  # a slash binds only its two neighbours
        while operator in items[1:-1]:
            index = items.index(operator, 1)
            term = takewhile(lambda item: item not in _TERM_SEPARATORS, reversed(items[:index]))
            start = index - (1 if operator == "/" else len(list(term)))
            numerator, denominator = (
                side[0][1:-1] if len(side) == 1 and side[0].startswith("(") else " ".join(side)
                for side in (items[start:index], items[index + 1 : index + 2])
            )
            items[start : index + 2] = [rf"\frac{{{numerator}}}{{{denominator}}}"]
    return " ".join(items)


# Inline markup, HTML, math, pandoc's citations, superscripts and dashes, and autolinks.
_INLINE_MARKUP = re.compile(r"[\\`*_\[\]<>&~$@^]|-(?=-)|:(?=//)|(?<=www)\.")
_BEFORE_BLOCK_MARKER = re.compile(r"^(?=[#+=|:%-])|^(?:[0-9]+|[A-Za-z])(?=[.)](?: |$))")
_SPACED_OPERATOR = re.compile(rf"(?<![^ ])[{''.join(OPERATORS)}](?![^ ])")
_EMPHASIS_MARKERS = {"": "", "answer": "**", "bold": "**", "aside": "*"}


def render_markdown(report: Report, style: Style) -> str:
    style = style._replace(notation=report.notation)
    blocks = (render_markdown_block(block, style) for block in report.iter_blocks())
    return "\n\n".join(filter(None, blocks)) + "\n"


def render_markdown_block(block: Block, style: Style) -> str:
    if isinstance(block, Table):
        return _render_pipe_table(block, style)
    if isinstance(block, Paragraph):
        formulas = (block.has_formulas and render_formula(line, style) for line in block.lines)
        pairs = zip(formulas, block.lines, strict=True)
        texts = (formula or _render_markdown_cell(line, style).strip() for formula, line in pairs)
        lines = [_BEFORE_BLOCK_MARKER.sub(r"\g<0>\\", text) for text in texts if text]
        if block.is_list:
            return lines[0] + "\n" + "".join(f"\n- {line}" for line in lines[1:])
        return "  \n".join(lines)  # two spaces keep the line break
    diagram = "\n".join(line.plain for line in diagrams.draw_diagram(block, Screen(style)))
    fence = "`" * max([2, *map(len, re.findall("`+", diagram))]) + "`"
    return f"{fence}text\n{diagram}\n{fence}"


def _escape_segment(segment: TextSegment) -> str:
    text = segment.text.replace("^", r"\^").replace("Fréchet", "Frechet")
    if segment.is_label:
        text = _INLINE_MARKUP.sub(r"\\\g<0>", segment.text)
    text = _SPACED_OPERATOR.sub(lambda match: f"${OPERATORS[match[0]]}$", text)
    return text if segment.is_label else text.translate(cells.ASCII_FALLBACKS)


def _render_markdown_cell(cell: Cell, style: Style) -> str:
    result = ""
    for emphasis, segments in groupby(iter_segments(cell, style), lambda segment: segment.emphasis):
        content = "".join(map(_escape_segment, segments))
        result += content and f"{_EMPHASIS_MARKERS[emphasis]}{content}{_EMPHASIS_MARKERS[emphasis]}"
    return result


def _render_pipe_table(table: Table, style: Style) -> str:
    body = [*table.rows, table.total] if table.total else list(table.rows)
    columns = [[row[index] for row in body] for index in range(len(table.columns))]
    styles = [cells.choose_column_style(column, style) for column in columns]
    header = render_pipe_header(table.columns, map(cells.is_numeric_column, columns), style)
    return "\n".join([header, *(render_pipe_row(row, styles) for row in body)])


def render_pipe_header(headings: Sequence[Cell], numeric: Iterable[bool], style: Style) -> str:
    delimiter_row = "|".join("---:" if is_numeric else "---" for is_numeric in numeric)
    return f"{render_pipe_row(headings, repeat(style))}\n|{delimiter_row}|"


def render_pipe_row(row: Sequence[Cell], styles: Iterable[Style]) -> str:
    texts = map(_render_markdown_cell, row, styles, strict=False)
    return f"| {' | '.join(text.replace('|', r'\|') for text in texts)} |"
