"""Write random data files for the benchmarks: make_data.py DIRECTORY ROW_COUNT."""

import sys
from pathlib import Path

import numpy as np
import polars as pl

directory, row_count = Path(sys.argv[1]), int(sys.argv[2])
generator = np.random.default_rng()

cases = pl.DataFrame(
    {
        "id": np.arange(row_count),
        "prior": generator.uniform(0, 0.5, row_count).round(4),
        "hit_rate": generator.uniform(0.5, 1, row_count).round(3),
        "false_alarm": generator.uniform(0.001, 0.3, row_count).round(3),
    }
)
cases.write_csv(directory / "cases.csv")
cases.write_parquet(directory / "cases.parquet")
cases.write_csv(directory / "comma.csv", separator=";", decimal_comma=True)
cases.head(row_count // 5).write_ndjson(directory / "cases.jsonl")
one_in = "1 in " + pl.Series(generator.integers(2, 10**6, row_count)).cast(pl.String)
cases.with_columns(prior=one_in).write_csv(directory / "one_in.csv")
in_percent = (pl.exclude("id") * 100).round(2).cast(pl.String) + "%"
cases.with_columns(in_percent).write_csv(directory / "percent.csv")

visits = pl.DataFrame(
    {
        "id": np.arange(row_count),
        "diagnosis": generator.choice(["sick", "healthy"], row_count, p=[0.2, 0.8]),
        "score": generator.random(row_count).round(6),
        "drug": generator.choice(["A", "B", "C"], row_count),
        "site": generator.choice([f"site {number}" for number in range(20)], row_count),
        "sex": generator.choice(["f", "m"], row_count),
        "cured": generator.integers(0, 2, row_count),
    }
)
visits.write_csv(directory / "visits.csv")
visits.write_csv(directory / "quoted.csv", quote_style="non_numeric", line_terminator="\r\n")
copies = (visits.with_columns(score=generator.random(row_count).round(6)) for _ in range(4))
pl.concat(copies).write_parquet(directory / "visits.parquet")

is_fraud = generator.random(row_count) < 0.1
scores = 1 / (1 + np.exp(2 - 1.5 * is_fraud - generator.normal(size=row_count)))
pl.DataFrame({"id": np.arange(row_count), "fraud": is_fraud * 1, "p": scores}).write_csv(
    directory / "scores.csv"
)
