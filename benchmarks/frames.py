"""Time the library on frames, against scikit-learn and NumPy: frames.py [ROW_COUNT]."""

import sys
import time
import warnings
from collections.abc import Callable
from statistics import median

import numpy as np
import pandas as pd
import polars as pl
from sklearn.metrics import confusion_matrix, roc_curve

import bayescli

ROW_COUNT = int(sys.argv[1]) if sys.argv[1:] else 5_000_000
ROUNDS = 5


def measure_call(function: Callable[[], object]) -> float:
    start = time.perf_counter()
    function()
    return time.perf_counter() - start


def compute_posteriors(prior: np.ndarray, hit_rate: np.ndarray, false_alarm: np.ndarray) -> object:
    return prior * hit_rate / (prior * hit_rate + (1 - prior) * false_alarm)


def print_row(title: str, run_peer: Callable, run_ours: Callable, columns: dict) -> None:
    """Print the median seconds of a peer on the arrays, and of bayescli on each kind of frame."""
    polars_frame, pandas_frame = pl.DataFrame(columns), pd.DataFrame(columns)
    calls = (
        lambda: run_peer(*columns.values()),
        lambda: run_ours(polars_frame),
        lambda: run_ours(pandas_frame),
    )
    rounds = [list(map(measure_call, calls)) for _ in range(ROUNDS)]
    peer, *ours = map(median, zip(*rounds, strict=True))
    cells = " | ".join(f"{seconds:.3f} | {peer / seconds:.2f}" for seconds in ours)
    print(f"| {title} | {peer:.3f} | {cells} |")


warnings.simplefilter("ignore", bayescli.BayesWarning)
generator = np.random.default_rng()
print(f"| {ROW_COUNT:,} rows | Peer, seconds | Polars, seconds | Speed | pandas, seconds | Speed |")
print("|---|---:|---:|---:|---:|---:|")
for share in (0.1, 0.5):
    sick = (generator.random(ROW_COUNT) < share).astype(int)
    score = generator.normal(sick)
    print_row(
        f"`roc`, {share:.0%} true; `roc_curve`",
        roc_curve,
        lambda frame: bayescli.roc(frame, truth="sick", score="score"),
        {"sick": sick, "score": score},
    )
print_row(
    "`table`; `confusion_matrix`",
    confusion_matrix,
    lambda frame: bayescli.table(frame, truth="sick", test="test"),
    {"sick": sick, "test": (score > 0.5).astype(int)},
)
ranges = {"prior": (0, 0.5), "hit_rate": (0.5, 1), "false_alarm": (0.001, 0.3)}
rates = {name: generator.uniform(*limits, ROW_COUNT) for name, limits in ranges.items()}
print_row("`batch`; the NumPy formula", compute_posteriors, bayescli.batch, rates)
