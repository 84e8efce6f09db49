"""The report of `table`."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from operator import itemgetter
from typing import Any

from bayescli.commands.table import Combination, PairedStudy, Studies, Study, TableRequest
from bayescli.core.independence import FISHER, MIN_EXPECTED_COUNT
from bayescli.core.intervals import Estimate
from bayescli.core.sequences import NEGATIVE, POSITIVE
from bayescli.errors import format_list
from bayescli.rendering import document
from bayescli.rendering.document import Block, Cell, Line, Paragraph, Population, Report, Table
from bayescli.reports import diagrams, plain, wording

MEASURE_COLUMNS = ("measure", "value", "low", "high", "method")

# Each measure's key, name and synonyms. Those that diagnostic studies report come first.
MEASURES = {
    "hit_rate": ("Sensitivity", "hit rate, recall"),
    "specificity": ("Specificity", "true negative rate"),
    "prior": ("Prevalence", "prior, base rate"),
    "ppv": ("PPV", "precision"),
    "npv": ("NPV", ""),
    "lr_positive": ("LR+", ""),
    "lr_negative": ("LR-", ""),
    "odds_ratio": ("Diagnostic OR", "odds ratio"),
    "accuracy": ("Accuracy", "share correct"),
    "miss_rate": ("Miss rate", "type II error rate"),
    "false_alarm": ("False alarm", "type I error rate"),
}
CSV_MEASURES = [name for name in Study.get_json_keys() if name in MEASURES]


def build_report(request: TableRequest, result: Study | Studies | PairedStudy) -> Report:
    if isinstance(result, PairedStudy):
        return _build_paired_report(request, result)
    if isinstance(result, Study) and not result.groups:
        return _build_study_report(request, result)
    groups = result.groups or ()
    rows = [(group.group, key, *getattr(group, key)) for group in groups for key in CSV_MEASURES]
    build_table = partial(Table, ("group", *MEASURE_COLUMNS), rows)
    values = [group.ppv.value for group in groups]
    build_body = partial(_build_group_blocks, request, result)
    if isinstance(result, Studies):
        return Report(result, values, build_table, build_body, diagnostics=request.diagnostics)
    overall = _build_study_report(request, result)._replace(values=values, build_plain=None)
    return overall._replace(build_table=build_table, build_body=build_body)


def _build_study_report(request: TableRequest, result: Study) -> Report:
    prior, frequencies = result.prior.value, result.diagram_frequencies
    events = wording.EventNames((), request.names)
    population = frequencies and diagrams.build_population(frequencies, events)
    positive, negative = request.names.results.values()
    outcomes = (
        (positive, result.lr_positive.value, result.ppv.value),
        (negative, result.lr_negative.value, result.posterior_after_negative.value),
    )
    lines = [
        document.NomogramLine(name, prior, ratio, posterior, name == positive)
        for name, ratio, posterior in outcomes
        if prior is not None and ratio is not None and posterior is not None
    ]
    level = (positive, negative, (result.hit_rate.value, result.false_alarm.value))
    available = diagrams.build_test_diagrams(population, prior, [level], lines)
    drawn, plotted = diagrams.select_diagrams(request.diagrams, available)
    rows = [(key, *getattr(result, key)) for key in CSV_MEASURES]
    return Report(
        result,
        [result.ppv.value],
        lambda: Table(MEASURE_COLUMNS, rows),
        lambda: _build_study_blocks(request, result),
        lambda: document.Figure(_build_headline(request, result.ppv), plotted),
        diagnostics=request.diagnostics,
        diagrams=drawn,
        build_footer=lambda: _describe_study_decision(request, result),
        build_plain=lambda: _describe_plainly(request, result, population),
    )


def _describe_plainly(request: TableRequest, study: Study, groups: Population | None) -> list[Line]:
    lines = list(plain.describe_groups(groups, request.names)) if groups else []
    hypothesis = request.names.hypotheses[0]
    for sign, posterior in (POSITIVE, study.ppv), (NEGATIVE, study.posterior_after_negative):
        lead = t"With {wording.name_single_result(request.names, sign)}"
        if posterior.value is None:
            lines.append(t"{lead}, these counts do not tell the chance.")
        else:
            lines += plain.state_conclusion(lead, hypothesis, posterior.value, posterior.interval)
    caveat = t"This holds only where the chance before the test is the same as in the study."
    remarks = (t"{remark}" for remark in request.diagnostics.remarks)
    return [*lines, *[caveat] * (request.prior is None), *remarks]


def _format_interval_name(request: TableRequest) -> Line:
    return t"{request.interval_spec.confidence:level} confidence interval"


def _build_headline(request: TableRequest, posterior: Estimate[Any], given: Cell = None) -> Line:
    """Return the posterior after the results `given`, or after a positive."""
    hypothesis, given = request.names.hypotheses[0], given or request.names.results[POSITIVE]
    value, limits = document.align_estimate(posterior.value, posterior.interval)
    answer = document.mark_headline(t"P({hypothesis} | {given}) = {value}")
    answer = t"{answer} ({request.test})" if request.test else answer
    answer = t"In all: {answer}" if request.by else answer
    interval = t"   {_format_interval_name(request)}: {limits}" if posterior.interval else t""
    return t"{answer}{interval}"


def _build_count_table(request: TableRequest, name: str, study: Study) -> Table:
    tp, fp, fn, tn = (count or 0 for count in study.counts)  # only a sheet of studies has gaps
    positive, negative = request.names.results.values()
    rows = [(positive, tp, fp, tp + fp), (negative, fn, tn, fn + tn)]
    total = ("Total", tp + fn, fp + tn, study.counts.total)
    return Table((name, *request.names.hypotheses, "Total"), rows, total)


def _build_study_blocks(request: TableRequest, result: Study) -> Iterator[Block]:
    yield Paragraph(list(_summarize_study(request, result)))
    yield _build_count_table(request, "Result", result)
    headings = ("Measure", "k/n", "Estimate", t"{result.confidence:level} CI", "Also called")
    yield Table(headings, _build_measure_rows(request, result), optional_columns=(4, 1))
    yield Paragraph(_list_study_remarks(request, result))


def _list_study_remarks(request: TableRequest, result: Study) -> list[Line]:
    positive, negative = request.names.results.values()
    prior, ppv, missed = result.prior.value, result.ppv.value, result.posterior_after_negative.value
    odds = t"{prior:odds} before, {ppv:odds} after {positive}, {missed:odds} after {negative}"
    lines: list[Line] = [t"Odds of {request.names.hypotheses[0]}: {odds}."]
    chi_square, p_value, min_expected, method = result.independence
    test = t"Chi-square test of independence (Pearson, uncorrected): {chi_square},"
    if method == FISHER:
        reason = t"an expected count ({min_expected}) is under {MIN_EXPECTED_COUNT}"
        test = t"Fisher's exact test of independence, as {reason}:"
    undefined = t"The test of independence is undefined: a margin is empty."
    lines.append(t"{test} p = {p_value}." if method else undefined)
    measures: defaultdict[str, list[str]] = defaultdict(list)
    for key, (name, _) in MEASURES.items():
        measures[getattr(result, key).method].append(name)
    if (proportion_method := request.interval_spec.proportion.label) in measures:
        measures[proportion_method] = ["proportions"]
    clauses = [f"{method} for {format_list(names)}" for method, names in measures.items() if method]
    lines.append(document.mark_aside(t"Confidence intervals (CI): {'; '.join(clauses)}."))
    if 0 in result.counts and result.odds_ratio.interval:
        lines.append(t"Gart's interval adds 0.5 to each count, so it omits an OR of 0 or infinity.")
    if result.counts.to_test():
        counts = (result.counts.binomial_counts[key] for key in ("hit_rate", "false_alarm"))
        rates = " ".join(f'"{successes} of {trials}"' for successes, trials in counts)
        lines.append(document.mark_hint(t"For a retest: bayescli PRIOR {rates} ..."))
    return lines


def _build_measure_rows(request: TableRequest, result: Study) -> Iterator[Sequence[Cell]]:
    proportions = result.counts.binomial_counts
    if request.prior is not None:
        del proportions["prior"], proportions["ppv"], proportions["npv"], proportions["accuracy"]
    for key, (name, synonyms) in MEASURES.items():
        estimate = getattr(result, key)
        fraction = document.join_cells("/", proportions[key]) if key in proportions else ""
        value, limits = document.align_estimate(estimate.value, estimate.interval)
        interval = limits if estimate.interval else "" if estimate.value is None else "as given"
        yield name, fraction, value, interval, synonyms


def _summarize_study(request: TableRequest, result: Study) -> Iterator[Line]:
    yield _build_headline(request, result.ppv)
    ppv = result.ppv
    if ppv.value is None and result.lr_positive.value is not None:
        yield t"It is undefined: at your prior, these counts make a positive impossible."
    elif ppv.value is None:
        yield t"These counts leave it undefined: a row or a column of the table is empty."
    yield from wording.warn_if_zero_count(ppv.value, ppv.interval)
    if result.is_worse_than_chance:
        yield document.mark_bold(t"The test is worse than chance. Is a column coded the other way?")
    yield _describe_prior(request, result)
    if frequencies := result.frequencies:
        events = wording.EventNames((), request.names)
        yield diagrams.describe_population(diagrams.build_population(frequencies, events))
    yield from (t"{remark}" for remark in request.diagnostics.remarks)


def _describe_prior(request: TableRequest, study: Study) -> Line:
    if request.prior is not None:
        return t"The predictive values and the accuracy are those at your prior of {request.prior}."
    prevalence = t"the study's own prevalence, {study.prior.value}"
    hint = document.mark_hint(t" For yours, add --prior.")
    return t"The predictive values hold only at {prevalence}.{hint}"


def _describe_study_decision(request: TableRequest, result: Study) -> Iterator[Paragraph]:
    if not (decision := result.decision):
        return
    assert request.costs
    lines: list[Line] = [t"The threshold for acting is {decision.threshold}."]
    lines += wording.describe_pretest_decision(decision, request.costs, request.names, "The test")
    posteriors = (result.ppv, result.posterior_after_negative)
    for name, posterior in zip(request.names.results.values(), posteriors, strict=True):
        label = t"the {_format_interval_name(request)} after {name}"
        lines += wording.warn_if_inconclusive(label, posterior.interval, decision.threshold)
    yield Paragraph(lines)


def _build_group_blocks(request: TableRequest, result: Study | Studies) -> Iterator[Block]:
    groups, has_priors = result.groups or (), any(row.prior is not None for row in request.groups)
    headings = ["Prior"] * has_priors + ["Sensitivity", "Specificity", "PPV"]
    headings += ["Before testing"] if request.costs else []

    def build_row(name: Cell, study: Study) -> list[Cell]:
        estimates = map(_format_estimate, (study.hit_rate, study.specificity, study.ppv))
        cells = [name, study.counts.total, *[study.prior.value] * has_priors, *estimates]
        if request.costs:
            advice = study.decision and wording.PRETEST_ADVICE[study.decision.before_testing][1]
            cells.append(advice or t"undefined")
        return cells

    prior = t"the prior in its row" if has_priors else t"its own prevalence"
    prior = prior if request.prior is None else t"your prior of {request.prior}"
    lines = [*_describe_estimates(request, groups), t"Each PPV is at {prior}."]
    if isinstance(result, Study):
        yield Paragraph(list(_summarize_study(request, result)))
    else:
        lines += [t"{remark}" for remark in request.diagnostics.remarks]
        lines.append(document.mark_aside(t"Studies are not pooled, as their cut-offs may differ."))
    rows = [build_row(group.group, group) for group in groups]
    total = build_row(t"All", result) if isinstance(result, Study) else ()
    yield Table((request.by or "Study", "Cases", *headings), rows, total)
    yield Paragraph(lines)


def _describe_estimates(request: TableRequest, studies: Sequence[Study]) -> Iterator[Line]:
    """Yield the legend of a table of `studies`, which are those of `request.groups`."""
    yield t"Brackets hold {_format_interval_name(request)}s."
    pairs = zip(request.groups, studies, strict=True)
    if inverted := format_list(group.name for group, study in pairs if study.is_worse_than_chance):
        yield t"Worse than chance, so perhaps coded the other way: {inverted}."


def _format_estimate(estimate: Estimate[Any]) -> Line:
    value, limits = document.align_estimate(estimate.value, estimate.interval)
    return t"{value} ({limits})" if estimate.interval else t"{value}"


def _build_paired_report(request: TableRequest, result: PairedStudy) -> Report:
    columns = (*Combination._fields[:4], "lr_low", "lr_high", *Combination._fields[4:])
    rows = [(*row[:3], *row.likelihood_ratio[:3], *row[4:]) for row in result.combinations]
    values, table = [row.posterior for row in result.combinations], Table(columns, rows)
    build_body = partial(_build_paired_blocks, request, result)
    return Report(result, values, lambda: table, build_body, diagnostics=request.diagnostics)


def _build_paired_blocks(request: TableRequest, result: PairedStudy) -> Iterator[Block]:
    tests, names = result.tests, [test.test for test in result.tests]
    rows, errors = [], []
    for signs, true, false, ratio, posterior, low, high, predicted in result.combinations:
        labels = [request.names.results[sign] for sign in signs]
        given = t"{names[0]} {labels[0]}, {names[1]} {labels[1]}"
        observed = Estimate(posterior, low, high)
        estimates = _format_estimate(ratio), _format_estimate(observed)
        rows.append((*labels, true, false, *estimates, predicted))
        if signs == POSITIVE * 2:
            lines = [_build_headline(request, observed, given)]
        if posterior is not None and predicted is not None:
            effect = t"errs most after {given}: it gives {predicted}, where {posterior} is observed"
            errors.append((abs(posterior - predicted), effect))
    if errors:
        error, effect = max(errors, key=itemgetter(0))
        method = t"Multiplying the likelihood ratios (LR), which assumes conditional independence,"
        lines.append(t"{method} {effect if error else t'gives the observed posteriors'}.")
    yield Paragraph([*lines, *(t"{remark}" for remark in request.diagnostics.remarks)])
    headings = (*names, *request.names.hypotheses, "LR", "Posterior", "If independent")
    yield Table(headings, rows, key_column_count=2)
    yield from (_build_count_table(request, test.test, test) for test in tests)
    measures = [
        (name, *(_format_estimate(getattr(test, key)) for test in tests))
        for key, (name, _) in MEASURES.items()
    ]
    yield Table(("Measure", *names), measures)
    legend = _describe_estimates(request, tests)
    yield Paragraph([*legend, _describe_prior(request, tests[0])])
