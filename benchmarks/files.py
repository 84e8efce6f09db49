"""Time the commands that read files, on large inputs. Needs DuckDB, scikit-learn and mawk.

Usage: files.py [ROW_COUNT].
"""

import shlex
import sys
import tempfile
from pathlib import Path

from measure import BENCHMARK_DIRECTORY, measure_command, measure_interleaved

ROW_COUNT = int(sys.argv[1]) if sys.argv[1:] else 5_000_000
RESULT_COUNT = 500_000

AWK_COMMAND = (
    """mawk -F, 'NR==1 {print $0",posterior"; next} {a=$2*$3; print $0","a/(a+(1-$2)*$4)}'"""
)
POSTERIOR_SQL = "prior*hit_rate / (prior*hit_rate + (1-prior)*false_alarm) AS posterior"
SCIKIT_LEARN_SCRIPT = """
import sys, pandas
from sklearn.metrics import auc, roc_curve
rows = pandas.read_csv(sys.argv[1])
fpr, tpr, thresholds = roc_curve(rows.fraud, rows.p)
print(auc(fpr, tpr), thresholds[(tpr - fpr).argmax()])
"""


def build_duckdb_command(query: str) -> str:
    return f"python -c {shlex.quote(f'import duckdb; print(duckdb.sql({query!r}))')}"


def build_duckdb_batch_command(path: Path, output_format: str) -> str:
    query = f"SELECT *, {POSTERIOR_SQL} FROM '{path}'"
    return build_duckdb_command(f"COPY ({query}) TO '/dev/stdout' (FORMAT {output_format})")


def print_comparison(title: str, commands: dict[str, str], rounds: int = 3) -> None:
    """Print a Markdown table of `commands`, with speeds relative to the first."""
    measurements = measure_interleaved(list(commands.values()), rounds)
    print(f"\n| {title} | Seconds | Speed | Peak MB |\n|---|---:|---:|---:|")
    for name, (seconds, megabytes) in zip(commands, measurements, strict=True):
        speed = measurements[0].seconds / seconds
        print(f"| {name} | {seconds:.2f} | {speed:.2f} | {megabytes:.0f} |")


with tempfile.TemporaryDirectory() as directory:
    # Generate the data in a subprocess, because a child inherits its parent's peak memory.
    measure_command(f"python {BENCHMARK_DIRECTORY / 'make_data.py'} {directory} {ROW_COUNT}")
    cases, percent, comma, one_in, visits = (
        Path(directory, f"{name}.csv") for name in ("cases", "percent", "comma", "one_in", "visits")
    )
    print_comparison(
        f"batch, {ROW_COUNT:,} rows of CSV",
        {
            "DuckDB": build_duckdb_batch_command(cases, "csv"),
            "`bayescli batch`": f"bayescli batch {cases}",
            "through a pipe": f"cat {cases} | bayescli batch",
            "with percent signs": f"bayescli batch {percent}",
            "with semicolons and decimal commas": f"bayescli batch {comma}",
            "with priors as `1 in N`": f"bayescli batch {one_in}",
            "with `--rule both`": f"bayescli batch {cases} --then accuracy=90% --rule both",
            "from Parquet": f"bayescli batch {cases.with_suffix('.parquet')}",
            "mawk": f"cat {cases} | {AWK_COMMAND}",
        },
    )
    lines = Path(directory, "cases.jsonl")
    print_comparison(
        f"batch, {ROW_COUNT // 5:,} rows of JSON Lines",
        {
            "DuckDB": build_duckdb_batch_command(lines, "json"),
            "`bayescli batch`": f"bayescli batch {lines} --json",
        },
    )
    table = f"bayescli table {visits} --truth diagnosis=sick --test 'score>=0.5'"
    table_sql = f"SELECT diagnosis = 'sick', score >= 0.5, count(*) FROM '{visits}' GROUP BY ALL"
    print_comparison(
        f"table, {ROW_COUNT:,} rows of CSV",
        {
            "DuckDB": build_duckdb_command(table_sql),
            "`bayescli table`": table,
            "with quotes and CRLF": table.replace("visits.csv", "quoted.csv"),
            "with a second test": f"{table} --test cured",
            "with `--where`": f"{table} --where cured=1",
        },
        rounds=5,
    )
    print_comparison(
        f"table, {4 * ROW_COUNT:,} rows of Parquet",
        {
            "DuckDB": build_duckdb_command(table_sql.replace(".csv", ".parquet")),
            "`bayescli table`": table.replace(".csv", ".parquet"),
        },
        rounds=5,
    )
    adjust = f"bayescli adjust {visits} --treatment drug --by site --by sex --outcome cured"
    adjust_sql = f"SELECT drug, site, sex, sum(cured), count(*) FROM '{visits}' GROUP BY ALL"
    print_comparison(
        f"adjust, {ROW_COUNT:,} rows of CSV",
        {"DuckDB": build_duckdb_command(adjust_sql), "`bayescli adjust`": adjust},
    )

    scores = Path(directory, "scores.csv")
    print_comparison(
        f"roc, {ROW_COUNT:,} different scores",
        {
            "pandas and scikit-learn": f"python -c {shlex.quote(SCIKIT_LEARN_SCRIPT)} {scores}",
            "`bayescli roc`": f"bayescli roc {scores} --truth fraud --score p",
        },
    )

    print(f"\n| {4 * ROW_COUNT:,} rows through a pipe | Seconds | Peak MB |\n|---|---:|---:|")
    for path, command in ((cases, "bayescli batch"), (visits, table), (visits, adjust)):
        rows = f"(cat {path}; for i in 1 2 3; do tail -n +2 {path}; done)"
        seconds, megabytes = measure_command(f"{rows} | {command.replace(str(path), '-')}")
        print(f"| `{' '.join(command.split()[:2])}` | {seconds:.1f} | {megabytes:.0f} |")

    results = Path(directory, "results.txt")
    results.write_text("+\n-\n+\n+\n-\n" * (RESULT_COUNT // 5))
    print("\n| `--follow`, start-up included | Results a second | Peak MB |\n|---|---:|---:|")
    for output_format in ("value", "json", "csv", "table"):
        line = f"cat {results} | bayescli 2% 95% 7% --follow --format {output_format}"
        [(seconds, megabytes)] = measure_interleaved([line], rounds=1)
        print(f"| {output_format} | {round(RESULT_COUNT / seconds, -3):,.0f} | {megabytes:.0f} |")
