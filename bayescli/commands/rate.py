"""The `rate` command: the posterior of an unknown rate, exact or by quadrature."""

from collections.abc import Callable, Iterable, Sequence
from contextvars import ContextVar
from dataclasses import replace
from fractions import Fraction
from functools import partial
from typing import Any, NamedTuple

from bayescli import errors, results
from bayescli.case import Names
from bayescli.core import probability
from bayescli.core.prevalence import Survey, TestRate, to_probability
from bayescli.core.prevalence.exact import ExactPosterior
from bayescli.core.probability import HALF, ONE, BinomialCount, Bounds, Number, Probability
from bayescli.errors import BayesError
from bayescli.options import case, common
from bayescli.options.specs import FALSE_ALARM_KEYS, FILE_KEYS, HIT_RATE_KEYS
from bayescli.options.values import Inputs, RawInput, is_frame
from bayescli.parsing.numbers import parse_binomial_count, parse_probability
lazy from bayescli.core.prevalence.likelihood import compute_lower_tail
lazy from bayescli.core.prevalence.quadrature import QuadraturePosterior
lazy from bayescli.tabular.studies import count_outcomes

PLOT_TAIL_PROBABILITY = Fraction(1, 400)

type Strata = Sequence[tuple[str, Survey]]
# Iterates over the strata as they are computed. A front end may set one that shows progress.
strata_tracker: ContextVar[Callable[[Strata], Iterable[Any]]] = ContextVar("strata", default=iter)


class RateRequest(NamedTuple):
    """A survey, and the queries about its rate."""

    survey: Survey
    confidence: Probability
    exceeds: Probability | None
    against: Probability | None
    by: str
    strata: Strata
    diagnostics: results.Diagnostics | None  # None if no rows were read


class PointHypothesis(NamedTuple):
    """A point hypothesis's Bayes factor, and its posterior probability from even odds."""

    bayes_factor: Number
    probability: Probability


class Rate(results.Result):
    """The posterior's summaries. `low` and `high` bound the equal-tailed credible interval."""

    mean: Probability
    exact: Fraction | None
    median: Probability
    mode: Probability
    low: Probability
    high: Probability
    confidence: Probability
    exceeds: Probability | None = results.optional_field()
    against: PointHypothesis | None = results.optional_field()
    skipped: int | None = results.optional_field()
    exclusions: results.Exclusions = results.optional_field()
    groups: Sequence[StratumRate] | None = results.optional_field()
    plot_bounds: Bounds[Probability] = results.detail_field()
    compute_densities: Callable[[Sequence[float]], list[float]] = results.detail_field()


class StratumRate(Rate):
    """The rate in one stratum, from its own counts alone."""

    group: str


def compute_result(request: RateRequest) -> Rate:
    groups = [
        StratumRate(group=name, **vars(_compute_rate(request, survey)))
        for name, survey in strata_tracker.get()(request.strata)
    ]
    fields = request.diagnostics.to_fields() if request.diagnostics else {}
    return replace(_compute_rate(request, request.survey), groups=groups or None, **fields)


def _compute_rate(request: RateRequest, survey: Survey) -> Rate:
    tail = request.confidence.complement / 2
    exact, numerical = ExactPosterior(survey), QuadraturePosterior(survey)

    def select_posterior(*points: Probability) -> ExactPosterior | QuadraturePosterior:
        return exact if exact.is_tractable_at(*points) else numerical

    exceeds = against = None
    if (threshold := request.exceeds) is not None:
        low, high = survey.prior_bounds
        exceeds = probability.CERTAIN if threshold <= low else probability.IMPOSSIBLE
        if low < threshold < high:
            exceeds = select_posterior(threshold).compute_upper_tail(threshold)
    if (null_rate := request.against) is not None:
        factor = select_posterior(null_rate).compute_bayes_factor(null_rate)
        against = PointHypothesis(factor, Probability.from_odds(factor, ONE))
    mean = survey.beta_mean if survey.is_beta else select_posterior().compute_mean()
    quantile, plot_tail = numerical.compute_quantile, min(tail, PLOT_TAIL_PROBABILITY)
    return Rate(
        mean=mean,
        exact=results.to_exact_fraction(mean),
        median=quantile(HALF),
        mode=survey.rogan_gladen_estimate if survey.has_exact_mode else numerical.find_mode(),
        low=quantile(tail),
        high=quantile(tail, -1),
        confidence=request.confidence,
        exceeds=exceeds,
        against=against,
        plot_bounds=Bounds(quantile(plot_tail), quantile(plot_tail, -1)),
        compute_densities=numerical.compute_relative_densities,
    )


MAX_CASES = 10**10
MIN_RATE = 1e-15
MIN_TAIL_PROBABILITY = 1e-6
EXAMPLE = 'bayescli rate "7 of 10"'
COLUMNS_FIX = "For a file, give --test, or --successes with --total."


def parse_request(inputs: Inputs) -> RateRequest:
    survey = Survey(BinomialCount(0, 0), *_read_test(inputs))
    if raw := inputs.get("prior"):
        survey = _apply_survey_prior(survey, raw)
    exceeds = inputs.parse_number("exceeds", parse_probability)
    against = inputs.parse_number("against", parse_probability)
    for rate in (*survey[1:3], *survey.prior_bounds, exceeds, against):
        if isinstance(rate, Probability) and 0 < min(rate.with_complement) < MIN_RATE:
            raise BayesError(f"a rate is past the limit of {MIN_RATE} from 0 or 1", "Round it.")
    by = ", ".join(column.get_text() for column in inputs.list_items("by"))
    options = common.read_confidence(inputs), exceeds, against, by
    if inputs.find_key(["test", "successes", "total"]):
        survey, strata, diagnostics = _read_rows(survey, inputs)
    else:
        survey, strata, diagnostics = survey._replace(observed=_read_observed(inputs)), [], None
    case_count = max(field.trials for field in survey if isinstance(field, BinomialCount))
    errors.check_limit(case_count, MAX_CASES, "cases", "Take such a rate as exact.", "a count")
    errors.require_library("scipy", "rate")
    for name, stratum in strata:
        with errors.add_error_context(f"in {errors.quote_value(name)},"):
            _reject_implausible_counts(stratum, inputs)
    _reject_implausible_counts(survey, inputs)
    return RateRequest(survey, *options, strata, diagnostics)


