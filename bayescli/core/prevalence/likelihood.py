"""The likelihood of each θ, with the test's counted rates integrated out.

As a function of q, the binomial is a beta density. So the likelihood is the density at 0 of
θh + (1 - θ)f - q, a sum of independent beta variables. One may be 10^6 times narrower than another,
or lie far in its tail, so each is integrated only over its effective support.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.polynomial.legendre import leggauss
from numpy.typing import NDArray
from scipy.special import betaincc, betaln, expit, log_expit, softmax

from bayescli.core.prevalence import Survey, TestRate
from bayescli.core.probability import BinomialCount

FloatArray = NDArray[np.float64]
WeightedRates = Sequence[tuple[TestRate, FloatArray]]

LOG_CUTOFF = 21  # densities e^21 times below the peak are truncated
_NODES, _WEIGHTS = leggauss(28)
_GRID = np.linspace(-25, 25, 2001)  # in standard deviations of the log-odds


class _ScaledBetas(NamedTuple):
    """Variables `scale` × x, where x has a density proportional to x^successes (1 - x)^failures."""

    scale: FloatArray
    successes: FloatArray
    failures: FloatArray

    def compute_log_density(self, x: FloatArray) -> FloatArray:
        clipped = np.clip(x, 1e-300, 1 - 2**-53)
        logs: FloatArray = self.successes * np.log(clipped) + self.failures * np.log1p(-clipped)
        return logs

    def find_mode(self, tilt: FloatArray) -> FloatArray:
        """Return the mode of the density after exponential tilting by e^(-`tilt` × x)."""
        _, a, b = self
        slope = tilt + a + b
        root = np.hypot(tilt + b - a, 2 * np.sqrt(a * b))
        return np.where(slope > 0, 2 * a / (slope + root), (slope - root) / (2 * tilt))


type _Support = tuple[_ScaledBetas, FloatArray, FloatArray]  # a variable and its effective limits


def compute_log_likelihood(survey: Survey, rate: FloatArray, complement: FloatArray) -> FloatArray:
    """Return the log-likelihood at each `rate`, without the binomial coefficient."""
    orientations = survey.orientations
    # Floats are denser near 0, so count whichever result is rarer at this θ.
    minimums = [_sum_exact_rates([(h, rate), (f, complement)]) for _, h, f in orientations]
    is_mostly_positive = 2 * survey.observed.successes > survey.observed.trials
    is_inverted = (minimums[0] > 0.5) | (is_mostly_positive & (minimums[1] <= 0.5))
    logs = np.empty_like(rate)
    for (observed, h, f), mask in zip(orientations, (~is_inverted, is_inverted), strict=True):
        if mask.any():
            rates = [(h, rate[mask]), (f, complement[mask])]
            logs[mask] = _integrate_counted_rates(observed, rates)
    return logs


def _sum_exact_rates(rates: WeightedRates) -> FloatArray:
    """Return the contribution of the exact rates to the probability of a positive."""
    terms = [weight * float(rate) for rate, weight in rates if not isinstance(rate, BinomialCount)]
    return sum(terms, np.zeros_like(rates[0][1]))


def _integrate_counted_rates(observed: BinomialCount, rates: WeightedRates) -> FloatArray:
    fixed = _sum_exact_rates(rates)
    counted = [(r, weight) for r, weight in rates if isinstance(r, BinomialCount) and weight.any()]
    counts = np.array([observed, *(rate for rate, _ in counted)], dtype=float)
    scales = np.array([-np.ones_like(fixed), *(weight for _, weight in counted)])
    variables = _ScaledBetas(scales, counts[:, :1] + 0 * scales, np.diff(counts) + 0 * scales)
    with np.errstate(all="ignore"):  # in the branches of `where` that are not taken
        logs = _convolve_log_densities(_find_supports(variables, -fixed), -fixed)
    return logs - sum(betaln(r.successes + 1, r.negation.successes + 1) for r, _ in counted)


def _find_supports(variables: _ScaledBetas, total: FloatArray) -> list[_Support]:
    """Return each variable's effective support given that they sum to `total`, narrowest first."""
    low, high = np.full_like(total, -300), np.full_like(total, 300)
    for _ in range(56 if len(variables.scale) > 1 else 0):
        midpoint = (low + high) / 2
        mode = variables.find_mode(np.sinh(midpoint) * variables.scale)
        is_over = (variables.scale * mode).sum(0) > total
        low, high = np.where(is_over, midpoint, low), np.where(is_over, high, midpoint)
    tilt = np.sinh((low + high) / 2) * variables.scale
    mode = variables.find_mode(tilt)
    max_steps = np.array([-mode, 1 - mode])
    inner, outer = np.full_like(max_steps, -120), np.zeros_like(max_steps)  # log(step / max_steps)
    for _ in range(11):
        step = max_steps * np.exp(midpoint := (inner + outer) / 2)
        drop = variables.compute_log_density(mode) - variables.compute_log_density(mode + step)
        is_cut = drop + tilt * step > LOG_CUTOFF
        inner, outer = np.where(is_cut, inner, midpoint), np.where(is_cut, midpoint, outer)
    limits = np.sort((mode + max_steps * np.exp(outer)) * variables.scale, axis=0)
    order = np.argsort(limits[1] - limits[0], axis=0)
    arrays = [np.take_along_axis(array, order, axis=0) for array in (*variables, *limits)]
    return [(_ScaledBetas(*row[:3]), row[3], row[4]) for row in zip(*arrays, strict=True)]


