"""Merge, validate and parse the options of a prior, a test and each `--then` into a `Case`.

They work on unparsed options, so an overridden value is never parsed, and each error can cite the
name that the user wrote. Flags, TOML, keywords, `--then`, a row, a slider, `solve` and `sweep` all
come through here. A value that is set later is `DEFERRED`.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from bayescli import case as cases
from bayescli.case import GIVE_RATE_HINT, Case, Names, Results, TestSpec, Variable, to_bounds
from bayescli.core.bounds import CombinationRule
from bayescli.core.probability import IMPOSSIBLE, BinomialCount, Bounds
from bayescli.core.sequences import NEGATIVE, POSITIVE
from bayescli.errors import BayesError, format_list, parse_choice, try_parse
from bayescli.options import specs
from bayescli.options.specs import FIGURE_KEYS, RATIO_PAIR_KEYS, RESULT_KEYS, STATEMENT_KEYS
from bayescli.options.values import DEFERRED, Inputs, RawInput, format_value, split_named
from bayescli.parsing import numbers, observations
lazy from bayescli.options.figures import FigureResolver
lazy from bayescli.options.pairs import parse_pairs

# An option that states both rates, and the two that it falls back to if one rate is overridden.
_HALVES = {"accuracy": ("hit-rate", "specificity"), "error-rate": ("miss-rate", "false-alarm")}
# The rates that may be counts or a range.
_SAMPLED_RATE_KEYS = tuple(key for key in specs.PLAIN_RATE_KEYS if key != "evidence")
_COUNTABLE_KEYS = ("prior", "match-probability", *specs.PREDICTIVE_KEYS, *_SAMPLED_RATE_KEYS)
_RULE_ALIASES = {"any": "either", "or": "either", "all": "both", "and": "both"}
parse_repeat = partial(numbers.parse_count, minimum=1, maximum=cases.MAX_RESULTS)

type Parser = Callable[[str, RawInput], Any]  # as `parse_variable`


def merge_specs(base: Inputs, overrides: Inputs) -> Inputs:
    """Return `overrides`, and the options of `base` that they do not restate under any name."""
    groups = specs.MUTUALLY_EXCLUSIVE_OPTIONS.values()
    replaced = set(overrides).union(*filter(overrides.find_key, groups))
    has_target = "evidence" in base and base.find_key(specs.FALSE_ALARM_KEYS)  # as in `solve`
    alarm_keys = (*FIGURE_KEYS["false-alarm"], "evidence")
    if overrides.find_key([*alarm_keys, *specs.DERIVED_KEYS]) and not has_target:
        replaced.update(alarm_keys if overrides.find_key(alarm_keys) else ["evidence"])
    is_new = not set(overrides.select_keys(specs.DERIVED_KEYS)) <= set(base)
    if _has_two_figures(overrides) or (is_new and _has_two_figures(base)):
        replaced.update(*FIGURE_KEYS.values())
    # A likelihood ratio and a pair of rates are two ways to state the first test.
    if "lr" in overrides:
        replaced.update(STATEMENT_KEYS, RESULT_KEYS)
    elif overrides.find_key(STATEMENT_KEYS) and not base.find_key(STATEMENT_KEYS):
        replaced.add("lr")
    if "threshold" in overrides:
        replaced.update(specs.COST_KEYS)
    elif overrides.find_key(specs.ERROR_COST_KEYS):
        replaced.add("threshold")
    if "truth" in base and overrides.find_key(specs.REQUIREMENT_KEYS):  # as in `roc`
        replaced.update(specs.REQUIREMENT_KEYS, specs.COST_KEYS)
    elif "truth" in base and overrides.find_key(specs.COST_KEYS):
        replaced.update(specs.REQUIREMENT_KEYS)
    if "likelihoods" in overrides:
        replaced.update(["seen", "without-replacement", "absent"])
    if "holds" in overrides:
        replaced.add("absent")
    merged = base.drop_keys(replaced)
    if not Inputs(merged | overrides).find_key(specs.PREDICTIVE_KEYS):
        merged.pop("study-prior", None)
    if (key := base.find_key(_HALVES)) and key in replaced:
        merged.update({half: base[key] for half in _HALVES[key] if half not in replaced})
    return Inputs(merged | overrides)


def _has_two_figures(options: Inputs) -> bool:
    return sum(bool(options.find_key(keys)) for keys in FIGURE_KEYS.values()) > 1


def find_missing_keys(options: Inputs) -> list[str]:
    """Return the options that would complete the two rates of a test."""
    if "match-probability" in options or _has_two_figures(options):
        return []
    if options.find_key(RATIO_PAIR_KEYS):
        return [key for key in RATIO_PAIR_KEYS if key not in options]
    return [key for key, keys in specs.KEYS_BY_RATE.items() if not options.find_key(keys)]


def validate_spec(options: Inputs, location: str = "") -> None:
    """Raise unless `options` state each of a test's two rates exactly once."""
    missing_keys = find_missing_keys(options)
    if missing_keys and (key := options.find_key(RATIO_PAIR_KEYS)):
        fix = "Give both ratios, or else both rates. For just the result that was seen, use lr."
        raise BayesError(f"{options[key]} states a test only together with {missing_keys[0]}", fix)
    if "lr" in options and "error-rate" in options:
        is_deferred = options["lr"].value is DEFERRED
        ratio = "RATIO" if is_deferred else format_value(options.list_items("lr")[0].value)
        raise BayesError(
            f"{options['error-rate']} is ambiguous beside {options['lr']}: it may be the error of "
            "the lab behind that ratio, or a second test",
            f'For a second test, replace lr by then = "lr={ratio}" (the flag is --then). For the '
            f'lab, replace lr by match-probability = "1/({ratio})".',
        )
    if "hit-rate" in missing_keys:
        fix = "Give hit-rate, miss-rate, accuracy or lr, as in: bayescli 2% 95% 5%"
        if "lr" in options:
            fix = "A likelihood ratio is a result of its own, and no part of this test. "
            fix += "For a lab that errs, give match-probability in place of lr."
        raise BayesError(f"{location}the hit rate is missing", fix)
    if missing_keys:
        fix = "Give false-alarm, specificity or evidence, as in: bayescli 2% 95% 5%"
        raise BayesError(f"{location}the false-alarm rate is missing", fix)
    if "evidence" in options and (key := options.find_key(specs.FALSE_ALARM_KEYS)):
        problem = f"{options[key]} and {options['evidence']} both give the false-alarm rate"
        raise BayesError(problem, "Keep one.")


