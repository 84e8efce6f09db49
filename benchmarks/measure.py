"""Measure the wall time and peak memory of shell commands."""

import compileall
import os
import subprocess
import sys
import time
from pathlib import Path
from statistics import median
from typing import NamedTuple

import bayescli

BENCHMARK_DIRECTORY = Path(__file__).parent
_ENVIRONMENT = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}

# pip compiles what it installs, but an editable install may have no bytecode yet.
compileall.compile_dir(Path(bayescli.__file__).parent, quiet=1)


class Measurement(NamedTuple):
    """Wall time and peak resident memory."""

    seconds: float
    megabytes: float


def measure_command(command: str) -> Measurement:
    """Return the wall time of `command` and the peak memory of its largest process."""
    start = time.perf_counter()
    arguments = ["bash", "-o", "pipefail", "-c", command]
    with subprocess.Popen(
        arguments, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, env=_ENVIRONMENT
    ) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"failed: {command}")
    return Measurement(time.perf_counter() - start, usage.ru_maxrss / 1024)


def measure_interleaved(commands: list[str], rounds: int) -> list[Measurement]:
    """Return each command's median time and peak memory, interleaved to spread load evenly."""
    runs = [[measure_command(command) for command in commands] for _ in range(rounds)]
    return [
        Measurement(
            median(sample.seconds for sample in samples),
            max(sample.megabytes for sample in samples),
        )
        for samples in zip(*runs, strict=True)
    ]
