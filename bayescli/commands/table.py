"""The `table` command: the measures of a two-by-two table, each with its interval."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from operator import eq, itemgetter
from typing import NamedTuple

from bayescli import results
from bayescli.case import Names, to_bounds
from bayescli.core import intervals, sequences
from bayescli.core.decision import Costs, Decision
from bayescli.core.frequencies import Frequencies
from bayescli.core.independence import IndependenceTest, compute_independence_test
from bayescli.core.probability import EVEN_ODDS, BinomialCount, Number, Probability
from bayescli.core.sequences import NEGATIVE, POSITIVE, BinaryTest, ObservationSequence, RateCounts
from bayescli.errors import BayesError
from bayescli.options import common
from bayescli.options.case import parse_names, parse_rule, parse_variable
from bayescli.options.specs import COST_KEYS, COUNT_KEYS, FILE_KEYS
from bayescli.options.values import Inputs
from bayescli.parsing.numbers import parse_count
from bayescli.results import Diagnostics, Exclusions, Result, detail_field, optional_field
lazy from bayescli.tabular.studies import OutcomeCounts, count_outcomes, read_studies


class ConfusionMatrix(NamedTuple):
    """True and false positives, and false and true negatives. None is a gap in a sheet."""

    tp: int | None
    fp: int | None
    fn: int | None
    tn: int | None

    @property
    def binomial_counts(self) -> dict[str, BinomialCount]:
        """The successes and trials of each proportion by its JSON key, or 0 of 0 for a gap."""
        tp, fp, fn, tn = self
        return {
            "hit_rate": _to_binomial([tp], [fn]),
            "miss_rate": _to_binomial([fn], [tp]),
            "false_alarm": _to_binomial([fp], [tn]),
            "specificity": _to_binomial([tn], [fp]),
            "accuracy": _to_binomial([tp, tn], [fp, fn]),
            "prior": _to_binomial([tp, fn], [fp, tn]),
            "ppv": _to_binomial([tp], [fp]),
            "npv": _to_binomial([tn], [fn]),
        }

    @property
    def total(self) -> int | None:
        return None if None in self else sum(filter(None, self))

    def to_test(self) -> BinaryTest | None:
        """Return the test that the counts estimate, or None if either rate is undefined."""
        hits, false_alarms = itemgetter("hit_rate", "false_alarm")(self.binomial_counts)
        if not (hits.trials and false_alarms.trials):
            return None
        samples = RateCounts(hits, false_alarms, False, "")
        return BinaryTest(hits.proportion, false_alarms.proportion, rate_counts=samples)


def _to_binomial(successes: list[int | None], failures: list[int | None]) -> BinomialCount:
    if None in (trials := successes + failures):
        return BinomialCount(0, 0)
    return BinomialCount(sum(filter(None, successes)), sum(filter(None, trials)))


class GroupCounts(NamedTuple):
    """A subgroup, a study or one of two tests, with its own prior if the file gives one."""

    name: str
    counts: ConfusionMatrix
    prior: Probability | None = None


class TableRequest(NamedTuple):
    """A study's `counts`, and the `prior` that overrides its prevalence, if any."""

    counts: ConfusionMatrix | None  # None for several studies, and for two tests
    prior: Probability | None
    interval_spec: intervals.IntervalSpec
    names: Names
    diagrams: results.DiagramOptions
    population: int | None
    diagnostics: Diagnostics = Diagnostics()
    costs: Costs | None = None
    prior_count: BinomialCount | None = None
    test: str = ""
    by: str = ""
    groups: Sequence[GroupCounts] = ()
    combinations: Mapping[str, ConfusionMatrix] = frozendict()  # each pair of results as a test


class Odds(NamedTuple):
    """The odds of the hypothesis, before the test and after each result."""

    before: Number | None
    after_positive: Number | None
    after_negative: Number | None


