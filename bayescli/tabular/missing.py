"""Track the matches of each `--missing`, to report one that matches too little or too much."""

import re
from collections.abc import Callable, Collection, Sequence

from bayescli.errors import BayesError, format_list, quote_value
from bayescli.tabular.cells import is_number, normalize_label
from bayescli.tabular.columns import Column, Schema

# Takes a column index and label keys, and returns whether one of them occurs in that column.
type KeyFinder = Callable[[int, Collection[str]], bool]


class _MissingOption:
    """One `--missing`, the columns that it applies to, and those in which it has matched."""

    def __init__(self, text: str, schema: Schema, used_indexes: set[int]) -> None:
        self.text = text
        self.name, _, self.value = text.rpartition("=")  # with no name, for all used columns
        self.indexes = {schema.get_index(self.name, "--missing")} if self.name else used_indexes
        self.matches: set[int] = set()
        # Whether to search the unused columns for it. A number may equal an ID by chance.
        self.is_bare_word = bool(self.value) and not (self.name or is_number(self.value))
        # The error for another reading of it that matches, raised if it never matches itself.
        self.misreading: BayesError | None = None


class MissingValueTracker:
    """Observes each block, and reports each `--missing` that is ambiguous or unmatched."""

    def __init__(self, schema: Schema, used: Sequence[Column]) -> None:
        schema.validate_options(used)
        self.headings = [heading.strip() for heading in schema.headings]
        self.used_indexes = {column.index for column in used}
        self.grouping_indexes = {column.index for column in used if column.is_grouping}
        self.can_filter = True  # false if the command keeps every row
        texts = dict.fromkeys(schema.source.missing)
        self.entries = [_MissingOption(text, schema, self.used_indexes) for text in texts]
        # Columns that only a --missing names. Rows that match in them are excluded.
        named = {index for entry in self.entries for index in entry.indexes}
        self.filter_columns = [Column(schema, index) for index in sorted(named - self.used_indexes)]
        duplicates = (index for column in used for index in column.duplicate_indexes)
        has_bare_word = any(entry.is_bare_word for entry in self.entries)
        searched = range(len(self.headings)) if has_bare_word else named
        self.required_indexes = sorted({*self.used_indexes, *duplicates, *searched})

    def observe_block(self, find_keys: KeyFinder) -> None:
        for entry in self.entries:
            matches, key = entry.matches, normalize_label(entry.value)
            if not matches or self.grouping_indexes:
                pending = entry.indexes - matches
                matches.update(index for index in pending if find_keys(index, [key]))
            if len(matches) > 1 and matches & self.grouping_indexes:
                names = [self.headings[index] for index in sorted(matches)]
                options = (f"--missing {quote_value(f'{name}={entry.value}')}" for name in names)
                cells = f"{quote_value(entry.value)} in {format_list(map(quote_value, names))}"
                problem = f"has {cells}, so --missing would also delete a whole group"
                raise BayesError(problem, f"Name the column: {format_list(options, 'or')}.")
            if not (matches or entry.misreading):
                entry.misreading = self._find_misreading(entry, find_keys)

    def _find_misreading(self, entry: _MissingOption, find_keys: KeyFinder) -> BayesError | None:
        """Return an error if `entry` matches as a list of values, or in an unused column."""
        value, items = entry.value, re.findall(r"[^,;|]+", entry.value)
        keys = list(map(normalize_label, items))
        if len(items) > 1 and any(find_keys(index, keys) for index in entry.indexes):
            prefix = entry.name and f"{entry.name}="
            options = " ".join(f"--missing {quote_value(prefix + item.strip())}" for item in items)
            problem = f"has only a part of {quote_value(value)}, and --missing takes one value"
            return BayesError(problem, f"Write {options}.")
        searched = self.headings if self.can_filter and entry.is_bare_word else []
        for index, name in enumerate(searched):
            if index not in self.used_indexes and find_keys(index, [normalize_label(value)]):
                problem = f"has {quote_value(value)} only in {quote_value(name)}, which is not read"
                fix = f"To leave those rows out, write --missing {quote_value(f'{name}={value}')}."
                return BayesError(problem, fix)
        return None

    def collect_notes(self) -> list[str]:
        """Return a note per unmatched entry. Call it after the last block."""
        unmatched = [entry for entry in self.entries if not entry.matches]
        if errors := [entry.misreading for entry in unmatched if entry.misreading]:
            raise errors[0]
        return [f"--missing {quote_value(entry.text)} matches no cell." for entry in unmatched]
