"""The `posterior` command: the posterior of a case, with its intervals, bounds and decision."""

from __future__ import annotations  # or `dataclass` evaluates them, and loads lazy imports

from collections.abc import Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import partial
from itertools import count, islice
from math import ceil
from random import randrange
from typing import Any, NamedTuple

from bayescli import results
from bayescli.case import RESULT_NAMES, Case, Names, TestSpec, Variable, to_bounds
from bayescli.core import bayes, intervals, sequences
from bayescli.core import bounds as extrema
from bayescli.core.decision import Costs, Decision
from bayescli.core.frequencies import Frequencies
from bayescli.core.intervals import SCORE_METHOD, ConfidenceInterval, IntervalSpec, SampledModel
from bayescli.core.probability import EVEN_ODDS, Bounds, Number, Probability, complement_bounds
from bayescli.core.sequences import POSITIVE, BinaryTest, Step
from bayescli.core.simulation import Simulation, simulate_posterior
from bayescli.core.updates import compute_binomial_tail, compute_update
from bayescli.errors import BayesError, check_limit
from bayescli.options import case as case_options
from bayescli.options import common, specs
from bayescli.options.values import Inputs, RawInput
from bayescli.parsing.numbers import parse_count, parse_probability
from bayescli.parsing.observations import ResultTail
from bayescli.results import DiagramOptions, LazySequence, Nullable, detail_field, optional_field

MAX_DRAWS = 100_000_000
MAX_PRIOR_DECADES = 10
RATIO_RESULT = "ratio"  # the result of a step that is known only by its likelihood ratio


class PosteriorRequest(NamedTuple):
    """A case, and the options of its report."""

    case: Case
    names: Names
    diagrams: DiagramOptions = DiagramOptions()
    population: int | None = None
    simulation: tuple[int, int] | None = None  # the number of cases, and the seed
    is_dependent: bool = False
    costs: Costs | None = None
    above: Probability | None = None
    interval_spec: IntervalSpec | None = None  # if counts are to be taken as samples
    shows_next: bool = False
    limit_case: Case | None = None  # `case`, with each published interval as a range
    has_prior: bool = True  # if not, `case` has even odds
    tail: tuple[ResultTail, BinaryTest] | None = None  # the test whose tail `case` observes


class PosteriorStep(NamedTuple):
    """One result, and the posterior after it."""

    step: int
    test: str
    result: str
    prior: Probability
    evidence: Probability | None
    likelihood_ratio: Number | None
    posterior: Probability


class BoundedStep(NamedTuple):
    """One result, and the lowest and highest posterior after it."""

    step: int
    test: str
    result: str
    prior_bounds: Bounds[Probability]
    likelihood_ratio_bounds: Bounds[Number] | None
    posterior: None
    bounds: Bounds[Probability]

    def to_flat_row(self) -> tuple[Any, ...]:
        ratios = self.likelihood_ratio_bounds or (None, None)
        return (self.step, self.test, self.result, *self.prior_bounds, *ratios, *self.bounds)


class NextPosteriors(NamedTuple):
    """The probability of each result, if the last test is repeated."""

    positive: Probability
    negative: Probability


class PriorRow(NamedTuple):
    """The posterior at one prior, and its limits if the evidence has a range or an interval."""

    prior: Probability
    posterior: Probability | None
    bounds: Bounds[Probability] | None


class CombinedRates(NamedTuple):
    """The rates of all the tests as one."""

    hit_rate: Probability | Bounds[Probability]
    false_alarm: Probability | Bounds[Probability]


