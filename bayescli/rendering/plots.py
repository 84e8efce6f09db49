"""Diagrams as PNG, SVG or PDF, through matplotlib. Lengths are in inches, from the top left."""

import io
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import islice
from math import ceil
from typing import Any

import matplotlib.figure
import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, fontManager
from matplotlib.text import Text
from matplotlib.textpath import text_to_path

from bayescli.rendering import document, layouts
from bayescli.rendering.cells import Style, format_cell
from bayescli.rendering.document import BarChart, Branch, Cell, Chart, Nomogram, Report, Tree

PAGE_WIDTH, MARGIN = 10.0, 0.45  # inches
TEXT_WIDTH = PAGE_WIDTH - 2 * MARGIN
A4_SIZE = (210 / 25.4, 297 / 25.4)
MAX_WRAPPED_LINES, MAX_LINE_LENGTH = 12, 300
LINE_PITCH = 1.3 / 72  # inches per point of font size
BLACK = "#222222"
# matplotlib's default font has no Chinese, Japanese or Korean glyphs.
_CJK_FONTS = ("Noto Sans CJK JP", "Arial Unicode MS", "Microsoft YaHei", "Malgun Gothic")


class Page:
    """A figure that is filled from the top. `y` is the height used so far."""

    def __init__(self, style: Style, top: float = MARGIN * 0.8) -> None:
        self.style, self.y = style, top
        self.figure = Figure(facecolor="white")
        self.axes = self.figure.add_axes((0, 0, 1, 1))
        self.axes.set_axis_off()
        installed = set(fontManager.get_font_names())
        self.fonts = ["DejaVu Sans", *filter(installed.__contains__, _CJK_FONTS), "sans-serif"]

    def wrap_cell(
        self, cell: Cell, max_width: float, size: float = 13, weight: str = "normal"
    ) -> Iterator[str]:
        """Yield the lines of `cell`, each at most `max_width` wide."""
        text = format_cell(cell, self.style)

        def is_too_wide(length: int) -> bool:
            return self.measure_width(text[:length], size, weight) > max_width

        while len(text) > MAX_LINE_LENGTH or (len(text) > 1 and is_too_wide(len(text))):
            lengths = range(2, min(len(text), MAX_LINE_LENGTH) + 1)
            length = 1 + bisect_left(lengths, True, key=is_too_wide)
            length = space if (space := text.rfind(" ", 0, length + 1)) > 0 else length
            yield text[:length]
            text = text[length:].lstrip()
        yield text

    def measure_width(self, text: str, size: float, weight: str = "normal") -> float:
        font = FontProperties(family=self.fonts, weight=weight, size=size)
        return float(text_to_path.get_text_width_height_descent(text, font, ismath=False)[0] / 72)

    def measure_height(self, cell: Cell, max_width: float, size: float) -> float:
        lines = islice(self.wrap_cell(cell, max_width, size), MAX_WRAPPED_LINES + 1)
        return len(list(lines)) * size * LINE_PITCH

    def add_text(self, cell: Cell, x: float, top: float, max_width: float, **options: Any) -> float:
        """Draw `cell` with the `options` of `Axes.text`, and return its wrapped height."""
        size, weight = options.setdefault("size", 13), options.get("weight", "normal")
        lines = list(islice(self.wrap_cell(cell, max_width, size, weight), MAX_WRAPPED_LINES + 1))
        if len(lines) > MAX_WRAPPED_LINES:
            lines[-1] = "…"
        for index, line in enumerate(lines):
            baseline = top + size * (index * LINE_PITCH + 0.85 / 72)
            self.axes.text(x, baseline, line, family=self.fonts, color=BLACK, **options)
        return float(len(lines) * size * LINE_PITCH)

    def add_heading(self, cell: Cell, size: int = 13) -> None:
        self.y += self.add_text(cell, MARGIN, self.y, TEXT_WIDTH, size=size, weight="bold")

    def format_tick(self, cell: Cell) -> str:
        return format_cell(cell, self.style.tick_style)

    def add_label(self, cell: Cell, x: float, y: float, align: str, size: int = 11) -> None:
        text = self.format_tick(cell)
        self.axes.text(x, y, text, color=BLACK, ha=align, va="center_baseline", size=size)

    def finalize_figure(self, aspect_ratio: float | None = None) -> Figure:
        """Return the figure sized to its content, and padded to any `aspect_ratio`."""
        height = max(self.y + MARGIN * 0.6, PAGE_WIDTH / aspect_ratio if aspect_ratio else 0)
        width = height * aspect_ratio if aspect_ratio else PAGE_WIDTH
        self.figure.set_size_inches(width, height)
        self.axes.set(xlim=((PAGE_WIDTH - width) / 2, (PAGE_WIDTH + width) / 2), ylim=(height, 0))
        return self.figure

    def scale_to_a4(self) -> Figure:
        """Return the figure as an A4 sheet. Sizes in points shrink with the drawing."""
        scale = A4_SIZE[0] / self.finalize_figure(A4_SIZE[0] / A4_SIZE[1]).get_figwidth()
        self.figure.set_size_inches(A4_SIZE)
        for artist in set(self.figure.findobj()):
            if isinstance(artist, Text):
                artist.set_fontsize(float(artist.get_fontsize()) * scale)
            elif isinstance(artist, PathCollection):
                artist.set_sizes(artist.get_sizes() * scale**2)
        return self.figure


