"""Detect data that would bias a result: an unread column that matters, or a row of totals."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Container, Iterable, Iterator, Mapping, Sequence
from itertools import accumulate, compress
from math import prod
from typing import Any

from bayescli.errors import BayesError, find_nearest, format_list, quote_value
from bayescli.options.specs import RATE_KEYS, RATIO_KEYS, find_option_key, list_option_names
from bayescli.parsing.observations import is_result_name, parse_boolean_word
from bayescli.tabular.cells import (
    is_missing,
    is_number,
    is_total_label,
    normalize_label,
    parse_result_code,
)
from bayescli.tabular.columns import Column, Schema, find_input_key, split_heading
from bayescli.tabular.source import Source

type Cells = Sequence[str]

_COUNT_NOUNS = {"count", "counts", "n", "freq", "frequency", "len", "cases", "patients"}
_COUNT_QUALIFIERS = {"number", "num", "no", "of", "total", "people", "subjects", "rows", "obs"}
_GROUPED_INTEGER = re.compile(r"^[1-9][0-9]{0,2}(?:[,.'’\s][0-9]{3})+$")
MAX_COUNT_CANDIDATES = 50
MAX_SPARSITY = 20  # cells of a table per row
# The significance level at which rows with no repeated categories cannot be individual cases.
MAX_P_VALUE = 1e-3
_NEGATIONS = ("ab", "un", "in", "non", "non-", "non ", "not ", "no ")
_INPUT_NAMES = ("risk", "incidence", *list_option_names(("prior", *RATE_KEYS, "lr")))
_SI_UNIT = re.compile("[kcmμun]?[mgsl]")


def _build_error(heading: str, content: str, option: str = "") -> BayesError:
    start = f"Read it with {option}, or" if option else "Only one is read, so"
    problem = f"has a column {quote_value(heading)} that seems to hold {content}, but is unread"
    return BayesError(problem, f"{start} skip it with --ignore {quote_value(heading)}.")


def reject_unused_counts(schema: Schema, used: Sequence[Column], columns: Sequence[Cells]) -> None:
    """Reject an unused column of counts, known by its heading or by the shape of the rows."""
    headings = schema.headings
    filter_indexes = {column.index for column in used if column.is_filter}
    used = [column for column in used if not column.is_filter]
    rows = zip(*(columns[column.index] for column in used), strict=True)
    is_complete = [not any(map(is_missing, row)) for row in rows]
    complete = [list(compress(cells, is_complete)) for cells in columns]
    keys = list(zip(*(complete[column.index] for column in used), strict=True))
    row_names = set() if headings[0].strip() else {0}  # of R or pandas
    # An ignored column is still a dimension of the table.
    unused = {*schema.find_unused_indexes(used, with_ignored=True)} - row_names
    candidates = {*schema.find_unused_indexes(used)} - row_names
    candidates -= {index for index in candidates if getattr(headings[index], "value_labels", ())}
    for rank, index in enumerate(sorted(candidates, reverse=True)):
        words = set(split_heading(heading := headings[index].strip() or str(index + 1)))
        is_named = bool(words & _COUNT_NOUNS) and words <= _COUNT_NOUNS | _COUNT_QUALIFIERS
        others = (complete[other] for other in unused if other != index)
        is_table = rank < MAX_COUNT_CANDIDATES and _is_cross_tabulation(keys, others)
        is_suspect = is_named or (is_table and index not in filter_indexes)
        if is_suspect and _has_counts(columns[index], is_named, is_table):
            raise _build_error(heading, "counts", f"--count {quote_value(heading)}")


def _has_counts(cells: Cells, is_named: bool, is_table: bool) -> bool:
    present = [cell.partition("(")[0].strip() for cell in cells if not is_missing(cell)]  # 90 (17%)
    present = [_GROUPED_INTEGER.sub(lambda match: re.sub(r"\D", "", match[0]), x) for x in present]
    numbers = [cell for cell in present if is_number(cell) and cell[0] != "-"]
    keys = set(map(normalize_label, numbers))
    if 2 * len(numbers) <= len(present) or keys == {"1"}:
        return False
    if keys <= {"0", "1"} or _is_running_index(numbers):
        return is_named and is_table
    wholes = [normalize_label(cell).isdigit() and not re.match("0[0-9]", cell) for cell in numbers]
    return is_named or 2 * sum(wholes) >= len(numbers)


def _is_running_index(cells: Cells) -> bool:
    start = int(cells[0].partition(".")[0]) if re.fullmatch(r"[0-9]{1,18}(\.0+)?", cells[0]) else 0
    is_consecutive = all(normalize_label(cell) == str(n) for n, cell in enumerate(cells, start))
    return is_consecutive and len(cells) > 1


def _is_cross_tabulation(keys: Sequence[tuple[Any, ...]], others: Iterable[Cells]) -> bool:
    """Return whether the rows' `keys`, extended by `others`, enumerate the cells of a table."""
    row_count, level_counts = len(keys), [len(set(cells)) for cells in zip(*keys, strict=True)]
    max_levels, size = max(2, 0.75 * row_count), prod(level_counts)
    if not keys or max(level_counts) > max_levels:
        return False
    # Text columns first: a numeric column with few values may be a second count.
    others = sorted(others, key=lambda cells: is_number(cells[0]))
    if not others and size == len(set(keys)) > 3 and keys == [*keys[:size]] * (row_count // size):
        return True  # several complete tables, one below another
    is_unique, has_attributes = len(set(keys)) == row_count, False
    for cells in others:
        if (level_count := len(set(cells))) > max_levels or is_unique:
            # A table has nothing beside its dimensions but more numbers. Cases have IDs and so on.
            is_text = level_count > 1 and not is_number(cells[0])
            has_attributes |= is_text or _is_running_index(cells)
        elif (size := size * level_count) > MAX_SPARSITY * row_count:
            return False
        else:
            keys = list(zip(keys, cells, strict=True))
            is_unique = len(set(keys)) == row_count
    is_dense = row_count == size or (2 * row_count >= size and not has_attributes)
    return is_unique and (is_dense or prod(1 - n / size for n in range(row_count)) < MAX_P_VALUE)


def _find_label_result(key: str, keys: Collection[str]) -> bool | None:
    """Return the boolean in the label `key`, which is one of a column's `keys`."""
    words = key.split()[: 0 if key.count(" ") > 5 else None]  # as in "RNA not detected"
    phrases = (" ".join(words[-2:]), *words[-1:], " ".join(words[:2]), *words[:1])
    for phrase in (key, *(phrase for phrase in phrases if len(phrase) > 4)):
        if (result := parse_result_code(phrase)) is not None:
            return None if key == "f" and "t" not in keys else result  # F may be female
    if any(key == prefix + other for other in keys for prefix in _NEGATIONS):
        return False
    return any(prefix + key in keys for prefix in _NEGATIONS) or None


def validate_unused_labels(heading: str, cells: Collection[str], has_result_column: bool) -> bool:
    """Return whether the distinct `cells` may be results. Reject them if that changes a posterior.

    With `has_result_column`, reject only positive/negative labels, which suggest a second test.
    """
    keys = set(map(normalize_label, cells))
    results = {key: _find_label_result(key, keys) for key in keys}
    is_result_heading = "results" in map(find_option_key, split_heading(heading))
    has_codes = is_result_heading and all(len(key) <= 2 for key in keys)
    if (others := [key for key in keys if results[key] is None]) and not has_codes:
        # A few other words, such as "invalid", are tolerated. Other numbers indicate a scale.
        is_named = any(is_result_name(word) for key in keys for word in key.split())
        has_results = is_named or len(set(results.values())) == 3
        if not has_results or len(others) > max(len(keys) / 2, 2) or any(map(is_number, others)):
            return len(keys) == 1
    if has_result_column and any(key.startswith(("pos", "neg")) for key in keys):
        raise _build_error(heading, "more results")
    if not has_result_column and (False in results.values() or (has_codes and len(keys) > 1)):
        is_plain = None not in map(parse_boolean_word, keys)
        conditions = [heading] if is_plain else [f"{heading}={cell}" for cell in sorted(cells)]
        options = (f"--test {quote_value(condition)}" for condition in conditions)
        error = _build_error(heading, "results", format_list(options, "or", limit=3))
        error.fix += " If every row is a positive, add --positive."
        raise error
    return True


def _find_abbreviated_name(heading: str) -> str | None:
    """Return the input's name that `heading` contains, abbreviates or misspells."""
    words = split_heading(heading)
    if len(words) > 2 and _SI_UNIT.fullmatch(words[-1]):  # a probability has no dimension
        return None
    for name in sorted(_INPUT_NAMES, key=lambda name: -name.count("-")):
        size = len(parts := sorted(name.split("-")))
        for start in range(len(words) - size + 1):
            phrase = sorted(words[start : start + size])
            is_telling = phrase == parts or len("".join(phrase)) >= (2 if size == len(words) else 4)
            if is_telling and all(map(str.startswith, parts, phrase, strict=True)):
                return name
    return find_nearest(heading, _INPUT_NAMES, cutoff=0.85)


def reject_unused_input(heading: str, cells: Cells, unset_keys: Collection[str]) -> None:
    """Reject a column if both its `heading` and most `cells` fit one of `unset_keys`."""
    key = (name := _find_abbreviated_name(heading)) and (find_option_key(name) or "prior")
    if key not in unset_keys or find_input_key(heading):
        return

    def is_input_value(cell: str) -> bool:
        if key in RATIO_KEYS or (key != "prior" and re.fullmatch(r"[5-9][0-9](\.[0-9]+)?", cell)):
            return is_number(cell)  # a ratio, or a percentage without its sign
        return Column(Schema([heading], Source()), 0).is_uncertain_probability(cell)

    estimates = (cell.partition("(")[0].strip() for cell in cells)  # 70% (60-80)
    informative = [cell for cell in estimates if normalize_label(cell) not in ("0", "1")]
    if 2 * sum(map(is_input_value, informative)) > len(informative):
        raise _build_error(heading, f"the {key}", f"--column {quote_value(f'{key}={heading}')}")


# With many or small strata, a count equals the sum of adjacent counts by chance.
MAX_SUBTOTAL_STRATA = 1000
MIN_SUBTOTAL_CASES = 10

type Labels = tuple[str, ...]
type Counts = Mapping[Labels, Sequence[int]]
type Axis = Sequence[int]  # indexes into a key of `Counts`
type LevelCounts = tuple[Labels, Sequence[int]]
type SuspectedTotal = tuple[Labels, str, Sequence[Labels]]  # a level, the reason, and its parts


def reject_total_rows(
    counts: Counts,
    axis: Axis,
    allowed: Container[str],
    kept: Container[Labels] | None = None,
    heading: str = "",
) -> None:
    """Reject a level that seems to sum others, if it and one of those are among the `kept`."""
    for level, reason, parts in _find_totals(counts, axis):
        others = (part for part in parts if part != level)
        is_doubled = kept is None or (level in kept and any(part in kept for part in others))
        if is_doubled and not any(normalize_label(label) in allowed for label in level):
            name = next(filter(is_total_label, level), level[-1])
            skip = f"--missing {quote_value(f'{heading}={name}' if heading else name)}"
            problem = f"{quote_value(', '.join(level))} {reason}, so it seems to be a total"
            fix = f"Leave it out with {skip}, or keep it with --not-a-total {quote_value(name)}."
            raise BayesError(problem, fix)


def _find_totals(counts: Counts, axis: Axis) -> Iterator[SuspectedTotal]:
    # A linear hash of a level's counts lets sums of levels be compared as single integers.
    hashes: Counter[Labels] = Counter()
    cases: Counter[Labels] = Counter()
    weights: dict[tuple[Labels, int], int]
    weights = defaultdict(lambda: pow(7, 1001 + 97 * len(weights), 2**89 - 1))
    groups: defaultdict[Labels, list[LevelCounts]] = defaultdict(list)
    for key, amounts in counts.items():
        level = tuple(key[index] for index in axis)
        others = tuple(label for index, label in enumerate(key) if index not in axis)
        cases[level] += amounts[-1]
        groups[others].append((level, amounts))
        for index, amount in enumerate(amounts):
            hashes[level] += weights[others, index] * amount
    levels = [level for level in hashes if cases[level]]
    prefix_sums = list(accumulate((hashes[level] for level in levels), initial=0))
    index_by_sum = {total: index for index, total in enumerate(prefix_sums)}
    for index, level in enumerate(levels):
        level_hash = hashes[level]
        start = index_by_sum.get(prefix_sums[index] - level_hash, index)
        end = index_by_sum.get(prefix_sums[index + 1] + level_hash, index)
        is_reliable = cases[level] >= MIN_SUBTOTAL_CASES and len(levels) <= MAX_SUBTOTAL_STRATA
        if 2 * level_hash == prefix_sums[-1] and len(levels) > 2:
            yield level, "is the sum of the others", levels
        elif is_reliable and (index - start > 1 or end - index > 2):
            yield level, "is the sum of its neighbours", levels[start : max(end, index)]
        elif 3 * level_hash == prefix_sums[-1] and len(levels) > 4:
            yield level, "is the sum of the others, if some of those are subtotals", levels
        elif any(map(is_total_label, level)) and len(levels) > 1:
            yield level, "is named like a sum", levels
    yield from _find_single_row_totals(list(groups.values()))


def _find_single_row_totals(groups: Sequence[Sequence[LevelCounts]]) -> Iterator[SuspectedTotal]:
    """Yield one-row totals such as "A, All". The rows of a group share all their other labels."""
    rows = [row for group in groups for row in group]
    level_counts = Counter(level for level, _ in rows)
    if len(groups) < 2 or len(level_counts) > MAX_SUBTOTAL_STRATA:
        return
    grand_total = list(map(sum, zip(*(amounts for _, amounts in rows), strict=True)))
    for group in groups:
        group_total = list(map(sum, zip(*(amounts for _, amounts in group), strict=True)))
        total = grand_total if len(group) == 1 else group_total
        for level, amounts in group:
            is_sum = len(group) != 2 and [2 * amount for amount in amounts] == total
            is_reliable = amounts[-1] >= MIN_SUBTOTAL_CASES and len(rows) > 3
            if is_sum and is_reliable and level_counts[level] == 1:
                yield level, "is the sum of other rows", list(level_counts)