def _convolve_log_densities(supports: Sequence[_Support], total: FloatArray) -> FloatArray:
    """Return the log-density of the variables' sum at `total`, by Gauss-Legendre quadrature."""
    (variable, low, high), *others = supports
    if not others:
        return variable.compute_log_density(total / variable.scale) - np.log(abs(variable.scale))
    _, lows, highs = zip(*others, strict=True)
    low = np.maximum(low, total - sum(highs))
    high = np.maximum(low, np.minimum(high, total - sum(lows)))
    breakpoints = [low, high]
    if len(others) > 1:  # the integrand has a kink where the two supports' limits cross
        kinks = (lows[0] + highs[1], highs[0] + lows[1])
        breakpoints += [np.clip(total - kink, low, high) for kink in kinks]
    edges = np.sort(breakpoints, axis=0)
    half_widths = np.diff(edges, axis=0) / 2
    is_used = half_widths > 0  # most kinks are clipped, which leaves empty segments

    def select_used(array: FloatArray) -> FloatArray:
        return np.broadcast_to(array, is_used.shape)[is_used]

    first, *rest = (
        (_ScaledBetas(*map(select_used, variable)), select_used(low), select_used(high))
        for variable, low, high in supports
    )
    nodes = edges[:-1][is_used] + np.multiply.outer(_NODES + 1, half_widths[is_used])
    logs = _convolve_log_densities([first], nodes)
    logs += _convolve_log_densities(rest, select_used(total) - nodes)
    peaks = logs.max(0, initial=-1e300)  # SciPy's logsumexp takes three times as long
    log_sums = np.full_like(half_widths, -np.inf)
    log_sums[is_used] = peaks + np.log(_WEIGHTS @ np.exp(logs - peaks) * half_widths[is_used])
    return np.asarray(np.logaddexp.reduce(log_sums))


def compute_lower_tail(observed: BinomialCount, rate: TestRate) -> float:
    """Return P(X ≤ `observed.successes`) in `observed.trials` trials at `rate`.

    That is P(Q > rate) for Q ~ Beta(k + 1, n − k). A counted `rate` is a beta variable too, and
    the narrower of the two is integrated out.
    """
    if observed.successes == observed.trials:
        return 1.0
    observed_shapes = observed.successes + 1, observed.negation.successes
    if not isinstance(rate, BinomialCount):
        return float(betaincc(*observed_shapes, float(rate)))
    rate_shapes = rate.successes + 1, rate.negation.successes + 1
    # Q > rate is the same event as 1 − rate > 1 − Q.
    pairs = (rate_shapes, observed_shapes), (observed_shapes[::-1], rate_shapes[::-1])
    (a, b), wider_shapes = min(pairs, key=lambda pair: 1 / pair[0][0] + 1 / pair[0][1])
    log_odds = np.log(a / b) + _GRID * np.sqrt(1 / a + 1 / b)
    weights = softmax(a * log_expit(log_odds) + b * log_expit(-log_odds))
    return float(weights @ betaincc(*wider_shapes, expit(log_odds)))