# From the Okabe-Ito palette, which colour-blind readers can distinguish.
ORANGE, BLUE, GREY = "#D55E00", "#0072B2", "#CCCCCC"
SQUARE_CHART_SIZE = (4.2, 4.2)
_CURVE_OPTIONS = {"linewidth": 2.2, "clip_on": False, "zorder": 3}
SERIES_OPTIONS: dict[str, dict[str, Any]] = {
    "guide": {"color": "grey", "linestyle": "--", "linewidth": 1},
    "line": {"color": ORANGE, **_CURVE_OPTIONS},
    "dashes": {"color": BLUE, "linestyle": "--", **_CURVE_OPTIONS, "zorder": 4},
    "point": {"color": BLACK, "linestyle": "", "marker": "o", "markersize": 8, **_CURVE_OPTIONS},
}
SERIES_MARKERS = {"line": "o", "dashes": "s"}
MAX_MARKED_POINTS = 40
# Shape and fill differ too, so that the groups are distinguishable in greyscale.
ICON_MARKERS: dict[str, dict[str, Any]] = {
    "true_seen": {"marker": "o", "facecolor": ORANGE, "edgecolor": ORANGE},
    "false_seen": {"marker": "o", "facecolor": "white", "edgecolor": BLUE},
    "true_unseen": {"marker": "^", "facecolor": BLACK, "edgecolor": BLACK},
    "false_unseen": {"marker": "s", "facecolor": GREY, "edgecolor": "none"},
}
STEP_COLOURS = (ORANGE, BLUE, "#009E73", "#CC79A7", "#E69F00", BLACK)
RC_PARAMS = {
    "text.parse_math": False,  # a $ in a label is literal
    "svg.fonttype": "none",  # text is not converted to paths
    "svg.hashsalt": "bayescli",
    "pdf.fonttype": 42,
    "font.size": 12,
}
apply_plot_style = matplotlib.style.context(["default", RC_PARAMS])


def plot_chart(chart: Chart, page: Page) -> None:
    page.add_heading(chart.title)
    page.y += 0.2 if chart.is_square else 0.4
    label_length = max((len(page.format_tick(tick)) for _, tick in chart.y.ticks), default=0)
    left = MARGIN + 0.3 + 0.13 * label_length
    width, height = SQUARE_CHART_SIZE if chart.is_square else (TEXT_WIDTH - left, 3.4)
    axes = page.axes.inset_axes((left, page.y, width, height), transform=page.axes.transData)
    page.y += height + 0.65
    for name, points, kind, marker_indexes in chart.series:
        xs, ys = zip(*points, strict=True)
        label = page.format_tick(name)
        if kind in ("shade", "fill"):
            colour = ORANGE if kind == "fill" else GREY
            axes.fill_between(xs, ys, color=colour, linewidth=0, label=label)
            axes.plot(xs, ys, color=BLACK, linewidth=1.2)
        else:
            options = SERIES_OPTIONS[kind]
            marked = range(len(points)) if marker_indexes is None else marker_indexes
            if kind in SERIES_MARKERS and len(marked) <= MAX_MARKED_POINTS:
                options = options | {"marker": SERIES_MARKERS[kind], "markevery": list(marked)}
            axes.plot(xs, ys, label=label, **options)
    for axis, (title, _, _, ticks) in ((axes.xaxis, chart.x), (axes.yaxis, chart.y)):
        axis.set_ticks([value for value, _ in ticks], [page.format_tick(tick) for _, tick in ticks])
        axis.set_label_text(title)
    axes.set(xlim=chart.x[1:3], ylim=(chart.y.low, chart.y.high * (1 if chart.is_square else 1.03)))
    axes.spines[["top", "right"] + ["left"] * (not chart.y.ticks)].set_visible(False)
    if chart.is_square:
        axes.legend(loc="upper left", bbox_to_anchor=(1.03, 1), frameon=False, reverse=True)
    else:
        axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=3, frameon=False, reverse=True)


