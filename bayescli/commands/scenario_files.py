"""Scenario files: a question, its story and its right answer, in TOML."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple
lazy import tomllib

lazy import typer

from bayescli.commands import QUESTIONS
from bayescli.errors import BayesError, add_error_context, parse_choice, quote_value, suggest_name
from bayescli.options import specs
from bayescli.options.case import merge_specs
from bayescli.options.values import STDIN, Inputs, RawInput
from bayescli.streams import get_display_name, read_text

MAX_MEGABYTES = 10
MAX_KEY_PARTS = 20
METADATA_KEYS = ("title", "story", "source", "command", "answer")

ECHOED_KEYS = {"prior", "confidence"}  # inputs that an answer repeats under the same name
_KEY_PART = r"""(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')"""
_LONG_KEY = rf"(?:^|[\[{{,])[ \t]*+(?:{_KEY_PART}[ \t]*+\.[ \t]*+){{{MAX_KEY_PARTS}}}"

_PACKAGE = Path(__file__).parent.parent
# A wheel carries the directory inside the package. In a checkout it stands beside it.
_ROOT = _PACKAGE if (_PACKAGE / "scenarios").is_dir() else _PACKAGE.parent
_BUNDLED_DIRECTORY = _ROOT / "scenarios"


class Scenario(NamedTuple):
    """A scenario file: its command, its `inputs`, and its title, story, source and answer."""

    name: str
    toml: str
    command: str
    metadata: Inputs
    inputs: Inputs

    def apply_flags(self, flags: Inputs) -> Inputs:
        """Return the file's options under `flags`. Those that only add output become optional."""
        keys = list(QUESTIONS[self.command].options)
        if self.command == "posterior":
            keys += ["follow", "live"]
        reason = f"does not apply to {self.name}, which is a question for {self.command}"
        fix = f"See bayescli {self.command} --help for its inputs."
        flags.reject_options(flags.drop_keys(keys), reason, fix)
        optional = [*specs.EXPLANATION_KEYS, *specs.REPORT_KEYS, "next"]
        if "follow" in flags:
            optional += [*specs.LABEL_KEYS, "test", *specs.RESULT_KEYS, "repeat"]
        if "live" in flags:  # which shows the answer alone
            optional = list(self.inputs.drop_keys(specs.CASE_KEYS))
        extras = self.inputs.select_keys(optional if flags else ["draw"]).to_optional()
        return merge_specs(Inputs(self.inputs | extras), flags)

    @property
    def expected_answer(self) -> dict[str, Any]:
        """The answer table, if it has one."""
        raw = self.metadata.get("answer")
        return raw.value if raw and isinstance(raw.value, dict) else {}

    def may_hide_inputs(self, result_keys: Sequence[str]) -> bool:
        """TOML puts a line that is added at the end of a file into its last table: the answer."""
        plain_results = {*map(specs.normalize_key, result_keys), "working"} - ECHOED_KEYS
        tables = (value for value in self.expected_answer.values() if isinstance(value, dict))
        nested_keys = {specs.find_option_key(name) for table in tables for name in table}
        has_other_key = not plain_results.issuperset(map(specs.normalize_key, self.expected_answer))
        return has_other_key or not nested_keys.isdisjoint(QUESTIONS[self.command].options)


def merge_scenario_case(inputs: Inputs) -> Inputs:
    """Return `inputs` over the case of their loaded `--scenario`, if they have one."""
    if not ((raw := inputs.get("scenario")) and isinstance(scenario := raw.value, Scenario)):
        return inputs
    if not scenario.inputs.find_key((*specs.STATEMENT_KEYS, "lr", "then")):
        problem = f"{raw} is a question for {scenario.command}, with no test to take"
        raise BayesError(problem, "Name a scenario for posterior, such as dui.")
    case = scenario.inputs.select_keys(specs.CASE_KEYS + specs.LABEL_KEYS)
    return merge_specs(case.to_optional(f"{scenario.name}: "), inputs)


def list_bundled_names() -> list[str]:
    return [path.stem for path in list_scenario_files(_BUNDLED_DIRECTORY)]


def find_scenarios() -> dict[str, Path]:
    """Return the path of each scenario that runs by name: the bundled ones, then the user's."""
    search_path = os.environ.get("BAYESCLI_SCENARIO_PATH", "").split(os.pathsep)
    # The XDG specification ignores a directory that is empty or relative.
    if not (configuration := Path(typer.get_app_dir("bayescli"), "scenarios")).is_absolute():
        configuration = Path("~/.config/bayescli/scenarios")
    paths: dict[str, Path] = {}
    for directory in (_BUNDLED_DIRECTORY, *map(Path, filter(None, search_path)), configuration):
        for path in list_scenario_files(os.path.expanduser(directory)):  # noqa: PTH111 (no raise)
            paths.setdefault(specs.normalize_key(path.stem), path)
    return {path.stem: path for path in paths.values()}


def list_scenario_files(directory: str | Path) -> list[Path]:
    """Return the regular TOML files in `directory`. Reading any other kind could block."""
    paths = Path(directory).glob("[!.]*.toml")
    return sorted(filter(Path.is_file, paths), key=lambda path: path.stem)


def read_scenario(name: str) -> Scenario:
    """Return the scenario with the `name` or that path, or the one on standard input."""
    path = _find_scenario_path(name)
    toml = read_text(path, MAX_MEGABYTES)
    with add_error_context(f"{get_display_name(name)}:"):
        return parse_scenario(get_display_name(name), toml, Path(path).parent)


def parse_scenario(name: str, toml: str, directory: Path = Path()) -> Scenario:
    pairs, command = _parse_toml(toml).items(), "posterior"
    for key, value in pairs:
        if specs.normalize_key(key) == "command":
            command = RawInput(key, value).parse_text(parse_command)
    keys = [key for key in QUESTIONS[command].options if key != "scenario"]
    inputs = Inputs.from_pairs(pairs, (*METADATA_KEYS, *keys))
    if "file" in inputs:
        inputs["file"] = _resolve_data_path(directory, inputs["file"])
    elif QUESTIONS[command].needs_file(inputs):
        raise BayesError("file is missing", "Name the data file; a scenario never reads stdin.")
    metadata = inputs.select_keys(METADATA_KEYS)
    return Scenario(name, toml, command, metadata, inputs.drop_keys(metadata))


def _find_scenario_path(name: str) -> str:
    key = specs.normalize_key(name)
    if bundled := {specs.normalize_key(known): known for known in list_bundled_names()}.get(key):
        return str(_BUNDLED_DIRECTORY / f"{bundled}.toml")
    is_file = name == STDIN or os.sep in name or Path(name).is_file(follow_symlinks=False)
    paths = {} if is_file else find_scenarios()
    path = {specs.normalize_key(known): path for known, path in paths.items()}.get(key)
    if not path and Path(name).is_dir():
        raise BayesError(f"{quote_value(name)} is a directory", "Name a file, or add --check.")
    if path or is_file or os.path.lexists(name):
        return str(path or name)
    fix = suggest_name(name, [*paths, *map(str, Path().glob("*.toml"))])
    raise BayesError(f"scenario {quote_value(name)} is neither a known name nor a file", fix)


def _resolve_data_path(directory: Path, file: RawInput) -> RawInput:
    """Return `file` under `directory`. It must be regular, so that a scenario never blocks."""
    path = os.path.join(directory, file.get_text())  # noqa: PTH118 (a Path would reduce ./- to -)
    if not os.path.isfile(path) or os.path.abspath(path).startswith(("/dev/", "/proc/")):  # noqa: PTH100, PTH113
        raise BayesError(f"{file} is not a file", "Give a path from the scenario's own directory.")
    return RawInput(file.name, path)


def _parse_toml(toml: str) -> dict[str, Any]:
    # tomllib takes quadratic time and memory over the parts of one key.
    if toml.count(".") >= MAX_KEY_PARTS and re.search(_LONG_KEY, toml, re.MULTILINE):
        raise BayesError(f"a key is past the limit of {MAX_KEY_PARTS} dotted parts", "Shorten it.")
    try:
        # A float keeps the digits that were typed, for the one exact parser to read.
        return tomllib.loads(toml, parse_float=lambda text: text.replace("_", ""))
    except (ValueError, RecursionError) as error:
        fix = 'Give each key once, with straight quotes round all but plain numbers: prior = "2%".'
        raise BayesError(f"this is not valid TOML: {error}", fix) from None


def parse_command(text: str) -> str:
    return parse_choice(QUESTIONS, "a question", text)