def _read_observed(inputs: Inputs) -> BinomialCount:
    row_keys = [*FILE_KEYS, "rows", "not-a-total", "count", "by", "where"]
    inputs.reject_options(row_keys, "is for counting rows, but no column is named", COLUMNS_FIX)
    if isinstance((raw := inputs.require_key("observed", EXAMPLE)).value, Fraction):
        raise BayesError(f"{raw} is a fraction, which has lost its counts", 'Give "7 of 10".')
    parse = partial(parse_binomial_count, separator_pattern="(?:out[ -])?of|in|/")
    if is_frame(raw.value) or not (count := raw.parse_text(parse)):
        fix = f"Give both, as in {EXAMPLE}. {COLUMNS_FIX}"
        raise BayesError(f"{raw} is not a count out of a total", fix)
    return count


def _read_rows(survey: Survey, inputs: Inputs) -> tuple[Survey, Strata, results.Diagnostics]:
    """Return `survey` with the counts of all rows, and with those of each stratum."""
    if raw := inputs.get("observed"):
        inputs.reject_options(["file", "rows"], f"cannot go with {raw}")
        inputs = Inputs(inputs | {"file": raw})
    if "by" in inputs and inputs.is_on("explain"):
        inputs.reject_options(["explain"], f"cannot go with {inputs['by'].name}")
    if test := inputs.get("test"):
        inputs.reject_options(["successes", "total"], f"cannot go with {test.name}")
        if len(test.list_items()) != 1:
            raise BayesError(f"{test.name} must name one test", "Give it once.")
    else:
        inputs.reject_options(["count"], "is for rows with --test", "--total counts the cases.")
        for key in ("successes", "total"):
            inputs.require_key(key, "--successes positive --total tested")
    overall, by_group, diagnostics = count_outcomes(inputs, ["test"] if test else [])
    if not overall:
        raise BayesError("there are no cases to count", "Give rows with every cell filled in.")
    if empty := errors.format_list(name for name, cases in by_group if not cases.total()):
        diagnostics = diagnostics.add_remarks(f"Left out for having no cases at all: {empty}.")
    (_, pooled), *strata = (
        (name, survey._replace(observed=BinomialCount(cases[True,], cases.total())))
        for name, cases in [("", overall), *by_group]
        if cases.total()
    )
    return pooled, strata, diagnostics


def _read_test(inputs: Inputs) -> tuple[TestRate, TestRate]:
    if not (key := inputs.find_key(HIT_RATE_KEYS + FALSE_ALARM_KEYS)):
        return probability.CERTAIN, probability.IMPOSSIBLE
    case.reject_uncounted_fractions(inputs)
    test = case.parse_test_spec(case.resolve_figures(inputs, Names()))
    if not (test.hit_rate and test.false_alarm_rate):
        fix = "Give sensitivity and specificity, either of which may be 100%; or LR+ and LR-."
        raise BayesError(f"{inputs[key].name} states only half of a test", fix)
    if test.is_tied and any(test.rate_counts):
        fix = "Give the counts apart, for sensitivity and for specificity."
        raise BayesError(f"{inputs[key]} does not say how many of those cases were true", fix)
    hit_rate = test.rate_counts[0] or test.hit_rate.low
    false_alarm_rate = test.rate_counts[1] or test.false_alarm_rate.low
    if to_probability(hit_rate) == to_probability(false_alarm_rate):
        problem = "the test tells nothing: it is positive as often with the condition as without"
        fix = "Check that the specificity is not given as the false-alarm rate."
        raise BayesError(problem, fix)
    return hit_rate, false_alarm_rate


def _reject_implausible_counts(survey: Survey, inputs: Inputs) -> None:
    """Raise `BayesError` if the counts' tail probability is under 1e-6 at every true rate."""
    successes, trials = survey.observed
    for amount, (count, *rates) in zip(("few", "many"), survey.orientations, strict=True):
        if max(compute_lower_tail(count, rate) for rate in rates) < MIN_TAIL_PROBABILITY:
            is_hit_rate = to_probability(rates[0]) < to_probability(rates[1])
            raw = inputs[str(inputs.find_key(HIT_RATE_KEYS if is_hit_rate else FALSE_ALARM_KEYS))]
            name = "hit rate (sensitivity)" if is_hit_rate else "false-alarm rate (1 − specificity)"
            raise BayesError(
                f"{raw} cannot be right for {successes:,} positives of {trials:,}: at any true "
                f"rate, this test gives so {amount} less than once in a million surveys",
                f"Check the counts, and the {name} of the test in this population.",
            )


def _apply_survey_prior(survey: Survey, raw: RawInput) -> Survey:
    prior = case.parse_variable("prior", raw, ranges=True)
    if isinstance(prior, BinomialCount):
        return survey._replace(prior_count=prior)
    if not isinstance(prior, Bounds) or prior.high.odds <= prior.low.odds * 1_000_001 / 1_000_000:
        raise BayesError(
            f"{raw} is a single value or too narrow a range, so the counts cannot update it",
            'Give a range, as in 0..10%, or earlier counts, as in "3 of 50". To weigh one exact '
            "value, use --against.",
        )
    return survey._replace(prior_bounds=prior)
