"""The Python interface. Keywords are the command line's flags, and take the same notations."""

import warnings
from annotationlib import Format
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from inspect import Parameter, Signature, signature
from os import PathLike, fspath
from typing import Any, Unpack, cast, overload

from bayescli.commands import COMMANDS
from bayescli.commands.scenario_files import Scenario, parse_command
from bayescli.errors import BayesError, BayesWarning, require_library
from bayescli.options.specs import COUNT_KEYS, list_option_names, to_python_name
from bayescli.options.values import Inputs, RawInput, is_frame
from bayescli.rendering.cells import Style, format_cell
from bayescli.rendering.document import Report
from bayescli.reports import scenario as scenario_reports
from bayescli.results import DisplayForm, Result, get_json_fields, to_builtin
from bayescli.streams import is_stdin_allowed
lazy from bayescli import keywords
lazy from bayescli.commands.adjust import Adjustment
lazy from bayescli.commands.ask import Inquiry
lazy from bayescli.commands.batch import Batch
lazy from bayescli.commands.compare import Comparison
lazy from bayescli.commands.posterior import Posterior
lazy from bayescli.commands.rate import Rate
lazy from bayescli.commands.roc import Roc
lazy from bayescli.commands.solve import Solution
lazy from bayescli.commands.sweep import Sweep
lazy from bayescli.commands.table import PairedStudy, Study
lazy from bayescli.keywords import Frame, Value
lazy from bayescli.rendering import formats, plots, terminal
lazy from bayescli.tabular.readers.dataframe import append_result_columns, build_frame

_CONDITION_KEYS = ("truth", "test", "outcome")
_COLUMN_KEYS = (*_CONDITION_KEYS, "score", "count", "treatment", "by", "successes", "total")
_SOURCE_KEYS = ("file", "rows", "observed")


def _build_report(
    command: str, *sources: Mapping[str, object], scenario: Scenario | None = None
) -> Report:
    """Return the report for the keywords in `sources`, and raise its notes as warnings."""
    pairs = (pair for source in sources for pair in source.items() if pair[1] is not None)
    inputs = Inputs.from_pairs(pairs, (spec := COMMANDS[command]).options)
    with is_stdin_allowed.set(False):
        if scenario:
            report = scenario_reports.run_scenario_report(scenario, inputs)
        else:
            inputs = _gather_arrays(inputs) if "file" in spec.options else inputs
            report = spec.run(scenario_reports.resolve_scenario_option(inputs))
    for note in (*report.diagnostics.notes, *report.diagnostics.remarks):
        warnings.warn(note, BayesWarning, skip_file_prefixes=(__file__.removesuffix(".py"),))
    return report


def _gather_arrays(inputs: Inputs) -> Inputs:
    """Return `inputs` with the columns that were given as arrays moved into a frame."""
    columns = inputs.select_keys(_COLUMN_KEYS)
    # Beside a file or counts, a list of tests holds their conditions or names.
    name_keys = ["by", "test"] if inputs.find_key(_SOURCE_KEYS + COUNT_KEYS) else ["by"]
    arrays = (raw for raw in columns.drop_keys(name_keys).values() if raw.is_list)
    if not (array := next(arrays, None)):
        return inputs
    reason = f"cannot go with an array as {array.name}"
    inputs.reject_options(_SOURCE_KEYS, reason, "Name its column.")
    tests = columns["test"].value if "test" in columns else None
    if isinstance(tests, list | tuple) and tests and RawInput("test", tests[0]).is_list:
        fix = 'Put them in a frame, and name its columns: table(frame, truth="y", test=["a", "b"]).'
        raise BayesError("test holds several arrays, which have no names", fix)
    require_library("polars", "an array")
    names = {key: RawInput(raw.name, key) for key, raw in columns.items()}
    return Inputs(inputs | names | {"file": RawInput("file", build_frame(columns))})


def _compute_result(command: str, keywords: Mapping[str, object], **positional: object) -> Any:
    report = _build_report(command, positional, keywords)
    return replace(report.result, display=ReportDisplay(report), working=_format_working(report))


