"""Generate bayescli/keywords.py from the option specs: python scripts/generate_keywords.py"""

from pathlib import Path

from bayescli.commands import QUESTIONS
from bayescli.options.specs import (
    CASE_KEYS,
    ERROR_COST_KEYS,
    FALSE_ALARM_KEYS,
    FILE_KEYS,
    HIT_RATE_KEYS,
    LABEL_KEYS,
    OPTIONS,
    RESULT_KEYS,
    to_python_name,
)

OUTPUT_PATH = Path(__file__).parent.parent / "bayescli" / "keywords.py"
HEADER = '''\
"""The keywords of each function, for editors and type checkers. `help()` describes them.

Generated from the option specs by `python scripts/generate_keywords.py`. Do not edit it.
"""

from collections.abc import Iterable, Mapping
from os import PathLike
from typing import Any, Protocol, SupportsFloat, TypedDict

type Value = str | SupportsFloat | PathLike[str] | tuple[Any, Any] | None
type Values = Value | Mapping[str, Any] | Iterable[Any]


class Frame(Protocol):
    """A DataFrame of Polars or of pandas."""

    @property
    def columns(self) -> Any: ...
'''
# Positional parameters of the API functions. A keyword of the same name would conflict.
POSITIONAL = ("prior", "hit-rate", "false-alarm")  # only of `posterior`
ALWAYS_POSITIONAL = ("vary", "unknown", "observed", "file")
# A column may be given as an array.
LIST_METAVARS = ("LIST", "[NAME=]LIST", "ROWS", "COLUMN", "CONDITION")
# Options that several commands share are declared once, in a base class.
BASE_CLASSES = {
    "_Prior": ["prior"],
    "_HitRate": ["hit-rate"],
    "_Rates": HIT_RATE_KEYS + FALSE_ALARM_KEYS,
    "_Results": [*RESULT_KEYS, "repeat"],
    "_Case": CASE_KEYS,
    "_Names": LABEL_KEYS,
    "_Analysis": (*ERROR_COST_KEYS, "threshold", "confidence", "method", "draw", "population"),
    "_Reading": FILE_KEYS,
    "_Rows": (*FILE_KEYS, "rows", "not-a-total", "count", "where"),
    "_Style": ("title", "notation"),
}


def generate_fields(keys, excluded=()):
    """Yield the source of a field for each name of `keys` not in `excluded`."""
    for option in (OPTIONS[key] for key in dict.fromkeys(keys)):
        is_list = option.repeatable or option.metavar in LIST_METAVARS
        annotation = ("Values" if is_list else "Value") if option.metavar else "bool"
        for name in (option.name, *option.aliases):
            if name not in (*excluded, *ALWAYS_POSITIONAL):
                yield f"    {to_python_name(name)}: {annotation}\n"


def format_typed_dict(name, fields, base_fields):
    """Return a class with `fields`. It inherits from each largest subset among `base_fields`."""
    subsets = {base: set(items) for base, items in base_fields.items() if set(items) < set(fields)}
    bases = [base for base in subsets if not any(subsets[base] < item for item in subsets.values())]
    own_fields = [field for field in fields if all(field not in subsets[base] for base in bases)]
    heading = f"class {name}({', '.join(bases) or 'TypedDict'}, total=False):"
    return f"\n\n{heading}\n{''.join(own_fields)}"


def generate_source():
    bases = {name: [*generate_fields(keys, POSITIONAL)] for name, keys in BASE_CLASSES.items()}
    bases["_Positional"] = [f"    {to_python_name(name)}: Value\n" for name in POSITIONAL]
    commands = {
        name.title(): [*generate_fields(spec.options, POSITIONAL if name == "posterior" else ())]
        for name, spec in QUESTIONS.items()
    }
    commands["Rate"].append("    file: Value | Frame\n")  # its positional parameter is `observed`
    return HEADER + "".join(format_typed_dict(*item, bases) for item in (bases | commands).items())


if __name__ == "__main__":
    OUTPUT_PATH.write_text(generate_source(), "utf-8")
