"""Parse the options that several commands share: costs, diagrams and intervals."""

from collections.abc import Sequence
from functools import partial

from bayescli.core.decision import Costs
from bayescli.core.intervals import IntervalMethod, IntervalSpec
from bayescli.core.probability import ZERO, Probability
from bayescli.errors import BayesError, format_list, parse_choice
from bayescli.options.specs import COST_KEYS, DIAGRAM_NAMES, ERROR_COST_KEYS
from bayescli.options.values import Inputs, RawInput
from bayescli.parsing import numbers
from bayescli.results import DiagramOptions

COSTS_EXAMPLE = "--miss-cost 10 --false-alarm-cost 1"


def read_costs(inputs: Inputs) -> Costs | None:
    if (threshold := inputs.parse_number("threshold", numbers.parse_probability)) is not None:
        name = inputs["threshold"].name
        reason = f"cannot go with {name}, which stands in place of the two costs"
        inputs.reject_options(ERROR_COST_KEYS, reason)
        reason = f"is on the scale of the other costs, and {name} has none"
        fix = f"Give the costs in its place, as in {COSTS_EXAMPLE}."
        inputs.reject_options(["test-cost"], reason, fix)
        return Costs(threshold.complement, threshold.value, has_scale=False)
    if not inputs.find_key(COST_KEYS):
        return None
    costs = (inputs.require_key(key, COSTS_EXAMPLE) for key in ERROR_COST_KEYS)
    miss, false_alarm = (raw.parse_number(numbers.parse_nonnegative) for raw in costs)
    if not (miss or false_alarm):
        raise BayesError("miss-cost and false-alarm-cost are both 0", "Give one a cost.")
    test_cost = inputs.parse_number("test-cost", numbers.parse_nonnegative)
    return Costs(miss, false_alarm, test_cost or ZERO)


def read_diagram_options(inputs: Inputs) -> DiagramOptions:
    parse = partial(parse_choice, (*DIAGRAM_NAMES, "none"), "a picture")
    items = inputs.list_items("draw")
    lists = (raw.parse_text(lambda text: [*map(parse, numbers.split_list(text))]) for raw in items)
    names = dict.fromkeys(name for name_list in lists for name in name_list if name != "none")
    return DiagramOptions(list(names), "draw" in inputs.select_explicit())


def read_confidence(inputs: Inputs) -> Probability:
    return inputs.get("confidence", RawInput("", "95%")).parse_text(numbers.parse_confidence)


def read_population(inputs: Inputs) -> int | None:
    return inputs.parse_text("population", partial(numbers.parse_count, minimum=1))


def read_interval_spec(inputs: Inputs, estimands: Sequence[str]) -> IntervalSpec:
    """Return the confidence level and methods. Reject a method for none of `estimands`."""
    available = [str(method) for method in IntervalMethod if method.estimand in estimands]
    methods = {str(method): method for method in IntervalMethod}
    methods["clopper-pearson"] = IntervalMethod.EXACT
    chosen: dict[str, IntervalMethod] = {}
    for raw in inputs["method"].split_items(numbers.split_list) if "method" in inputs else []:
        method = methods[raw.parse_text(partial(parse_choice, methods, "a method"))]
        if method.estimand not in estimands:
            fix = f"Choose from {format_list(available, 'or')}."
            raise BayesError(f"{raw} sets no interval of this answer", fix)
        if (first := chosen.setdefault(method.estimand, method)) is not method:
            raise BayesError(f"{raw} and {first} are methods for the same interval", "Keep one.")
    return IntervalSpec(read_confidence(inputs), **chosen)
