"""Every option, declared once: as a flag, a scenario key, a `--then` key and a column."""

import re
from keyword import iskeyword
from typing import NamedTuple


class OptionSpec(NamedTuple):
    """An option, with all of its names."""

    name: str
    metavar: str  # empty for a switch
    help: str
    aliases: tuple[str, ...] = ()
    repeatable: bool = False
    short: str = ""
    headings: tuple[str, ...] = ()  # further names for a key or a column, but not for a flag

    @property
    def flags(self) -> list[str]:
        long_flags = [f"--{name}" for name in (self.name, *self.aliases)]
        return [*long_flags, self.short] if self.short else long_flags


OPTION_GROUPS = {
    "Sweeping": (
        OptionSpec("vary", "INPUT=VALUES", "What to sweep, over a range or a list: prior=1%..50%."),
        OptionSpec("points", "N", "How many points of a range (default: 11, or every repeat)."),
        OptionSpec("log", "", "Space the points by equal ratios."),
    ),
    "Solving": (
        OptionSpec("unknown", "INPUT", "What to find: prior, a rate, accuracy, lr or repeat."),
        OptionSpec("posterior", "P",
                   "The posterior to reach. Without it, --evidence is the target."),
    ),
    "Comparing": (
        OptionSpec("names", "LIST", "The hypotheses (default: H1, H2, ...)."),
        OptionSpec("priors", "LIST",
                   "Their priors, adding up to 1 (default: all equal). One may be rest; - reads "
                   "a pipe."),
        OptionSpec("weights", "LIST", "Their priors, on any scale."),
        OptionSpec("absent", "NAME", "That finding was looked for, and not found. Repeatable.",
                   repeatable=True),
        OptionSpec("likelihoods", "[NAME=]LIST",
                   "The chance of one observation under each. Repeatable.", repeatable=True),
        OptionSpec("holds", "NAME=LIST",
                   'A hypothesis by its contents: d6=1..6, or "bowl=30 vanilla,10 plain". '
                   'Repeatable.', repeatable=True),
        OptionSpec("seen", "LIST", 'What was drawn, in order, or counted: "2 red,1 blue".'),
        OptionSpec("without-replacement", "", "What is drawn is not put back."),
        OptionSpec("values", "LIST", "What each is worth, for the expected value."),
    ),
    "Asking": (
        OptionSpec("statements", "TEXT",
                   'A question, "P(b|a)", or a fact: "P(a|b)=0.3", "a independent of b". '
                   'Repeatable.', ("facts", "questions"), repeatable=True),
    ),
    "An unknown rate": (
        OptionSpec("observed", "COUNTS", 'How many were positive, out of how many: "7 of 10".'),
        OptionSpec("exceeds", "P", "Also give the chance that the rate is above P."),
        OptionSpec("against", "P", "Also weigh the claim that the rate is exactly P."),
    ),
    "A study's counts": (
        OptionSpec("tp", "N", "True positives: has it, and tests positive.",
                   headings=("true positive", "true positives")),
        OptionSpec("fp", "N", "False positives: does not have it, and tests positive.",
                   headings=("false positive", "false positives")),
        OptionSpec("fn", "N", "False negatives: has it, and tests negative.",
                   headings=("false negative", "false negatives")),
        OptionSpec("tn", "N", "True negatives: does not have it, and tests negative.",
                   headings=("true negative", "true negatives")),
        OptionSpec("confidence", "P", "The level of an interval from counts (default: 95%)."),
        OptionSpec("method", "NAME",
                   "An interval to match a paper: exact (Clopper-Pearson) for proportions, log "
                   "for likelihood ratios, delong for the AUC. Repeatable.", repeatable=True),
    ),
    "Rows of data": (
        OptionSpec("file", "FILE", "CSV, TSV, JSON, Parquet or xlsx (default: standard input)."),
        OptionSpec("rows", "ROWS", "The rows themselves, each a table of cells. Not a flag."),
        OptionSpec("truth", "CONDITION", "Who has it: a yes/no column, grade=2,3 or level>=3."),
        OptionSpec("where", "CONDITION", "Keep only the rows that meet it: day>=30. Repeatable.",
                   repeatable=True),
        OptionSpec("score", "COLUMN", "The test's numeric result."),
        OptionSpec("lower", "", "A low score points to the condition."),
        OptionSpec("levels", "LIST",
                   "The order of a score in words, from the lowest: low,mid,high."),
        OptionSpec("cuts", "LIST", "Where to part the score into bands: 100,140."),
        OptionSpec("cut-off", "SCORE", "Report on this cut-off."),
        OptionSpec("alerts", "N", "Choose the cut-off with the most hits in at most N alerts."),
        OptionSpec("score-prior", "P", "The base rate that the model of --score learned."),
        OptionSpec("treatment", "COLUMN", "The treatment that was given."),
        OptionSpec("by", "COLUMN", "A subgroup, or a confounder. Repeatable.", repeatable=True),
        OptionSpec("outcome", "CONDITION", "What a success is: a yes/no column, or status=well."),
        OptionSpec("successes", "COLUMN", "The number of successes, where rows hold counts."),
        OptionSpec("rate", "COLUMN", "The share of successes, in place of their number."),
        OptionSpec("total", "COLUMN", "The number of cases, where rows hold counts."),
        OptionSpec("count", "COLUMN", "How many cases each row stands for (default: 1)."),
        OptionSpec("column", "KEY=COLUMN", "Take an input from a column: prior=risk. Repeatable.",
                   repeatable=True),
        OptionSpec("as", "NAME", "The new column's name (default: posterior)."),
        OptionSpec("keep-going", "", "Give a bad row an error column, and exit 1 at the end."),
        OptionSpec("output", "FILE", "Write here, once the run is complete.", short="-o"),
        OptionSpec("sheet", "NAME", "The sheet of an xlsx file, if several have the columns."),
        OptionSpec("encoding", "NAME", "The encoding of a text file (default: UTF-8)."),
        OptionSpec("no-header", "", "The first row is data. The columns are then 1, 2 and so on."),
        OptionSpec("missing", "VALUE",
                   "A cell that means no value, such as 999 or ct=0. Repeatable.", repeatable=True),
        OptionSpec("fill", "COLUMN=VALUE",
                   "What a blank means; or a word, as in ct:none=40. Repeatable.", repeatable=True),
        OptionSpec("ignore", "COLUMN", "It looks like an input, but is just data. Repeatable.",
                   repeatable=True),
        OptionSpec("not-a-total", "LABEL", "It is the sum of others only by chance. Repeatable.",
                   repeatable=True),
        OptionSpec("decimal-comma", "",
                   "Read 1,500 as one and a half, where the file leaves it open."),
    ),
    "The prior and the test": (
        OptionSpec("prior", "P", "How likely it was beforehand: P(A).",
                   ("prevalence", "base-rate", "pretest")),
        OptionSpec("hit-rate", "P", "The chance of a positive if it is true: P(B|A).",
                   ("sensitivity", "sens", "tpr", "likelihood", "recall", "true-positive-rate",
                   "detection-rate")),
        OptionSpec("miss-rate", "P", "The chance of a negative if it is true.",
                   ("false-negative-rate", "fnr")),
        OptionSpec("false-alarm", "P", "The chance of a positive if it is false: P(B|not A).",
                   ("false-alarm-rate", "false-positive-rate", "fpr")),
        OptionSpec("specificity", "P", "The chance of a negative if it is false.",
                   ("spec", "tnr", "true-negative-rate")),
        OptionSpec("evidence", "P", "The chance of a positive overall: P(B)."),
        OptionSpec("accuracy", "P", "The hit rate and the specificity at once."),
        OptionSpec("error-rate", "P", "The miss rate and the false-alarm rate at once."),
        OptionSpec("ppv", "P", "The positive predictive value, at --study-prior.", ("precision",)),
        OptionSpec("npv", "P", "The negative predictive value, at --study-prior."),
        OptionSpec("study-prior", "P", "The base rate in the study that gave --ppv or --npv."),
        OptionSpec("match-probability", "P",
                   "The chance that anyone but the source matches. Rates beside it are the lab's."),
        OptionSpec("lr", "[NAME=]RATIO", "A result known only by its likelihood ratio. Repeatable.",
                   ("likelihood-ratio",), repeatable=True),
        OptionSpec("lr-positive", "RATIO",
                   "LR+. Any two of the rates, ratios and predictive values fix a test.",
                   headings=("LR+", "positive likelihood ratio")),
        OptionSpec("lr-negative", "RATIO", "LR-.",
                   headings=("LR-", "LR−", "negative likelihood ratio")),
    ),
    "What was seen": (
        OptionSpec("positive", "", "One positive result (the default)."),
        OptionSpec("negative", "", "One negative result."),
        OptionSpec("results", "LIST",
                   'Such as ++-, pos,neg, "7 of 10" or "at least 8 of 10" (default: +).',
                   ("result",)),
        OptionSpec("repeat", "N", "All of that, N times over."),
        OptionSpec("then", "KEY=VALUE",
                   'A further test: "accuracy=98% results=-". With no rates, the same test. '
                   'Repeatable.', repeatable=True),
        OptionSpec("rule", "RULE",
                   "Count all the tests as one, positive if either is, or if both are."),
        OptionSpec("follow", "", "Read results from standard input, and answer each at once."),
    ),
    "Names": (
        OptionSpec("hypothesis", "NAME", "What may be true, such as drunk."),
        OptionSpec("alternative", "NAME", "What is true otherwise, such as sober."),
        OptionSpec("test", "NAME", "The test's name.", repeatable=True),
        OptionSpec("observation", "NAME", "What a positive is called: match, or heads,tails."),
        OptionSpec("crowd", "NAME", "What is being counted (default: people)."),
    ),
    "Seeing why": (
        OptionSpec("explain", "", "Show the working, line by line."),
        OptionSpec("draw", "PICTURE", "grid, close-up, tree, fagan or none. Repeatable.",
                   repeatable=True),
        OptionSpec("plot", "FILE",
                   "Save the pictures as .png or .svg, or the whole report as .pdf."),
        OptionSpec("slide", "", "Make the plot one picture, in the shape 16:9."),
        OptionSpec("live", "", "Move the inputs on sliders, and watch the answer."),
        OptionSpec("next", "", "Also give the chance of each result next time."),
        OptionSpec("population", "N", "The size of the population for natural frequencies."),
        OptionSpec("simulate", "N", "Check the answer by drawing N random cases."),
        OptionSpec("seed", "S", "Make the simulation repeatable."),
    ),
    "Uncertainty and decisions": (
        OptionSpec("dependent", "", "Bounds that hold however the results depend on each other."),
        OptionSpec("miss-cost", "COST", "The cost of not acting when the hypothesis is true."),
        OptionSpec("false-alarm-cost", "COST", "The cost of acting when it is false."),
        OptionSpec("test-cost", "COST", "The cost or harm of the test itself, on the same scale."),
        OptionSpec("threshold", "P", "The posterior above which to act, in place of the costs."),
        OptionSpec("above", "P", "Exit 1 unless the posterior is above P."),
    ),
    "The report": (
        OptionSpec("title", "TEXT", "The heading of the report and any plot. Empty for none."),
        OptionSpec("notation", "NAME", "percent (the default), decimal, odds or frequency."),
        OptionSpec("plain-language", "", "A few sentences for a patient or a juror."),
    ),
    "Scenarios": (
        OptionSpec("scenario", "NAME",
                   "Take the inputs from this scenario, where no flag gives them.",
                   repeatable=True),
        OptionSpec("show", "", "Print the scenario's TOML, to copy and edit."),
        OptionSpec("check", "",
                   "Recompute the answer of each file or directory, or of every bundled scenario."),
    ),
    "Output": (
        OptionSpec("format", "NAME",
                   "table (the default), value, json, csv, tsv, markdown, or toml for a scenario."),
        OptionSpec("quiet", "", "The main answer alone.", short="-q"),
        OptionSpec("json", "", "JSON, at full precision."),
        OptionSpec("exact", "", "Fractions in place of decimals."),
        OptionSpec("digits", "N",
                   "Significant digits (default: 3 in a report, and 17 in -q, CSV and TSV)."),
        OptionSpec("decimals", "N", "Decimal places of every percentage in tables."),
    ),
}  # fmt: skip