def read_further_tests(inputs: Inputs) -> list[Inputs]:
    tests = []
    for number, raw in enumerate(inputs.list_items("then"), 1):
        pairs = raw.value.items() if isinstance(raw.value, Mapping) else raw.parse_text(parse_pairs)
        tests.append(Inputs.from_pairs(pairs, specs.TEST_KEYS, f"{raw.name} {number}: "))
    return tests


def parse_names(inputs: Inputs) -> Names:
    observation = ",".join(raw.get_text().strip() for raw in inputs.list_items("observation"))
    if "match-probability" in inputs and "then" not in inputs:
        observation = observation or "match,no match"
    names = Names(*map(inputs.get_text, specs.LABEL_KEYS[:-1]))._replace(observation=observation)
    positive, negative = names.results.values()
    meanings = [observations.parse_boolean_word(label) for label in (positive, negative)]
    if meanings[0] is False or meanings[1] or positive == negative:
        fix = "Name what a positive is called. For a negative result, add --negative."
        raise BayesError(f"{inputs['observation']} would turn the results round", fix)
    return names


def get_variable(key: str) -> Variable:
    return Variable.RESULTS if key in RESULT_KEYS else Variable(key)


def get_variable_parser(key: str) -> Callable[[str], Any]:
    """Return the parser from the text of the option `key` to the value of its variable."""
    if key in ("positive", "negative"):
        signs = {key == "positive": POSITIVE, key == "negative": NEGATIVE}
        return lambda text: Results(signs[observations.parse_boolean_option(text)])
    if key == "results":
        return observations.parse_results
    return parse_repeat if key == "repeat" else numbers.get_value_parser(key)


