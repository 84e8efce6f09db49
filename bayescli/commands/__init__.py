"""Every command, declared once: its options, its help, and its three functions."""

from collections.abc import Mapping
from functools import partial
from importlib import import_module
from typing import Any, NamedTuple, get_args, get_type_hints

from bayescli.errors import BayesError, parse_choice, require_library
from bayescli.options.specs import (
    CASE_KEYS,
    COST_KEYS,
    COUNT_KEYS,
    ERROR_COST_KEYS,
    EXPLANATION_KEYS,
    FALSE_ALARM_KEYS,
    FILE_KEYS,
    GROUP_KEYS,
    HIT_RATE_KEYS,
    LABEL_KEYS,
    OPTIONS,
    OUTPUT_KEYS,
    REPORT_KEYS,
    REQUIREMENT_KEYS,
    RESULT_KEYS,
)
from bayescli.options.values import Inputs
from bayescli.rendering.cells import NOTATIONS
from bayescli.rendering.document import Paragraph, Report
from bayescli.results import Result


class CommandSpec(NamedTuple):
    """A command. Its functions are found by its name, so that no other command is loaded."""

    name: str
    purpose: str
    examples: str
    usage: str = ""
    arguments: tuple[str, ...] = ()  # the options that positional arguments give, in order
    options: tuple[str, ...] = ()  # from flags, a scenario or Python
    cli_options: tuple[str, ...] = ()
    option_help: Mapping[str, str] = frozendict()  # where it differs from the option's own
    answer_keys: tuple[str, ...] = ()  # the JSON keys that a saved scenario states
    library: str = ""  # an optional dependency that it always needs

    @property
    def flags(self) -> tuple[str, ...]:
        """The keys of its flags. A scenario may hold any command, so `scenario` has them all."""
        specs = COMMANDS.values() if self.name == "scenario" else [self]
        keys = (key for spec in specs for key in (*spec.options, *spec.cli_options, *OUTPUT_KEYS))
        return tuple(key for key in dict.fromkeys(keys) if key not in ("rows", self.name))

    @property
    def result_type(self) -> type[Result]:
        """The type that its computation returns, or the first of a union."""
        annotation = get_type_hints(self._import_module().compute_result)["return"]
        return next(iter(get_args(annotation)), annotation)  # type: ignore[no-any-return]

    def needs_file(self, inputs: Inputs) -> bool:
        is_count = "observed" in inputs and not inputs.find_key(["test", "successes", "total"])
        return "file" in self.options and not (is_count or inputs.find_key(["rows", *COUNT_KEYS]))

    def get_help(self, key: str) -> str:
        return self.option_help.get(key, OPTIONS[key].help)

    def parse_request(self, inputs: Inputs) -> Any:
        return self._import_module().parse_request(inputs)

    def run(self, inputs: Inputs) -> Report:
        """Parse the request in `inputs`, compute its result, and return the report."""
        request = self.parse_request(inputs)
        result = self._import_module().compute_result(request)
        report: Report = self._import_module("reports").build_report(request, result)
        return _apply_report_options(report, inputs)

    def _import_module(self, package: str = "commands") -> Any:
        if self.library:
            require_library(self.library, self.name)
        return import_module(f"bayescli.{package}.{self.name}")


def _apply_report_options(report: Report, inputs: Inputs) -> Report:
    notation = inputs.parse_text("notation", partial(parse_choice, NOTATIONS, "a notation"))
    title = inputs.get_text("title") if "title" in inputs else None
    report = report._replace(title=title, notation=notation or NOTATIONS[0], inputs=inputs)
    if not inputs.is_on("explain"):
        report = report._replace(build_explanation=tuple)
    if not inputs.is_on("plain-language"):
        return report
    name, build_plain = inputs["plain-language"].name, report.build_plain
    if not build_plain:
        raise BayesError(f"{name} is for one answer, and cannot show this one", "Leave it out.")
    keys = (*_TECHNICAL_KEYS, *COST_KEYS)
    inputs.reject_options(keys, f"cannot go with {name}, which has no technical terms")
    return report._replace(
        build_body=lambda: [Paragraph(list(build_plain()))],
        build_explanation=tuple,
        build_footer=tuple,
    )


