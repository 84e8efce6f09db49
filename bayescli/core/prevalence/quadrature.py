"""The posterior of a survey's rate, by adaptive Gauss-Legendre quadrature. It needs SciPy.

The panels are in log-odds, which resolve 3e-9 as well as 1/2. SciPy's adaptive rules sample the
density and can miss so narrow a peak. The log-density locates it from any distance.
"""

from collections.abc import Sequence
from math import log

import numpy as np
from numpy.polynomial import legendre
from scipy.special import betaln, expit, log_expit, logsumexp

from bayescli.core import probability
from bayescli.core.prevalence import Survey
from bayescli.core.prevalence.likelihood import FloatArray, compute_log_likelihood
from bayescli.core.probability import BinomialCount, Number, Probability

SIGNIFICANT_DIGITS = 8
MAX_LOG_ODDS = 70.0  # substitutes for the log-odds of 0 and 1
LOG_CUTOFF = 55  # a panel e^55 times below the peak is negligible, even for a tiny mean
MAX_LOG_RANGE = 10
MAX_ROUNDS, MAX_PANELS = 22, 400  # beyond these, apparent roughness is rounding error
_PROBES = legendre.leggauss(14)[0]  # where each panel's log-density is evaluated
_NODES, _WEIGHTS = legendre.leggauss(40)  # where it is interpolated for integration


def _build_legendre_transform(points: FloatArray) -> FloatArray:
    return np.linalg.inv(legendre.legvander(points, len(points) - 1)).T.astype(float)


_PROBES_TO_SERIES = _build_legendre_transform(_PROBES)
_TO_NODES = _PROBES_TO_SERIES @ legendre.legvander(_NODES, len(_PROBES) - 1).T
_TO_ENDPOINTS = _PROBES_TO_SERIES @ legendre.legvander((-1, 1), len(_PROBES) - 1).T


def _compute_log_jacobian(log_odds: FloatArray) -> FloatArray:
    """Return log(dp / d`log_odds`)."""
    logs: FloatArray = log_expit(log_odds) + log_expit(-log_odds)
    return logs


