"""The two tables that several reports show: the Bayes table, and the steps of a sequence."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import compress

from bayescli.case import RESULT_NAMES
from bayescli.commands.follow import PosteriorStream, StreamUpdate
from bayescli.core.bayes import Row
from bayescli.core.probability import IMPOSSIBLE, Probability
from bayescli.number_format import format_percent
from bayescli.rendering import document
from bayescli.rendering.document import Block, Cell, Line, Paragraph, PreciseProbability, Table
from bayescli.reports.wording import describe_tests

MAX_EVENT_LENGTH = 22
MAX_STEPS_SHOWN = 24
STEPS_SHOWN_PER_END = 8
EVIDENCE_HEADING = "P(result | earlier)"
_OPTIONAL_STEP_HEADINGS = (EVIDENCE_HEADING, "Prior", "Likelihood ratio", "Test")


def build_bayes_table(
    rows: Sequence[Row], event: str, names: Iterable[str], evidence: Probability | None
) -> Table:
    """Return the Bayes table of `event`. Its total is not P(B) if one of `names` is B."""
    if evidence is None:
        cells = [(row.hypothesis, row.prior, row.posterior) for row in rows]
        return Table(("Hypothesis", "Prior", "Posterior"), cells)
    symbol = "" if any(name.casefold() == "b" for name in names) else "P(B) = "
    label = f"{symbol}P({event if len(event) <= MAX_EVENT_LENGTH else 'all that was seen'})"
    # Add digits, if few suffice, to tell the largest joint from its prior and from P(B).
    top = max(rows, key=lambda row: row.posterior.value)
    values = {top.prior, top.joint or IMPOSSIBLE, evidence}
    counts = [len({format_percent(value, digits) for value in values}) for digits in (3, 4, 5)]
    digits = 0 if counts[0] == counts[-1] else 3 + counts.index(counts[-1])
    body = [(*row[:3], PreciseProbability(row.joint or IMPOSSIBLE, digits), row[4]) for row in rows]
    total = (label, "", "", PreciseProbability(evidence, digits), "")
    headings = ("Hypothesis", "Prior", "Likelihood", "Joint", "Posterior")
    return Table(headings, body, total, optional_columns=(3, 2))


def slice_visible_steps(step_count: int) -> list[slice]:
    """Return one slice of all steps, or the first and last steps of a long sequence."""
    if step_count <= MAX_STEPS_SHOWN:
        return [slice(0, step_count)]
    return [slice(0, STEPS_SHOWN_PER_END), slice(step_count - STEPS_SHOWN_PER_END, step_count)]


def describe_omitted_steps(step_count: int, command: str) -> Line:
    omitted = t"{STEPS_SHOWN_PER_END + 1} to {step_count - STEPS_SHOWN_PER_END}"
    hint = document.mark_hint(t" {command} --json and --format csv have them all.")
    return document.mark_aside(t"Steps {omitted} are left out.{hint}")


def build_step_table[T](
    headings: Sequence[Cell], steps: Sequence[T], to_cells: Callable[[T], list[Cell]], command: str
) -> Iterator[Block]:
    """Yield the table of `steps` without empty columns, and an ellipsis for omitted steps."""
    slices = slice_visible_steps(len(steps))
    cells = (to_cells(step) for step_slice in slices for step in steps[step_slice])
    rows = [["" if cell is None else cell for cell in row] for row in cells]
    is_used = [any(cell != "" for cell in column) for column in zip(*rows, strict=True)]
    if slices[1:]:
        rows.insert(STEPS_SHOWN_PER_END, [t"…"] * len(headings))
    headings = list(compress(headings, is_used))
    optional = [headings.index(name) for name in _OPTIONAL_STEP_HEADINGS if name in headings]
    yield Table(headings, [list(compress(row, is_used)) for row in rows], optional_columns=optional)
    if slices[1:]:
        yield Paragraph([describe_omitted_steps(len(steps), command)])


def build_stream(stream: PosteriorStream) -> document.RowStream:
    true_heading, false_heading = (t"P({name})" for name in stream.names.hypotheses)
    headings = ("Step", "Result", false_heading, true_heading)
    result_labels = {name: stream.names.get_label(name) for name in RESULT_NAMES.values()}
    header = describe_tests([stream.test])
    return document.RowStream(header, StreamUpdate._fields, headings, iter(stream), result_labels)
