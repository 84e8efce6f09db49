"""The `solve` command: find one input, as the root of a linear function or by bisection."""

from bisect import bisect_left
from collections.abc import Callable
from fractions import Fraction
from typing import Any, NamedTuple

from bayescli.case import MAX_RESULTS, RATE_VARIABLES, Case, Names, Variable
from bayescli.commands import posterior as forward
from bayescli.commands.scenario_files import merge_scenario_case
from bayescli.core import bayes, probability, sequences
from bayescli.core.probability import EVEN_ODDS, INFINITY, Number, Probability, to_decimal
from bayescli.core.sequences import NEGATIVE, POSITIVE, compute_likelihood_ratio, compute_posterior
from bayescli.errors import BayesError, suggest_name
from bayescli.number_format import format_percent
from bayescli.options.case import defer_variable, parse_case, parse_names, reject_bare_one
from bayescli.options.specs import find_option_key, list_option_names
from bayescli.options.values import Inputs
from bayescli.parsing.numbers import parse_probability
from bayescli.results import Result, detail_field, to_exact_fraction

PROBABILITY_UNKNOWNS = (Variable.PRIOR, *RATE_VARIABLES)
UNKNOWNS = (*PROBABILITY_UNKNOWNS, "lr", "repeat")
EXAMPLE = "bayescli solve false-alarm --posterior 90% --prior 2% --hit-rate 95%"
SURVEY_HINT = (
    'For counts from a survey, use: bayescli rate "K of N" --sensitivity ... --specificity ...'
)
_TARGET_HINT = "Aim within that, or change another input."


class SolveRequest(NamedTuple):
    """A case with one unknown, and its `target`: the posterior, or P(B) if `is_for_evidence`."""

    case: Case
    unknown: Variable
    target: Probability
    is_for_evidence: bool
    target_text: str  # the target as the user gave it, for messages
    names: Names
    explain: bool

    @property
    def evidence(self) -> Probability | None:
        """P(B), if given beside the posterior. The false-alarm rate then depends on the unknown."""
        return self.case.specs[0].evidence if self.unknown in PROBABILITY_UNKNOWNS else None

    def build_case(self, point: Any) -> Case:
        """Return the case at a repeat count or a probability, whose odds are a likelihood ratio."""
        value = point.odds if self.unknown is Variable.LR else point
        return self.case.with_value(self.unknown, value)

    def build_target_error(self, reason: str, fix: str = _TARGET_HINT) -> BayesError:
        return BayesError(f"{self.target_text} is out of reach: {reason}", fix)


class OddsDerivation(NamedTuple):
    """Bayes' rule in odds form, solved: `known_factor` × `required_factor` = the target's odds."""

    known_factor: Number | None
    required_factor: Number | None
    unit_ratio: Number | None = None  # the likelihood ratio of one result, or of one repeat
    net_count: int = 1
    sign: str = POSITIVE
    likelihoods: sequences.Likelihoods | None = None
    unrounded_repeats: Number | None = None  # before it is rounded up


class Solution(Result):
    """The value of the unknown, and the posterior that it gives."""

    unknown: str
    value: Probability | Number | int
    posterior: Probability | None
    exact: Fraction | None
    case: Case = detail_field()
    derivation: OddsDerivation | None = detail_field()
    verification: tuple[forward.PosteriorRequest, forward.Posterior] | None = detail_field()
    previous_posterior: Probability | None = detail_field()  # the posterior after one repeat fewer
    is_negative_needed: bool = detail_field(False)  # set only if the solution is 0 repeats


def compute_result(request: SolveRequest) -> Solution:
    value = _solve_unknown(request)
    case = request.case.with_value(request.unknown, value)
    case.reject_certainty_from_counts()
    posterior = compute_posterior(case.prior, case.sequences)
    repeats = value if isinstance(value, int) else -1
    update = forward.PosteriorRequest(case, request.names)
    has_update = posterior is not None and repeats != 0
    has_odds_form = request.evidence is None and not request.is_for_evidence
    return Solution(
        unknown=str(request.unknown),
        value=value,
        posterior=posterior,
        exact=to_exact_fraction(value),
        case=case,
        derivation=_derive_odds(request, case) if request.explain and has_odds_form else None,
        verification=(update, forward.compute_result(update)) if has_update else None,
        previous_posterior=request.build_case(repeats - 1).posterior if repeats > 1 else None,
        is_negative_needed=repeats == 0 and _is_negative_needed(request),
    )


def _solve_unknown(request: SolveRequest) -> Probability | Number | int:
    is_count = request.unknown is Variable.REPEAT
    if request.case.zero_counts and request.evidence is None:
        request.build_case(1 if is_count else EVEN_ODDS).reject_certainty_from_counts()
    if request.is_for_evidence:
        return _solve_from_evidence(request)
    if request.evidence is not None:
        return _solve_from_joint(request, request.evidence)
    return _find_min_repeats(request) if is_count else _solve_from_posterior(request)