class Posterior(results.Result):
    """The posterior of the hypothesis. With a range among the inputs there are only `bounds`."""

    posterior: Probability | None = None
    complement: Probability | None = None
    exact: Fraction | None = None
    prior: Probability | None = None
    evidence: Probability | None = None  # also None if a result is known only by its ratio
    likelihood_ratio: Number | None = None
    odds: Number | None = None
    log10_odds: Number | None = None
    breakdown: Sequence[bayes.Row] | None = None
    frequencies: Frequencies | None = None
    hypotheses: Sequence[str] | None = optional_field()  # if there is no breakdown to name them
    prior_bounds: Bounds[Probability] | None = optional_field()
    steps: Sequence[PosteriorStep] | Sequence[BoundedStep] = ()
    next: NextPosteriors | None = None
    combined: CombinedRates | None = optional_field()
    interval: Nullable[ConfidenceInterval] = optional_field()
    bounds: Bounds[Probability] | None = optional_field()
    complement_bounds: Bounds[Probability] | None = optional_field()
    simulation: Nullable[Simulation] = optional_field()
    decision: Nullable[Decision] = optional_field()
    posteriors_by_prior: Sequence[PriorRow] | None = optional_field()
    likelihood_ratio_bounds: Bounds[Number] | None = optional_field()
    if_independent: Bounds[Probability] = detail_field()
    otherwise: Probability | None = detail_field()  # had the one result been the other
    otherwise_ratio: Number | None = detail_field()
    otherwise_interval: Nullable[ConfidenceInterval] = detail_field()
    derivation: Sequence[Step] = detail_field(())

    @property
    def extremes(self) -> Bounds[Probability]:
        """The bounds of the posterior under the stated ranges and dependence."""
        return self.bounds or self.if_independent

    @property
    def uncertainty(self) -> Bounds[Probability] | None:
        """The limits around `posterior`, if its inputs are estimates."""
        limits = self.bounds if self.prior_bounds and self.posterior is not None else None
        return self.interval.bounds if self.interval else limits

    @property
    def lower_limit(self) -> Probability:
        """The value that `above` tests: the least of the bounds and the confidence interval."""
        return min(self.extremes.low, self.interval.low) if self.interval else self.extremes.low


def compute_result(request: PosteriorRequest) -> Posterior:
    case = request.case
    if not request.has_prior:
        return _compute_over_priors(request)
    result = (_compute_bounded_posterior if case.has_ranges else _compute_point_posterior)(request)
    if case.rule:
        hit_rate, false_alarm_rate, _ = case.sequences[0].test.ranges
        combined = CombinedRates(hit_rate.simplified, false_alarm_rate.simplified)
        result = replace(result, combined=combined)
    if request.simulation:
        simulation = simulate_posterior(case.prior, case.sequences, *request.simulation)
        result = replace(result, simulation=simulation)
    if request.limit_case:
        case = request.limit_case
        extremes = extrema.compute_posterior_bounds(case.prior_range, case.sequences)
        prior_bounds = None if request.is_dependent else case.prior_range
        result = replace(result, prior_bounds=prior_bounds, bounds=extremes)
    observed = case.combine_sequences(request.is_dependent)
    if request.is_dependent:
        extremes = extrema.compute_dependent_bounds(case.prior_range, observed)
        result = replace(result, bounds=extremes)
    if request.interval_spec and not case.has_evidence:
        result = _add_intervals(result, case, request.interval_spec)
    if request.costs:
        decision = request.costs.make_decision(case.prior_range, observed, request.is_dependent)
        if interval := result.interval:
            after = [item and item.bounds for item in (interval, result.otherwise_interval)]
            signs = (item.results[0] for item in case.sequences if item.test.has_rates)
            after = after if next(signs, POSITIVE) == POSITIVE else after[::-1]  # positive first
            decision = decision.adjust_for_zero_counts(result.posterior, interval.bounds, after)
        result = replace(result, decision=decision)
    return replace(result, complement_bounds=result.bounds and complement_bounds(result.bounds))


def _compute_over_priors(request: PosteriorRequest) -> Posterior:
    """Return the likelihood ratio, and the posterior at priors that span its effect."""

    def compute_row(prior: Probability) -> PriorRow:
        case = request.case.with_value(Variable.PRIOR, prior)
        limit_case = request.limit_case and request.limit_case.with_value(Variable.PRIOR, prior)
        result = compute_result(request._replace(case=case, limit_case=limit_case, has_prior=True))
        return PriorRow(prior, result.posterior, result.uncertainty or result.bounds)

    _, posterior, bounds = compute_row(EVEN_ODDS)  # at which the odds are the ratio
    log_ratio = float(request.case.posterior.log10_odds)
    decade_count = ceil(min(max(abs(log_ratio) + 1, 3), MAX_PRIOR_DECADES))
    priors = [Probability(Fraction(1, 10**power)) for power in range(decade_count, 0, -1)]
    priors += [EVEN_ODDS, Probability(Fraction(9, 10))]
    if log_ratio < 0:
        priors = [prior.negation for prior in reversed(priors)]
    return Posterior(
        likelihood_ratio=None if posterior is None else posterior.odds,
        likelihood_ratio_bounds=bounds and Bounds(bounds.low.odds, bounds.high.odds),
        posteriors_by_prior=list(map(compute_row, priors)),
    )


