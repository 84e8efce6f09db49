"""Run a scenario under its title and story, list scenarios, and check their answers."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from decimal import Decimal
from fractions import Fraction
from typing import Any, NamedTuple

from bayescli import errors
from bayescli.commands import COMMANDS, scenario_files
from bayescli.commands.scenario_files import ECHOED_KEYS, Scenario
from bayescli.core.probability import INFINITY, BigDecimal, Probability
from bayescli.options import specs
from bayescli.options.values import Inputs, RawInput
from bayescli.parsing.numbers import compute_last_digit_unit, parse_number, parse_proportion
from bayescli.rendering import document
from bayescli.rendering.document import Cell, Line, Paragraph, Report, Table
from bayescli.results import Diagnostics, LazySequence, Result, get_json_fields, is_record

# Options that add output without overriding any of a scenario's values.
NON_OVERRIDING_OPTIONS = (
    *(*specs.EXPLANATION_KEYS, *specs.LABEL_KEYS, *specs.COST_KEYS, *specs.REPORT_KEYS),
    *("dependent", "above", "test", "confidence", "method", "exceeds", "against", "next"),
)


def load_validated_scenario(name: str) -> Scenario:
    """Load the scenario with `name` as its name or path, and reject inputs in its `[answer]`."""
    scenario = scenario_files.read_scenario(name)
    with errors.add_error_context(f"{scenario.name}:"):
        if scenario.may_hide_inputs(COMMANDS[scenario.command].result_type.get_json_keys()):
            reject_inputs_in_answer(scenario)
    return scenario


def resolve_scenario_option(inputs: Inputs) -> Inputs:
    """Return `inputs` with the `--scenario` name replaced by the loaded scenario."""
    if not (raw := inputs.get("scenario")):
        return inputs
    scenario = load_validated_scenario(raw.get_text())
    return Inputs(inputs | {"scenario": RawInput(str(raw), scenario)})


def run_scenario_report(scenario: Scenario, flags: Inputs) -> Report:
    inputs = scenario.apply_flags(flags)
    with errors.add_error_context(f"{scenario.name}:"):
        report = COMMANDS[scenario.command].run(inputs)
    title, story, source = (scenario.metadata.get_text(key) for key in ("title", "story", "source"))
    lines: list[Line] = [t"{story}"] if story else []
    if story and (changed := flags.drop_keys(NON_OVERRIDING_OPTIONS)):
        lines.append(document.mark_bold(t"Changed from the story: {errors.format_list(changed)}."))
    heading = report.title if "title" in flags else title or None
    return report._replace(title=heading, source=source, story=lines)


class CatalogueEntry(NamedTuple):
    """A scenario that runs by name."""

    name: str
    command: str
    title: str


class Catalogue(Result):
    """The bundled scenarios, and the user's."""

    scenarios: Sequence[CatalogueEntry]


def build_catalogue_report() -> Report:
    rows = []
    for name in scenario_files.find_scenarios():
        try:
            scenario = scenario_files.read_scenario(name)
            rows.append(CatalogueEntry(name, scenario.command, scenario.metadata.get_text("title")))
        except errors.BayesError:
            rows.append(CatalogueEntry(name, "", "(broken: run it to see why)"))
    hint = Paragraph([document.mark_hint(t"Run one with: bayescli scenario dui")])
    return Report(
        Catalogue(scenarios=rows),
        [row.name for row in rows],
        lambda: Table(CatalogueEntry._fields, rows),
        lambda: [Table(("Scenario", "Command", "Title"), rows), hint],
    )


class AnswerCheck(NamedTuple):
    """A stated value and the computed value."""

    scenario: str
    key: str
    stated: str
    computed: Cell
    ok: bool


class Checks(Result):
    """The result of comparing stated answers with computed ones."""

    ok: bool
    checks: Sequence[AnswerCheck]
    skipped: Mapping[str, str]  # the reason for each scenario that lacks an extra


def check_scenarios(names: Sequence[str]) -> Report:
    """Check each scenario in `names`. Among several, a broken one is only a failed check."""
    checks, skipped, remarks = [], {}, []
    for name in names:
        try:
            checks += _check_scenario(scenario_files.read_scenario(name))
        except errors.BayesError as error:
            if len(names) == 1:
                raise
            reason = " ".join(error.format_lines()).removeprefix(f"{name}: ")
            if is_skipped := isinstance(error, errors.MissingExtraError):
                skipped[name] = reason
            else:
                checks.append(AnswerCheck(name, "error", "", "", False))
            remarks.append(f"{'Skipped' if is_skipped else 'Cannot check'} {name}: {reason}")
    verdicts = ["ok" if row.ok else "WRONG" for row in checks]
    rows = [(*row[:-1], verdict) for row, verdict in zip(checks, verdicts, strict=True)]
    failure_count = verdicts.count("WRONG")
    totals = document.mark_headline(t"{len(checks)} checked, {failure_count} wrong.")
    summary = Paragraph([totals, *(t"{remark}" for remark in remarks)])
    return Report(
        Checks(ok=not failure_count, checks=checks, skipped=skipped),
        verdicts,
        lambda: Table(AnswerCheck._fields, checks),
        lambda: [Table(("Scenario", "Key", "Stated", "Computed", "Check"), rows), summary],
        has_passed=not failure_count,
        diagnostics=Diagnostics(remarks=remarks),
    )


