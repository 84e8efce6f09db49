"""The default format: Rich tables and sentences, fitted to the terminal."""

import io
from collections.abc import Iterator, Sequence
from operator import gt, sub
from typing import NamedTuple

import rich.table
from rich.box import Box
from rich.console import Console, ConsoleOptions, JustifyMethod, RenderableType, RenderResult
from rich.text import Text

from bayescli.rendering import cells, diagrams
from bayescli.rendering.document import Block, Cell, Paragraph, Report, Table

COLUMN_GAP = 3
MAX_UNFOLDED_LABEL_WIDTH = 20
_BOX_TEMPLATE = "    \n    \n────\n    \n    \n────\n    \n    \n"


class _TableColumn:
    """One column of a table as text, and its width limits."""

    def __init__(self, column: Sequence[Cell], screen: cells.Screen) -> None:
        """`column` starts with the heading, and ends with the total."""
        style = cells.choose_column_style(column[1:], screen.style)
        texts = [screen.to_text(cell, style) for cell in column]
        self.heading, *self.cells, self.total = texts
        self.is_numeric = cells.is_numeric_column(column[1:-1])
        self.min_width = max(1, *map(cells.measure_longest_word, texts))
        if not self.is_numeric:  # a label may be folded, but a number is never split
            self.min_width = min(self.min_width, MAX_UNFOLDED_LABEL_WIDTH)
        self.unwrapped_width = max(self.min_width, *(text.cell_len for text in texts[1:]))
        self.natural_width = max(self.unwrapped_width, self.heading.cell_len)


def render_terminal(report: Report, style: cells.Style, console: Console | None = None) -> str:
    screen = cells.Screen(style._replace(notation=report.notation))
    screen.console = console or screen.console
    blocks = (build_renderables(block, screen) for block in report.iter_blocks())
    return "\n".join(map(screen.capture_output, blocks))


def render_plain(report: Report) -> str:
    """Return `report` without colour codes, even if standard output is a terminal."""
    console = Console(file=io.StringIO(), width=2**31, color_system=None, force_jupyter=False)
    return render_terminal(report, cells.Style(), console)


class ReportRenderable(NamedTuple):
    """A Rich renderable that fits `report` to the console that prints it."""

    report: Report

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        screen = cells.Screen(cells.Style(notation=self.report.notation))
        screen.width, screen.is_ascii = options.max_width, options.ascii_only
        for index, block in enumerate(self.report.iter_blocks()):
            yield from (*[Text()] * bool(index), *build_renderables(block, screen))


def build_renderables(block: Block, screen: cells.Screen) -> Iterator[RenderableType]:
    if isinstance(block, Table):
        yield from _split_table(block, screen)
    elif isinstance(block, Paragraph):
        lines: list[Text] = []
        for index, line in enumerate(block.lines):
            indent = 2 * (block.is_list and index > 0)  # an item's later lines get twice that
            first, *rest = screen.wrap_cell(line, 2 * indent)
            lines += (Text(" " * indent) + first, *(Text("  " * indent) + text for text in rest))
        yield Text("\n").join(lines)
    else:
        yield Text("\n").join(diagrams.draw_diagram(block, screen))


def _split_table(table: Table, screen: cells.Screen) -> Iterator[RenderableType]:
    """Yield `table`, split by columns if it is too wide. Each part repeats the key columns."""
    totals = table.total or [""] * len(table.columns)
    transposed = zip(table.columns, *table.rows, totals, strict=True)
    columns = [_TableColumn(column, screen) for column in transposed]
    dropped: list[_TableColumn] = []
    for column in [columns[index] for index in table.optional_columns]:
        if _measure_min_width(columns) > screen.width:
            dropped.append(column)
            columns.remove(column)
    key_columns = part = columns[: table.key_column_count]
    for column in columns[table.key_column_count :]:
        if part != key_columns and _measure_min_width([*part, column]) > screen.width:
            yield from (_build_rich_table(part, screen), Text())
            part = key_columns
        part = [*part, column]
    yield _build_rich_table(part, screen)
    for total in filter(None, (column.total for column in dropped)):
        yield from screen.wrap_text(Text.assemble(columns[0].total, " = ", total))


def _measure_min_width(columns: Sequence[_TableColumn]) -> int:
    return sum(column.min_width + COLUMN_GAP for column in columns) - COLUMN_GAP


def _build_rich_table(columns: Sequence[_TableColumn], screen: cells.Screen) -> RenderableType:
    box = Box(screen.to_encodable(_BOX_TEMPLATE), ascii=screen.is_ascii)
    has_total = any(column.total for column in columns[1:])
    table = rich.table.Table(box=box, show_edge=False, pad_edge=False, show_footer=has_total)
    widths = _fit_column_widths(columns, screen.width)
    for column, width in zip(columns, widths, strict=True):
        align: JustifyMethod = "right" if column.is_numeric else "left"
        table.add_column(column.heading, column.total, justify=align, overflow="fold", width=width)
    for row in zip(*(column.cells for column in columns), strict=True):
        table.add_row(*row)
    return table


def _fit_column_widths(columns: Sequence[_TableColumn], available: int) -> list[int]:
    """Shrink the natural widths to fit `available`. Headings wrap before any cell does."""
    available -= COLUMN_GAP * (len(columns) - 1)
    widths = [max(min(column.natural_width, available), column.min_width) for column in columns]
    min_widths = [column.min_width for column in columns]
    for limits in ([column.unwrapped_width for column in columns], min_widths):
        while sum(widths) > available and any(map(gt, widths, limits, strict=True)):
            slack = list(map(sub, widths, limits, strict=True))
            widths[slack.index(max(slack))] -= 1
    return widths