def parse_variable(
    key: str, raw: RawInput, ranges: bool = False, is_at_limits: bool = False
) -> Any:
    """Return the value of one variable: a number, counts, or with `ranges` its bounds."""
    parse, value = get_variable_parser(key), raw.value
    if key in (*RESULT_KEYS, "repeat"):
        return raw.parse_text(parse)
    if ranges and key not in ("evidence", "study-prior") and isinstance(value, str):
        value = raw.parse_text(partial(numbers.parse_published, parse=parse)) or value
        if isinstance(value, str) and numbers.is_range(value):
            return raw.parse_text(partial(numbers.parse_range, parse=parse))
    if isinstance(value, numbers.PublishedValue | Bounds) and not ranges:
        fix = "Give a single value. From a pipe, -q gives an estimate alone."
        raise BayesError(f"{raw} has a range or an interval, which cannot be used here", fix)
    if isinstance(value, numbers.PublishedValue):
        return value.limits if is_at_limits else value.estimate
    if isinstance(value, Bounds):  # of an earlier result, or of a derived ratio
        ends = (RawInput(raw.name, end) for end in value)
        return Bounds(*(end.parse_number(partial(numbers.parse_limit, parse)) for end in ends))
    if key in _COUNTABLE_KEYS and isinstance(value, str):
        return raw.parse_text(numbers.parse_binomial_count) or raw.parse_number(parse)
    return raw.parse_number(parse)


def parse_case(inputs: Inputs, ranges: bool = False, is_at_limits: bool = False) -> Case:
    """Return the case that `inputs` state, less any `DEFERRED` values.

    The first test may be left out if a `then` follows. With `ranges`, a value may be a range, or an
    estimate with its interval, of which the case takes the limits only if `is_at_limits`.
    """
    parse = partial(parse_variable, ranges=ranges, is_at_limits=is_at_limits)
    raw = inputs.require_key("prior", "bayescli 2% 95% 5%")
    prior = Case.prior_range if raw.value is DEFERRED else parse("prior", raw)
    steps = {f"then {number}: ": step for number, step in enumerate(read_further_tests(inputs), 1)}
    reject_bare_one([inputs, *steps.values()])
    stated_keys = set(inputs).intersection(specs.TEST_KEYS)
    is_only_the_result = "rule" in inputs and stated_keys <= set(RESULT_KEYS)
    if not steps or (stated_keys and not is_only_the_result):
        steps = {"": inputs} | steps
    names = parse_names(inputs)
    tests: list[TestSpec] = []
    ends_in_rates, has_ranges = True, not to_bounds(prior).is_point
    for location, given in steps.items():
        step = steps[location] = resolve_figures(given, names, parse)
        if step.find_key(STATEMENT_KEYS) or not ("lr" in step or tests):
            validate_spec(step, location)
        has_rates = bool(step.find_key(STATEMENT_KEYS)) or (ends_in_rates and "lr" not in step)
        _validate_results(step, has_rates)
        ends_in_rates = has_rates and "lr" not in step
        spec = parse_test_spec(step, names, parse)
        if not spec.hit_rate and spec.ratio_names and all(spec.ratio_names):
            step.reject_options(["test"], "has nothing to name, as each ratio has its own name")
        if step is not given and len(figures := given.select_keys(STATEMENT_KEYS)) > 1:
            texts = (f"{key} {format_value(raw.value)}" for key, raw in figures.items())
            spec = spec._replace(figures=format_list(texts))
        if (tests[-1] if tests and spec.repeats_last_test else spec).match_probability:
            _validate_match(step, spec)
        tests.append(spec if has_rates else spec._replace(results=Results()))
        has_ranges |= not (spec.hit_rate is None or spec.hit_rate.is_point)
        if spec.evidence is not None and has_ranges:
            raise BayesError(f"{step['evidence']} cannot go with a range", GIVE_RATE_HINT)
        others = (spec.false_alarm_rate, spec.match_probability, *spec.ratios)
        has_ranges |= not all(bounds.is_point for bounds in others if bounds)
    case = Case(specs=tests, rule=_parse_rule_option(inputs, list(steps.values())))
    if is_only_the_result:
        case = case.with_value(Variable.RESULTS, read_results(inputs, names))
    return case.with_value(Variable.PRIOR, prior)