OPTIONS = {spec.name: spec for group in OPTION_GROUPS.values() for spec in group}
GROUP_KEYS = {name: tuple(spec.name for spec in group) for name, group in OPTION_GROUPS.items()}

# Options that state the same value. One source may give only one, which overrides the others.
RATIO_PAIR_KEYS = ("lr-positive", "lr-negative")
PREDICTIVE_KEYS = ("ppv", "npv")
_PLAIN_HIT_KEYS = ("hit-rate", "miss-rate", "accuracy", "error-rate")
_PLAIN_FALSE_ALARM_KEYS = ("false-alarm", "specificity", "accuracy", "error-rate")
HIT_RATE_KEYS = (*_PLAIN_HIT_KEYS, "lr-positive")
FALSE_ALARM_KEYS = (*_PLAIN_FALSE_ALARM_KEYS, "lr-negative")
FALSE_ALARM_OR_EVIDENCE_KEYS = (*FALSE_ALARM_KEYS, "evidence")
KEYS_BY_RATE = {"hit-rate": HIT_RATE_KEYS, "false-alarm": FALSE_ALARM_OR_EVIDENCE_KEYS}
RESULT_KEYS = ("results", "negative", "positive")
MUTUALLY_EXCLUSIVE_OPTIONS = {
    "the hit rate": _PLAIN_HIT_KEYS,
    "the false-alarm rate": _PLAIN_FALSE_ALARM_KEYS,
    "the results": RESULT_KEYS,
    "the priors": ("priors", "weights"),
    "the likelihoods": ("likelihoods", "holds"),
}
# The options that state each of a test's four figures. Any two figures fix the test.
FIGURE_KEYS = {
    "hit-rate": _PLAIN_HIT_KEYS,
    "false-alarm": _PLAIN_FALSE_ALARM_KEYS,
    "lr-positive": ("lr-positive", "ppv"),
    "lr-negative": ("lr-negative", "npv"),
}
DERIVED_KEYS = (*RATIO_PAIR_KEYS, *PREDICTIVE_KEYS, "study-prior")