_PLOT_OPTIONS = ("plot", "slide")
_TECHNICAL_KEYS = ("explain", "notation", "dependent", "simulate", "next", "values", "above")
_STYLE_KEYS = ("title", "notation")
_VARIED_CASE_KEYS = (*CASE_KEYS, *_STYLE_KEYS, "scenario")
_ROW_OPTIONS = (*FILE_KEYS, "rows", "not-a-total", "count", "where")

# The sections of the top-level help.
COMMAND_GROUPS = {
    "I have a prior and a test": ("posterior", "sweep", "solve"),
    "I have a problem from a course": ("compare", "ask", "scenario"),
    "I have counts from a study or a survey": ("table", "rate"),
    "I have a file of cases": ("roc", "batch", "adjust"),
}

_SPECS = (
    CommandSpec(
        "posterior",
        "How likely is the hypothesis, now that I saw this result? (the default)",
        """
        bayescli 2% 95% 5%
        (a prior of 2%, a hit rate or sensitivity of 95%, and a false-alarm rate of 5%,
        which is a specificity of 95%)
        bayescli --prevalence 1% --sensitivity 90% --specificity 91% --results ++-
        bayescli 5% "27 of 30" --specificity "78 of 80"
        bayescli 1%..5% --sensitivity "92% (85-96)" --specificity ">98%"
        bayescli 0.2% --precision 90% --recall 80% --study-prior 50%
        bayescli 1/100000 --match-probability "1 in 2 million" --error-rate 0.1%
        bayescli 15% --lr-positive 1.6 --lr-negative 0.07 --threshold 2%
        bayescli 1/1400 --error-rate 0.1% --then "error-rate=0.01%"
        bayescli 1/1400 --error-rate 0.1% -q | bayescli - --error-rate 0.01%
        tail -f results.txt | bayescli 2% 95% 5% --follow
        """,
        "PRIOR HIT-RATE FALSE-ALARM",
        ("prior", "hit-rate", "false-alarm"),
        (
            *(*CASE_KEYS, *LABEL_KEYS, *EXPLANATION_KEYS, *COST_KEYS, *REPORT_KEYS),
            *("next", "dependent", "above", "confidence", "method"),
        ),
        (*_PLOT_OPTIONS, "follow", "live"),
        {"method": "log, for the log interval of a likelihood ratio, to match a paper."},
        answer_keys=("posterior", "bounds", "posteriors_by_prior"),
    ),
    CommandSpec(
        "scenario",
        "Run a textbook case, or a question of your own from a TOML file.",
        """
        bayescli scenario
        bayescli scenario dui
        bayescli scenario dui --prior 20%
        bayescli scenario dui --show > mine.toml
        bayescli scenario mine.toml course/ --check
        (Any flag of the scenario's own command overrides the file.)
        """,
        "[NAME|FILE|-]...",
        ("scenario",),
        cli_options=("show", "check"),
    ),
    CommandSpec(
        "sweep",
        "How does the answer move as one input moves?",
        """
        bayescli sweep prior=0.1%..50% --accuracy 95% --log
        bayescli sweep specificity=80%,95%,99% --prior 5% --hit-rate 90%
        bayescli sweep repeat=1..10 --scenario thousand-coins --plot coins.png
        """,
        "INPUT=VALUES",
        ("vary",),
        (*GROUP_KEYS["Sweeping"], *_VARIED_CASE_KEYS, "hypothesis", "observation"),
        _PLOT_OPTIONS,
        answer_keys=("rows",),
    ),
    CommandSpec(
        "compare",
        "Which of several hypotheses is it?",
        """
        bayescli compare --names d6,d8,d12 --likelihoods 1/6,1/8,1/12
        bayescli compare --names flu,cold --likelihoods fever=80%,20% --absent fever
        bayescli compare --holds d6=1..6 --holds d8=1..8 --seen 1,3,5 --explain
        bayescli compare --holds "a=5 red,3 blue" --holds "b=2 red,6 blue" --seen red,red
        bayescli compare --weights 1,20 --likelihoods 40%,10% --results "7 of 10"
        bayescli compare --names high,low --likelihoods 70%,30% --values 110,90
        """,
        options=(
            *(*GROUP_KEYS["Comparing"], *RESULT_KEYS, *REPORT_KEYS),
            *("repeat", "observation", "explain", "draw", "next"),
        ),
        cli_options=_PLOT_OPTIONS,
        option_help={"draw": "bars, tree or none. Repeatable.", "observation": "A result's name."},
        answer_keys=("posterior",),
    ),
    CommandSpec(
        "solve",
        "What would one input have to be, to reach this posterior?",
        """
        bayescli solve false-alarm --posterior 90% --prior 2% --hit-rate 95%
        bayescli solve repeat --posterior 99% --scenario dui
        bayescli solve prior --evidence 45/150 --hit-rate 96% --specificity 89%
        """,
        "UNKNOWN",
        ("unknown",),
        (*GROUP_KEYS["Solving"], *_VARIED_CASE_KEYS, *LABEL_KEYS, "explain"),
        option_help={"evidence": "The chance of a positive overall: the target, or a given value."},
        answer_keys=("value",),
    ),
    CommandSpec(
        "ask",
        "Given these probabilities in textbook notation, what follows?",
        """
        bayescli ask "P(A|B)" "P(A)=2%" "P(B|A)=95%" "P(B|not A)=5%"
        bayescli ask "X, Y from 1..6" "P(X = 6 | X + Y > 9)"
        bayescli ask "P(rain or wind)" "P(rain)=0.3" "P(wind)=0.4"
        bayescli ask "P(a)=0.9" "P(b)=0.3" "a independent of b"
        """,
        "STATEMENT...",
        ("statements",),
        ("statements", "explain", *_STYLE_KEYS),
        answer_keys=("answers",),
    ),
    CommandSpec(
        "rate",
        "How common is it, or how biased is the coin, given k of n?",
        """
        bayescli rate "7 of 10" --against 1/2
        bayescli rate "140 of 250" --error-rate 0.2
        bayescli rate 50/3330 --sens "103 of 122" --spec "399 of 401" --exceeds 1%
        bayescli rate survey.csv --successes positive --total tested --by region --accuracy 99%
        """,
        "COUNTS|FILE",
        ("observed",),
        (
            *("observed", "exceeds", "against", "confidence", "prior", "explain", *REPORT_KEYS),
            *(*HIT_RATE_KEYS, *FALSE_ALARM_KEYS, *_ROW_OPTIONS, "test", "successes", "total", "by"),
        ),
        _PLOT_OPTIONS,
        {
            "prior": "A range for the prior to be flat on, or earlier counts (default: 0..1).",
            "test": "Who tests positive, with a row per sample: a yes/no column, or od>=0.5.",
            "successes": "The number of positives, where rows hold counts.",
            "by": "A column of strata. Repeatable.",
            "confidence": "The level of the credible interval (default: 95%).",
            "lr-positive": "LR+. With LR- or a rate, it fixes the test.",
        },
        answer_keys=("mean", "low", "high", "groups"),
    ),
    CommandSpec(
        "table",
        "What do these counts say about a test, and how sure is that?",
        """
        bayescli table --tp 670 --fp 202 --fn 74 --tn 640
        bayescli table --tp 27 --fp 0 --fn 3 --tn 80 --prior 5%
        bayescli table results.csv --truth diagnosis=sick --test "score>=0.5"
        bayescli table results.csv --truth sick --test swab --by site
        """,
        "[FILE]",
        ("file",),
        (
            *(*COUNT_KEYS, *_ROW_OPTIONS, "truth", "test", "rule", "by", "column", *REPORT_KEYS),
            *("prior", "confidence", "method", *LABEL_KEYS, "draw", "population", *COST_KEYS),
        ),
        _PLOT_OPTIONS,
        {
            "test": "Who tests positive: a yes/no column, or score>=0.5. Twice, for two tests on "
            "the same cases. With counts, the test's name.",
            "column": "Take a count from this column of a sheet of studies: tp=Hits. Repeatable.",
            "prior": "The base rate where the test will be used (default: the study's).",
            "by": "A column of subgroups. Repeatable.",
            "method": "To match a paper: exact (Clopper-Pearson) for proportions, log for ratios.",
            "rule": "Count two tests as one, positive if either is, or if both are.",
        },
        answer_keys=("ppv", "npv", "groups", "combinations"),
    ),
    CommandSpec(
        "roc",
        "Which cut-off of this score should count as positive?",
        """
        bayescli roc study.csv --truth diagnosis=sick --score glucose --cuts 100,140
        bayescli roc study.csv --truth sick --score ct --lower --sensitivity 90% --plot roc.png
        bayescli roc p.csv --truth fraud --score p --prior 0.2% --threshold 5% --population 1e6
        """,
        "[FILE]",
        ("file",),
        (
            *(*_ROW_OPTIONS, "truth", "score", "lower", "levels", "cuts", "prior", "confidence"),
            *("method", *ERROR_COST_KEYS, "threshold", "crowd", "draw", "population", *_STYLE_KEYS),
            *REQUIREMENT_KEYS,
        ),
        _PLOT_OPTIONS,
        {
            "prior": "The base rate where the test will be used (default: the study's).",
            "hit-rate": "Choose the cut-off with the fewest false alarms at this hit rate or more.",
            "specificity": "Choose the cut-off with the most hits at this specificity or more.",
            "ppv": "Choose the cut-off with the most hits at this precision or more.",
            "method": "To match a paper: delong for the AUC, exact for a PPV, log for ratios.",
            "threshold": "Choose the cut-off by this posterior, in place of the costs.",
            "draw": "roc, precision or none. Repeatable.",
        },
        answer_keys=("auc", "best"),
    ),
    CommandSpec(
        "adjust",
        "Which treatment is better once a confounder is held fixed?",
        """
        bayescli adjust stones.csv --treatment arm --by size --successes cured --total n
        bayescli adjust visits.csv --treatment drug --outcome status=well --by sex --by age
        """,
        "[FILE]",
        ("file",),
        (*_ROW_OPTIONS, "treatment", "by", "outcome", "successes", "rate", "total", *_STYLE_KEYS),
        option_help={"by": "A confounder to hold fixed. Repeatable."},
        answer_keys=("bounds",),
    ),
    CommandSpec(
        "batch",
        "The posterior for every row of a file, as one more column.",
        """
        bayescli batch cases.csv -o scored.csv
        cat cases.csv | bayescli batch --accuracy 95% --column prior=risk
        bayescli batch scored.csv --score p --score-prior 50% --prior 2%
        bayescli batch cases.xlsx --keep-going --json | jq .posterior
        (In JSON, the cells of a CSV file stay strings; jq's tonumber converts them.)
        """,
        "[FILE]",
        ("file",),
        (*FILE_KEYS, *CASE_KEYS, "column", "score", "score-prior", "as", "keep-going", "scenario"),
        ("output",),
        {
            "test": "Who tests positive: a yes/no column, or score>=0.5.",
            "score": "A model's probability, to move from --score-prior to the prior.",
            "format": "csv (the default), tsv, json, value, or toml for a scenario.",
            "digits": "Significant digits of the posterior, in CSV, TSV and -q.",
            "decimals": "Not for batch: give --digits.",
        },
        library="polars",
        answer_keys=("posterior",),
    ),
)
COMMANDS = {spec.name: spec for spec in _SPECS}
# The commands that a scenario file or a Python call can name.
QUESTIONS = {spec.name: spec for spec in _SPECS if spec.options}