def resolve_figures(step: Inputs, names: Names, parse: Parser = parse_variable) -> Inputs:
    """Return `step` with its test stated by the two rates, by LR+ and LR-, or by bare ratios."""
    figures = step.select_keys(STATEMENT_KEYS)
    if not figures.find_key(specs.DERIVED_KEYS):
        return step
    stated = step.select_keys([*figures, *RESULT_KEYS]).values()
    is_deferred = any(raw.value is DEFERRED for raw in stated)
    if set(figures) <= set(RATIO_PAIR_KEYS):
        values = (parse(key, raw) for key, raw in figures.items())
        if is_deferred or (len(figures) == 2 and not any(isinstance(v, Bounds) for v in values)):
            return step  # a `TestSpec` holds this pair, so that either ratio can vary
    _validate_results(step, has_rates=True)
    signs = "+-" if is_deferred else ""  # a deferred result may be either, which needs two figures
    if step.find_key(RESULT_KEYS) and not is_deferred:
        signs = read_results(step, names).signs
    return FigureResolver(step, parse).restate(signs, names.results)


def read_tail(inputs: Inputs, names: Names) -> observations.ResultTail | None:
    """Return the results if they are a limit on a count, and the only evidence."""
    if not ((raw := inputs.get("results")) and isinstance(raw.value, str)):
        return None
    if tail := raw.parse_text(partial(observations.parse_tail, names=names)):
        keys = ("then", "lr", "rule", "repeat", "evidence", "match-probability")
        inputs.reject_options(keys, f"cannot go with {raw}", "Pipe this answer into a second call.")
        inputs.reject_options(["next", "dependent"], f"cannot go with {raw}", "Leave it out.")
    return tail


def _validate_match(step: Inputs, spec: TestSpec) -> None:
    step.reject_options(["evidence"], "cannot go with a match probability", GIVE_RATE_HINT)
    if any(spec.rate_counts):
        raise BayesError("a lab's rate beside a match cannot be counts", "Give it as a range.")
    # The hit rate is in both likelihoods. Only a tied one has its extremes at those of both.
    is_monotone = spec.is_tied and spec.match_probability and spec.match_probability.high <= 0.5
    if spec.hit_rate and not (spec.hit_rate.is_point or is_monotone):
        problem = "a lab's hit rate beside this match cannot be a range"
        raise BayesError(problem, "Give one value, or vary it with sweep.")
    if "repeat" in step or len(spec.results.signs) > 1 or spec.repeats_last_test:
        problem = "a match cannot be repeated: a chance match would recur, so it is no new evidence"
        fix = "Give one match, with the error rate that remains after every retest."
        raise BayesError(problem, fix)


def defer_variable(inputs: Inputs, variable: Variable) -> Inputs:
    """Return `inputs` with `variable` deferred. A deferred `lr` joins a test that flags state."""
    deferred = Inputs.from_deferred([variable])
    if variable is Variable.LR:
        return merge_specs(inputs, Inputs(deferred | inputs.select_explicit()))
    if variable is Variable.REPEAT and (raw := inputs.get("results")) and raw.is_optional:
        # Keep one of a scenario's like results, so that a repeat counts tests and not rounds.
        if len(signs := set(read_results(inputs, parse_names(inputs)).signs)) > 1:
            problem = f"{raw} has both results, so a repeat may be one test or a round of them"
            fix = "Say what is repeated, with --positive, --negative or --results."
            raise BayesError(problem, fix)
        inputs = Inputs(inputs | {"results": raw._replace(value=signs.pop())})
    groups = (*specs.KEYS_BY_RATE.values(), (variable,))
    keys = [key for group in groups if variable in group for key in group]
    inputs.reject_options(keys, f"gives what {variable} is to vary or find", "Leave it out.")
    return merge_specs(inputs, deferred)