class Study(Result):
    """A test's accuracy measures, estimated from `counts`."""

    counts: ConfusionMatrix
    prior: intervals.Estimate[Probability]
    hit_rate: intervals.Estimate[Probability]
    miss_rate: intervals.Estimate[Probability]
    specificity: intervals.Estimate[Probability]
    false_alarm: intervals.Estimate[Probability]
    ppv: intervals.Estimate[Probability]
    npv: intervals.Estimate[Probability]
    accuracy: intervals.Estimate[Probability]
    lr_positive: intervals.Estimate[Number]
    lr_negative: intervals.Estimate[Number]
    odds_ratio: intervals.Estimate[Number]
    odds: Odds
    confidence: Probability
    independence: IndependenceTest
    skipped: int = 0
    exclusions: Exclusions = optional_field()
    decision: Decision | None = optional_field()
    frequencies: Frequencies | None = optional_field()  # if a population is given
    groups: Sequence[Subgroup] | None = optional_field()
    diagram_frequencies: Frequencies | None = detail_field()  # set even if no population is given

    @property
    def posterior_after_negative(self) -> intervals.Estimate[Probability]:
        return intervals.complement_estimate(self.npv)

    @property
    def is_worse_than_chance(self) -> bool:
        """Whether the test does worse than chance by more than sampling error."""
        return self.lr_positive.high is not None and self.lr_positive.high < 1


class Subgroup(Study):
    """One group of the rows, or one of several studies."""

    group: str


class Studies(Result):
    """Several studies, which are not pooled."""

    groups: Sequence[Subgroup]
    skipped: int
    exclusions: Exclusions


class PairedTest(Study):
    """One of two tests on the same cases."""

    test: str


class Combination(NamedTuple):
    """A pair of `results`, and its counts of cases with (`true`) and without the condition."""

    results: str
    true: int | None
    false: int | None
    likelihood_ratio: intervals.Estimate[Number]
    posterior: Probability | None
    low: Probability | None  # the confidence limits of `posterior`
    high: Probability | None
    posterior_if_independent: Probability | None


class PairedStudy(Result):
    """Two tests on the same cases."""

    tests: Sequence[PairedTest]
    combinations: Sequence[Combination]
    skipped: int
    exclusions: Exclusions


def compute_result(request: TableRequest) -> Study | Studies | PairedStudy:
    if request.combinations:
        return _build_paired_study(request)
    groups = [_build_subgroup(request, group) for group in request.groups]
    if request.counts is None:
        return Studies(groups=groups, **request.diagnostics.to_fields())
    study = _add_decision(request, _build_study(request, request.counts))
    return replace(study, groups=groups or None, **request.diagnostics.to_fields())


def _build_paired_study(request: TableRequest) -> PairedStudy:
    studies = ((group.name, _build_study(request, group.counts)) for group in request.groups)
    tests = [PairedTest(test=name, **vars(study)) for name, study in studies]
    models = [model for test in tests if (model := test.counts.to_test())]
    combinations = []
    for signs, counts in request.combinations.items():
        study, if_independent = _build_study(request, counts), None
        if models and study.prior.value is not None:
            observations = list(map(ObservationSequence, models, signs, strict=True))
            if_independent = sequences.compute_posterior(study.prior.value, observations)
        observed = study.lr_positive, *study.ppv[:3]
        combinations.append(Combination(signs, counts.tp, counts.fp, *observed, if_independent))
    return PairedStudy(tests=tests, combinations=combinations, **request.diagnostics.to_fields())


def _build_subgroup(request: TableRequest, group: GroupCounts) -> Subgroup:
    request = request if group.prior is None else request._replace(prior=group.prior)
    study = _build_study(request, group.counts)
    with suppress(BayesError):  # a group that is too small for a decision must not fail the rest
        study = _add_decision(request, study)
    return Subgroup(group=group.name, **vars(study))


