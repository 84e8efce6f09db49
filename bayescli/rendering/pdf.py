"""A report as A4 pages that stand alone: its heading, inputs, text, tables and diagrams."""

import io
from collections.abc import Sequence

from matplotlib.backends.backend_pdf import PdfPages

from bayescli.rendering import document, plots
from bayescli.rendering.cells import Style, format_cell, is_numeric_column, iter_segments

PAGE_TOP, PAGE_BOTTOM = 1.0, 14.3  # before the sheet is scaled to A4
DEFAULT_TITLE = "A calculation by Bayes' rule"
COLUMN_GAP, MAX_COLUMN_WIDTH, FONT_SIZE = 0.3, 4.0, 12


@plots.apply_plot_style
def render_pdf(report: document.Report, style: Style, inputs: Sequence[tuple[str, str]]) -> bytes:
    """Return the pages of `report`, with the names and values of its `inputs`."""
    writer = _PageWriter(style._replace(format="pdf", notation=report.notation))
    title = DEFAULT_TITLE if report.title is None else report.title
    writer.add_line(document.mark_bold(t"{title}"), size=19)
    writer.pages[-1].y += 0.15
    assumption = t"The result assumes that these inputs are right, and that they apply to the case."
    blocks: list[document.Block] = list(report._replace(title=None).iter_heading())
    blocks += [document.Table(("Input", "As given"), inputs), document.Paragraph([assumption])]
    blocks += report._replace(title=None, source="", story=(), diagrams=()).iter_blocks()
    if report.figure_factory and not any(isinstance(block, document.Chart) for block in blocks):
        blocks += report.figure_factory().diagrams
    for block in blocks:
        writer.add_block(block)
    output = io.BytesIO()
    with PdfPages(output, metadata={"Title": format_cell(title, style)}) as pdf:
        for number, page in enumerate(writer.pages, 1):
            footer, page.y = f"Page {number} of {len(writer.pages)}", max(page.y, PAGE_BOTTOM) + 1
            page.add_label(footer, plots.PAGE_WIDTH / 2, page.y - 0.5, "center", size=10)
            pdf.savefig(page.scale_to_a4())
    return output.getvalue()


class _PageWriter:
    """Lays out blocks, and starts a page where the next line, row or diagram would not fit."""

    def __init__(self, style: Style) -> None:
        self.style, self.pages = style, [plots.Page(style, PAGE_TOP)]

    def reserve_height(self, height: float) -> plots.Page:
        if self.pages[-1].y + height > PAGE_BOTTOM:
            self.pages.append(plots.Page(self.style, PAGE_TOP))
        return self.pages[-1]

    def add_block(self, block: document.Block) -> None:
        if isinstance(block, document.Paragraph):
            for index, line in enumerate(block.lines):
                self.add_line(line, indent=0.3 if block.is_list and index else 0)
        elif isinstance(block, document.Table):
            self.add_table(block)
        else:
            plots.plot_diagram(block, scratch := plots.Page(self.style))
            plots.plot_diagram(block, self.reserve_height(scratch.y))
        self.pages[-1].y += 0.2

    def add_line(self, line: document.Line, indent: float = 0, size: int = FONT_SIZE) -> None:
        if first := next(iter_segments(line, self.style), None):
            weight = "bold" if first.emphasis in ("answer", "bold") else "normal"
            left, font = plots.MARGIN + indent, {"size": size, "weight": weight}
            for text in self.pages[-1].wrap_cell(line, plots.TEXT_WIDTH - indent, size, weight):
                page = self.reserve_height(0.3)
                page.y += 0.03 + page.add_text(text, left, page.y, plots.PAGE_WIDTH, **font)

    def add_table(self, table: document.Table) -> None:
        body = list(table.rows)
        rows = [table.columns, *body, *filter(None, [table.total])]
        page, columns = self.reserve_height(0.3 * min(len(rows), 8)), list(zip(*rows, strict=True))
        texts = ([format_cell(cell, self.style) for cell in column] for column in columns)
        widths = [max(page.measure_width(text, FONT_SIZE) for text in column) for column in texts]
        widths = [min(width, MAX_COLUMN_WIDTH) + COLUMN_GAP for width in widths]
        scale = min(plots.TEXT_WIDTH / sum(widths), 1)
        alignments = ["right" if is_numeric_column(column[1:]) else "left" for column in columns]
        for index, row in enumerate(rows):
            page, left, height = self.reserve_height(0.5), plots.MARGIN, 0.0
            if index in (1, len(body) + 1):
                rule = [plots.MARGIN, plots.MARGIN + (sum(widths) - COLUMN_GAP) * scale]
                page.axes.plot(rule, [page.y - 0.05] * 2, color=plots.BLACK, linewidth=0.6)
            for cell, width, align in zip(row, widths, alignments, strict=True):
                x = left + (width - COLUMN_GAP) * scale * (align == "right")
                max_width, size = (width - COLUMN_GAP / 2) * scale, FONT_SIZE * scale
                height = max(height, page.add_text(cell, x, page.y, max_width, size=size, ha=align))
                left += width * scale
            page.y += height + 0.08
