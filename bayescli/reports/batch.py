"""The report of `batch` for the Python API. The CLI streams the rows instead."""

from collections.abc import Iterator

from bayescli.commands.batch import Batch, BatchRequest
from bayescli.core.probability import BigDecimal, Probability
from bayescli.rendering.document import Block, Paragraph, Report, Table
from bayescli.results import Diagnostics

MAX_BATCH_ROWS_SHOWN = 10


def build_report(request: BatchRequest, result: Batch) -> Report:
    def build_table() -> Table:
        shown = result.posterior[:MAX_BATCH_ROWS_SHOWN]
        posteriors = (Probability(BigDecimal(x)) if isinstance(x, float) else x for x in shown)
        return Table(("Row", "Posterior"), enumerate(posteriors, 1))

    def build_blocks() -> Iterator[Block]:
        yield Paragraph([t"Rows scored: {len(result.posterior)}."])
        if result.posterior:
            yield build_table()

    columns = (result.posterior, result.error)
    return Report(
        result,
        [],
        build_table,
        build_blocks,
        diagnostics=Diagnostics(notes=request.data.notes),
        build_extra_data=lambda: dict(zip(request.added_columns.headings, columns, strict=False)),
    )