def _add_intervals(result: Posterior, case: Case, spec: IntervalSpec) -> Posterior:
    first, stated = case.sequences[0], case.stated_sequences
    model = SampledModel(case.prior_range, case.prior_counts, stated, case.rule, first.results)
    interval = model.compute_interval(spec)
    if spec.ratio is intervals.IntervalMethod.LOG and interval.method == SCORE_METHOD:
        scope = "like results of one test whose two rates are counted, at an exact prior"
        fix = "Leave out method, and take the score interval."
        raise BayesError(f"the log method is only for {scope}", fix)
    result = replace(result, interval=interval)
    if result.otherwise is None:
        return result
    other = first.invert()
    model = model._replace(result=other.results) if case.rule else model._replace(sequences=[other])
    return replace(result, otherwise_interval=model.compute_interval(spec))


def _compute_point_posterior(request: PosteriorRequest) -> Posterior:
    case, names = request.case, request.names.hypotheses
    prior, posterior = case.prior, case.posterior
    likelihoods = sequences.compute_likelihoods(case.sequences) if case.has_rates else None
    update = likelihoods and compute_update(prior.with_complement, likelihoods)
    cells = [row[2:4] for row in update.to_rows(names)] if update else [(None, None)] * 2
    # The posterior comes from the ratio, which stays exact where opposite results cancel.
    first = bayes.Row(names[0], prior, *cells[0], posterior)
    second = bayes.Row(names[1], prior.negation, *cells[1], posterior.negation)
    frequencies = next_posteriors = None
    if likelihoods:
        frequencies = Frequencies.from_probabilities(prior, likelihoods, request.population)
    if case.is_repeatable and not request.tail:
        positive = bayes.compute_evidence(posterior, *case.sequences[-1].test[:2])
        next_posteriors = NextPosteriors(positive, positive.negation)
    iter_derivation = partial(sequences.iter_steps, prior, case.sequences)
    return Posterior(
        posterior=posterior,
        complement=posterior.negation,
        exact=results.to_exact_fraction(posterior),
        prior=prior,
        evidence=update.evidence if update else None,
        likelihood_ratio=sequences.compute_likelihood_ratio(case.sequences),
        odds=posterior.odds,
        log10_odds=posterior.log10_odds,
        breakdown=[first, second],
        frequencies=frequencies,
        steps=LazySequence(case.result_count, partial(_iter_steps, case)),
        next=next_posteriors,
        if_independent=to_bounds(posterior),
        otherwise=case.inverted_posterior if case.result_count == 1 else None,
        otherwise_ratio=case.inverted_ratio if case.result_count == 1 else None,
        derivation=LazySequence(case.result_count, iter_derivation),
    )


def _compute_bounded_posterior(request: PosteriorRequest) -> Posterior:
    case = request.case
    _ = case.posterior  # results that are impossible at the midpoints are so at every point
    extremes = extrema.compute_posterior_bounds(case.prior_range, case.sequences)
    return Posterior(
        prior=case.prior_range.point_value,
        hypotheses=request.names.hypotheses,
        prior_bounds=case.prior_range,
        steps=LazySequence(case.result_count, partial(_iter_bounded_steps, case)),
        bounds=extremes,
        if_independent=extremes,
    )


def _get_labels(test: BinaryTest, result: str) -> tuple[str, str]:
    return test.name, RESULT_NAMES[result] if test.has_rates else RATIO_RESULT


def _iter_steps(case: Case, skip: int) -> Iterator[PosteriorStep]:
    for step in sequences.iter_steps(case.prior, case.sequences, skip):
        labels = (step.number, *_get_labels(step.test, step.result))
        yield PosteriorStep(*labels, step.prior, step.evidence, step.ratio, step.posterior)


def _iter_bounded_steps(case: Case, skip: int) -> Iterator[BoundedStep]:
    prefix = sequences.take_prefix(case.sequences, skip)
    before = extrema.compute_posterior_bounds(case.prior_range, prefix)
    observations = islice(sequences.iter_results(case.sequences), skip, None)
    ratios: dict[tuple[int, str], Bounds[Number] | None] = {}
    bounds = extrema.iter_step_bounds(case.prior_range, case.sequences, skip)
    for number, (test, result), after in zip(count(skip + 1), observations, bounds, strict=False):
        if (key := (id(test), result)) not in ratios:
            ratios[key] = extrema.compute_ratio_bounds(test, result)
        yield BoundedStep(number, *_get_labels(test, result), before, ratios[key], None, after)
        before = after