def _solve_from_posterior(request: SolveRequest) -> Probability | Number:
    case = request.build_case(EVEN_ODDS)
    _ = case.posterior  # raises if the results are impossible at 50%, and so at every value
    known, indexes, sign, net_count = _split_results(case, request.unknown)
    true_weight, false_weight = bayes.compute_likelihood_weights(known, request.target, net_count)

    def compute_residual(point: Probability) -> Number:
        if_true, if_false = (point, point.negation) if net_count else (EVEN_ODDS, EVEN_ODDS)
        if net_count and indexes:
            test = request.build_case(point).sequences[indexes[0]].test
            if_true, if_false = test.get_likelihoods(sign)
        return true_weight * if_true.value - false_weight * if_false.value

    def evaluate_point(point: Probability) -> Probability | None:
        candidate = request.build_case(point)
        return compute_posterior(candidate.prior, candidate.sequences)

    root = _select_unique_root(request, bayes.find_linear_roots(compute_residual), evaluate_point)
    if request.unknown is Variable.LR and not root.complement:
        raise request.build_target_error("no finite ratio gives certainty", "Aim below 100%.")
    return root.odds if request.unknown is Variable.LR else root


def _split_results(case: Case, unknown: Variable) -> tuple[Probability, list[int], str, int]:
    """Return the posterior without the sequences that depend on `unknown`, and their indexes.

    Also return their majority sign, and its count after opposite results cancel.
    """
    indexes = case.find_dependent_indexes(unknown)
    others = [sequence for index, sequence in enumerate(case.sequences) if index not in indexes]
    known = compute_posterior(case.prior, others)
    assert known is not None
    dependent = [case.sequences[index] for index in indexes]
    positives, negatives = sequences.count_signs(dependent) if dependent else (1, 0)
    if positives and negatives and not unknown.states_both_rates:
        problem = f"with mixed results, more than one {unknown} can give the same posterior"
        raise BayesError(problem, f"See them all with: bayescli sweep {unknown}=0..1")
    sign = POSITIVE if positives > negatives else NEGATIVE
    return known, indexes, sign, abs(positives - negatives)


def _solve_from_evidence(request: SolveRequest) -> Probability:
    """Solve P(B) = `target`. For the prior, this is the Rogan-Gladen estimator."""
    is_probability = request.unknown in PROBABILITY_UNKNOWNS
    if not (is_probability and request.build_case(EVEN_ODDS).specs[0].hit_rate):
        problem = f"{request.target_text} does not fix {request.unknown} here"
        raise BayesError(problem, "Give --posterior, or both rates.")

    def compute_evidence(point: Probability) -> Probability:
        case = request.build_case(point)
        return bayes.compute_evidence(case.prior, *case.sequences[0].test.get_likelihoods(POSITIVE))

    roots = bayes.find_linear_roots(lambda point: compute_evidence(point) - request.target)
    return _select_unique_root(request, roots, compute_evidence)


def _solve_from_joint(request: SolveRequest, evidence: Probability) -> Probability:
    """Solve P(A) × P(B|A) = P(A|B) × P(B), where `evidence` is P(B)."""

    def compute_residual(point: Probability) -> Number:
        case = request.build_case(point).with_value(Variable.FALSE_ALARM, EVEN_ODDS)
        if case.result_count > 1:
            raise BayesError("evidence is for one result here", "Give false-alarm instead.")
        marginal = evidence if case.sequences[0].results == POSITIVE else evidence.negation
        likelihood, _ = sequences.compute_likelihoods(case.sequences)
        return case.prior * likelihood - request.target * marginal

    if not (roots := bayes.find_linear_roots(compute_residual)):
        fix = "P(A) × P(B|A) must equal P(A|B) × P(B); check those figures."
        raise request.build_target_error(f"no {request.unknown} from 0 to 100% gives it", fix)
    return _select_unique_root(request, roots, lambda _: request.target)


def _select_unique_root(
    request: SolveRequest, roots: list[Probability], evaluate: Callable[[Probability], Any]
) -> Probability:
    """Return the only root if `evaluate` is defined there. Otherwise raise with the reason."""
    unknown, fix = request.unknown, _TARGET_HINT
    if len(roots) == 1 and evaluate(roots[0]) is not None:
        return roots[0]
    if len(roots) > 1:
        problem = f"any {unknown} gives {request.target_text}, so there is no one answer"
        raise BayesError(problem, "The other inputs fix the outcome; solve for one of those.")
    points = probability.IMPOSSIBLE, EVEN_ODDS, probability.CERTAIN
    samples = [(y, x) for x in points if (y := evaluate(x)) is not None]
    (low, argmin), (high, argmax) = min(samples), max(samples)
    if low == high == evaluate(Probability(probability.ONE / 3)):
        raise request.build_target_error(f"it is {format_percent(low, 3)} whatever the {unknown}")
    if roots:
        required = f"{unknown} at {format_percent(roots[0], 3)}"
        raise request.build_target_error(f"it takes {required}, where the results are impossible")
    word, bound, x = ("most", high, argmax) if request.target > high else ("least", low, argmin)
    reason = f"the {word} is {format_percent(bound, 3)}, with {unknown} at {format_percent(x, 3)}"
    if request.is_for_evidence and unknown is Variable.PRIOR:
        fix = f"Sampling error can cause that. {SURVEY_HINT}"
    raise request.build_target_error(reason, fix)


