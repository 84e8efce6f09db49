"""The report of `roc`."""

import re
from collections.abc import Iterator, Mapping
from functools import cache, partial
from itertools import pairwise

from bayescli.commands.roc import CutOff, Roc, RocRequest, build_cut_offs, compute_metrics
from bayescli.core.probability import HALF, ONE
from bayescli.errors import format_list
from bayescli.number_format import format_fraction
from bayescli.rendering import document
from bayescli.rendering.document import Chart, Figure, Line, Paragraph, Series, Table
from bayescli.reports.diagrams import build_percent_axis, select_diagrams

MAX_ROWS_WITHOUT_BULK_CSV = 10_000
MAX_TIES_NAMED = 3
_REQUIREMENTS = {
    "hit-rate": "the fewest false alarms at a hit rate of at least",
    "specificity": "the most hits at a specificity of at least",
    "ppv": "the most hits at a PPV of at least",
    "alerts": "the most hits with an alert count of at most",
}


def build_report(request: RocRequest, result: Roc) -> document.Report:
    best = t"{_get_label(request)}: {_format_threshold_rule(request, result.best)}"
    get_charts = cache(lambda: build_roc_charts(request, result, best))
    drawn = select_diagrams(request.diagrams, get_charts())[0] if request.diagrams.names else ()
    long_csv = None
    if request.stream_csv and request.ranking.end.threshold_index > MAX_ROWS_WITHOUT_BULK_CSV:
        long_csv = partial(request.stream_csv, partial(compute_metrics, request, convert=float))
    diagnostics = request.diagnostics.add_remarks(*_list_warnings(request, result))
    return document.Report(
        result,
        [result.best.cut_off],
        lambda: _tabulate_all_thresholds(request),
        lambda: _build_roc_blocks(request, result),
        lambda: _build_roc_figure(request, result, get_charts()),
        diagnostics=diagnostics,
        diagrams=drawn,
        stream_csv=long_csv,
    )


def _build_roc_figure(request: RocRequest, result: Roc, charts: Mapping[str, Chart]) -> Figure:
    """Return the figure, titled with the summary measure of each plotted curve."""
    _, plotted = select_diagrams(request.diagrams, charts)
    summaries = {"roc": _describe_auc(result), "precision": _describe_average_precision(result)}
    shown = [summaries[name] for name, chart in charts.items() if chart in plotted]
    return Figure(document.join_cells(". ", shown), plotted)


def _tabulate_all_thresholds(request: RocRequest) -> Table:
    ranking = request.ranking
    columns = ["cut_off", *compute_metrics(request, ONE, ONE)]
    rows = build_cut_offs(request, ranking.get_points(range(1, ranking.end.threshold_index + 1)))
    return Table(columns, ([getattr(row, key) for key in columns] for row in rows))


def _format_threshold_rule(request: RocRequest, row: CutOff) -> Line:
    if not row.tp + row.fp:
        return t"flag nobody"
    if not row.fn + row.tn:
        return t"flag everybody"
    if isinstance(row.cut_off, str) and row.cut_off.startswith(("<", ">")):
        return t"{request.score} {row.cut_off}"
    return t"{request.score} {'≤' if request.formatter.sign > 0 else '≥'} {row.cut_off}"


def _describe_average_precision(result: Roc) -> Line:
    return t"Average precision: {result.average_precision:decimal}"


def _describe_auc(result: Roc) -> Line:
    auc, bounds = document.align_estimate(result.auc.value, result.auc.interval)
    uncertainty = t"{result.confidence:level} confidence interval {bounds:decimal}"
    if not result.auc.interval:
        uncertainty = t"too few cases for an interval"
    return t"ROC AUC: {auc:decimal} ({uncertainty})"


def _get_label(request: RocRequest) -> str:
    return "given" if request.requirement and request.requirement.key == "cut-off" else "best"


def _list_warnings(request: RocRequest, result: Roc) -> Iterator[str]:
    if result.auc.value is not None and result.auc.value < HALF:
        scores, fix = ("high", "leave out") if request.formatter.sign > 0 else ("low", "add")
        yield f"The AUC is under a half. If {scores} scores point to the condition, {fix} --lower."
    if result.ties:
        others = [str(row.cut_off) for row in result.ties[:MAX_TIES_NAMED]]
        others += [f"{rest:,} more"] if (rest := result.tie_count - len(others)) else []
        merit = "has the most hits" if result.best.tp > result.ties[0].tp else "flags the fewest"
        yield f"The best cut-off ties with {format_list(others)}. Of these, it {merit}."


def _abbreviate_score(score: document.Cell) -> document.Cell:
    """Return `score` with at most 9 significant decimals, so that a table does not fold it."""
    text, count = re.subn(r"(\.0{0,6}[0-9]{7})[0-9]{3,}", r"\1…", str(score))
    return text if count else score


def _build_roc_blocks(request: RocRequest, result: Roc) -> Iterator[document.Block]:
    yield Paragraph(list(_summarize_roc(request, result)))
    yield _tabulate_candidates(request, result)
    rows = []
    for name, true, false, ratio, posterior in result.levels:
        estimate = document.align_estimate(ratio.value, ratio.interval)
        rows.append((_abbreviate_score(name), true, false, *estimate, posterior))
    if rows:
        interval = t"{result.confidence:level} confidence interval"
        headings = ("Level", "With", "Without", "Likelihood ratio", interval, "Posterior")
        yield Table(headings, rows, optional_columns=(2, 1))
    yield Paragraph(list(_list_roc_remarks(request, result)))