RATE_KEYS = tuple(dict.fromkeys(HIT_RATE_KEYS + FALSE_ALARM_OR_EVIDENCE_KEYS))
PLAIN_RATE_KEYS = tuple(key for key in RATE_KEYS if key not in RATIO_PAIR_KEYS)
RATIO_KEYS = ("lr", *RATIO_PAIR_KEYS)
SMALL_PROBABILITY_KEYS = ("prior", "false-alarm", "miss-rate", "error-rate", "evidence")
STATEMENT_KEYS = (*RATE_KEYS, *PREDICTIVE_KEYS, "study-prior", "match-probability")  # of a test
TEST_KEYS = (*STATEMENT_KEYS, "lr", *RESULT_KEYS, "repeat", "test")
CASE_KEYS = ("prior", *TEST_KEYS, "then", "rule")
LABEL_KEYS = ("hypothesis", "alternative", "crowd", "observation")
EXPLANATION_KEYS = ("explain", "draw", "population", "simulate", "seed")
REPORT_KEYS = GROUP_KEYS["The report"]
ERROR_COST_KEYS = ("miss-cost", "false-alarm-cost")
COST_KEYS = (*ERROR_COST_KEYS, "test-cost", "threshold")
REQUIREMENT_KEYS = ("hit-rate", "specificity", "ppv", "alerts", "cut-off")  # of `roc`
COUNT_KEYS = ("tp", "fp", "fn", "tn")
FILE_KEYS = (
    *("file", "sheet", "encoding", "no-header", "decimal-comma"),
    *("missing", "fill", "ignore"),
)
DIAGRAM_NAMES = ("grid", "close-up", "tree", "fagan", "bars", "roc", "precision")
OUTPUT_KEYS = GROUP_KEYS["Output"]


def normalize_key(name: str) -> str:
    """Return `name` in lower case, without spaces, _ or -. The final sign of LR- is kept."""
    return re.sub(r"[\s_]+|-(?!\s*$)", "", name).casefold()


_KEYS_BY_NAME = {
    normalize_key(name): spec.name
    for spec in OPTIONS.values()
    for name in (spec.name, *spec.aliases, *spec.headings)
}


def find_option_key(name: str) -> str | None:
    return _KEYS_BY_NAME.get(normalize_key(name))


def to_python_name(name: str) -> str:
    return f"{name}_" if iskeyword(name) else name.replace("-", "_")


def list_option_names(keys: tuple[str, ...]) -> list[str]:
    return [name for key in keys if key in OPTIONS for name in (key, *OPTIONS[key].aliases)]