def _compute_answer(scenario: Scenario) -> Any:
    return COMMANDS[scenario.command].run(scenario.apply_flags(Inputs())).build_data()


def _check_scenario(scenario: Scenario) -> list[AnswerCheck]:
    with errors.add_error_context(f"{scenario.name}:"):
        pairs = list(_pair_values(scenario.expected_answer, _compute_answer(scenario), ""))
        if not pairs:
            fix = 'Add answer.posterior = "19/68".'
            raise errors.BayesError("there is no [answer] table to check", fix)
        name = scenario.name
        return [
            AnswerCheck(name, key[1:], raw.get_text().strip(), actual, _is_match(raw, actual))
            for key, raw, actual in pairs
        ]


def reject_inputs_in_answer(scenario: Scenario) -> None:
    """Raise if `[answer]` has a key that the result lacks, or a setting that was not applied."""
    computed, command = _compute_answer(scenario), COMMANDS[scenario.command]
    known_keys = set(map(specs.normalize_key, [*computed, *command.result_type.get_json_keys()]))

    def compare_answer(stated: Any) -> list[bool] | None:
        """Return whether each value in `stated` matches, or None if one cannot be compared."""
        with suppress(errors.BayesError):
            return [_is_match(raw, actual) for _, raw, actual in _pair_values(stated, computed, "")]
        return None

    for name, value in scenario.expected_answer.items():
        misplaced = [
            key
            for key in (value if isinstance(value, dict) else ())
            if specs.find_option_key(key) in command.options
            and compare_answer({name: {key: value[key]}}) is None
        ]
        matches = compare_answer({name: value}) if specs.normalize_key(name) in ECHOED_KEYS else []
        if specs.normalize_key(name) not in known_keys or matches is None or not all(matches):
            misplaced.append(name)
        if misplaced:
            problem = f"{misplaced[0]} is in the answer table, but is not part of the answer"
            fix = "Move it above the first line in square brackets, or delete it."
            raise errors.BayesError(problem, fix)


def _pair_values(stated: Any, computed: Any, path: str) -> Iterator[tuple[str, RawInput, Cell]]:
    """Yield the path of each value in `stated`, that value, and its counterpart in `computed`."""
    computed = get_json_fields(computed) if is_record(computed) else computed
    is_list = isinstance(computed, list | tuple | LazySequence)
    if isinstance(stated, dict) and isinstance(computed, dict):
        keys = {specs.normalize_key(key): key for key in computed}
        for name, value in stated.items():
            if (key := name if name in computed else keys.get(specs.normalize_key(name))) is None:
                problem = f"answer{path}.{name} is not part of the answer"
                raise errors.BayesError(problem, errors.suggest_name(name, computed))
            yield from _pair_values(value, computed[key], f"{path}.{key}")
    elif isinstance(stated, list) and is_list and len(stated) <= len(computed):
        for index, (value, actual) in enumerate(zip(stated, computed, strict=False)):
            yield from _pair_values(value, actual, f"{path}.{index}")
    elif isinstance(computed, dict) and "value" in computed:
        yield from _pair_values(stated, computed["value"], path)
    elif isinstance(stated, dict | list) or isinstance(computed, dict) or is_list:
        problem = f"answer{path} does not match the structure of the answer"
        raise errors.BayesError(problem, "Use the structure that --json prints.")
    else:
        yield path, RawInput(f"answer{path}", stated), computed


def _is_match(stated: RawInput, computed: Cell) -> bool:
    """Return whether the values are equal: a decimal to its stated precision, others exactly."""
    text = stated.get_text().strip()
    value = computed.value if isinstance(computed, Probability) else computed
    if isinstance(value, bool):
        return text.casefold() == str(value).casefold()
    if value is None or value == INFINITY or text in ("null", "inf"):
        return value == {"null": None, "inf": INFINITY}.get(text, text)
    if not isinstance(value, int | float | Fraction | Decimal):
        return text == value
    if isinstance(computed, Probability):
        number = stated.parse_text(parse_proportion).value
    else:
        number = stated.parse_text(parse_number)
    tolerance = compute_last_digit_unit(text) / 2
    if isinstance(value, BigDecimal):
        tolerance = max(tolerance, abs(Fraction(number)) / 10**40)
    return number - tolerance <= value <= number + tolerance
