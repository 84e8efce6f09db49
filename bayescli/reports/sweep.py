"""The report of `sweep`: a table with bars, and a curve."""

from collections.abc import Callable, Iterator
from itertools import chain, pairwise, starmap
from math import ceil, floor, nan
from typing import Any

from bayescli.case import Variable
from bayescli.commands import sweep
from bayescli.commands.sweep import Sweep, SweepRequest, SweepRow, SweepValue
from bayescli.core import probability
from bayescli.core.probability import BigDecimal, Probability, to_decimal
from bayescli.rendering import document
from bayescli.reports.diagrams import build_percent_axis, compute_ticks, label_percent_tick
from bayescli.reports.wording import SEE_ALL_ROWS, EventNames, describe_tests

MAX_SWEEP_ROWS = 500
# Segment widths are fractions of the x-axis, and `TOLERANCE` is a fraction of the y-axis.
MIN_SEGMENT_WIDTH, MAX_SEGMENT_WIDTH, TOLERANCE = 1 / 4000, 1 / 32, 0.001
TEN = BigDecimal(10)
MIN_AXIS_HEIGHT = 1e-280  # matplotlib treats a shorter axis as empty


def build_report(request: SweepRequest, result: Sweep) -> document.Report:
    names = (request.variable, request.alias)
    keys = ["_".join(name.lower().replace("-", " ").split()) for name in names]

    def build_json_rows() -> dict[str, Any]:
        return {"rows": [dict.fromkeys(keys, row.value) | row._asdict() for row in result.rows]}

    return document.Report(
        result,
        [row.posterior for row in result.rows],
        lambda: document.Table((keys[0], *SweepRow._fields[1:]), result.rows),
        lambda: _build_sweep_blocks(request, result),
        lambda: _build_sweep_figure(request, result),
        build_extra_data=build_json_rows,
    )


def _label_variable(request: SweepRequest) -> str:
    names = {Variable.LR: "likelihood ratio", Variable.REPEAT: "repeats"}
    return names.get(request.variable, request.alias).replace("-", " ").replace("_", " ")


def _name_sweep_events(request: SweepRequest, result: Sweep) -> list[str]:
    """Return the name of the observed event and, if the tests have rates, of its opposite."""
    is_repeated = request.variable is Variable.REPEAT
    sequences = result.example_case.sequences
    if is_repeated:
        sequences = [sequence._replace(repeat=1) for sequence in sequences]
    seen = EventNames(sequences, request.names).name_results()
    other = EventNames([sequence.invert() for sequence in sequences], request.names).name_results()
    if is_repeated and len(sequences) > 1:  # only the first stage is repeated
        seen = other = "the evidence"
    if not result.example_case.has_rates:
        return [seen]
    return [seen, "the opposite results" if other == seen else other]


def _build_sweep_title(request: SweepRequest, result: Sweep) -> document.Line:
    seen = _name_sweep_events(request, result)[0]
    if request.variable is Variable.REPEAT and len(result.example_case.sequences) == 1:
        seen += ", repeated"
    hypothesis, axis = request.names.hypotheses[0], _label_variable(request).lower()
    return document.mark_headline(t"P({hypothesis} | {seen}), by {axis}")


