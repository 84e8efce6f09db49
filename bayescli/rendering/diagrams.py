"""Diagrams as terminal text. Each is legible without colour, and in ASCII."""

from collections.abc import Iterator, Sequence
from itertools import batched, pairwise, zip_longest

from rich.text import Text

from bayescli.rendering import document
from bayescli.rendering.cells import Screen
from bayescli.rendering.document import Branch, Chart, Series
from bayescli.rendering.layouts import IconPanel, build_icon_panels, lay_out_nomogram

type Position = tuple[int, int]  # a column and a row
SERIES_GLYPHS = {"shade": "░", "fill": "█", "guide": "·", "line": "*", "dashes": "o", "point": "●"}
CHART_SIZE, SQUARE_CHART_SIZE = (61, 8), (31, 11)  # maximum width and height, in characters
# The glyph alone identifies the group: it is filled where the hypothesis is true.
ICON_STYLES = {
    "true_seen": ("●", "bold yellow"),
    "false_seen": ("○", "bold blue"),
    "true_unseen": ("▲", "yellow"),
    "false_unseen": ("·", "dim"),
}
MIN_LEGEND_WIDTH = 36
NOMOGRAM_HEIGHTS = (25, 19, 13, 7)  # the first that fits is used
MIN_NOMOGRAM_WIDTH, MAX_NOMOGRAM_WIDTH = 38, 64


