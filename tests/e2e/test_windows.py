"""Windows behaviour, simulated so that it runs on any platform."""

import ast
import errno
import io
import os
import re
import signal
import sys
from pathlib import Path
from unittest import mock

import polars as pl
import pytest
from helpers import ROOT, run_cli, write_file

from bayescli.cli import output
from bayescli.cli.app import run_app
from bayescli.cli.atomic_write import write_atomically
from bayescli.commands import COMMANDS
from bayescli.options.values import RawInput


@pytest.fixture
def windows_file_locking(monkeypatch):
    """Raise `PermissionError` when an open file is replaced or deleted, as Windows does."""
    files, real_open = [], Path.open

    def record_open(path, *arguments, **options):
        files.append((path.resolve(), file := real_open(path, *arguments, **options)))
        return file

    def guard_open_files(action):
        def guarded_action(path, *targets, **options):
            paths = [Path(target).resolve() for target in (path, *targets)]
            if any(name in paths and not file.closed for name, file in files):
                raise PermissionError(13, "it is being used by another process")
            return action(path, *targets, **options)

        return guarded_action

    monkeypatch.setattr(Path, "open", record_open)
    monkeypatch.setattr(Path, "replace", guard_open_files(Path.replace))
    monkeypatch.setattr(Path, "unlink", guard_open_files(Path.unlink))


@pytest.mark.usefixtures("windows_file_locking")
def test_output_may_name_its_input():
    write_file("a.csv", "prior\n0.5\n")
    assert run_cli("batch a.csv --lr 3 -o a.csv").exit_code == 0
    assert Path("a.csv").read_text() == "prior,posterior\n0.5,0.75\n"


@pytest.mark.usefixtures("windows_file_locking")
def test_sigint_leaves_no_temporary_file():
    with pytest.raises(KeyboardInterrupt), write_atomically(RawInput("-o", "a.csv")):
        signal.raise_signal(signal.SIGINT)
    assert not list(Path().iterdir())


def test_legacy_console_gets_no_escape_codes(monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    with mock.patch("rich.console.detect_legacy_windows", return_value=True):
        assert "\x1b" not in run_cli("scenario dui").stdout


def test_arguments_are_not_expanded():
    with mock.patch("bayescli.cli.app.app") as app:
        run_app()
    assert app.call_args.kwargs["windows_expand_args"] is False


def test_closed_pipe_is_silent_without_a_signal(capsys):
    with (
        mock.patch.object(sys, "stdout"),
        mock.patch.object(os, "dup2"),
        pytest.raises(SystemExit, match="141"),
        output.handle_write_errors(),
    ):
        raise OSError(errno.EINVAL, "Invalid argument")
    assert not capsys.readouterr().err


def test_pipe_that_claims_to_seek():

    class Pipe(io.FileIO):
        def seekable(self):
            return True

    pl.DataFrame({"prior": [0.5]}).write_parquet(content := io.BytesIO())
    read_descriptor, write_descriptor = os.pipe()
    os.write(write_descriptor, content.getvalue())
    os.close(write_descriptor)
    with Pipe(read_descriptor) as pipe, mock.patch("bayescli.streams.Path") as path:
        path.return_value.open.return_value = pipe
        assert run_cli("batch a.parquet --lr 3 -q").stdout == "0.75\n"


def test_no_example_needs_single_quotes():
    """cmd.exe treats single quotes as literals, so '>=0.5' would redirect to a file."""
    texts = [run_cli(f"{name} --help").stdout for name in ("", *COMMANDS)]
    texts += [page.read_text("utf-8") for page in (ROOT / "README.md", *ROOT.glob("docs/*.md"))]
    calls = [
        call for text in texts for call in re.findall(r"bayescli (?:[^|`\"\n]|\"[^\"\n]*\")*", text)
    ]
    assert len(calls) > 80
    assert not [call for call in calls if " '" in call]


def test_no_message_needs_single_quotes():
    trees = (ast.parse(path.read_text("utf-8")) for path in (ROOT / "bayescli").rglob("*.py"))
    calls = (node for tree in trees for node in ast.walk(tree) if isinstance(node, ast.Call))
    errors = [call for call in calls if getattr(call.func, "id", "") == "BayesError"]
    parts = (node for error in errors for node in ast.walk(error) if isinstance(node, ast.Constant))
    assert len(errors) > 200
    assert not [successes.value for successes in parts if " '" in str(successes.value)]