@apply_plot_style
def build_figure(report: Report, style: Style, is_slide: bool = False) -> matplotlib.figure.Figure:
    """Plot the diagrams of `report` in a column, or only the first if `is_slide`."""
    figure, page = report.build_figure(), Page(style._replace(notation=report.notation))
    if report.title != "":
        page.add_heading(report.title or figure.title, size=17)
    if report.title:
        page.add_heading(figure.title, size=14)
    for diagram in figure.diagrams[: 1 if is_slide else None]:
        plot_diagram(diagram, page)
    return page.finalize_figure(16 / 9 if is_slide else None)


@apply_plot_style
def render_figure(report: Report, style: Style, file_format: str, is_slide: bool) -> bytes:
    output = io.BytesIO()
    build_figure(report, style, is_slide).savefig(output, format=file_format, dpi=200)
    return output.getvalue()


def plot_diagram(diagram: document.Diagram, page: Page) -> None:
    page.y += 0.25
    if isinstance(diagram, Nomogram):
        _plot_nomogram(diagram, page)
    elif isinstance(diagram, document.IconArray):
        for panel in layouts.build_icon_panels(diagram):
            _plot_icon_panel(panel, page)
    elif isinstance(diagram, Chart):
        plot_chart(diagram, page)
    elif isinstance(diagram, BarChart):
        _plot_bars(diagram, page)
    else:
        _plot_tree(diagram, page)


def _plot_icons(axes: Axes, kind: str, centres: list[tuple[float, float]], inches: float) -> None:
    points = inches * 72 * (0.75 if kind == "false_unseen" else 1)
    xs, ys = [x for x, _ in centres], [y for _, y in centres]
    unique_id = f"{kind}-{len(axes.collections)}"
    axes.scatter(xs, ys, s=points**2, linewidths=inches * 12, gid=unique_id, **ICON_MARKERS[kind])


def _plot_icon_panel(panel: layouts.IconPanel, page: Page) -> None:
    caption, groups = panel
    page.add_heading(caption)
    total = sum(icon_count for _, icon_count, _ in groups)
    column_count = 40 if total > 400 else 20 if total > 100 else 10
    pitch = min(5.6 / column_count, 0.4)
    top, start = page.y + 0.05, 0
    legend_x, legend_y = MARGIN + column_count * pitch + 0.45, top + 0.05
    for kind, icon_count, legend in groups:
        cells = (divmod(index, column_count) for index in range(start, start + icon_count))
        centres = [(MARGIN + (x + 0.5) * pitch, top + (y + 0.5) * pitch) for y, x in cells]
        _plot_icons(page.axes, kind, centres, 0.68 * pitch)
        start += icon_count
        if icon_count:
            _plot_icons(page.axes, kind, [(legend_x, legend_y + 0.09)], 0.17)
        max_width = PAGE_WIDTH - MARGIN - legend_x - 0.25
        legend_y += page.add_text(legend, legend_x + 0.25, legend_y, max_width) + 0.2
    page.y = max(top + ceil(total / column_count) * pitch + 0.2, legend_y)


def _count_levels(branches: Sequence[Branch]) -> int:
    return max((1 + _count_levels(branch.branches) for branch in branches), default=0)