def _draw_chart(chart: Chart, screen: Screen) -> Iterator[Text]:
    max_width, height = SQUARE_CHART_SIZE if chart.is_square else CHART_SIZE
    labels = {_to_index(y, chart.y, height): screen.format_tick(tick) for y, tick in chart.y.ticks}
    margin = max(map(len, labels.values()), default=-1) + 1
    indent = margin + 1 if labels else 0
    width = max(min(max_width, screen.width - margin - 8), 11)
    canvas = [[" "] * width for _ in range(height)]
    for series in chart.series:
        for column, row in _rasterize_series(series, chart, width, height):
            canvas[row][column] = SERIES_GLYPHS[series.kind]
    for row in reversed(range(height)):
        y_axis = (f"{labels[row]} ┤" if row in labels else "│").rjust(indent) if labels else ""
        yield screen.draw_glyphs((y_axis + "".join(canvas[row])).rstrip(), highlight="[█●#]+")
    marks, x_labels = ["─"] * width, ""
    for x, tick in chart.x.ticks:
        marks[column := _to_index(x, chart.x, width)] = "┬"
        label = screen.format_tick(tick)
        start = max(indent + column - len(label) // 2, 0)
        if start + len(label) <= screen.width and (not x_labels or start > len(x_labels)):
            x_labels = x_labels.ljust(start) + label
    yield from (screen.draw_glyphs(" " * indent + "".join(marks)), Text(x_labels))
    legend = [t"{SERIES_GLYPHS[series.kind]} {series.name}" for series in reversed(chart.series)]
    for line in legend if chart.is_square else [document.join_cells("   ", legend)]:
        yield from screen.wrap_cell(line)


def _to_index(value: float, axis: document.Axis, count: int) -> int:
    """Return the nearest of `count` evenly spaced positions on `axis`."""
    return min(max(round((value - axis.low) / (axis.high - axis.low) * (count - 1)), 0), count - 1)


def _rasterize_series(series: Series, chart: Chart, width: int, height: int) -> Iterator[Position]:
    _, points, kind, _ = series
    if kind in ("shade", "fill"):
        for x, y in points:
            row_count = max(round(y / chart.y.high * height), y > chart.y.high / 100)
            yield from ((_to_index(x, chart.x, width), row) for row in range(row_count))
        return
    cells = [(_to_index(x, chart.x, width), _to_index(y, chart.y, height)) for x, y in points]
    yield from cells
    for (column, row), (next_column, next_row) in pairwise(cells):
        dx, dy = next_column - column, next_row - row
        for step in range(step_count := max(abs(dx), abs(dy))):
            yield column + round(dx * step / step_count), row + round(dy * step / step_count)


def draw_diagram(diagram: document.Diagram, screen: Screen) -> list[Text]:
    if isinstance(diagram, document.Nomogram):
        return list(_draw_nomogram(diagram, screen))
    if isinstance(diagram, document.IconArray):
        column_count = 40 if screen.width >= 79 else 20
        is_legend_below = screen.width < 2 * column_count + 2 + MIN_LEGEND_WIDTH
        capacity = column_count * (screen.height - (5 if is_legend_below else 1))
        max_icons = next((count for count in (1000, 500, 200) if count <= capacity), 100)
        panels = build_icon_panels(diagram, max_icons)
        return [line for panel in panels for line in (Text(), *_draw_icon_panel(panel, screen))][1:]
    lines = screen.wrap_cell(document.mark_bold(diagram.title))
    if isinstance(diagram, Chart):
        return [*lines, *_draw_chart(diagram, screen)]
    if isinstance(diagram, document.BarChart):
        for name, prior, posterior in diagram.rows:
            lines += screen.wrap_cell(name)
            lines.append(screen.to_text(t"  before {document.draw_bar(prior)} {prior}"))
            lines.append(screen.to_text(t"  after  {document.draw_bar(posterior)} {posterior}"))
        return lines
    return [*lines, *_draw_branches(diagram.branches, screen)]


def _draw_icons(kinds: Sequence[str], screen: Screen) -> Text:
    """Style each run of equal `kinds` once, since a style per icon is slow to print."""
    row = Text()
    for kind in dict.fromkeys(kinds):
        glyph, style = ICON_STYLES[kind]
        row.append(f"{screen.to_encodable(glyph)} " * kinds.count(kind), style)
    row.rstrip()
    return row


def _draw_icon_panel(panel: IconPanel, screen: Screen) -> Iterator[Text]:
    caption, groups = panel
    kinds = [kind for kind, icon_count, _ in groups for _ in range(icon_count)]
    choices = (40, 20, 10, 5) if len(kinds) > 300 else (20, 10, 5)
    column_count = next((count for count in choices if 2 * count - 1 <= screen.width), 1)
    rows = [_draw_icons(row, screen) for row in batched(kinds, column_count, strict=False)]
    yield from screen.wrap_cell(caption)
    grid_width = 2 * column_count + 2
    offset = grid_width if grid_width + MIN_LEGEND_WIDTH <= screen.width else 0
    legend = []
    for kind, icon_count, label in groups:
        icon = _draw_icons([kind], screen) + " " if icon_count else Text("  ")
        legend += screen.hang_text(icon, screen.to_text(label), offset=offset)
    if offset:
        for row, line in zip_longest(rows, legend, fillvalue=Text()):
            yield Text.assemble(row, " " * (offset - row.cell_len) if line else "", line)
    else:
        yield from (*rows, *legend)


def _draw_branches(branches: Sequence[Branch], screen: Screen, indent: str = "") -> Iterator[Text]:
    for index, branch in enumerate(branches, 1):
        connector, guide = ("└─ ", "   ") if index == len(branches) else ("├─ ", "│  ")
        label = screen.to_text(branch.label)
        label = _draw_icons([branch.icon], screen) + " " + label if branch.icon else label
        if branch.probability is not None:
            label = screen.to_text(t"{branch.probability} ─ ") + label
        yield from screen.hang_text(screen.draw_glyphs(indent + connector), label, indent + guide)
        yield from _draw_branches(branch.branches, screen, indent + guide)


def _draw_nomogram(nomogram: document.Nomogram, screen: Screen) -> Iterator[Text]:
    max_rows = max(screen.height - 1 - len(nomogram.lines), NOMOGRAM_HEIGHTS[-1])
    row_count = next(count for count in NOMOGRAM_HEIGHTS if count <= max_rows)
    scales, endpoints = lay_out_nomogram(nomogram, 2 / (row_count - 1), tolerance=0.45)

    def to_row(height: float) -> int:
        return round((1 - height) / 2 * (row_count - 1))

    format_tick = screen.format_tick
    labels = [{to_row(y): format_tick(tick) for y, tick in ticks} for ticks in scales.values()]
    # Label each line's own values: a point beside a round tick would appear to equal it.
    for line, (start, end) in reversed(list(zip(nomogram.lines, endpoints, strict=True))):
        for scale, value in enumerate(line[1:4]):
            labels[scale][to_row(start + (end - start) * scale / 2)] = screen.format_tick(value)
    margin, ratio_width, _ = (max(map(len, ticks.values())) + 1 for ticks in labels)
    width = min(max(screen.width, MIN_NOMOGRAM_WIDTH), MAX_NOMOGRAM_WIDTH)
    spacing = max((width - 1) // 2 - margin, ratio_width + 2)
    columns = (margin, margin + spacing, margin + 2 * spacing)
    canvas = [[" "] * (columns[2] + margin + 1) for _ in range(row_count)]
    step_glyphs = iter("*o+x=~")
    glyphs = [next(step_glyphs) if line.is_observed else "·" for line in nomogram.lines]
    for glyph, (start, end) in reversed(list(zip(glyphs, endpoints, strict=True))):
        for step in range(2 * spacing):
            canvas[to_row(start + (end - start) * step / (2 * spacing))][margin + step] = glyph
    heading = ""
    for scale, name in enumerate(("Prior", "LR", "Posterior")):
        column = columns[scale]
        heading = heading.ljust(column - len(name) // 2) + name
        for index, row in enumerate(canvas):
            row[column] = "┼" if index in labels[scale] else "│"
            if label := labels[scale].get(index):
                offset = column + 1 if scale else column - len(label) - 1
                row[offset : offset + len(label) + 1] = f" {label}" if scale else f"{label} "
        for start, end in endpoints:
            canvas[to_row(start + (end - start) * scale / 2)][column] = "●"
    yield Text(heading, "bold")
    yield from (screen.draw_glyphs("".join(row).rstrip(), highlight="[*●#]+") for row in canvas)
    for glyph, line in zip(glyphs, nomogram.lines, strict=True):
        yield from screen.hang_text(screen.draw_glyphs(f"{glyph} "), screen.to_text(line.caption))