def parse_request(inputs: Inputs) -> PosteriorRequest:
    names = case_options.parse_names(inputs)
    if not (has_prior := "prior" in inputs):
        inputs = _supply_even_prior(inputs)
    if tail := case_options.read_tail(inputs, names):
        inputs = inputs.drop_keys(["results"])
    parse = partial(case_options.parse_case, inputs, ranges=True)
    limit_case, case = parse(is_at_limits=True), parse()
    stated_tail = tail and (tail, case.sequences[0].test)
    if tail:
        names = names._replace(observation=tail.labels)
        case, limit_case = (_observe_tail(item, tail) for item in (case, limit_case))
    if case.has_ranges:
        case = limit_case
        fix = "Give single values, or leave it out."
        inputs.reject_options(specs.EXPLANATION_KEYS, "cannot use a range", fix)
        inputs = inputs.drop_keys(specs.EXPLANATION_KEYS)
    if not case.has_rates:
        keys = ["population", "simulate"]
        reason = "needs the rates of every test, and a likelihood ratio does not give them"
        inputs.reject_options(keys, reason, "Give hit-rate and false-alarm in place of lr.")
        inputs = inputs.drop_keys(keys)
    if inputs.is_on("next") and (case.has_ranges or not case.is_repeatable):
        inputs.reject_options(["next"], "needs a last test that can be repeated, at single rates")
    if not case.has_counts:
        fix = 'Give counts, as in "27 of 30".'
        inputs.reject_options(["confidence", "method"], "has no interval to set", fix)
    elif case.has_evidence:
        keys, fix = ["above", "confidence", "method"], "Give both rates in place of evidence."
        inputs.reject_options(keys, "needs the interval of the counts", fix)
        case.reject_certainty_from_counts()
    if case.has_counted_rates:
        case_options.reject_uncounted_fractions(inputs)
    if case.has_ranges or limit_case != case or inputs.is_on("dependent"):
        inputs.reject_options(["test-cost"], "needs single values and independent results")
    if not any(sequence.test.has_rates for sequence in case.sequences):
        inputs.reject_options(["test-cost"], "needs a test with two rates", "Give both its ratios.")
    return PosteriorRequest(
        case,
        names,
        common.read_diagram_options(inputs),
        common.read_population(inputs),
        _read_simulation(inputs, case),
        inputs.is_on("dependent"),
        common.read_costs(inputs),
        inputs.parse_number("above", parse_probability),
        common.read_interval_spec(inputs, ["ratio"]) if case.has_counts else None,
        inputs.is_on("next"),
        limit_case if limit_case != case else None,
        has_prior,
        stated_tail,
    )


def _supply_even_prior(inputs: Inputs) -> Inputs:
    """Return `inputs` with even odds as the prior, unless an option needs the user's own."""
    keys = (*specs.EXPLANATION_KEYS, *specs.COST_KEYS, "above", "next", "evidence")
    for step in (inputs, *case_options.read_further_tests(inputs)):
        step.reject_options(keys, "needs a prior", "Give one, as in: bayescli 2% 95% 5%")
    return Inputs(inputs.drop_keys(keys) | {"prior": RawInput("prior", EVEN_ODDS)})


def _observe_tail(case: Case, tail: ResultTail) -> Case:
    """Return `case` with one positive result that stands for `tail`."""
    [spec] = case.specs
    if not (spec.hit_rate and spec.false_alarm_rate) or case.has_counted_rates:
        problem = "a limit on a count needs the test's two rates"
        raise BayesError(problem, "Give them, not as counts.")
    hit_rate, false_alarm_rate = (
        Bounds(*sorted(compute_binomial_tail(rate, tail.counts, tail.total) for rate in rates))
        for rates in (spec.hit_rate, spec.false_alarm_rate)
    )
    return replace(case, specs=[TestSpec(spec.name, hit_rate, false_alarm_rate)])


def _read_simulation(inputs: Inputs, case: Case) -> tuple[int, int] | None:
    if not (case_count := inputs.parse_text("simulate", partial(parse_count, minimum=1))):
        inputs.reject_options(["seed"], "has no simulation to seed", "Add --simulate 100000.")
        return None
    per_case, subject = 1 + case.result_count, str(inputs["simulate"])
    fix = f"Simulate at most {MAX_DRAWS // per_case:,} cases."
    check_limit(case_count * per_case, MAX_DRAWS, f"draws, at {per_case:,} a case", fix, subject)
    seed = inputs.parse_text("seed", parse_count)
    return case_count, randrange(1_000_000) if seed is None else seed