def parse_test_spec(
    inputs: Inputs, names: Names | None = None, parse: Parser = parse_variable
) -> TestSpec:
    """Return as much of one test and its results as `inputs` state."""
    spec = TestSpec(inputs.get_text("test"), evidence_name=str(inputs.get("evidence", "evidence")))
    stated = Inputs({key: raw for key, raw in inputs.items() if raw.value is not DEFERRED})
    if raw := stated.get("match-probability"):  # by default, the lab never errs
        if isinstance(match := parse("match-probability", raw), BinomialCount):
            fix = "Give the estimate from that database, such as its upper limit, as a probability."
            raise BayesError(f"{raw} is counts, whose interval would be lost", fix)
        spec = spec.with_value(Variable.ERROR_RATE, IMPOSSIBLE)
        spec = spec._replace(match_probability=to_bounds(match), stated_for="++")
    for key, raw in stated.select_keys([*specs.RATE_KEYS, "repeat"]).items():
        spec = spec.with_value(Variable(key), parse(key, raw))
    named = [pair for item in stated.list_items("lr") for pair in split_named(item)]
    ratios = tuple(to_bounds(parse("lr", raw)) for _, raw in named)
    spec = spec._replace(ratios=ratios, ratio_names=tuple(name for name, _ in named))
    return spec._replace(results=read_results(stated, names or parse_names(inputs)))


def reject_uncounted_fractions(inputs: Inputs) -> None:
    """Refuse a rate such as `78/80` where counts are samples: it may be counts, or exact."""
    steps = (inputs, *read_further_tests(inputs))
    parse_fraction = partial(numbers.parse_binomial_count, separator_pattern="/|in")
    for raw in (raw for step in steps for raw in step.select_keys(_SAMPLED_RATE_KEYS).values()):
        may_be_counts = isinstance(raw.value, str) and not raw.value.startswith("1 in ")
        if may_be_counts and (counts := try_parse(parse_fraction, raw.get_text())):
            problem = f"{raw} is ambiguous: it may be the counts of a study, or an exact rate"
            fix = 'Write "{0} of {1}" for counts, or "({0}/{1})" for an exact rate.'
            raise BayesError(problem, fix.format(*counts))


def reject_bare_one(steps: Sequence[Inputs]) -> None:
    """Refuse a bare 1 beside percentages, for an option at which 1% is usual and 100% is not."""
    keys = (*_COUNTABLE_KEYS, "evidence")
    stated = [item for step in steps for item in step.select_keys(keys).items()]
    if any(isinstance(raw.value, str) and "%" in raw.value for _, raw in stated):
        small_keys = (*specs.SMALL_PROBABILITY_KEYS, "match-probability")
        for key, raw in stated:
            if key in small_keys and type(raw.value) in (str, int):
                raw.parse_text(numbers.reject_bare_one)


def _parse_rule_option(inputs: Inputs, steps: Sequence[Inputs]) -> CombinationRule | None:
    if not (raw := inputs.get("rule")):
        return None
    name, rule = raw.name, raw.parse_text(parse_rule)
    for index, step in enumerate(steps):
        step.reject_options(["match-probability"], f"cannot go with {name}")
        if "lr" in step:
            problem = "needs the two rates of every test, and a likelihood ratio does not give them"
            raise BayesError(f"{name} {problem}", "Give the rates in place of lr.")
        if index or len(steps) == len(inputs.list_items("then")):
            reason = f"cannot go with {name}, under which all the tests are one"
            fix = "For its one result, give --negative."
            step.reject_options([*RESULT_KEYS, "evidence"], reason, fix)
    return rule


def parse_rule(text: str) -> CombinationRule:
    name = _RULE_ALIASES.get(text.strip().lower(), text)
    return CombinationRule(parse_choice(("either", "both"), "a rule", name))


def read_results(inputs: Inputs, names: Names) -> Results:
    """Return the results that `inputs` state, or one positive."""
    if (key := inputs.find_key(RESULT_KEYS)) != "results":
        return parse_variable(key, inputs[key]) if key else Results()
    parse = partial(observations.parse_results, names=names)
    if not (items := [item.parse_text(parse) for item in inputs.list_items(key)]):
        raise BayesError(f"{inputs[key]} is empty", "Write results like ++-.")
    return Results("".join(item.signs for item in items), all(item.is_counted for item in items))


def _validate_results(step: Inputs, has_rates: bool) -> None:
    if not has_rates:
        reason = "cannot go with a likelihood ratio, which stands for one result already"
        fix = "Give the ratio of the result that was seen, or the test's two rates."
        step.reject_options(RESULT_KEYS, reason, fix)
    elif not step.find_key(RESULT_KEYS):
        step.parse_text("test", observations.validate_test_name)