def _document_keywords[Function: Callable[..., Any]](function: Function) -> Function:
    """Add each keyword to the signature and the docstring. Type checkers read `keywords`."""
    spec = COMMANDS[function.__name__]
    declared = signature(function, annotation_format=Format.STRING).parameters
    parameters = [item for item in declared.values() if item.kind != item.VAR_KEYWORD]
    names = dict.fromkeys(map(to_python_name, list_option_names(spec.options)))
    build_keyword = partial(Parameter, kind=Parameter.KEYWORD_ONLY, default=None)
    parameters += [build_keyword(name) for name in names if name not in declared]
    function.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
    lines = (f"    {to_python_name(key)}: {spec.get_help(key)}\n" for key in spec.options)
    function.__doc__ = f"{function.__doc__}\nParameters:\n{''.join(dict.fromkeys(lines))}"
    return function


@_document_keywords
def posterior(
    prior: Value = None,
    hit_rate: Value = None,
    false_alarm: Value = None,
    **inputs: Unpack[keywords.Posterior],
) -> Posterior:
    """How likely the hypothesis is after the results. A float is read as typed: 0.1 is 1/10.

    >>> posterior("2%", sensitivity=0.95, specificity=0.95, results="++").posterior
    Fraction(361, 410)
    """
    positional = {"prior": prior, "hit_rate": hit_rate, "false_alarm": false_alarm}
    return cast("Posterior", _compute_result("posterior", inputs, **positional))


@_document_keywords
def sweep(vary: Value, **inputs: Unpack[keywords.Sweep]) -> Sweep:
    """How the posterior moves as one input moves.

    >>> sweep("prior=1%..50%", accuracy="95%").crossings
    [Fraction(1, 20)]
    """
    return cast("Sweep", _compute_result("sweep", inputs, vary=vary))


@_document_keywords
def compare(**inputs: Unpack[keywords.Compare]) -> Comparison:
    """How likely each of several hypotheses is.

    >>> compare(names=["d6", "d8"], likelihoods=["1/6", "1/8"]).posterior["d6"]
    Fraction(4, 7)
    """
    return cast("Comparison", _compute_result("compare", inputs))


@_document_keywords
def solve(unknown: Value, **inputs: Unpack[keywords.Solve]) -> Solution:
    """What one input would have to be, to reach a posterior.

    >>> solve("repeat", posterior="99%", prior="2%", accuracy="95%").value
    3
    """
    return cast("Solution", _compute_result("solve", inputs, unknown=unknown))


@_document_keywords
def ask(*texts: str, **inputs: Unpack[keywords.Ask]) -> Inquiry:
    """What follows from probabilities in textbook notation. `texts` are the `statements`.

    >>> ask("P(a | b)", "P(a) = 0.3", "P(b) = 0.9").answers[0].bounds
    [Fraction(2, 9), Fraction(1, 3)]
    """
    return cast("Inquiry", _compute_result("ask", inputs, facts=texts or None))


@_document_keywords
def rate(observed: Value | Frame = None, **inputs: Unpack[keywords.Rate]) -> Rate:
    """How common something is, given so many of so many.

    >>> rate("7 of 10").mean
    Fraction(2, 3)
    """
    return cast("Rate", _compute_result("rate", inputs, observed=observed))


@overload
def table(
    file: Value | Frame = None, *, truth: str, test: list[str], rule: None = None, **inputs: Any
) -> PairedStudy: ...
@overload
def table(file: Value | Frame = None, **inputs: Unpack[keywords.Table]) -> Study: ...
@_document_keywords
def table(file: Value | Frame = None, **inputs: Any) -> Study | PairedStudy:
    """What a study's counts say about a test. `file` may be a Polars or pandas frame.

    >>> table(tp=27, fp=2, fn=3, tn=78).ppv.value
    Fraction(27, 29)
    """
    return cast("Study | PairedStudy", _compute_result("table", inputs, file=file))


