"""Rerun the console examples in README.md and docs/, and write their output back for review.

Usage: python scripts/update_doc_examples.py
"""

import contextlib
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
CONSOLE_BLOCK = re.compile(r"(?<=```console\n).*?(?=^```$)", re.DOTALL | re.MULTILINE)
EXAMPLE = re.compile(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)


def capture_output(command: str) -> str:
    """Return the stdout and stderr of `command` in bash, at a width of 80 columns."""
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "COLUMNS": "80", "TERM": "xterm"}
    # These would change the order of stdout and stderr, and add escape codes.
    for name in ("PYTHONUNBUFFERED", "FORCE_COLOR"):
        environment.pop(name, None)
    return subprocess.run(
        ["bash", "-c", command],
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=60,
    ).stdout


def rerun_example(example: re.Match[str]) -> str:
    """Return `example` with its current output. `cat FILE` creates FILE for later examples."""
    command, output = example.groups()
    if (cat := re.fullmatch(r"cat (\S+)", command)) and not Path(cat[1]).exists():
        Path(cat[1]).write_bytes(output.encode())
    if "| jq " in command and not shutil.which("jq"):
        return example[0]
    return f"$ {command}\n{capture_output(command)}"


def render_page(page: Path) -> str:
    """Return the text of `page`, with its examples rerun in the working directory."""
    text = page.read_text("utf-8")
    return CONSOLE_BLOCK.sub(lambda block: EXAMPLE.sub(rerun_example, block[0]), text)


if __name__ == "__main__":
    for page in PAGES:
        with tempfile.TemporaryDirectory() as directory, contextlib.chdir(directory):
            page.write_text(render_page(page), "utf-8")