def _plot_tree(tree: Tree, page: Page) -> None:
    """Plot `tree` from left to right, as textbooks do, with each probability on its edge."""
    page.add_heading(tree.title)
    level_count = _count_levels(tree.branches)
    pitch, size = min((PAGE_WIDTH - 2 * MARGIN - 1.4) / level_count, 3), 14 - level_count

    def plot_branches(branches: Sequence[Branch], left: float) -> float:
        """Plot `branches` from the x coordinate `left`, and return the y of their parent node."""
        ys, leaf_x = [], left + 1.55
        for _, label, children, icon in branches:
            width = pitch - 0.45 if children else PAGE_WIDTH - MARGIN - leaf_x
            height = page.measure_height(label, width, size)
            y = plot_branches(children, left + pitch) if children else page.y + 0.3 + height / 2
            # The edge of an inner node extends to its children, with the label below it.
            x, top = (left + 0.36, y + 0.04) if children else (leaf_x, y - height / 2)
            page.y = max(page.y, top + page.add_text(label, x, top, width, size=size) + 0.1)
            if icon:
                _plot_icons(page.axes, icon, [(leaf_x - 0.2, y)], 0.17)
            ys.append(y)
        parent_y = (ys[0] + ys[-1]) / 2
        for (probability, _, children, icon), y in zip(branches, ys, strict=True):
            right = left + pitch if children else leaf_x - (0.38 if icon else 0.1)
            page.axes.plot([left, left + 0.3, right], [parent_y, y, y], color=BLACK, linewidth=1)
            if probability is not None:
                page.add_label(probability, left + 0.36, y - 0.13, "left")
        return parent_y

    plot_branches(tree.branches, MARGIN)
    page.y += 0.15


def _plot_bars(bars: BarChart, page: Page) -> None:
    page.add_heading(t"{bars.title}: prior (grey, above) and posterior (orange, below)")
    left, max_value = MARGIN + 2.6, max(float(value) for _, *pair in bars.rows for value in pair)
    for name, *pair in bars.rows:
        top = page.y + 0.18
        page.y = top + max(page.add_text(name, MARGIN, top + 0.12, 2.4) + 0.12, 0.5)
        for index, (probability, colour) in enumerate(zip(pair, (GREY, ORANGE), strict=True)):
            length, y = 5.2 * float(probability) / max_value, top + 0.12 + 0.25 * index
            page.axes.barh(y, length, height=0.21, left=left, color=colour)
            page.add_label(probability, left + length + 0.08, y, "left")


def _plot_nomogram(nomogram: Nomogram, page: Page) -> None:
    xs, half_height = (1.2, 3.1, 5.0), 2.9
    scales, endpoints = layouts.lay_out_nomogram(nomogram, spacing=0.21 / half_height)
    top, centre = page.y, page.y + 0.45 + half_height
    for index, (x, (name, ticks)) in enumerate(zip(xs, scales.items(), strict=True)):
        page.add_text(name, x, top, 2, ha="center", weight="bold")
        extent = half_height * (max(abs(height) for height, _ in ticks) if index == 1 else 1)
        for span, colour, width in ((half_height, GREY, 1), (extent, BLACK, 1.2)):
            page.axes.plot([x, x], [centre - span, centre + span], color=colour, linewidth=width)
        for height, label in ticks:
            direction, y = 1 if index else -1, centre - height * half_height
            page.axes.plot([x, x + direction * 0.07], [y, y], color=BLACK, linewidth=1)
            page.add_label(label, x + direction * 0.12, y, "left" if index else "right", size=9)
    y, colours = top + 0.45, iter(STEP_COLOURS)
    for line, (start, end) in zip(nomogram.lines, endpoints, strict=True):
        colour, linestyle = (next(colours), "-") if line.is_observed else (BLUE, "--")
        options: dict[str, Any] = {"color": colour, "linestyle": linestyle, "linewidth": 1.8}
        ys = [centre - (start + (end - start) * index / 2) * half_height for index in range(3)]
        page.axes.plot(xs, ys, marker="o", markersize=5, **options)
        page.axes.plot([6.2, 6.6], [y + 0.1] * 2, **options)
        y += page.add_text(line.caption, 6.75, y, PAGE_WIDTH - MARGIN - 6.75, size=12) + 0.2
    page.y = max(centre + half_height + 0.15, y)
