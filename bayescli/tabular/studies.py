"""Read a study's rows as counts by group, or a sheet that has one study in each row."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from functools import partial
from itertools import islice

from bayescli.core.probability import Probability
from bayescli.errors import BayesError, add_error_context, check_limit, format_list, quote_value
from bayescli.options.specs import COUNT_KEYS, find_option_key, list_option_names
from bayescli.options.values import Inputs
from bayescli.parsing.numbers import parse_prior
from bayescli.results import Diagnostics
from bayescli.tabular.aggregation import RowCounter
from bayescli.tabular.cells import is_number, is_total_label, normalize_label
from bayescli.tabular.columns import Column, Schema, find_input_key, split_heading
from bayescli.tabular.rows import Layout, RowReader
from bayescli.tabular.source import read_source

MAX_GROUPS = 1000
MAX_UNUSED_COLUMNS = 200  # those that are searched for a name or a prior
_GROUPS_FIX = "Merge some, or split the file."
STUDY_KEYS = (*COUNT_KEYS, "prior")

type OutcomeCounts = Counter[tuple[bool, ...]]  # cases, by whether each condition holds
type StudyRow = tuple[str, list[int | None], Probability | None]  # name, counts and prior


def count_outcomes(
    inputs: Inputs, conditions: Sequence[str]
) -> tuple[OutcomeCounts, list[tuple[str, OutcomeCounts]], Diagnostics]:
    """Count the cases overall and in each --by group. With no `conditions`, rows hold counts."""
    count_keys = ["count"] if conditions else ["successes", "total"]
    counter = RowCounter(inputs, ["by"], conditions, count_keys)
    groups: defaultdict[tuple[str, ...], OutcomeCounts] = defaultdict(Counter)
    for labels, outcomes, counts in counter:
        cases = groups[tuple(labels)]
        cases[tuple(outcomes) or (True,)] += counts[0]
        if not conditions:
            cases[False,] += counts[1] - counts[0]
        check_limit(len(groups), MAX_GROUPS, "groups", _GROUPS_FIX, counter.name)
    named = [(", ".join(labels), cases) for labels, cases in groups.items() if labels]
    return sum(groups.values(), Counter()), named, counter.collect_diagnostics()


def read_studies(inputs: Inputs) -> tuple[list[StudyRow], Diagnostics]:
    """Return the studies of a sheet, where a missing count is None, and the notes on the file."""
    source, named = read_source(inputs), _read_column_options(inputs)
    reader = RowReader(source, partial(_resolve_layout, inputs, named), None, per_row=True)
    layout, groups = reader.layout, list(islice(reader.groups, MAX_GROUPS + 1))
    check_limit(len(groups), MAX_GROUPS, "groups", _GROUPS_FIX, reader.name)
    rows = [dict(zip(layout.columns, group.cells, strict=True)) for group in groups]
    labels = [column for column in layout.labels if not column.is_probability]
    prior_column = next((column for column in layout.labels if column.is_probability), None)
    names = labels[: len(inputs.list_items("by"))]
    reader.validate_filters()
    notes = list(reader.notes)
    if prior_column and "prior" in inputs:
        notes.append(f"{inputs['prior'].name} replaces the priors in {prior_column}.")
        prior_column = None
    elif prior_column and prior_column.index in reader.hidden_columns and "prior" not in named:
        raise BayesError(f"{reader.name} hides its {prior_column}", _suggest_prior([prior_column]))
    elif not (prior_column or "prior" in inputs):
        unused = labels[len(names) :]
        if suspects := [column for column in unused if _may_hold_priors(column, rows)]:
            problem = f"{reader.name} has an unread {suspects[0]}, which may hold the priors"
            raise BayesError(problem, _suggest_prior(suspects))
    names = names or sorted(labels, key=partial(_rank_name_column, rows), reverse=True)[:1]
    # Outside the name, an unqualified --missing marks a gap and does not exclude the study.
    gap_keys = set(map(normalize_label, source.missing))
    studies: list[StudyRow] = []
    for group, row in zip(groups, rows, strict=True):
        others = (column for column in labels if normalize_label(row[column]) not in gap_keys)
        if missing := [item for item in (*names, *others) if item.is_declared_missing(row[item])]:
            reader.exclude_rows(missing[0], row[missing[0]])
            continue
        name_parts = (row[column].strip() for column in names)
        name = ", ".join(filter(None, name_parts)) or str(len(studies) + 1)
        if is_total_label(name) and normalize_label(name) not in source.non_total_keys:
            fix = f"Delete it, or keep it with --not-a-total {quote_value(name)}."
            raise BayesError(f"{group.location} seems to be a total, and not a study", fix)
        counts = []
        for column in layout.counts:
            fix = f"If it marks a gap, add --missing {quote_value(row[column].strip())}."
            with add_error_context(group.location, fix):
                counts.append(column.read_count(row[column]))
        prior = _read_prior(prior_column, row, group.location) if prior_column else None
        studies.append((name, counts, prior))
    if reader.exclusions and not source.filters:
        notes.append(f"studies left out by --missing: {reader.exclusions.total():,}.")
    incomplete = format_list(name for name, counts, _ in studies if None in counts)
    remark = f"A count is missing, so some measures are undefined, in: {incomplete}."
    diagnostics = reader.build_diagnostics()._replace(notes=notes)
    return studies, diagnostics.add_remarks(incomplete and remark)


def _read_column_options(inputs: Inputs) -> dict[str, str]:
    """Return the heading that --column gives for each key."""
    named: dict[str, str] = {}
    for raw in inputs.list_items("column"):
        name, _, heading = raw.get_text().partition("=")
        if (key := find_option_key(name) or "") not in STUDY_KEYS or not heading or key in named:
            fix = f"Give each of {format_list(STUDY_KEYS)} at most once, as in tp=Hits."
            raise BayesError(f"{raw} is not KEY=COLUMN with a new KEY", fix)
        if key == "prior":
            inputs.reject_options(["prior"], f"cannot go with {raw}")
        named[key] = heading
    return named


def _resolve_layout(inputs: Inputs, named: Mapping[str, str], schema: Schema) -> Layout:
    """Return a layout whose labels are the --by columns, the unused ones and any prior."""
    by_key = {key: schema.get_column(heading, "--column") for key, heading in named.items()}
    if len({column.index for column in by_key.values()}) < len(by_key):
        raise BayesError("has one column for two keys of --column", "Name each column once.")
    by_key = schema.infer_columns(by_key, STUDY_KEYS)
    if absent := [key for key in COUNT_KEYS if key not in by_key]:
        raise BayesError(
            f"has no column for {format_list(absent, 'or')}, and --truth and --test are missing",
            'For rows of cases, add them, as in --truth diagnosis=sick --test "score>=0.5". '
            f"For a study in each row, add --column {absent[0]}=COLUMN.",
        )
    names = [schema.get_column(raw.get_text(), raw.name) for raw in inputs.list_items("by")]
    indexes = schema.find_unused_indexes([*by_key.values(), *names])
    # An unqualified numeric --missing is for the counts, and may match a name by chance.
    words = [text for text in schema.source.missing if not is_number(text)]
    schema = Schema(schema.headings, schema.source._replace(missing=words))
    labels = [*names, *(Column(schema, index) for index in indexes[:MAX_UNUSED_COLUMNS])]
    for column in labels[len(names) :]:
        column.duplicate_indexes = []  # at most one of them will be read
    if prior := by_key.get("prior"):
        prior.is_probability = True
        labels.append(prior)
    return Layout(labels, [], [by_key[key] for key in COUNT_KEYS])


def _rank_name_column(rows: Sequence[Mapping[Column, str]], column: Column) -> tuple[bool, bool]:
    """Return a sort key: whether the cells of `column` are varied text, and are unique."""
    distinct = {row[column].strip() for row in rows} - {""}
    is_text = len(distinct) >= min(len(rows), 2) and not all(map(is_number, distinct))
    return is_text, len(distinct) == len(rows)


def _may_hold_priors(column: Column, rows: Sequence[Mapping[Column, str]]) -> bool:
    """Return whether `column` has probabilities, or numbers under part of a name of the prior."""
    if find_input_key(column.name):  # such as the sensitivity, which the counts give
        return False
    cells = [row[column].partition("(")[0].strip() for row in rows]  # 7% (5-9)
    cells = [cell for cell in cells if cell.lstrip("<>~.")[:1].isdigit()]
    words = [word for word in split_heading(column.name) if len(word) > 3]
    if any(name.startswith(tuple(words)) for name in list_option_names(("prior",))):
        return bool(cells)
    return 2 * sum(map(column.is_uncertain_probability, cells)) >= max(len(cells), 1)


def _suggest_prior(candidates: Sequence[Column]) -> str:
    option = quote_value(f"prior={candidates[0].name}")
    ignored = " ".join(f"--ignore {quote_value(column.name)}" for column in candidates)
    return f"Read it with --column {option}, or take each study's own prevalence with {ignored}."


def _read_prior(column: Column, row: Mapping[Column, str], location: str) -> Probability:
    fix = f"For each study's own prevalence, add --ignore {quote_value(column.name)}."
    with add_error_context(location, fix):
        if (text := column.get_value(row[column])) is None:
            raise BayesError(f"{column} has no prior", "Fill it in.")
        return column.parse_cell(text, parse_prior)
