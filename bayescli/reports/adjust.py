"""The report of `adjust`."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice

from bayescli.commands.adjust import Adjustment, AdjustRequest, ConfoundingSummary
from bayescli.errors import format_list, quote_value
from bayescli.number_format import format_percent
from bayescli.rendering import document
from bayescli.rendering.document import Block, Line, Paragraph, Report, Table

MAX_STRATUM_ROWS = 60


def build_report(request: AdjustRequest, result: Adjustment) -> Report:
    rows = [
        (name, *outcomes, result.pooled[name], result.adjusted[name], *result.bounds[name])
        for name, outcomes in result.totals.items()
    ]
    columns = ("treatment", "successes", "cases", "pooled", "adjusted", "low", "high")
    values, table = [bounds.simplified for bounds in result.bounds.values()], Table(columns, rows)
    build_body = partial(_build_adjustment_blocks, request, result)
    return Report(result, values, lambda: table, build_body, diagnostics=request.diagnostics)


def _build_adjustment_blocks(request: AdjustRequest, result: Adjustment) -> Iterator[Block]:
    treatment, totals = request.treatment, result.totals
    confounders = format_list(request.confounders)
    yield Paragraph(list(_describe_ranking(confounders, result)))
    summaries = [
        (name, *counts, result.pooled[name], result.bounds[name].simplified)
        for name, counts in result.totals.items()
    ]
    headings: Sequence[str] = (treatment, "Successes", "Cases", "Pooled", "Adjusted")
    yield Table(headings, summaries, optional_columns=(1, 2))
    rows = (
        (", ".join(row.stratum.values()), name, *count, count.rate, row.compute_share(name, totals))
        for row in result.strata
        for name, count in row.counts.items()
    )
    headings = (", ".join(request.confounders), treatment, "Successes", "Cases", "Rate", "Case mix")
    yield Table(headings, islice(rows, MAX_STRATUM_ROWS), key_column_count=2)
    lines: list[Line] = []
    if unobserved := format_list(name for name, rate in result.adjusted.items() if rate is None):
        lines.append(t"Some strata have no cases of {unobserved}, so there are only bounds.")
    if sum(len(stratum.counts) for stratum in result.strata) > MAX_STRATUM_ROWS:
        hint = document.mark_hint(t"; --json has them all")
        lines.append(t"The first {MAX_STRATUM_ROWS} rows are shown{hint}.")
    lines += (t"{remark}" for remark in request.diagnostics.remarks)
    assumption = t"nothing but {confounders} confounds it, and the treatment does not affect that"
    yield Paragraph([*lines, document.mark_aside(t"The result is causal only if {assumption}.")])


def _describe_ranking(confounders: str, result: Adjustment) -> Iterator[Line]:
    if not (finding := result.confounding):
        ranking = t"Adjusted for {confounders}, the ranking stays as it is when pooled."
        if result.can_change_ranking:
            ranking = t"Adjusted for {confounders}, the data leave the ranking open."
        elif len(result.pooled) == 1:
            ranking = t"With only one treatment, adjusting for {confounders} changes nothing."
        yield document.mark_headline(ranking)
        return
    first, second, before, [after] = finding.change
    reversal = "Simpson's reversal" if finding.is_simpsons_paradox else "A reversal"
    prefix = f"{reversal}: pooled" if finding.change.is_reversal else "Pooled"
    pooled = t"{prefix}, {first} is {'ahead of' if before else 'level with'} {second}"
    adjusted = {1: "ahead", 0: "level", -1: "behind"}[after]
    yield document.mark_headline(t"{pooled}; adjusted for {confounders}, it is {adjusted}.")
    yield _describe_confounding(finding, result)


def _describe_confounding(finding: ConfoundingSummary, result: Adjustment) -> Line:
    (first, second, *_), _, cause, overall = finding
    first_share = cause.compute_share(first, result.totals)
    second_share = cause.compute_share(second, result.totals)
    if format_percent(second_share, 3) == format_percent(first_share, 3):
        return t"The two have a similar case mix. The adjusted rates use the mix of all cases."
    stratum, rate = quote_value(", ".join(cause.stratum.values())), cause.outcomes.rate
    mix = t"{second_share} of the cases of {second} are in {stratum}, against {first_share}"
    return t"The case mix differs: {mix} of {first}. There {rate} succeed, and overall {overall}."