def _build_study(request: TableRequest, counts: ConfusionMatrix) -> Study:
    spec, binomials = request.interval_spec, counts.binomial_counts
    estimate = partial(intervals.estimate_proportion, spec=spec)
    hit_rate, false_alarm = estimate(binomials["hit_rate"]), estimate(binomials["false_alarm"])
    lr_positive = intervals.estimate_ratio(binomials["hit_rate"], binomials["false_alarm"], spec)
    lr_negative = intervals.estimate_ratio(binomials["miss_rate"], binomials["specificity"], spec)
    if request.prior_count:
        prior = estimate(request.prior_count)
        ppv = _estimate_sampled_posterior(request.prior_count, counts, POSITIVE, spec)
        after_negative = _estimate_sampled_posterior(request.prior_count, counts, NEGATIVE, spec)
    elif request.prior is not None:
        prior = intervals.Estimate(request.prior)
        ppv = intervals.estimate_posterior(request.prior, lr_positive)
        after_negative = intervals.estimate_posterior(request.prior, lr_negative)
    else:
        prior, ppv = estimate(binomials["prior"]), estimate(binomials["ppv"])
        after_negative = intervals.complement_estimate(estimate(binomials["npv"]))
    specificity = intervals.complement_estimate(false_alarm)
    accuracy = estimate(binomials["accuracy"])
    if request.prior is not None:
        accuracy = intervals.estimate_accuracy(prior, hit_rate, specificity)
    frequencies = _compute_frequencies(request, counts, prior.value)
    probabilities = (prior.value, ppv.value, after_negative.value)
    cells = [0] * 4 if None in counts else [count or 0 for count in counts]  # a gap empties it
    return Study(
        counts=counts,
        prior=prior,
        hit_rate=hit_rate,
        miss_rate=intervals.complement_estimate(hit_rate),
        specificity=specificity,
        false_alarm=false_alarm,
        ppv=ppv,
        npv=intervals.complement_estimate(after_negative),
        accuracy=accuracy,
        lr_positive=lr_positive,
        lr_negative=lr_negative,
        odds_ratio=intervals.estimate_odds_ratio(cells, spec),
        odds=Odds(*(None if value is None else value.odds for value in probabilities)),
        confidence=spec.confidence,
        independence=compute_independence_test(*cells),
        frequencies=frequencies if request.population else None,
        diagram_frequencies=frequencies,
    )


def _estimate_sampled_posterior(
    prior: BinomialCount, counts: ConfusionMatrix, sign: str, spec: intervals.IntervalSpec
) -> intervals.Estimate[Probability]:
    """Return the posterior after the result `sign`, as the `posterior` command computes it."""
    if not (test := counts.to_test()):
        return intervals.Estimate()
    observations = [ObservationSequence(test, sign)]
    if (posterior := sequences.compute_posterior(prior.proportion, observations)) is None:
        return intervals.Estimate()
    model = intervals.SampledModel(to_bounds(prior), prior, observations)
    return intervals.Estimate(posterior, *model.compute_interval(spec))


def _add_decision(request: TableRequest, study: Study) -> Study:
    """Return `study` with the decision that `posterior` gives after a positive."""
    if not request.costs:
        return study
    prior, test = study.prior.value, study.counts.to_test()
    if prior is None or not test:
        problem = "a decision needs both rates, and a column of the table is empty"
        raise BayesError(problem, "Count cases with and without the condition.")
    if study.ppv.value is None:
        problem = "a decision needs some positives, and here there can be none"
        raise BayesError(problem, "Check the counts and the prior.")
    decision = request.costs.make_decision(to_bounds(prior), [ObservationSequence(test)])
    intervals_after = study.ppv.interval, study.posterior_after_negative.interval
    decision = decision.adjust_for_zero_counts(study.ppv.value, study.ppv.interval, intervals_after)
    return replace(study, decision=decision)


def _compute_frequencies(
    request: TableRequest, counts: ConfusionMatrix, prior: Probability | None
) -> Frequencies | None:
    """Return the natural frequencies. At the study's own prior, an empty group needs no rate."""
    is_study_prior = request.prior is None
    columns = counts.binomial_counts["hit_rate"], counts.binomial_counts["false_alarm"]
    if prior is None or not (is_study_prior or all(column.trials for column in columns)):
        return None
    rates = [column.proportion if column.trials else EVEN_ODDS for column in columns]
    population = request.population or (counts.total if is_study_prior else None)
    return Frequencies.from_probabilities(prior, rates, population)


