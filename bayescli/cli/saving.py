"""`--format toml`: a question as a scenario file, with its answer."""

import re
from collections.abc import Mapping
from decimal import Decimal
from fractions import Fraction
from itertools import islice
from typing import Any

lazy import tomli_w

from bayescli import number_format
from bayescli.case import Variable
from bayescli.commands import CommandSpec, scenario_files
from bayescli.core.probability import Bounds, Probability, round_significant
from bayescli.errors import BayesError, add_error_context
from bayescli.options import case, specs
from bayescli.options.values import DEFERRED, STDIN, Inputs, format_value
from bayescli.parsing.numbers import PublishedValue
from bayescli.rendering.document import Report
from bayescli.results import LazySequence, get_json_fields, is_record

MAX_ANSWER_ITEMS = 20
MAX_ANSWER_FRACTION_LENGTH = 40
_INPUT_LABELS = {key: key.upper() for key in (*specs.PREDICTIVE_KEYS, *specs.COUNT_KEYS)}
_INPUT_LABELS |= {"lr": "Likelihood ratio", "lr-positive": "LR+", "lr-negative": "LR-"}
_INPUT_LABELS |= {"then": "Further test", "false-alarm": "False-alarm rate"}
_MAIN_KEYS = ("value", "bounds", "posterior", "ppv", "mean", "cut_off")  # of a row in an answer


def _list_effective_inputs(spec: CommandSpec, report: Report) -> Inputs:
    """Return the inputs of `report` in a form that needs no scenario beneath it."""
    inputs = Inputs(report.inputs)
    if "scenario" in inputs:
        is_for_evidence = "unknown" in inputs and "posterior" not in inputs
        target = inputs.select_keys(["evidence"] if is_for_evidence else [])
        inputs = scenario_files.merge_scenario_case(inputs.drop_keys(target))
        name = inputs.get_text("unknown") or inputs.get_text("vary").partition("=")[0]
        if key := specs.find_option_key(name):
            inputs = case.defer_variable(inputs, Variable(key))
        inputs = Inputs(inputs | target).drop_keys(["scenario"])
    if spec.needs_file(inputs) and "observed" in inputs:  # the argument of `rate`
        inputs["file"] = inputs.pop("observed")
    keys = [key for key, raw in inputs.items() if key in spec.options and raw.value is not DEFERRED]
    explicit = Inputs({key: inputs[key]._replace(is_optional=False) for key in keys})
    # A scenario's diagram or explanation gave way if the flags left no room for it.
    extras = inputs.drop_keys([*inputs.select_explicit(), *specs.CASE_KEYS, *specs.LABEL_KEYS])
    if extras and not spec.needs_file(inputs):
        try:
            spec.parse_request(explicit)
        except BayesError:
            return explicit.drop_keys(extras)
    return explicit


def describe_inputs(spec: CommandSpec, report: Report) -> list[tuple[str, str]]:
    """Return the name and the text of each input that the answer depends on."""
    presentation_keys = [*specs.REPORT_KEYS, *specs.EXPLANATION_KEYS, "next"]
    return [
        (_INPUT_LABELS.get(key, key.replace("-", " ").capitalize()), format_value(item.value))
        for key, raw in _list_effective_inputs(spec, report).drop_keys(presentation_keys).items()
        for item in (raw.list_items() if specs.OPTIONS[key].repeatable else [raw])
    ]


def render_toml(spec: CommandSpec, report: Report, story: str) -> str:
    """Return the scenario of `report`. One that could not be run again is refused."""
    inputs, data = _list_effective_inputs(spec, report), report.build_data()
    if spec.needs_file(inputs) and inputs.get_text("file", STDIN) == STDIN:
        raise BayesError("a scenario cannot hold standard input", "Name the data file.")
    heading = {"title": report.title, "story": story, "source": story and report.source}
    document: dict[str, Any] = {key: text for key, text in heading.items() if text}
    document["command"] = spec.name
    for key, raw in inputs.drop_keys(["title"]).items():
        name = raw.name.lstrip("-")
        document[name if specs.find_option_key(name) == key else key] = _convert_input(raw.value)
    if simulation := data.get("simulation"):
        document["seed"] = simulation.seed
    document["answer"] = _convert_answer({key: data.get(key) for key in spec.answer_keys})
    if re.search("[\ud800-\udfff]", toml := tomli_w.dumps(document)):
        raise BayesError("an input is not valid text, so TOML cannot hold it", "Type it again.")
    with add_error_context("the question cannot be saved:"):
        saved = scenario_files.parse_scenario("", toml)
        if not spec.needs_file(inputs):
            spec.parse_request(saved.apply_flags(Inputs()))
    return toml


def _convert_input(value: Any) -> Any:
    """Return `value` as TOML holds it. Only a piped value is not in that form already."""
    if isinstance(value, Probability):
        tail = min(value.with_complement)
        is_decimal = round_significant(tail, number_format.FULL_DIGITS) == tail
        text = number_format.serialize_probability(value, exact=not is_decimal)
        return "1.0" if text == "1" else text  # a bare 1 could be 1%
    if isinstance(value, PublishedValue):
        return "{} ({} to {})".format(*map(_convert_input, (value.estimate, *value.limits)))
    if isinstance(value, Bounds):
        return "..".join(map(_convert_input, value))
    if isinstance(value, dict):
        return {key: _convert_input(item) for key, item in value.items()}
    return list(map(_convert_input, value)) if isinstance(value, list) else value


def _convert_answer(value: Any) -> Any:
    """Return `value` in the form that `--check` compares, without its long or empty parts."""
    if is_record(value):
        fields = get_json_fields(value)
        value = {key: fields[key] for key in _MAIN_KEYS if key in fields} or fields
    if isinstance(value, Mapping):
        items = ((key, item) for key, item in value.items() if item is not None)
        return {key: _convert_answer(item) for key, item in islice(items, MAX_ANSWER_ITEMS)}
    if isinstance(value, list | tuple | LazySequence):
        return list(map(_convert_answer, islice(value, MAX_ANSWER_ITEMS)))
    if not isinstance(value, Fraction | Decimal | float):
        return "null" if value is None else value
    text = isinstance(value, Fraction) and number_format.format_fraction(Fraction(value))
    return text if text and len(text) <= MAX_ANSWER_FRACTION_LENGTH else f"{float(value):#.12g}"
