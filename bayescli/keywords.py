"""The keywords of each function, for editors and type checkers. `help()` describes them.

Generated from the option specs by `python scripts/generate_keywords.py`. Do not edit it.
"""

from collections.abc import Iterable, Mapping
from os import PathLike
from typing import Any, Protocol, SupportsFloat, TypedDict

type Value = str | SupportsFloat | PathLike[str] | tuple[Any, Any] | None
type Values = Value | Mapping[str, Any] | Iterable[Any]


class Frame(Protocol):
    """A DataFrame of Polars or of pandas."""

    @property
    def columns(self) -> Any: ...


class _Prior(TypedDict, total=False):
    prevalence: Value
    base_rate: Value
    pretest: Value


class _HitRate(TypedDict, total=False):
    sensitivity: Value
    sens: Value
    tpr: Value
    likelihood: Value
    recall: Value
    true_positive_rate: Value
    detection_rate: Value


class _Rates(_HitRate, total=False):
    miss_rate: Value
    false_negative_rate: Value
    fnr: Value
    accuracy: Value
    error_rate: Value
    lr_positive: Value
    false_alarm_rate: Value
    false_positive_rate: Value
    fpr: Value
    specificity: Value
    spec: Value
    tnr: Value
    true_negative_rate: Value
    lr_negative: Value


class _Results(TypedDict, total=False):
    results: Values
    result: Values
    negative: bool
    positive: bool
    repeat: Value


class _Case(_Prior, _Rates, _Results, total=False):
    evidence: Value
    ppv: Value
    precision: Value
    npv: Value
    study_prior: Value
    match_probability: Value
    lr: Values
    likelihood_ratio: Values
    test: Values
    then: Values
    rule: Value


class _Names(TypedDict, total=False):
    hypothesis: Value
    alternative: Value
    crowd: Value
    observation: Value


class _Analysis(TypedDict, total=False):
    miss_cost: Value
    false_alarm_cost: Value
    threshold: Value
    confidence: Value
    method: Values
    draw: Values
    population: Value


class _Reading(TypedDict, total=False):
    sheet: Value
    encoding: Value
    no_header: bool
    decimal_comma: bool
    missing: Values
    fill: Values
    ignore: Values


class _Rows(_Reading, total=False):
    rows: Values
    not_a_total: Values
    count: Values
    where: Values


class _Style(TypedDict, total=False):
    title: Value
    notation: Value


class _Positional(TypedDict, total=False):
    prior: Value
    hit_rate: Value
    false_alarm: Value


class Posterior(_Case, _Names, _Analysis, _Style, total=False):
    explain: bool
    simulate: Value
    seed: Value
    test_cost: Value
    plain_language: bool
    next: bool
    dependent: bool
    above: Value


class Sweep(_Case, _Style, _Positional, total=False):
    points: Value
    log: bool
    scenario: Values
    hypothesis: Value
    observation: Value


class Compare(_Results, _Style, total=False):
    names: Values
    priors: Values
    weights: Values
    absent: Values
    likelihoods: Values
    holds: Values
    seen: Values
    without_replacement: bool
    values: Values
    plain_language: bool
    observation: Value
    explain: bool
    draw: Values
    next: bool


class Solve(_Case, _Names, _Style, _Positional, total=False):
    posterior: Value
    scenario: Values
    explain: bool


class Ask(_Style, total=False):
    statements: Values
    facts: Values
    questions: Values
    explain: bool


class Rate(_Prior, _Rates, _Rows, _Style, _Positional, total=False):
    exceeds: Value
    against: Value
    confidence: Value
    explain: bool
    plain_language: bool
    test: Values
    successes: Values
    total: Values
    by: Values
    file: Value | Frame


class Table(_Prior, _Names, _Analysis, _Rows, _Style, total=False):
    tp: Value
    fp: Value
    fn: Value
    tn: Value
    truth: Values
    test: Values
    rule: Value
    by: Values
    column: Values
    plain_language: bool
    prior: Value
    test_cost: Value


class Roc(_Prior, _HitRate, _Analysis, _Rows, _Style, total=False):
    truth: Values
    score: Values
    lower: bool
    levels: Values
    cuts: Values
    prior: Value
    crowd: Value
    hit_rate: Value
    specificity: Value
    spec: Value
    tnr: Value
    true_negative_rate: Value
    ppv: Value
    precision: Value
    alerts: Value
    cut_off: Value


class Adjust(_Rows, _Style, total=False):
    treatment: Values
    by: Values
    outcome: Values
    successes: Values
    rate: Values
    total: Values


class Batch(_Case, _Reading, _Positional, total=False):
    column: Values
    score: Values
    score_prior: Value
    as_: Value
    keep_going: bool
    scenario: Values