def _summarize_roc(request: RocRequest, result: Roc) -> Iterator[Line]:
    criterion = "the cheapest" if request.costs else "by Youden's index, as no costs are given"
    if requirement := request.requirement:
        text = _REQUIREMENTS.get(requirement.key)
        criterion = f"{text} {requirement.raw.get_text()}" if text else "as requested"
    rule = _format_threshold_rule(request, result.best)
    best = document.mark_headline(t"{_get_label(request).title()} cut-off: {rule}")
    yield t"{best}   {criterion}"
    if interval := result.best.ppv_interval:
        ppv, bounds = document.align_estimate(result.best.ppv, interval.bounds)
        yield t"Its PPV: {ppv} ({result.confidence:level} confidence interval {bounds})"
    yield t"{_describe_auc(result)}. {_describe_average_precision(result)}"
    _, positives, negatives = request.ranking.end
    prior = t"your prior of {result.prior}"
    if request.prior is None:
        hint = document.mark_hint(t"; for yours, add --prior")
        prior = t"the study's own base rate, {result.prior}{hint}"
    yield t"{positives} cases with the condition and {negatives} without, at {prior}."
    if result.auc.interval and result.auc.interval.is_point:
        reason = t"only because these cases show no spread"
        yield t"The interval has no width {reason}. That is no proof."
    remarks = [*_list_warnings(request, result), *request.diagnostics.remarks]
    yield from (t"{remark}" for remark in remarks)


def _tabulate_candidates(request: RocRequest, result: Roc) -> Table:
    marker, optional_keys = _get_label(request), ("cost", "alerts", "misses")
    extra_keys = [key for key in optional_keys if getattr(result.best, key) is not None]

    def build_cells(row: CutOff) -> list[document.Cell]:
        name = _abbreviate_score(row.cut_off) if row.tp + row.fp else "none"
        rates = (row.hit_rate, row.false_alarm.negation, row.ppv, row.npv)
        label = t"{name} ({marker})" if row.cut_off == result.best.cut_off else t"{name}"
        return [label, *rates, *(getattr(row, key) for key in extra_keys)]

    headings = ("Cut-off", "Hit rate", "Specificity", "PPV", "NPV", *map(str.title, extra_keys))
    return Table(headings, map(build_cells, result.alternatives))


def _list_roc_remarks(request: RocRequest, result: Roc) -> Iterator[Line]:
    if _get_label(request) == "best":
        caveat = t"A best cut-off flatters the data it came from: expect less of new cases."
        yield document.mark_aside(caveat)
    if request.population:
        noun = request.names.crowd or "people"
        yield document.mark_aside(t"Alerts and misses are among {request.population} {noun}.")
    if any(level.posterior is not None and level.posterior.is_certain for level in result.levels):
        yield t"A count of 0 is no proof: go by the interval of that level's ratio."
    levels = result.levels[:: -request.formatter.sign]
    if usable := [level for level in levels if level.true and level.false]:
        name, ratio = usable[-1].level, format_fraction(usable[-1].likelihood_ratio.value)
        yield document.mark_hint(t'To use the level "{name}": bayescli PRIOR --lr {ratio}')
    elif not result.levels:
        hint = t"--cuts A,B gives each band its own likelihood ratio, which uses more of a score."
        yield document.mark_hint(hint)


ROC_SAMPLES = 1000


def build_roc_charts(request: RocRequest, result: Roc, best_label: Line) -> dict[str, Chart]:
    counts = _sample_roc_counts(request, result)
    rows = [compute_metrics(request, tp, fp, convert=float) for tp, fp in counts]
    best = compute_metrics(request, *result.best_point[1:], convert=float)
    curve_label = t"{request.score}"

    def build_series(x: str, y: str, guide: Series) -> list[Series]:
        line, point = (
            [(row[x], row[y]) for row in subset if row[y] is not None] for subset in (rows, [best])
        )
        candidates = (guide, Series(curve_label, line, "line"), Series(best_label, point, "point"))
        return [series for series in candidates if series.points]

    prior = float(result.prior)
    return {
        "roc": Chart(
            t"Hit rate against false-alarm rate (ROC), with AUC {result.auc.value:decimal}",
            build_percent_axis("False-alarm rate (1 − specificity)"),
            build_percent_axis("Hit rate (sensitivity)"),
            build_series("false_alarm", "hit_rate", Series(t"chance", [(0, 0), (1, 1)], "guide")),
            is_square=True,
        ),
        "precision": Chart(
            t"Precision against recall, at a prior of {result.prior}",
            build_percent_axis("Recall (hit rate)"),
            build_percent_axis("Precision (PPV)", high=max(row["ppv"] or 0 for row in rows)),
            build_series("hit_rate", "ppv", Series(t"chance", [(0, prior), (1, prior)], "guide")),
            is_square=True,
        ),
    }


def _sample_roc_counts(request: RocRequest, result: Roc) -> Iterator[tuple[float, float]]:
    """Yield (TP, FP) along the curve, densely near the origin, where precision changes most."""
    last_index = request.ranking.end.threshold_index
    linear = {last_index * index // ROC_SAMPLES for index in range(ROC_SAMPLES + 1)}
    geometric = {round(last_index ** (index / ROC_SAMPLES)) for index in range(ROC_SAMPLES)}
    indexes = sorted(linear | geometric | {result.best_point.threshold_index})
    yield 0, 0
    for (_, tp, fp), (_, next_tp, next_fp) in pairwise(request.ranking.get_points(indexes)):
        # Across tied scores the ROC curve is linear but precision is not, so interpolate counts.
        step_count = 1 + 100 * (next_tp - tp) // request.ranking.end.tp
        for weight in (step / step_count for step in range(1, step_count + 1)):
            yield tp + (next_tp - tp) * weight, fp + (next_fp - fp) * weight
