"""Typer's parameters, built from the option specs, and their values collected as `Inputs`."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from inspect import Parameter, Signature
from typing import Annotated, Any

import typer

from bayescli.commands import COMMANDS, QUESTIONS, CommandSpec, scenario_files
from bayescli.errors import BayesError, find_nearest, format_list, quote_value
from bayescli.options import specs
from bayescli.options.specs import OPTIONS, find_option_key
from bayescli.options.values import STDIN, Inputs, RawInput
from bayescli.rendering.cells import FORMATS, NOTATIONS

ARGUMENTS = "arguments"


def find_option_keys(words: Sequence[str]) -> set[str]:
    return {key for word in words if (key := find_option_key(word.partition("=")[0]))}


def find_completed_command(words: Sequence[str]) -> CommandSpec:
    """Return the command whose options the shell offers after `words`: a scenario's own."""
    command = COMMANDS[words[0]]
    names = [words[index] for index in find_positional_indexes(words)[1:]]
    with suppress(BayesError):
        if command.name == "scenario" and names and names[0] != STDIN:
            own = COMMANDS[scenario_files.read_scenario(names[0]).command]
            cli_options = own.cli_options + command.cli_options
            return own._replace(arguments=command.arguments, cli_options=cli_options)
    return command._replace(arguments=()) if names and command.name != "scenario" else command


def _list_choices(command: CommandSpec, key: str) -> list[str]:
    """Return the values that the shell offers for the option `key`. With none, it offers files."""
    variables = ["prior", *specs.PLAIN_RATE_KEYS, "lr", "repeat"]
    if key == "scenario":
        return list(scenario_files.find_scenarios())
    if key == "unknown":
        return [name for name in variables if name != "evidence"]
    if key == "vary":
        return [f"{name}=" for name in variables]
    choices = {"draw": (*specs.DIAGRAM_NAMES, "none"), "notation": NOTATIONS, "format": FORMATS}
    choices |= {"rule": ("either", "both"), "method": ("exact", "log", "delong")}
    # The help of each command names the values that it takes.
    return [name for name in choices.get(key, ()) if name in command.get_help(key)]


def declare_parameters(function: Any, command: CommandSpec, keys: Collection[str]) -> None:
    """Give `function` the parameters of `command` among `keys`, as repeatable text or a count."""

    def build_parameter(name: str, key: str, build_info: Any, is_switch: bool = False) -> Parameter:
        info = build_info(autocompletion=lambda: _list_choices(command, key))
        value_type, default = (int, 0) if is_switch else (list[str] | None, None)
        annotation = function.__annotations__[name] = Annotated[value_type, info]
        return Parameter(name, Parameter.KEYWORD_ONLY, default=default, annotation=annotation)

    parameters = [build_parameter(ARGUMENTS, "".join(command.arguments), typer.Argument)]
    for key, spec in ((key, OPTIONS[key]) for key in command.flags if key in keys):
        description, is_switch = command.get_help(key), not spec.metavar
        option = partial(typer.Option, *spec.flags, description=description, count=is_switch)
        parameters.append(build_parameter(f"_{key.replace('-', '_')}", key, option, is_switch))
    function.__signature__ = Signature(parameters)


def collect_flags(command: str, parsed: Mapping[str, Any], words: Sequence[str]) -> Inputs:
    """Return the values that Typer `parsed`. `words` shows which alias to cite in an error."""
    inputs = _collect_arguments(command, parsed[ARGUMENTS] or [])
    typed_flags = {word.partition("=")[0] for word in words}
    for name, values in parsed.items():
        if name != ARGUMENTS and values:
            spec = OPTIONS[name[1:].replace("_", "-")]
            flag = next((flag for flag in spec.flags if flag in typed_flags), spec.flags[0])
            for value in values if spec.metavar else [True] * values:
                inputs.add_value(spec.name, RawInput(flag, value))
    return inputs


def reject_single_dashes(command: str, words: Sequence[str]) -> None:
    """Refuse a long flag with one dash. Typer would read `-output` as -o with the name "utput"."""
    for word in (words[index] for index in _iter_non_value_indexes(words)):
        flag = word.partition("=")[0]
        if re.match(r"-[A-Za-z].", word) and (find_option_key(flag) or not re.match(r"-q?o", word)):
            raise _build_unknown_option_error(flag, command)


def find_positional_indexes(words: Sequence[str]) -> list[int]:
    """Return the index of each word that is neither a flag nor a flag's value."""
    indexes = _iter_non_value_indexes(words)
    return [index for index in indexes if not re.match("--|-[A-Za-z]", words[index])]


def _iter_non_value_indexes(words: Sequence[str]) -> Iterator[int]:
    items = enumerate(words)
    for index, word in items:
        yield index
        key = "output" if word in ("-o", "-qo") else word.startswith("--") and find_option_key(word)
        if key and OPTIONS[key].metavar:
            next(items, None)


def _collect_arguments(command: str, arguments: Sequence[str]) -> Inputs:
    keys = COMMANDS[command].arguments
    for argument in arguments:
        if argument.startswith("-") and argument.lstrip("-")[:1].isalpha():
            raise _build_unknown_option_error(argument.partition("=")[0], command)
        if argument in COMMANDS and command == "posterior":
            raise BayesError(f"the command {argument} comes too late", "Put it first.")
    if keys and OPTIONS[keys[0]].repeatable:
        keys *= len(arguments)
    if len(arguments) > len(keys):
        fix = 'Put quotes round a value with spaces, as in "1 in 50", and name any other input.'
        if command == "table" and arguments[0].isdigit():
            fix = "Counts go by name: --tp, --fp, --fn and --tn."
        raise BayesError(f"{quote_value(arguments[len(keys)])} is one argument too many", fix)
    return Inputs.from_pairs(zip(keys, arguments, strict=False), COMMANDS[command].arguments)


def _build_unknown_option_error(flag: str, command: str) -> BayesError:
    key, keys = find_option_key(flag), COMMANDS[command].flags
    owners = [name for name, spec in QUESTIONS.items() if key in spec.flags]
    names = specs.list_option_names(keys)
    nearest = key if key in keys else find_nearest(flag.lstrip("-"), names, cutoff=0.75)
    problem = f"{quote_value(flag)} is not an option of {command}"
    if nearest and (key in keys or not owners):
        return BayesError(problem, f"Did you mean --{nearest}?", correction=(flag, f"--{nearest}"))
    fix = f"See bayescli {command} --help."
    return BayesError(problem, f"It is for {format_list(owners)}. {fix}" if owners else fix)