def _find_min_repeats(request: SolveRequest) -> int:
    zero_repeats, one_repeat = request.build_case(0), request.build_case(1)
    start = zero_repeats.posterior
    trend, direction = one_repeat.posterior.compare_to(start), request.target.compare_to(start)
    if direction == 0 or direction < 0 <= trend:
        return 0

    def has_reached_target(repeats: int) -> bool:
        return request.target.compare_to(request.build_case(repeats).posterior) != direction

    results_per_repeat = one_repeat.result_count - zero_repeats.result_count
    limit = (MAX_RESULTS - zero_repeats.result_count) // results_per_repeat
    if has_reached_target(limit):
        return bisect_left(range(limit), True, key=has_reached_target)
    if trend == direction:
        bound = format_percent(request.build_case(limit).posterior, 3)
        raise request.build_target_error(f"even {limit:,} repeats, the limit, give only {bound}")
    effect, bound = "lowers it" if trend else "leaves it as it is", format_percent(start, 3)
    raise request.build_target_error(f"each result {effect}, so the most is {bound}")


def _derive_odds(request: SolveRequest, case: Case) -> OddsDerivation:
    """Return the odds-form derivation of the solved `case`."""
    if request.unknown is Variable.PRIOR:
        return OddsDerivation(compute_likelihood_ratio(case.sequences), case.prior.odds)
    if request.unknown is Variable.REPEAT:
        return _derive_repeats(request.build_case(0), request.target.odds)
    known, indexes, sign, net_count = _split_results(case, request.unknown)
    required = compute_likelihood_ratio([case.sequences[index] for index in indexes])
    if_true, if_false = likelihoods = case.sequences[indexes[0]].test.get_likelihoods(sign)
    ratio = probability.compute_ratio(if_true.value, if_false.value)
    return OddsDerivation(known.odds, required, ratio, net_count, sign, likelihoods)


def _derive_repeats(zero_repeats: Case, target_odds: Number) -> OddsDerivation:
    known, repeats = zero_repeats.posterior.odds, None
    repeated = [sequence for sequence in zero_repeats.sequences if not sequence.repeat]
    ratio = compute_likelihood_ratio([sequence._replace(repeat=1) for sequence in repeated])
    is_undefined = target_odds == known == INFINITY
    required = None if is_undefined else probability.compute_ratio(target_odds, known)
    if required and ratio and INFINITY not in (required, ratio) and ratio != 1:
        logs = [probability.DECIMAL_CONTEXT.ln(to_decimal(term)) for term in (required, ratio)]
        repeats = to_decimal(logs[0]) / logs[1]
    return OddsDerivation(known, required, ratio, unrounded_repeats=repeats)


def _is_negative_needed(request: SolveRequest) -> bool:
    """Return whether `target` is below the start, and inverting a lone positive nears it."""
    start, sequence = request.build_case(0).posterior, request.build_case(1).sequences[0]
    inverted = compute_posterior(start, [sequence.invert()])
    if inverted is None or not sequence.test.has_rates or sequence.results != POSITIVE:
        return False
    return start.is_greater_than(max(inverted, request.target))


def parse_request(inputs: Inputs) -> SolveRequest:
    unknown = inputs.require_key("unknown", EXAMPLE).parse_text(_parse_unknown)
    is_for_evidence = "evidence" in inputs and "posterior" not in inputs
    target_key = "evidence" if is_for_evidence else "posterior"
    raw = inputs.require_key(target_key, EXAMPLE)
    target = raw.parse_number(parse_probability)
    inputs = merge_scenario_case(inputs.drop_keys([target_key]))
    case = parse_case(defer_variable(inputs, unknown))
    reject_bare_one([inputs, Inputs({target_key: raw})])
    if case.rule and unknown is not Variable.PRIOR:
        fix = f"See how it moves with: bayescli sweep {unknown}=..."
        raise BayesError("under a rule, only the prior can be solved for", fix)
    for spec in case.specs[1:]:
        if spec.evidence is not None:
            problem = f"{spec.evidence_name} would depend on the unknown"
            raise BayesError(problem, "Give false-alarm instead.")
    names, explain = parse_names(inputs), inputs.is_on("explain")
    return SolveRequest(case, unknown, target, is_for_evidence, str(raw), names, explain)


def _parse_unknown(text: str) -> Variable:
    if (key := find_option_key(text)) is None or key not in UNKNOWNS:
        fix = suggest_name(text, list_option_names(UNKNOWNS))
        raise BayesError("is not an input to solve for", fix)
    return Variable(key)