_ROW_KEYS = ("truth", "count", "by", "rows", "not-a-total", "column", "rule", "where", *FILE_KEYS)
_PAIRS = {"++": [True, True], "+-": [True, False], "-+": [False, True], "--": [False, False]}
EXAMPLE = "bayescli table --tp 670 --fp 202 --fn 74 --tn 640"
ROWS_EXAMPLE = 'bayescli table FILE --truth diagnosis=sick --test "score>=0.5"'


def parse_request(inputs: Inputs) -> TableRequest:
    prior = parse_variable("prior", inputs["prior"], ranges=False) if "prior" in inputs else None
    request = TableRequest(
        None,
        prior.proportion if isinstance(prior, BinomialCount) else prior,
        common.read_interval_spec(inputs, ("proportion", "ratio")),
        parse_names(inputs),
        common.read_diagram_options(inputs),
        common.read_population(inputs),
        costs=common.read_costs(inputs),
        prior_count=prior if isinstance(prior, BinomialCount) else None,
        by=", ".join(column.get_text() for column in inputs.list_items("by")),
    )
    if len(inputs.list_items("test")) < 2:
        inputs.reject_options(["rule"], "needs two tests", "Give --test twice, with a file.")
    if key := inputs.find_key(_ROW_KEYS):
        reason = f"cannot go with {inputs[key].name}, which is for counting rows"
        inputs.reject_options(COUNT_KEYS, reason)
    if inputs.find_key(COUNT_KEYS) or not (key or "test" in inputs):
        counts = (inputs.require_key(key, EXAMPLE).parse_text(parse_count) for key in COUNT_KEYS)
        request = request._replace(counts=ConfusionMatrix(*counts), test=inputs.get_text("test"))
    elif key := inputs.find_key(("truth", "test", "count")):
        inputs.reject_options(["column"], f"is for a sheet of studies, and not {inputs[key].name}")
        request = _read_row_counts(request, inputs)
    else:
        inputs.reject_options(["draw", "population"], "is for one study, and these are not pooled")
        studies, diagnostics = read_studies(inputs)
        groups = [GroupCounts(name, ConfusionMatrix(*row), prior) for name, row, prior in studies]
        request = request._replace(groups=groups, diagnostics=diagnostics)
    if not any(request.counts or (any(group.counts) for group in request.groups)):
        raise BayesError("the table is empty: tp, fp, fn and tn are all 0", "Count some cases.")
    return request


def _read_row_counts(request: TableRequest, inputs: Inputs) -> TableRequest:
    _, test = (inputs.require_key(key, ROWS_EXAMPLE) for key in ("truth", "test"))
    names = [raw.get_text().strip() for raw in test.list_items()]
    if is_paired := len(names) != 1 and "rule" not in inputs:
        fix = "Count the tests as one, with --rule either or --rule both."
        if len(names) != 2:
            raise BayesError(f"there are {len(names)} tests, but only two can be compared", fix)
        inputs.reject_options(["by", "draw", "population", *COST_KEYS], "is for one test", fix)
    combine = any if inputs.parse_text("rule", parse_rule) == "either" else all
    overall, by_group, diagnostics = count_outcomes(inputs, ("truth", "test"))
    request = request._replace(diagnostics=diagnostics)
    if is_paired:
        tables = (_tabulate(overall, itemgetter(index)) for index in range(2))
        tests = list(map(GroupCounts, names, tables, strict=True))
        combinations = {key: _tabulate(overall, partial(eq, pair)) for key, pair in _PAIRS.items()}
        return request._replace(groups=tests, combinations=combinations, by="")
    groups = [GroupCounts(name, _tabulate(cases, combine)) for name, cases in by_group]
    name = (" and " if combine is all else " or ").join(names)
    return request._replace(counts=_tabulate(overall, combine), test=name, groups=groups)


def _tabulate(cases: OutcomeCounts, is_positive: Callable[[list[bool]], bool]) -> ConfusionMatrix:
    """Return the table of the test that `is_positive` derives from each case's results."""
    counts = [0] * 4
    for (truth, *outcomes), count in cases.items():
        counts[2 * (not is_positive(outcomes)) + (not truth)] += count
    return ConfusionMatrix(*counts)
