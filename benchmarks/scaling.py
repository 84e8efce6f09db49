"""Time each command at two sizes, a factor of 10 apart, through flags, a scenario and Python."""

import json
import random
import shlex
import tempfile
from pathlib import Path

import openpyxl
import polars as pl
from measure import measure_command


def generate_rates(count: int) -> list[str]:
    return [f"0.{random.randint(100, 999)}" for _ in range(count)]


def write_rows(count: int, extension: str) -> str:
    path = f"{directory}/{count}.{extension}"
    frame = pl.DataFrame(
        {
            "prior": [float(rate) for rate in generate_rates(count)],
            "group": random.choices("abcde", k=count),
            "drug": random.choices("xy", k=count),
            "well": random.choices((0, 1), k=count),
        }
    )
    if extension == "xlsx":
        workbook = openpyxl.Workbook(write_only=True)
        sheet = workbook.create_sheet()
        for row in (frame.columns, *frame.iter_rows()):
            sheet.append(row)
        workbook.save(path)
    else:
        getattr(frame, f"write_{extension}")(path)
    return path


BASE_INPUTS = {"prior": "1%", "hit-rate": "61%", "false-alarm": "43%"}
RANGE_INPUTS = BASE_INPUTS | {"hit-rate": "55%..70%"}
# (unit of size, smaller size, command, function from a size to the inputs)
CASES = [
    (
        "results",
        10_000,
        "posterior",
        lambda n: BASE_INPUTS | {"results": "".join(random.choices("+-", k=n))},
    ),
    ("results, with a range", 10_000, "posterior", lambda n: RANGE_INPUTS | {"repeat": n}),
    (
        "further tests",
        1000,
        "posterior",
        lambda n: BASE_INPUTS | {"then": [f"accuracy={rate}" for rate in generate_rates(n)]},
    ),
    ("simulated cases", 10**6, "posterior", lambda n: BASE_INPUTS | {"simulate": n}),
    ("points", 1000, "sweep", lambda n: {"vary": "prior=0..1", "accuracy": 0.9, "points": n}),
    ("hypotheses", 1000, "compare", lambda n: {"likelihoods": ",".join(generate_rates(n))}),
    (
        "outcomes",
        5000,
        "compare",
        lambda n: {"holds": [f"a=1..{n}", f"b=1..{2 * n}"], "seen": "7,9"},
    ),
    (
        "cases",
        10**8,
        "rate",
        lambda n: {"observed": f"{n // 47} of {n}", "sens": "41 of 50", "spec": "9,871 of 10,000"},
    ),
    (
        "CSV rows",
        100_000,
        "roc",
        lambda n: {"file": write_rows(n, "csv"), "truth": "well", "score": "prior"},
    ),
    (
        "repeats needed",
        9000,
        "solve",
        lambda n: {"unknown": "repeat", "posterior": "73%", "prior": "1:1", "lr": f"{n + 1}/{n}"},
    ),
    (
        "statements",
        10,
        "ask",
        lambda n: {"statements": ["P(a|b)=.3", "P(b|c)=.6", *["P(c|a)"] * (n - 2)]},
    ),
    (
        "CSV rows",
        100_000,
        "table",
        lambda n: {"file": write_rows(n, "csv"), "truth": "well", "test": "prior>.5"},
    ),
    (
        "CSV rows",
        100_000,
        "adjust",
        lambda n: {
            "file": write_rows(n, "csv"),
            "treatment": "drug",
            "by": "group",
            "outcome": "well",
        },
    ),
    *(
        (
            f"{name} rows",
            size,
            "batch",
            lambda n, extension=extension: {
                "file": write_rows(n, extension),
                "accuracy": 0.9,
                "results": "+",
            },
        )
        for name, extension, size in (
            ("CSV", "csv", 100_000),
            ("Parquet", "parquet", 100_000),
            ("JSON Lines", "ndjson", 100_000),
            ("xlsx", "xlsx", 10_000),
        )
    ),
]


def build_commands(command: str, inputs: dict[str, object]) -> list[str]:
    """Return a shell command per interface. Each computes every step and row of the result."""
    flags = [
        shlex.quote(f"--{key}={item}")
        for key, value in inputs.items()
        for item in (value if isinstance(value, list) else [value])
    ]
    toml = (
        f"{key} = {json.dumps(value)}\n" for key, value in {"command": command, **inputs}.items()
    )
    scripts = {
        "flags.sh": f"bayescli {command} {' '.join(flags)} --json",
        "scenario.toml": "".join(toml),
        "call.py": f"import bayescli; bayescli.run({command!r}, **{inputs!r})",
    }
    for name, text in scripts.items():
        Path(directory, name).write_text(text)
    return [
        f"bash {directory}/flags.sh",
        f"bayescli scenario {directory}/scenario.toml --json",
        f"python {directory}/call.py",
    ]


print("| Command | Size | Flags | Scenario | Python |\n|---|---|---:|---:|---:|")
with tempfile.TemporaryDirectory() as directory:
    for unit, size, command, build_inputs in CASES:
        small, large = (
            [measure_command(line) for line in build_commands(command, build_inputs(n))]
            for n in (size, 10 * size)
        )
        times = (f"{a.seconds:.1f} / {b.seconds:.1f}" for a, b in zip(small, large, strict=True))
        print(f"| `{command}` | {size:,} {unit} | {' | '.join(times)} |")
