"""ROC AUC, average precision and the optimal threshold, checked against their definitions."""

from fractions import Fraction as F
from statistics import NormalDist, variance

import numpy as np
import pytest
from helpers import SCORED_CASES, is_close, split_scores_by_class, write_scores
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from scipy import optimize, stats

import bayescli


@given(SCORED_CASES, st.booleans(), st.booleans())
def test_auc_and_variance_match_pair_counts(rows, lower, is_inline):
    positives, negatives = split_scores_by_class(rows, -1 if lower else 1)
    assume(len(positives) > 1 and len(negatives) > 1)
    write_scores(rows)
    source = (
        {"rows": [{"sick": truth, "score": score, "n": count} for truth, score, count in rows]}
        if is_inline
        else {"file": "a.csv"}
    )
    auc = bayescli.roc(
        **source, truth="sick", score="score", count="n", lower=lower, method="delong"
    ).auc
    wins = [
        [F((positive > negative) + (positive >= negative), 2) for negative in negatives]
        for positive in positives
    ]
    positive_placements = [sum(row) / len(negatives) for row in wins]
    negative_placements = [sum(column) / len(positives) for column in zip(*wins, strict=True)]
    assert auc.value == sum(positive_placements) / len(positives)
    error = (
        variance(positive_placements) / len(positives)
        + variance(negative_placements) / len(negatives)
    ) ** 0.5
    margin = NormalDist().inv_cdf(0.975) * error
    expected = [max(float(auc.value) - margin, 0), min(float(auc.value) + margin, 1)]
    assert [float(auc.low), float(auc.high)] == pytest.approx(expected, abs=1e-9)


@given(
    SCORED_CASES,
    st.sampled_from([F(1, 50), F(1, 2)]),
    st.sampled_from([0, 1, 20]),
    st.sampled_from([1, 3]),
)
def test_optimal_threshold_minimizes_cost_then_flagged_cases(rows, prior, miss, false_alarm):
    positives, negatives = split_scores_by_class(rows)
    assume(positives and negatives)
    write_scores(rows)

    def compute_cost(cut):
        fnr = F(sum(score < cut for score in positives), len(positives))
        fpr = F(sum(score >= cut for score in negatives), len(negatives))
        return prior * miss * fnr + (1 - prior) * false_alarm * fpr

    best = min([float("inf"), *sorted({*positives, *negatives}, reverse=True)], key=compute_cost)
    actual = bayescli.roc(
        "a.csv",
        truth="sick",
        score="score",
        count="n",
        prior=prior,
        miss_cost=miss,
        false_alarm_cost=false_alarm,
    ).best
    assert (actual.cut_off, actual.cost) == (best, compute_cost(best))


@pytest.mark.parametrize("scores", [(4, 7, 8, 9, 11), (7, 8, 9, 10, 11), (1, 2, 10, 11)])
def test_auc_interval_solves_newcombes_equation(scores):
    others = sorted(set(range(1, 12)) - set(scores))
    wins = np.greater.outer(scores, others)
    (m, n), auc = wins.shape, wins.mean()
    delong = wins.mean(1).var(ddof=1) / m + wins.mean(0).var(ddof=1) / n

    def compute_variance(t):
        return t * (1 - t) / (m * n) * (1 + ((m + n) / 2 - 1) * ((1 - t) / (2 - t) + t / (1 + t)))

    def compute_excess(t):
        scale = max(1, delong / compute_variance(auc)) if delong else 1
        return (auc - t) ** 2 - stats.chi2.ppf(0.95, 1) * scale * compute_variance(t)

    low = optimize.brentq(compute_excess, 0, auc - 1e-9)
    high = optimize.brentq(compute_excess, auc, 1) if auc < 1 else 1
    actual = bayescli.roc(truth=[1] * m + [0] * n, score=[*scores, *others]).auc
    assert [actual.low, actual.high] == pytest.approx([low, high], rel=1e-9)


@settings(max_examples=30)
@given(SCORED_CASES, st.sampled_from([None, F(1, 50), F(1, 10**400)]))
def test_average_precision_matches_definition(rows, prior):
    positives, negatives = split_scores_by_class(rows, 1)
    assume(positives and negatives)
    weight = prior or F(len(positives), len(positives) + len(negatives))

    def compute_precision(threshold):
        hit_rate, false_alarm = (
            F(sum(score >= threshold for score in scores), len(scores))
            for scores in (positives, negatives)
        )
        return weight * hit_rate / (weight * hit_rate + (1 - weight) * false_alarm)

    truth, score, count = zip(*rows, strict=True)
    actual = bayescli.roc(truth=truth, score=score, count=count, prior=prior).average_precision
    assert is_close(actual, sum(map(compute_precision, positives)) / len(positives), F(1, 10**12))
