"""Standard streams: pipes, terminals, locales and write errors."""

import os
import select
import shutil
import subprocess
import time
from pathlib import Path

import pytest
from helpers import (
    BATCH_HEADER,
    VALID_ROW,
    build_shell_environment,
    run_cli,
    run_shell,
    start_process,
    write_file,
)

from bayescli.cli import output as cli_output


def test_batch_streams_rows_until_an_invalid_one():
    with start_process("batch -q") as process:
        for text in (BATCH_HEADER + VALID_ROW, VALID_ROW):
            process.stdin.write(text)
            assert process.stdout.readline().startswith("0.279")
        process.stdin.write("x,1,1\n")
        assert process.wait(timeout=30) == 2
        assert "line 4" in process.stderr.read()


def test_batch_is_silent_on_closed_pipe():
    write_file("a.csv", BATCH_HEADER + VALID_ROW * 300_000)
    assert run_shell("bayescli batch a.csv --negative | head -1")[1:] == (
        BATCH_HEADER.strip() + ",posterior\n",
        "",
    )


def test_batch_shows_progress_on_a_terminal():
    terminal, stderr = os.openpty()
    output, deadline = b"", time.monotonic() + 30
    with start_process("batch -o out.csv", stderr=stderr) as process:
        process.stdin.write(BATCH_HEADER)
        while b" rows" not in output and time.monotonic() < deadline:
            process.stdin.write(VALID_ROW)
            if select.select([terminal], [], [], 0.1)[0]:
                output += os.read(terminal, 4096)
    os.close(stderr)
    os.close(terminal)
    assert b" rows" in output


def test_progress_bar_appears_only_after_the_delay(monkeypatch, capsys):
    monkeypatch.setenv("TTY_COMPATIBLE", "1")
    monkeypatch.setenv("TERM", "xterm")
    for delay, expected in ((60, False), (-1, True)):
        monkeypatch.setattr(cli_output, "PROGRESS_DELAY_SECONDS", delay)
        assert list(cli_output.track_progress([1, 2, 3])) == [1, 2, 3]
        assert ("Strata" in capsys.readouterr().err) == expected


def test_no_command_blocks_on_terminal_stdin():
    terminal, stdin = os.openpty()
    for line in ("batch", "- 95% 5%", "2% 95% 5% --follow", "scenario -"):
        with start_process(line, stdin=stdin) as process:
            assert process.wait(timeout=30) == 2
    os.close(terminal)
    os.close(stdin)


def test_closed_pipe_is_silent():
    result = run_shell("bayescli 1% 90% 10% --repeat 5000 --format csv | head -1")
    assert (result.stdout[:5], result.stderr) == ("step,", "")


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
@pytest.mark.parametrize(
    "line", ["-m bayescli 2% 95% 5%", "-um bayescli 2% 95% 5%", "-um bayescli -h"]
)
def test_full_disk_is_an_error(line):
    result = run_shell(f"python {line} > /dev/full")
    assert result.exit_code == 2
    assert result.stderr.startswith("Error: the output cannot be written")
    assert "Exception" not in result.stderr


def test_short_write_is_an_error_on_unbuffered_output_too():
    line = "ulimit -f 1; python -um bayescli 2% 95% 5% --repeat 99 --json > out"
    assert run_shell(line).exit_code == 2


def test_closed_stdout_is_an_error():
    assert run_shell("bayescli 2% 95% 5% >&-").stderr.startswith("Error: standard output is closed")


@pytest.mark.skipif(not shutil.which("localedef"), reason="needs localedef")
def test_output_uses_latin_1_locale_encoding():
    if (
        subprocess.run(
            ["localedef", "-i", "POSIX", "-f", "ISO-8859-1", "./latin"], capture_output=True
        ).returncode
        > 1
    ):
        pytest.skip("the locale sources are not installed")
    environment = build_shell_environment() | {"LOCPATH": str(Path.cwd()), "LC_ALL": "latin"}
    command = ["bayescli", "2%", "95%", "5%", "--hypothesis", b"gripp\xe9"]
    assert b"P(gripp\xe9 | positive)" in subprocess.check_output(command, env=environment)


def test_control_characters_are_escaped_only_on_a_terminal():
    text = "Ti\x1btle\ni\x1bd,prior\na\x1b[2J\x9b,0.5\n"
    assert "a\x1b[2J\x9b,0.5" in run_cli("batch --lr 3", stdin=text).stdout
    terminal, stdout = os.openpty()
    with start_process(f"batch {write_file('a.csv', text)} --lr 3", stdout=stdout) as process:
        assert process.wait(timeout=30) == 0
    output = os.read(terminal, 4096).decode()
    os.close(stdout)
    os.close(terminal)
    assert output.splitlines() == ["i\\x1bd,prior,posterior", "a\\x1b[2J\\x9b,0.5,0.75"]