class QuadraturePosterior:
    """The posterior of a survey's rate within `bounds`, by default the prior's."""

    def __init__(self, survey: Survey, *bounds: Probability) -> None:
        self.survey, (lower, upper) = survey, bounds or survey.prior_bounds
        low, high = (float(value.log10_odds) * log(10) for value in (lower, upper))
        low = min(high - 60, -MAX_LOG_ODDS) if lower.is_certain else low
        high = max(low + 60, MAX_LOG_ODDS) if upper.is_certain else high
        # The rounding error of the log-density.
        noise = sum(value.trials for value in survey if isinstance(value, BinomialCount)) * 1e-14
        starts, width = np.array([low]), high - low
        panels: list[tuple[FloatArray, FloatArray, FloatArray]] = []
        max_log = -np.inf
        for rounds_left in reversed(range(MAX_ROUNDS)):
            width /= 4
            starts = np.add.outer(starts, width * np.arange(4)).ravel()
            points = np.add.outer(starts, (np.append(_PROBES, (-1, 1)) + 1) * width / 2)
            logs = np.maximum(self._evaluate_log(points) + _compute_log_jacobian(points), -1e300)
            max_log = max(max_log, logs.max())
            log_range = np.ptp(logs, axis=1)
            is_significant = logs.max(1) + log_range > max_log - LOG_CUTOFF
            # The endpoints check the interpolant, and detect a steep drop outside the probes.
            logs, endpoint_logs = logs[:, :-2], logs[:, -2:]
            is_rough = abs(logs @ _TO_ENDPOINTS - endpoint_logs).max(1) > 1e-5 + noise
            can_split = bool(rounds_left and len(starts) < MAX_PANELS)
            is_split = is_significant & (is_rough | (log_range > MAX_LOG_RANGE)) & can_split
            is_kept = is_significant & ~is_split
            panels.append((starts[is_kept], np.full(is_kept.sum(), width / 2), logs[is_kept]))
            if not (starts := starts[is_split]).size:
                break
        starts, half_widths, logs = map(np.concatenate, zip(*panels, strict=True))
        order, peaks = np.argsort(starts), logs.max(1, keepdims=True)
        self._probe_logs = logs[order].ravel()
        logs = np.minimum((logs - peaks) @ _TO_NODES, 1) + peaks
        self.starts, self.half_widths = starts[order], half_widths[order, None]
        self.probes = self.starts[:, None] + (_PROBES + 1) * self.half_widths
        self.points = self.starts[:, None] + (_NODES + 1) * self.half_widths
        self.log_total = float(logsumexp(logs[order], b=_WEIGHTS * self.half_widths))
        self.densities = np.exp(logs[order] - self.log_total) * self.half_widths
        self.limits = low, high

    def _evaluate_log(self, log_odds: FloatArray) -> FloatArray:
        flat = log_odds.ravel()
        return self._compute_log_density(expit(flat), expit(-flat)).reshape(log_odds.shape)

    def compute_mean(self) -> Probability:
        p, q = ((self.densities * expit(sign * self.points) @ _WEIGHTS).sum() for sign in (1, -1))
        return _from_log_odds(np.log(p / q))

    def compute_quantile(self, tail: Number, direction: int = 1) -> Probability:
        """Return the rate with mass `tail` below it, or above it if `direction` is -1."""
        densities = self.densities[::direction, ::direction]
        remainders = float(tail) - np.append(0, np.cumsum(densities @ _WEIGHTS))
        panel = int((remainders > 0).sum()) - 1
        integral = legendre.legint(densities[panel] @ _build_legendre_transform(_NODES), lbnd=-1)
        low, high = -1.0, 1.0
        for _ in range(4):
            grid = np.linspace(low, high, 1001)
            index = int((legendre.legval(grid[1:-1], integral) < remainders[panel]).sum())
            low, high = grid[index : index + 2]
        half_width = self.half_widths[::direction][panel, 0]
        return _from_log_odds(self.starts[::direction][panel] + (1 + direction * low) * half_width)

    def find_mode(self) -> Probability:
        grid = np.array([self.limits[0], *self.probes.ravel(), self.limits[1]])
        interior_logs = self._probe_logs - _compute_log_jacobian(grid[1:-1])
        logs = np.insert(self._evaluate_log(np.array(self.limits)), 1, interior_logs)
        for index in (0, -1):
            if logs[index] >= logs.max() - 1e-7:
                return self.survey.prior_bounds[index]
        for _ in range(4):
            peak_index = int(np.clip(logs.argmax(), 1, len(grid) - 2))
            grid = np.linspace(grid[peak_index - 1], grid[peak_index + 1], 21)
            logs = self._evaluate_log(grid)
        return _from_log_odds(grid[logs.argmax()])

    def _compute_log_density(self, rate: FloatArray, complement: FloatArray) -> FloatArray:
        """Return the log of the likelihood times the prior."""
        (start, end), count = self.survey.prior_bounds, self.survey.prior_count
        logs = compute_log_likelihood(self.survey, rate, complement)
        if count.trials:  # the beta prior is the likelihood of its count, by a perfect test
            logs += compute_log_likelihood(Survey(count), rate, complement)
        log_beta: float = betaln(count.successes + 1, count.negation.successes + 1)
        return logs - log_beta - log(end - start)

    def compute_upper_tail(self, threshold: Probability) -> Probability:
        """Return P(rate > `threshold`). Integrating each side separately keeps a tail precise."""
        low, high = self.survey.prior_bounds
        upper = QuadraturePosterior(self.survey, threshold, high)
        lower = QuadraturePosterior(self.survey, low, threshold)
        return _from_log_odds(upper.log_total - lower.log_total)

    def compute_bayes_factor(self, null_rate: Probability) -> Number:
        observed, hit_rate, false_alarm_rate, *_ = self.survey
        rate = hit_rate if null_rate else false_alarm_rate
        if null_rate.is_certain and not isinstance(rate, BinomialCount) and rate.is_certain:
            contradicting = observed.negation if rate else observed
            if contradicting.successes:
                return probability.ZERO
        point = np.array([[float(p)] for p in null_rate.with_complement])
        log_factor = float(compute_log_likelihood(self.survey, *point)[0]) - self.log_total
        return probability.round_significant(probability.exp(log_factor), SIGNIFICANT_DIGITS)

    def compute_relative_densities(self, rates: Sequence[float]) -> list[float]:
        """Return the density at each of `rates`, divided by the greatest of them."""
        clipped = np.clip(rates, 1e-30, 1 - 2**-53)
        logs = self._compute_log_density(clipped, 1 - clipped)
        return list(map(float, np.exp(logs - logs.max())))


def _from_log_odds(log_odds: float) -> Probability:
    """Return the probability, with the smaller of p and 1 - p rounded to `SIGNIFICANT_DIGITS`."""
    odds = probability.exp(-abs(log_odds))
    smaller = Probability(probability.round_significant(odds / (1 + odds), SIGNIFICANT_DIGITS))
    return smaller if log_odds < 0 else smaller.negation