@_document_keywords
def roc(file: Value | Frame = None, **inputs: Unpack[keywords.Roc]) -> Roc:
    """How well a score ranks cases, and where to cut it. `file` may be a frame.

    >>> rows = [{"sick": 1, "level": 9}, {"sick": 1, "level": 4}, {"sick": 0, "level": 4}]
    >>> roc(rows=rows, truth="sick", score="level").auc.value
    Fraction(3, 4)
    """
    return cast("Roc", _compute_result("roc", inputs, file=file))


@_document_keywords
def adjust(file: Value | Frame = None, **inputs: Unpack[keywords.Adjust]) -> Adjustment:
    """Which treatment is better once confounders are held fixed. `file` may be a frame.

    >>> rows = [{"drug": "A", "sex": "f", "well": 1}, {"drug": "A", "sex": "m", "well": 0}]
    >>> adjust(rows=rows, treatment="drug", by="sex", outcome="well").adjusted
    {'A': Fraction(1, 2)}
    """
    return cast("Adjustment", _compute_result("adjust", inputs, file=file))


@overload
def batch(file: str | PathLike[str], **inputs: Unpack[keywords.Batch]) -> Batch: ...
@overload
def batch[AnyFrame: Frame](file: AnyFrame, **inputs: Unpack[keywords.Batch]) -> AnyFrame: ...
@_document_keywords
def batch(file: Any, **inputs: Unpack[keywords.Batch]) -> Any:
    """The posterior of every row. A Polars or pandas frame comes back with one more column.

    >>> import polars
    >>> batch(polars.DataFrame({"prior": [0.5]}), lr=3).rows()
    [(0.5, 0.75)]
    """
    if not is_frame(file):
        return _compute_result("batch", inputs, file=file)
    report = _build_report("batch", {"file": file}, inputs)
    return append_result_columns(file, report.build_extra_data())


def run(command: str, /, **inputs: Any) -> dict[str, Any]:
    """The answer of the function named `command` for its keyword `inputs`, with its JSON keys.

    >>> run("posterior", prior="2%", accuracy="95%")["posterior"]
    Fraction(19, 68)
    """
    name = RawInput("command", command).parse_text(parse_command)
    return _convert_to_dict(_build_report(name, inputs))


def scenario(name: str | PathLike[str], /, **overrides: Any) -> dict[str, Any]:
    """As `run`, for the scenario with that `name` or path. `overrides` replace its inputs.

    >>> scenario("dui", prior="20%")["posterior"]
    Fraction(19, 23)
    """
    with is_stdin_allowed.set(False):
        loaded = scenario_reports.load_validated_scenario(fspath(name))
    return _convert_to_dict(_build_report(loaded.command, overrides, scenario=loaded))


@dataclass
class ReportDisplay:
    """Renders a result as the command line does."""

    report: Report | None

    def __reduce__(self) -> tuple[Any, ...]:
        """Drop `report` when pickling, because it holds local functions."""
        return ReportDisplay, (None,)

    def __call__(self, result: Result, form: DisplayForm) -> Any:
        report = self.report
        if form == "json":
            data = report.build_data() if report else get_json_fields(result)
            return formats.encode_record(data, Style("json")) + "\n"
        if form == "figure":
            if not report:
                raise BayesError("a pickled result has no figure", "Call figure() before pickling.")
            formats.load_matplotlib("figure()")
            return plots.build_figure(report, Style())
        if form == "markdown":
            return report and formats.render_report(report, Style("markdown"))
        if form == "rich":
            return report and terminal.ReportRenderable(report)
        return report and terminal.render_plain(report).rstrip("\n")


def _format_working(report: Report) -> Sequence[str] | None:
    lines = (line for paragraph in report.build_explanation() for line in paragraph.lines)
    return [format_cell(line, Style()) for line in lines] or None


def _convert_to_dict(report: Report) -> dict[str, Any]:
    working = {"working": lines} if (lines := _format_working(report)) else {}
    return {key: to_builtin(value) for key, value in (report.build_data() | working).items()}