def _build_sweep_blocks(request: SweepRequest, result: Sweep) -> Iterator[document.Block]:
    _, *other = _name_sweep_events(request, result)

    def build_cells(row: SweepRow) -> list[document.Cell]:
        posterior, opposite = (t"no answer" if value is None else value for value in row[1:3])
        bar = "" if row.posterior is None else document.mark_hint(document.draw_bar(row.posterior))
        return [row.value, posterior, bar, opposite] if other else [row.value, posterior, bar]

    prior = [] if request.variable is Variable.PRIOR else [t"Prior: {result.example_case.prior}."]
    title = _build_sweep_title(request, result)
    yield document.Paragraph([title, *prior, *describe_tests(result.tests)])
    stride = -(-len(result.rows) // MAX_SWEEP_ROWS)
    headings = [_label_variable(request).capitalize(), "Posterior", ""]
    headings += [f"If {seen} instead" for seen in other]
    rows = map(build_cells, [*result.rows[:-1:stride], result.rows[-1]])
    yield document.Table(headings, rows, optional_columns=[2])
    failed = [row for row in result.rows if row.posterior is None]
    if not (lines := _describe_crossings(request, result)):
        first = next(row.posterior for row in result.rows if row.posterior is not None)
        points = "each of these points that has an answer" if failed else "each of these points"
        relation = {1: "above", 0: "at", -1: "below"}[first.compare_to(probability.EVEN_ODDS)]
        lines = [t"The posterior is {relation} 50% at {points}."]
    if failed:
        lines.append(t"No answer at {request.alias} = {failed[0].value}: {failed[0].error}.")
    if stride > 1:
        lines.append(t"One point in {stride} is shown.{SEE_ALL_ROWS}")
    yield document.Paragraph(lines)


def _describe_crossings(request: SweepRequest, result: Sweep) -> list[document.Line]:
    verb = "first reaches or passes" if request.variable is Variable.REPEAT else "reaches"
    return [t"The posterior {verb} 50% at {request.alias} = {value}." for value in result.crossings]


def _build_sweep_figure(request: SweepRequest, result: Sweep) -> document.Figure:
    """Return a curve for each event against the variable, with a guide at 50%."""
    name = _label_variable(request).capitalize()
    rows = sorted(result.rows, key=lambda row: row.value)
    scale = _AxisScale(rows[0].value, rows[-1].value, request.is_log)
    points = set(request.points)
    rows = _refine_curve(request, rows, scale)
    markers = [index for index, row in enumerate(rows) if row.value in points]
    axis = scale.build_axis(f"{name} (log scale)" if request.is_log else name)
    positions = [scale.to_position(row.value) for row in rows]
    series: list[document.Series] = []
    curves = [row.posterior for row in rows], [row.other_result for row in rows]
    for index, event in enumerate(_name_sweep_events(request, result)):
        values = (nan if value is None else float(value) for value in curves[index])
        line = list(zip(positions, values, strict=True))
        curve = document.Series(t"After {event}", line, "dashes" if index else "line", markers)
        series.insert(0, curve)
    heights = (y for item in series for _, y in item.points)
    max_height = max((y for y in heights if y > MIN_AXIS_HEIGHT), default=1)
    if max_height >= 0.5:
        guide = [(axis.low, 0.5), (axis.high, 0.5)]
        for position in map(scale.to_position, result.crossings):
            guide += [(nan, nan), (position, 0), (position, 0.5)]
        series.insert(0, document.Series(t"50%", guide, "guide"))
    caption = document.join_cells(" ", _describe_crossings(request, result))
    chart = document.Chart(caption, axis, build_percent_axis("Posterior", high=max_height), series)
    return document.Figure(_build_sweep_title(request, result), [chart])


def _refine_curve(request: SweepRequest, rows: list[SweepRow], scale: _AxisScale) -> list[SweepRow]:
    """Return `rows`, with points between them wherever a straight segment would leave the curve."""
    tolerance = TOLERANCE * max(float(value or 0) for row in rows for value in row[1:3])

    def is_nonlinear(start: Any, middle: Any, end: Any) -> bool:
        if start is None or middle is None or end is None:
            return not (start is middle is end)
        return abs(float(middle) - (float(start) + float(end)) / 2) > tolerance

    def subdivide_segment(left: SweepRow, right: SweepRow) -> list[SweepRow]:
        """Return the points after `left`, up to and including `right`."""
        width = scale.to_position(right.value) - scale.to_position(left.value)
        relative_width = width / (scale.end - scale.start or 1)
        [value] = sweep.interpolate_points(left.value, right.value, 3, request.is_log)
        if relative_width < MIN_SEGMENT_WIDTH or not left.value < value < right.value:
            return [right]
        middle, _ = sweep.evaluate_point(request, value)
        is_curved = any(map(is_nonlinear, left[1:3], middle[1:3], right[1:3], strict=True))
        if relative_width < MAX_SEGMENT_WIDTH and not is_curved:
            return [middle, right]
        return subdivide_segment(left, middle) + subdivide_segment(middle, right)

    return [rows[0], *chain.from_iterable(starmap(subdivide_segment, pairwise(rows)))]


class _AxisScale:
    """Maps values to log10 or to multiples of `unit`, as they may exceed the range of a float."""

    def __init__(self, first: SweepValue, last: SweepValue, is_log: bool) -> None:
        self.is_log, self.value_type = is_log, type(first)
        self.low, self.high = to_decimal(first), to_decimal(last)
        self.unit = TEN ** (self.high.adjusted() if self.high else 0)
        self.start, self.end = self.to_position(first), self.to_position(last)

    def to_position(self, value: SweepValue) -> float:
        number, context = to_decimal(value), probability.DECIMAL_CONTEXT
        return float(context.log10(number) if self.is_log else number / self.unit)

    def build_axis(self, name: str) -> document.Axis:
        start, end = self.start, self.end
        low, high = start - (margin := (end - start) / 30 or 0.1), end + margin
        if not self.is_log or end - start < 0.7:
            steps = compute_ticks(float(self.low / self.unit), float(self.high / self.unit))
            candidates = [self.unit * value for value in steps]
        elif end - start < 3.5:
            decades = range(floor(start), ceil(end) + 1)
            candidates = [TEN**decade * lead for decade in decades for lead in (1, 2, 5)]
        else:
            candidates = [TEN**power for power in compute_ticks(start, end) if power == int(power)]
        values = [value for value in candidates if low <= self.to_position(value) <= high]
        if self.value_type is int:
            values = [value for value in values if value == int(value)]
        to_label: Callable[[BigDecimal], document.Cell] = to_decimal
        if issubclass(self.value_type, Probability):
            to_label, values = label_percent_tick, [value for value in values if value <= 1]
        ticks = [(self.to_position(value), to_label(value)) for value in values or [self.low]]
        return document.Axis(name, low, high, ticks)
